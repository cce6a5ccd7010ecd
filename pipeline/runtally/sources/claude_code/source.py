"""The source definition for Claude Code."""

from runtally.sources.claude_code import directories
from runtally.sources.definition import Source
lazy from runtally.sources.claude_code import subagent_meta, transcripts

SOURCE = Source(
    lambda: [subagent_meta.FORMAT, transcripts.FORMAT],
    directories.list_transcript_directories,
    directories.find_exclusions,
    title="Claude Code",
    unlogged_calls="titles and most compactions",
)
