"""An rclone remote as a destination for run records."""

import os
import shutil
import subprocess
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from runtally.capture.masking import mask_credentials
from runtally.errors import UserError

# Retry single requests (e.g. after HTTP 429), but not whole transfers, which can create duplicates on Google Drive.
_OPTIONS = ["--retries=1", "--low-level-retries=6", "--contimeout=8s", "--timeout=15s", "--ask-password=false"]
_EXIT_DIRECTORY_NOT_FOUND = 3
_MAX_NO_TRAVERSE_FILES = 20  # Up to this many files, individual lookups are faster than listing the directory.


@dataclass
class RemoteDestination:
    path: str = field(repr=False)  # It can contain credentials.
    deadline: float | None = None  # A `time.monotonic` value.

    def __post_init__(self) -> None:
        self.path += "" if self.path.endswith((":", "/")) else "/"

    def list_names(self) -> list[str]:
        output = self._run_rclone("lsf", [self.path], "--files-only", allowed_exit_code=_EXIT_DIRECTORY_NOT_FOUND)
        return output.splitlines()

    def read(self, names: Collection[str]) -> dict[str, bytes]:
        with TemporaryDirectory() as directory:
            self._copy_files(self.path, directory, names)
            return {name: Path(directory, name).read_bytes() for name in names}

    def write(self, files: Mapping[str, bytes]) -> None:
        with TemporaryDirectory() as directory:
            for name, content in files.items():
                Path(directory, name).write_bytes(content)
            self._copy_files(directory, self.path, files)

    def rename(self, old_name: str, new_name: str) -> None:
        self._run_rclone("moveto", [self.path + old_name, self.path + new_name], "--no-traverse")

    def delete(self, name: str) -> None:
        self._run_rclone("deletefile", [self.path + name])

    def _copy_files(self, source: str, target: str, names: Collection[str]) -> None:
        options = ["--ignore-times", "--files-from-raw=-", *["--no-traverse"] * (len(names) <= _MAX_NO_TRAVERSE_FILES)]
        self._run_rclone("copy", [source, target], *options, stdin_text="\n".join(names))

    def _run_rclone(
        self, action: str, paths: list[str], *options: str, stdin_text: str = "", allowed_exit_code: int = 0
    ) -> str:
        """Run `rclone <action>` and return its stdout. Exit codes other than 0 and `allowed_exit_code` raise."""
        command = [_find_rclone(), action, *_OPTIONS, *options, "--", *paths]
        timeout = self.deadline and self.deadline - time.monotonic()
        try:
            result = subprocess.run(
                command, input=stdin_text, capture_output=True, encoding="utf-8", errors="replace", timeout=timeout
            )
        except subprocess.TimeoutExpired:
            raise UserError(f"rclone {action} timed out") from None
        if result.returncode not in (0, allowed_exit_code):
            lines = mask_credentials(result.stderr, self.path).strip().splitlines()
            raise UserError(f"rclone {action} failed: {lines[-1] if lines else 'no message'}")
        return result.stdout


def _find_rclone() -> str:
    """Search only PATH's absolute directories. Windows would first search the working directory, a user's checkout."""
    for directory in filter(os.path.isabs, os.get_exec_path()):
        if path := shutil.which(os.path.join(directory, "rclone")):
            return path
    raise UserError("the destination is an rclone remote, but rclone is not installed (for a directory, start with ./)")
