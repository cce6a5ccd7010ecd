"""Decode the lines of one read chunk by chunk, and count the extracted, invalid and blank lines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from runtally.lake.tables import DROPPED_VALUES, INVALID_LINES
from runtally.load.containers.lines import OVERLONG_LINE_PLACEHOLDER
from runtally.load.containers.messages import DAMAGED_MESSAGE_PLACEHOLDER
from runtally.load.lost_responses import find_foreign_format, record_damaged_line, record_foreign_line
from runtally.load.schema_drift import DriftScanner
from runtally.parsing import limits
from runtally.parsing.limits import POSITIONS_PER_LINE
from runtally.parsing.repair import DECODE_ERRORS, RepairResult, decode_line_text, is_oversized_malformed_line
from runtally.sources.contract import Format, Read

_PLACEHOLDER_ERRORS = {
    OVERLONG_LINE_PLACEHOLDER.rstrip(): limits.TOO_LONG,
    DAMAGED_MESSAGE_PLACEHOLDER: "binary message is damaged or cut short",
}
_INVALID_BYTES_PER_COST = 64
_MAX_COST_PER_LINE = limits.MAX_EXCESS_LINES // 10  # One damaged line must not stop the read of the lines after it.


@dataclass
class LineDecoder:
    read: Read
    format: Format[Any]
    drift_scanner: DriftScanner
    line_count: int = 0
    extracted_count: int = 0
    invalid_count: int = 0
    blank_count: int = 0
    repair_cost: int = 0  # The work of repairing lines, as the number of short lines that take as long.
    is_truncated: bool = False
    _get_line: Callable[[int], bytes] = field(init=False)  # Returns a line of the current chunk by position.

    def decode_chunk(self, chunk: bytes) -> None:
        """Decode the lines of `chunk` and extract their rows. Raise LimitExceededError if the read exceeds a limit."""
        decode, find, view, size = self.format.decoder.decode, chunk.find, memoryview(chunk), len(chunk)
        records: list[Any] = []  # None marks a line that failed to decode and needs repair.
        line_offsets = [0]
        start = 0
        long_line_bytes = limits.MAX_VALUES_PER_DAMAGED_LINE
        all_decoded = True
        while start < size:
            end = find(b"\n", start) + 1 or size
            try:
                if end - start > long_line_bytes and is_oversized_malformed_line(chunk[start:end]):
                    raise msgspec.DecodeError
                records.append(decode(view[start:end]))
            except DECODE_ERRORS:
                records.append(None)
                all_decoded = False
            line_offsets.append(start := end)
        positions = range(
            (self.line_count + 1) * POSITIONS_PER_LINE,
            (self.line_count + 1 + len(records)) * POSITIONS_PER_LINE,
            POSITIONS_PER_LINE,
        )
        self.line_count += len(records)

        def get_line(position: int) -> bytes:
            index = (position - positions.start) // POSITIONS_PER_LINE
            return chunk[line_offsets[index] : line_offsets[index + 1]]

        self._get_line = get_line
        if all_decoded and all(map(self.format.is_own_record, records)) and self.format.is_valid(records):
            self._extract_records(records, positions)
        else:
            self._repair_and_extract_records(records, chunk.split(b"\n"), positions)
        if self.line_count > limits.MAX_LINES_PER_READ:
            raise limits.LimitExceededError(f"more lines than the limit of {limits.MAX_LINES_PER_READ:,}")
        if self.invalid_count + self.blank_count > limits.MAX_BAD_LINES_PER_READ:
            raise limits.LimitExceededError(
                f"more invalid and blank lines than the limit of {limits.MAX_BAD_LINES_PER_READ:,}"
            )

    def record_truncation(self, error: limits.LimitExceededError) -> None:
        """Mark the read as truncated, and record `error` as one more invalid line."""
        self.line_count += 1
        self.is_truncated = True
        self._record_invalid_line(
            self.line_count * POSITIONS_PER_LINE, f"{error}; the file was not read beyond this point"
        )

    def _repair_and_extract_records(self, decoded: list[Any], lines: list[bytes], positions: Sequence[int]) -> None:
        format, records, record_positions = self.format, [], []
        all_valid = format.is_valid([record for record in decoded if record is not None])
        for position, record, line in zip(positions, decoded, lines, strict=False):
            is_valid = record is not None and (all_valid or format.is_valid([record]))
            if not (is_valid and format.is_own_record(record)) and self._reject_foreign_line(position, line):
                continue
            if is_valid:
                records.append(record)
                record_positions.append(position)
                continue
            self.blank_count += not line.strip()
            error = _PLACEHOLDER_ERRORS.get(line)
            repaired = RepairResult(error=error) if error else format.repair_line(line, format.decoder)
            self.read.rows[DROPPED_VALUES] += [(self.read.id, position, name) for name in repaired.dropped_fields]
            self.repair_cost += len(repaired.dropped_fields)
            if not repaired.error:
                records += repaired.records
                record_positions += [position] * len(repaired.records)
                continue
            self._record_invalid_line(position, repaired.error)
            self.repair_cost += min(len(line) // _INVALID_BYTES_PER_COST + line.count(b"{"), _MAX_COST_PER_LINE)
            lost_text = decode_line_text(line) if repaired.unrecovered_text is None else repaired.unrecovered_text
            record_damaged_line(self.read, position, lost_text, format)
            # Records recovered from an invalid line: extracted in file order, but not counted as lines.
            if repaired.records:
                self._extract_records(records, record_positions)
                records, record_positions = [], []
                format.extract_rows(
                    self.read, repaired.records, range(position + 1, position + 1 + len(repaired.records))
                )
        self._extract_records(records, record_positions)

    def _reject_foreign_line(self, position: int, line: bytes) -> bool:
        """Record `line` as invalid if it belongs to another format, and return whether it does."""
        if other := find_foreign_format(line, self.format):
            reason = f"a record of kind {other.kind} in a file of kind {self.format.kind}; move it to a separate file"
            self._record_invalid_line(position, reason)
            record_foreign_line(self.read, position, decode_line_text(line), other)
        return other is not None

    def _extract_records(self, records: list[Any], positions: Sequence[int]) -> None:
        if records:
            self.drift_scanner.scan_records(self.read, self.format, records, positions, self._get_line)
            self.extracted_count += self.format.extract_rows(self.read, records, positions)

    def _record_invalid_line(self, position: int, reason: str) -> None:
        self.invalid_count += 1
        self.read.rows[INVALID_LINES].append((self.read.id, position, reason))
