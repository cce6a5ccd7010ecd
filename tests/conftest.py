"""Fixtures for all tests."""

import os
import shutil

import pytest

from runtally import locations
from runtally.model import fingerprint, syntax
from tests.support.cli import CliRunner
from tests.support.webhook import serve_webhook


@pytest.fixture(autouse=True)
def isolated_home(tmp_path, monkeypatch):
    """Point the home directory, the agents' directories and the store into `tmp_path`, for every test."""
    for name in list(os.environ):
        if name.startswith(("XDG_", "CLAUDE", "CODEX_", "GEMINI_", "OPENCODE_", "PI_", "RUNTALLY_", "RCLONE_")):
            monkeypatch.delenv(name)
    (home := tmp_path / "home").mkdir()
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
    monkeypatch.setenv("RUNTALLY_DATA", str(tmp_path / "store"))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("PYTHONWARNINGS", "error::DeprecationWarning")  # For subprocesses.
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def runtally(capfd):
    return CliRunner(capfd)


@pytest.fixture
def webhook(monkeypatch):
    """A local server, whose address is in RUNTALLY_NOTIFY."""
    with serve_webhook() as server:
        monkeypatch.setenv("RUNTALLY_NOTIFY", server.address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


@pytest.fixture
def sql_directory(tmp_path, monkeypatch):
    """A copy of `sql/` that the code under test uses, so that a test can change the models."""
    directory = shutil.copytree(locations.SQL_DIRECTORY, tmp_path / "sql")
    monkeypatch.setattr(locations, "SQL_DIRECTORY", directory)
    monkeypatch.setattr(syntax, "CACHE_PATH", tmp_path / "syntax.json")
    monkeypatch.setattr(fingerprint, "compute_code_checksum", fingerprint.compute_code_checksum.__wrapped__)
    return directory
