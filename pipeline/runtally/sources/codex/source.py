"""The source definition for Codex."""

from runtally.sources.codex import directories
from runtally.sources.definition import Source
lazy from runtally.sources.codex import exec_stream, rollouts

SOURCE = Source(
    lambda: [rollouts.FORMAT, exec_stream.FORMAT],
    directories.list_session_directories,
    directories.find_exclusions,
    title="Codex",
    unlogged_calls="compactions before 0.153, and retries",
)
