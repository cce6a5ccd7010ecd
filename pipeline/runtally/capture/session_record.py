"""Build the run record of one live Claude Code session, without a store."""

from pathlib import Path

from runtally.capture.attempts import link_session
from runtally.capture.current_directory import get_working_directory, is_directory_excluded
from runtally.capture.forgotten_sessions import index_tombstones, is_log_forgotten
from runtally.capture.labels import Record
from runtally.capture.record import REQUIRED_MODELS, build_transcript_records
from runtally.capture.transcript_files import find_session_files, is_session_id
from runtally.config import Config, ModelSettings
from runtally.errors import UserError
from runtally.lake.tombstones import TombstoneIndex, read_tombstones
from runtally.load.loader import create_temporary_lake
from runtally.model.temporary import create_temporary_database
from runtally.store.layout import StoreLayout

_EXCLUDED_MESSAGE = "nothing captured: this session, or its directory, was forgotten or is excluded"


def build_session_record(
    store: StoreLayout, session_id: str, transcript: Path | None, config: Config, is_in_band: bool
) -> Record:
    """Read the session's files, and return its record. Raise UserError if the session is forgotten or excluded."""
    if is_directory_excluded(store, config.exclude, get_working_directory()):
        raise UserError(_EXCLUDED_MESSAGE)
    if is_session_id(session_id) and not TombstoneIndex(read_tombstones(store.tombstones)).has_session(session_id):
        link_session(session_id)  # Even if it left no transcript.
    files = find_session_files(session_id, transcript)
    settings = ModelSettings(folders=config.folders)
    with create_temporary_lake(files) as (lake, _):
        if is_log_forgotten(index_tombstones(store, config.exclude, lake), session_id, files):
            raise UserError(_EXCLUDED_MESSAGE)
        with create_temporary_database(lake, REQUIRED_MODELS, settings=settings) as connection:
            records = build_transcript_records(connection, config.capture, is_in_band)
    record = next((record for record in records if record["session_id"] == session_id), None)
    if record is None:
        raise UserError(f"nothing captured: the transcript has no readable line of session {session_id}")
    if not any(Path(file.path).name.startswith("agent-") for file in files):
        record["notes"] += " There is no subagent folder."
    return record
