"""The interface between a source and the loader, and the field types and helpers that extractors share."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec

from runtally.checkouts import Checkout, parse_remote
from runtally.lake.tables import CHECKOUTS, DROPPED_VALUES, Row, Table
from runtally.parsing.csv_rows import CsvHeader, HeaderTest
from runtally.parsing.repair import DECODE_ERRORS, RepairResult, is_oversized_malformed_line, repair_line
from runtally.sources.known_schema import KnownSchema

# Field types of the lenient formats. A value outside its type is dropped, and listed in `dropped_values`.
Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Instant = Annotated[datetime, msgspec.Meta(tz=True)]

EARLIEST, LATEST = datetime(1971, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


def round_half_up(amount: float | None) -> int | None:
    """Round a non-negative `amount` to the nearest integer, with halves rounded up."""
    return None if amount is None else int(amount + 0.5)


def count_bytes(text: str) -> int:
    """Return the length of `text` in UTF-8."""
    return len(text) if text.isascii() else len(text.encode())


def count_text_bytes(value: Any) -> int:
    """Return the total UTF-8 length of the strings in the JSON `value`, excluding object keys."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return count_bytes(value) if isinstance(value, str) else sum(map(count_text_bytes, members))


@dataclass
class Read:
    """One read of a file: its identity, and the buffers to which an extractor appends rows."""

    id: int
    path: str
    rows: defaultdict[Table, list[Row]]
    header: Any = None  # See `Format.has_header` and `Format.repeated_header`; None for other formats.
    first_timestamp: datetime | None = None
    find_checkout: Callable[[str], Checkout | None] = field(default=lambda _: None, kw_only=True)
    _added_directories: set[tuple[str | None, ...]] = field(default_factory=set, init=False)

    def add_row(self, table: Table, position: int, session_id: str | None, /, **values: Any) -> None:
        """Append a row to `table`; omitted columns are null. Hot loops append tuples to `rows` directly."""
        self.rows[table].append(table.create_row(read_id=self.id, position=position, session_id=session_id, **values))

    def add_directory(
        self,
        position: int,
        session_id: str | None,
        directory: str | None,
        remote_url: str | None = None,
        checkout: Checkout | None = None,
    ) -> None:
        """Record the repository of a session's starting `directory`.

        `remote_url` and `checkout` are the log's own values. `checkout` defaults to the one that exists now.
        """
        if (key := (session_id, directory, remote_url)) in self._added_directories:
            return
        self._added_directories.add(key)
        checkout = checkout or (self.find_checkout(directory) if directory else None)
        if (logged_remote := parse_remote(remote_url) if remote_url else None) or checkout:
            columns = msgspec.structs.asdict(checkout) if checkout else {}
            self.add_row(CHECKOUTS, position, session_id, directory=directory, logged_remote=logged_remote, **columns)

    def drop_value(self, field_name: str, position: int) -> None:
        """List the field `field_name` of the record at `position` in `dropped_values`."""
        self.rows[DROPPED_VALUES].append((self.id, position, field_name))

    def validate_timestamp(self, timestamp: datetime | None, position: int) -> datetime | None:
        """Return `timestamp`. If it is outside [EARLIEST, LATEST), record a dropped value and return None.

        msgspec has no range constraint for datetimes.
        """
        if timestamp is None or EARLIEST <= timestamp < LATEST:
            return timestamp
        self.drop_value("timestamp", position)
        return None

    def parse_epoch_ms(self, milliseconds: float | None, position: int) -> datetime | None:
        """Convert `milliseconds` since the Unix epoch to a timestamp, and apply `validate_timestamp`."""
        if milliseconds is None:
            return None
        seconds = min(max(milliseconds / 1000, 0), LATEST.timestamp())
        return self.validate_timestamp(datetime.fromtimestamp(seconds, UTC), position)


@dataclass(frozen=True)
class TableQuery:
    """A query that converts the rows of one SQLite table to records."""

    table: str
    columns: Sequence[str]  # The keys of each record, in addition to `table`.
    json_column: str | None = None  # The member of `columns` that contains JSON text.


@dataclass(frozen=True)
class CsvLayout:
    """How to recognise a CSV file, and convert it to records."""

    is_header: HeaderTest
    # Takes the file's content, header and base name, and yields one record for each line, as JSON.
    convert_file: Callable[[bytes, CsvHeader, str], Iterator[bytes]]


@dataclass(frozen=True)
class RepeatedHeader[T]:
    """How to find the headers of a format whose files can contain several sessions, each after its own header."""

    substring: bytes  # Every header line contains it. Other lines are not decoded.
    is_header: Callable[[T], bool]


@dataclass(frozen=True)
class ResponsePatterns:
    """Regular expressions that find the parts of a response in a line that cannot be parsed."""

    usage: str  # Matches a line that has, or had, token counts.
    tool_call: str | None = None
    message_id: str | None = None  # For a format that repeats responses. Group 1 is the id that the copies share.
    is_batched: bool = False  # A line has many records, so one with no JSON to match is taken to have had usage.


@dataclass(frozen=True)
class BinaryEncoding:
    """How to read a format whose records can also be binary messages, or be in length-prefixed frames."""

    signature: bytes  # A regular expression that matches the start of a binary message.
    json_signature: bytes  # The same, for a message in JSON.
    convert_to_json: Callable[[bytes], bytes | None]  # Returns one line, or None if the binary message is damaged.


@dataclass(frozen=True)
class Format[T]:
    """How to detect, decode and extract one file format, whose records decode to `T`."""

    kind: str
    version: int  # Increment it when the output of `extract_rows` changes: existing files are then read again.
    tables: Sequence[Table]
    # Tests one parsed record, given the file's base name. No two formats may match the same record.
    matches_record: Callable[[dict[str, Any], str], bool]
    decoder: msgspec.json.Decoder[T]
    # Appends the rows of the records at the given positions. Returns the number of records that metrics use.
    extract_rows: Callable[[Read, Sequence[T], Sequence[int]], int]
    marker: re.Pattern[bytes] | None = None  # Searched in a file's first bytes when no record there can be parsed.
    # A fast test of a decoded record. The lines of records that fail it are tested against the other formats.
    is_own_record: Callable[[T], object] = bool
    response_patterns: ResponsePatterns | None = None  # For an agent's log: an invalid line that matches is a gap.
    repair_line: Callable[[bytes, msgspec.json.Decoder[T]], RepairResult[T]] = repair_line
    # Validation in addition to that of `decoder`. Records that fail it are passed to `repair_line`.
    is_valid: Callable[[Sequence[T]], bool] = lambda _: True
    # Returns the records nested in one JSON document, or None if the document is not a container of this format.
    split_document: Callable[[dict[str, Any]], list[Any] | None] = lambda _: None
    # A SQLite database matches if it has two of these tables, or one and a file name that starts with `kind`.
    queries: Sequence[TableQuery] = ()
    csv_layout: CsvLayout | None = None
    # Given a document that matches, returns why it cannot be loaded, or None. The load reports that reason.
    describe_unsupported: Callable[[Any], str | None] = lambda _: None
    is_document: bool = False  # The file is never appended to, even if it is a single line.
    is_rewritten_on_append: bool = False  # In document form, the entire file is rewritten for each new record.
    has_header: bool = False  # The first record identifies the session; it is passed as `Read.header`.
    # Instead of `has_header`: `Read.header` starts as the last header before the read, and `extract_rows` updates it.
    repeated_header: RepeatedHeader[T] | None = None
    has_indented_records: bool = False  # Indented objects can be appended to a file. It requires `marker`.
    binary_encoding: BinaryEncoding | None = None
    known_schema: KnownSchema[T] | None = None  # Set it for a format that an agent writes, to detect changes.
    relative_cost: int = 1  # Load time per byte, relative to a Claude Code transcript.

    def decode_line(self, line: bytes) -> list[T]:
        """Decode one `line`, with repair if needed. Errors are discarded: the main pass over the file reports them."""
        with suppress(*DECODE_ERRORS):
            if not is_oversized_malformed_line(line):
                return [self.decoder.decode(line)]
        return self.repair_line(line, self.decoder).records
