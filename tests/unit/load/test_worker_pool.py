"""Starting worker processes."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
from runtally.load import worker_pool

worker_pool.can_fork = lambda: False
worker_pool.import_module = lambda name: None
with worker_pool.map_in_processes(abs, [-1], 1) as results:
    print(*results)
"""


def test_spawned_workers_import_nothing_from_working_directory(logs):
    (logs / "script.py").write_text(SCRIPT)
    for name in ("loky", "multiprocessing", "pickle"):
        Path(f"{name}.py").write_text("open('imported', 'w').close()")
    result = subprocess.run([sys.executable, logs / "script.py"], capture_output=True, text=True, timeout=120)
    assert (result.stdout, Path("imported").exists()) == ("1\n", False)
