"""Run commands with a temporary home directory, and measure their time and memory."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright


@dataclass
class Command:
    arguments: Sequence[str | Path]
    check: Callable[[bytes], None] | None = None  # Receives stdout; raises if the totals are wrong.
    setup: Callable[[], object] | None = None  # Untimed.
    environment: dict[str, str] = field(default_factory=dict)
    stdin: bytes = b""


class Timer:
    def __init__(self, home: Path, run_count: int) -> None:
        self.home, self.run_count = home, run_count
        # Neither runtally nor a peer may read the user's Claude Code directory.
        inherited = {name: os.environ[name] for name in ("PATH", "TMPDIR", "SYSTEMROOT") if name in os.environ}
        self.environment = inherited | {"HOME": str(home), "CLAUDE_CONFIG_DIR": str(home / ".claude"), "TZ": "UTC"}
        home.mkdir(parents=True, exist_ok=True)

    def time_command(self, command: Command) -> float:
        if command.setup:
            command.setup()
        start = time.perf_counter()
        result = subprocess.run(
            command.arguments,
            env=self.environment | command.environment,
            cwd=self.home,
            input=command.stdin,
            capture_output=True,
        )
        seconds = time.perf_counter() - start
        if result.returncode:
            raise SystemExit(f"{command.arguments} exited {result.returncode}: {result.stderr.decode()[-500:]}")
        if command.check:
            command.check(result.stdout)
        return seconds

    def can_run(self, command: Command) -> bool:
        try:
            self.time_command(command)
        except SystemExit:
            return False
        return True

    def time_interleaved(
        self, *commands: Command, min_run_count: int = 1, setup_round: Callable[[], object] | None = None
    ) -> list[float]:
        """Return each command's median seconds. Interleaving distributes system noise evenly over `commands`."""
        rounds = []
        for _ in range(max(self.run_count, min_run_count)):
            if setup_round:
                setup_round()
            rounds.append([self.time_command(command) for command in commands])
        return [median(seconds) for seconds in zip(*rounds, strict=True)]

    def measure_peak_memory(self, command: Command) -> tuple[float, float]:
        """Return the seconds of one run, and the peak resident megabytes of all its processes together."""
        if command.setup:
            command.setup()
        start, peak = time.perf_counter(), 0
        parent = psutil.Popen(command.arguments, env=self.environment, cwd=self.home, stdout=subprocess.DEVNULL)
        while parent.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in (parent, *parent.children(recursive=True))))
            time.sleep(0.05)
        if parent.returncode:
            raise SystemExit(f"{command.arguments} exited {parent.returncode}")
        return time.perf_counter() - start, peak / 1e6


def measure_page_seconds(path: Path) -> dict[str, float]:
    """Return the seconds to render the page and to apply a filter, or an empty dict without Chromium."""
    if not (chromium := shutil.which("chromium")):
        return {}
    wait_for_paint = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
    wait_for_script = f"do {wait_for_paint}; while (!document.documentElement.matches('.scripted'))"
    with sync_playwright() as playwright:
        page, load_times, filter_times = playwright.chromium.launch(executable_path=chromium).new_page(), [], []
        for number in range(5):
            page.goto("about:blank")
            page.goto(path.as_uri())
            load_times.append(page.evaluate(f"async () => {{ {wait_for_script}; return performance.now() }}"))
            apply_filter = f"const start = performance.now(); location.hash = 'repository=project-{number}'"
            filter_times.append(
                page.evaluate(f"async () => {{ {apply_filter}; {wait_for_paint}; return performance.now() - start }}")
            )
    return {"The page drawn": median(load_times) / 1000, "A filter": median(filter_times) / 1000}


def warm_page_cache(directory: Path) -> int:
    """Read `directory` into the page cache, and return its size in bytes."""
    size, buffer = 0, bytearray(1 << 20)
    for path in filter(Path.is_file, directory.rglob("*")):
        with path.open("rb", buffering=0) as file:
            while count := file.readinto(buffer):
                size += count
    return size
