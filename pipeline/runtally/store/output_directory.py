"""Write a report to a directory that the user names, where no other file is overwritten."""

from collections.abc import Mapping
from pathlib import Path

from runtally.errors import UserError
from runtally.file_writes import replace_file
from runtally.store.layout import StoreLayout
from runtally.store.own_files import REPORT_SUFFIXES, find_foreign_files


def check_output_directory(store: StoreLayout, directory: Path) -> None:
    """Raise UserError unless every file of a report can be written to `directory`."""
    real_path = directory.resolve()
    if real_path == store.reports.resolve() or real_path.is_relative_to(store.lake.resolve()):
        raise UserError(f"--output-dir: {directory} belongs to the store; specify another directory")
    if not next(filter(Path.exists, (real_path, *real_path.parents))).is_dir():
        raise UserError(f"--output-dir: {directory} is not a directory")
    for path in find_foreign_files(directory / f"report.{suffix}" for suffix in REPORT_SUFFIXES):
        raise UserError(f"--output-dir: {path} is not a report of runtally's; move it, or specify another directory")


def write_report_files(store: StoreLayout, directory: Path, files: Mapping[str, bytes]) -> None:
    """Write `files`, by suffix. They are meant for others to read, so the umask sets their mode."""
    check_output_directory(store, directory)
    directory.mkdir(parents=True, exist_ok=True)
    for suffix, content in files.items():
        replace_file(directory / f"report.{suffix}", content, is_private=False)
