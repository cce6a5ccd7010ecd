"""A key in `--to` is never printed, and is stored only while a retry needs it."""

import json
import os
import sys
from pathlib import Path

from runtally.name_guards import hash_text
from tests.support.cli import run_subprocess
from tests.support.markers import posix_only, requires_rclone
from tests.support.store_contents import read_directory_tree

KEY = "TOP-SECRET-KEY"
DESTINATION = f"backup,secret_access_key={KEY}:runs"  # It fails until the remote `backup` is defined.


def list_files_with_key(directory):
    return [path.name for path, content in read_directory_tree(directory).items() if KEY.encode() in content]


@requires_rclone
def test_key_is_masked_and_deleted_after_delivery(runtally, transcript, store, tmp_path, monkeypatch):
    results = [
        runtally("capture", "--to", DESTINATION),
        run_subprocess("run", "--task", "t", "--to", DESTINATION, "--", sys.executable, "-V"),
        runtally("nightly"),
        runtally("nightly", DESTINATION),
        runtally("records", "--to", DESTINATION),
        runtally("hook", "install", "--yes", "--to", DESTINATION),
        runtally("hook", "status"),
    ]
    assert list_files_with_key(store) == [".destination"]
    monkeypatch.setenv("RCLONE_CONFIG_BACKUP_TYPE", "local")
    runtally("nightly")
    assert len(list((tmp_path / "runs").iterdir())) == 2 and list_files_with_key(store) == []
    run_subprocess("run", "--task", "t", "--to", DESTINATION, "--", sys.executable, "-V")
    assert list_files_with_key(store) == []
    results += [
        runtally("records", "--to", DESTINATION),
        run_subprocess("hook", "install", "--yes", "--to", DESTINATION),
        runtally("hook", "status"),
    ]
    for output in (result.stdout + result.stderr for result in results):
        assert "secret_access_key=***:runs" in output and KEY not in output
    assert os.name != "posix" or (Path.home() / ".claude/settings.json").stat().st_mode & 0o077 == 0


def test_key_in_released_status_file_is_masked_and_then_deleted(runtally, transcript, store):
    (outbox := store / "unsent" / hash_text(DESTINATION)).mkdir(parents=True)
    (outbox / ".destination").write_text(json.dumps({"to": DESTINATION, "at": "", "error": f'bad key "{KEY}"'}))
    (outbox / "record.json").write_text("{}")
    output = runtally("hook", "status").stdout
    assert 'bad key "***"' in output and KEY not in output
    (outbox / "record.json").unlink()
    runtally("nightly")
    assert list_files_with_key(store) == []


@posix_only
def test_rclone_in_working_directory_is_not_run(runtally, transcript, monkeypatch):
    Path("rclone").write_text("#!/bin/sh\n")
    Path("rclone").chmod(0o755)
    monkeypatch.setenv("PATH", ".")
    assert "rclone is not installed" in runtally("capture", "--to", "drive:runs").stderr
