"""Write attempt records, and link sessions to them."""

import os
import re
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
lazy import shutil

import msgspec
from msgspec.structs import replace

from runtally import name_guards
from runtally.capture.labels import build_slug
from runtally.file_writes import create_private_directory, replace_file
from runtally.sources.run_attempts.record import Attempt, Usage
lazy from runtally.load.discovery import InputFile
lazy from runtally.load.loader import create_temporary_lake
lazy from runtally.model.temporary import create_temporary_database
lazy from runtally.queries import fetch_records

ATTEMPT_VARIABLE = "RUNTALLY_ATTEMPT"  # The path of the running attempt's record.


def get_attempt_path(attempt: Attempt, directory: Path) -> Path:
    return directory / f"{attempt.started_at[:10]}-{build_slug(attempt.task)}-attempt-{attempt.attempt_id}.json"


def write_attempt(attempt: Attempt, path: Path) -> None:
    content = msgspec.json.format(msgspec.json.encode(replace(attempt, log=msgspec.UNSET)))
    if attempt.log:  # One line for each row, of which there can be thousands.
        rows = b",\n    ".join(map(msgspec.json.encode, attempt.log))
        content = b'%s,\n  "log": [\n    %s\n  ]\n}' % (content.removesuffix(b"\n}"), rows)
    msgspec.json.decode(content, type=Attempt)  # Validate, so that an unloadable record is never written.
    create_private_directory(path.parent)
    replace_file(path, content + b"\n")


def link_session(session_id: str) -> None:
    """Link `session_id` to the running attempt, if ATTEMPT_VARIABLE names one.

    The link is written as a separate copy of the attempt's record, so that concurrent sessions need no lock.
    """
    if path := os.environ.get(ATTEMPT_VARIABLE):
        with suppress(OSError, msgspec.DecodeError):
            attempt = msgspec.json.decode(Path(path).read_bytes(), type=Attempt)
            if session_id not in attempt.session_ids:
                link_path = Path(path).with_suffix(f".{name_guards.hash_text(session_id)}.json")
                write_attempt(replace(attempt, session_ids=[session_id], log=msgspec.UNSET), link_path)


def add_linked_sessions(attempt: Attempt, path: Path) -> tuple[Attempt, list[Path]]:
    """Return `attempt` with the sessions that `link_session` linked to it, and the paths of the link files."""
    link_paths = list(path.parent.glob(f"{path.stem}.*.json"))
    session_ids = set(attempt.session_ids)
    for link_path in link_paths:
        session_ids.update(msgspec.json.decode(link_path.read_bytes(), type=Attempt).session_ids)
    return replace(attempt, session_ids=sorted(session_ids)), link_paths


def add_output_usage(attempt: Attempt, output: IO[bytes]) -> Attempt:
    """Return `attempt` with the sessions, usage and error found in the command's `output`.

    Stream and result records are counted by the same SQL models as in any input file.
    """
    output.seek(0)
    if not any(re.search(rb'"type"\s*:', block) for block in iter(lambda: output.read(1 << 20), b"")):
        return attempt
    with TemporaryDirectory(prefix="runtally-") as directory:
        path = Path(directory, "output.jsonl")
        with path.open("wb") as file:
            output.seek(0)
            shutil.copyfileobj(output, file)
        with (
            create_temporary_lake([InputFile.from_stat(str(path), path.stat())]) as (lake, _),
            create_temporary_database(lake, ["all_attempts"]) as connection,
        ):
            summaries = fetch_records(connection, "capture/stream_usage")
    if not summaries:
        return attempt
    usage = {name: value for name, value in summaries[0].items() if value is not None}
    session_ids, error, agent = (usage.pop(name, None) for name in ("session_ids", "error_type", "agent"))
    return replace(
        attempt,
        session_ids=sorted({*attempt.session_ids, *(session_ids or ())}),
        agent=attempt.agent or agent,
        usage=Usage(**usage),
        outcome="failed" if error and attempt.outcome == "succeeded" else attempt.outcome,
        error_type=error or attempt.error_type,
    )
