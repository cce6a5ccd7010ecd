"""Size limits on input. Each is far above real use, and exists so that a pathological file is rejected quickly."""

MB = 1024 * 1024
MAX_LINE_BYTES = 64 * MB
MAX_DOCUMENT_BYTES = 128 * MB  # For a file that is one JSON value, which has to be held in memory.
MAX_CSV_LINES = 2_000_000
MAX_NESTING = 500  # Always accepted. The parsers fail at some greater depth, when the stack is exhausted.
MAX_EXPANSION = 500  # Decompressed size over compressed size. It is about 10 for real transcripts.
EXPANSION_CHECK_MIN_BYTES = 128 * MB  # `MAX_EXPANSION` is checked only above this decompressed size.
# Parsing takes time by line, not by byte. Each compressed byte allows one line, and this many lines can be saved up,
# which exceeds the bytes that a decompressor reads at once. A real line compresses to 10 bytes or more.
MAX_EXCESS_LINES = 150_000
MAX_VALUES_PER_COMPRESSED_BYTE = 100  # For a document with more than `MAX_VALUES_PER_DAMAGED_LINE` values.
# A record's `position` is `line_number * POSITIONS_PER_LINE + index`. Line numbers start at 1 in each read. Index 0 is
# the line itself, and 1, 2, ... are the records recovered from a malformed line.
POSITIONS_PER_LINE = 10_000
MAX_LINES_PER_READ = 99_000_000  # Keeps a record's position below 10^12, which the SQL models rely on.
MAX_BAD_LINES_PER_READ = 1_000_000  # Invalid and blank lines together.
# Searching a malformed line allocates every value in it. If it has more than `MAX_VALUES_PER_DAMAGED_LINE` values, only
# its first and last `SEARCHED_BYTES` are searched.
MAX_VALUES_PER_DAMAGED_LINE, SEARCHED_BYTES = 1_000_000, 1 * MB
MAX_DROPPED_VALUES_PER_RECORD = 100

TOO_LONG = f"line is longer than the limit of {MAX_LINE_BYTES // MB} MB"
CSV_TOO_LARGE = (
    f"CSV file exceeds the limit of {MAX_DOCUMENT_BYTES // MB} MB or {MAX_CSV_LINES:,} lines; export a shorter period"
)
TOO_DEEP = f"JSON is nested deeper than the limit of {MAX_NESTING} levels"
TOO_DENSE = f"line is damaged, and has more values than the limit of {MAX_VALUES_PER_DAMAGED_LINE:,}"
TOO_MANY_VALUES = f"compressed data expands to more than the limit of {MAX_VALUES_PER_COMPRESSED_BYTE} values per byte"


class LimitExceededError(Exception):
    """Stops the read of a file. Earlier lines stay loaded, and the message is stored as an invalid line's reason."""


class UnsupportedInputError(Exception):
    """Rejects a recognised file before any of it is loaded. Every load reports the message, until the file changes."""
