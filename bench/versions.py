"""The versions of runtally that a benchmark times: this checkout, and any earlier commit."""

import subprocess
import sys
import tarfile
import tomllib
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

PROJECT_ROOT = Path(__file__).parent.parent


class Version(NamedTuple):
    name: str
    import_directory: Path
    entry_point: str  # `module:function`.

    def build_python_arguments(self, code: str) -> list[str]:
        """Return the arguments that run `code` on this version, with the libraries that are installed now."""
        return [sys.executable, "-P", "-c", f"import sys; sys.path.insert(0, {str(self.import_directory)!r})\n{code}"]

    def build_arguments(self) -> list[str]:
        module, _, function = self.entry_point.partition(":")
        return self.build_python_arguments(f"from {module} import {function}; {function}()")


def read_version(name: str, checkout: Path) -> Version:
    project = tomllib.loads((checkout / "pyproject.toml").read_text(encoding="utf-8"))
    [package] = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    return Version(name, (checkout / package).parent, project["project"]["scripts"]["runtally"])


def extract_commit(commit: str, directory: Path) -> Version:
    archive = subprocess.run(["git", "archive", "--end-of-options", commit], cwd=PROJECT_ROOT, stdout=subprocess.PIPE)
    if archive.returncode:
        raise SystemExit(f"cannot extract the commit {commit}")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(directory, filter="data")
    return read_version(commit, directory)
