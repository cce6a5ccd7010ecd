"""The slow path for a line that the typed decoder rejected: recover its valid fields and complete records."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

import msgspec

from runtally.parsing import limits
from runtally.parsing.limits import POSITIONS_PER_LINE

DECODE_ERRORS = (msgspec.DecodeError, UnicodeError, RecursionError)
_WHITESPACE = " \t\r\n\v\f\ufeff\xa0\u2028\u2029\u3000"
_OBJECT_START = re.compile(r'\{\s*"[^"\\]{0,200}"\s*:')
_RECORD_END = re.compile(r"\s*(?:[{\0]|\Z)")
_SURROGATE = re.compile(rb"(?<=\\)u[dD][89a-fA-F]")  # An unpaired surrogate is valid JSON.
_ERROR_PATH = re.compile(r"- at `\$([^`]*)`$")
_PATH_COMPONENT = re.compile(r"\.([^.\[]+)|\[(\d+)\]|\[\.\.\.\]")


@dataclass
class RepairResult[T]:
    """The outcome of repairing one line."""

    records: list[T] = field(default_factory=list)
    error: str | None = None  # Why the line is invalid. If set, `records` were recovered from the invalid line.
    dropped_fields: list[str] = field(default_factory=list)  # Names of the fields whose invalid values were removed.
    unrecovered_text: str | None = None  # The text around the recovered `records`. None means the entire line.


def _parse_float(text: str) -> float | int | str:
    number = float(text)
    if abs(number) > 1e100:
        return "too large"
    return int(number) if number.is_integer() else number


def _reject_constant(name: str) -> None:
    raise ValueError(name)


def _parse_integer(text: str) -> int | str:
    return int(text) if len(text) < 100 else "too large"


# JSON has one number type, so both decoders parse 1.0 and 1e3 as integers.
STRICT_JSON = json.JSONDecoder(parse_float=_parse_float, parse_int=_parse_integer, parse_constant=_reject_constant)
# Parses NaN and Infinity as strings, so that they invalidate one field and not the line.
LENIENT_JSON = json.JSONDecoder(parse_float=_parse_float, parse_int=_parse_integer, parse_constant=str)


def decode_line_text(line: bytes) -> str:
    """Decode `line` as UTF-8, replacing invalid bytes, and strip whitespace and byte order marks."""
    return line.decode(errors="replace").strip(_WHITESPACE)


def estimate_value_count(content: bytes) -> int:
    """Estimate the number of JSON values in `content` from its commas and opening braces."""
    return content.count(b",") + content.count(b"{")


def is_oversized_malformed_line(line: bytes) -> bool:
    """Return whether `line` is malformed and has at least `MAX_VALUES_PER_DAMAGED_LINE` values.

    Decoding such a line would allocate every value before failing. Validating it as `msgspec.Raw` allocates none.
    """
    if (
        len(line) < limits.MAX_VALUES_PER_DAMAGED_LINE
        or estimate_value_count(line) < limits.MAX_VALUES_PER_DAMAGED_LINE
    ):
        return False
    try:
        msgspec.json.decode(_SURROGATE.sub(b"u00", line.removeprefix(codecs.BOM_UTF8)), type=msgspec.Raw)
    except msgspec.DecodeError, RecursionError:
        return True
    return False


def truncate_middle(text: str) -> str:
    """Return the first and last `SEARCHED_BYTES` characters of `text`, separated by NUL."""
    return text[: limits.SEARCHED_BYTES] + "\0" + text[-limits.SEARCHED_BYTES :]


def encode_json(value: object) -> bytes:
    """Encode `value` as UTF-8 JSON. An unpaired surrogate, which JSON allows and UTF-8 does not, becomes `?`."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def repair_line[T](
    line: bytes, decoder: msgspec.json.Decoder[T], is_whole_record: Callable[[dict[str, Any]], bool] | None = None
) -> RepairResult[T]:
    """Decode `line` leniently.

    A field with an invalid value is dropped. If `line` is not valid JSON, the objects in it that satisfy
    `is_whole_record` are recovered.
    """
    result: RepairResult[T] = RepairResult()
    if not (text := decode_line_text(line)):
        return result
    try:
        try:
            if is_oversized_malformed_line(line):
                result.error, text = limits.TOO_DENSE, truncate_middle(text)
                raise ValueError
            values = [LENIENT_JSON.decode(text)]
        except ValueError:
            result.error = result.error or "Invalid JSON"
            spans = list(_find_records(text, is_whole_record)) if is_whole_record else []
            values = [value for value, _, _ in spans]
            offsets = [0, *(offset for _, start, end in spans for offset in (start, end)), len(text)]
            result.unrecovered_text = "\0".join(text[start:end] for start, end in batched(offsets, 2, strict=True))
        for value in values:
            result.records.append(_decode_dropping_invalid_fields(value, decoder, result.dropped_fields))
    except RecursionError:
        result.error = limits.TOO_DEEP
    except ValueError as error:
        result.error = result.error or str(error)
    if result.error and result.records:
        result.error += f"; whole records recovered from it: {len(result.records)}"
    return result


def recover_records(text: str, is_whole_record: Callable[[dict[str, Any]], bool]) -> Iterator[dict[str, Any]]:
    """Yield the objects in `text` that satisfy `is_whole_record`, except those nested in a truncated record."""
    return (value for value, _, _ in _find_records(text, is_whole_record))


def _find_records(
    text: str, is_whole_record: Callable[[dict[str, Any]], bool]
) -> Iterator[tuple[dict[str, Any], int, int]]:
    """Yield each record of `recover_records` with its start and end offsets in `text`."""
    # Failed parses can overlap, so their total length is capped to keep the time linear.
    remaining_characters = 50 * len(text) + 10**6
    offset = record_count = 0
    while (
        remaining_characters > 0
        and record_count < POSITIONS_PER_LINE - 1
        and (match := _OBJECT_START.search(text, offset))
    ):
        start = match.start()
        try:
            value, end = LENIENT_JSON.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # `JSONDecodeError` scans `text` from offset 0 to compute its line number, so that is charged too.
            remaining_characters -= error.pos - start + error.pos // 16 + 100
            offset = start + 1
            continue
        # A nested object is followed by a comma or a bracket; a record by another record, NULs or nothing.
        if is_whole_record(value) and (start == 0 or _RECORD_END.match(text, end)):
            record_count += 1
            yield value, start, end
        offset = end


def _decode_dropping_invalid_fields[T](value: Any, decoder: msgspec.json.Decoder[T], dropped_fields: list[str]) -> T:
    """Decode `value`, deleting each field that `decoder` rejects and appending its name to `dropped_fields`."""
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    for _ in range(limits.MAX_DROPPED_VALUES_PER_RECORD):
        try:
            return decoder.decode(encode_json(value))
        except msgspec.ValidationError as error:
            try:
                dropped_fields.append(_delete_field(value, _ERROR_PATH.findall(str(error))[0]))
            except LookupError, TypeError:  # The message has no path, or quotes a key that resembles one.
                raise ValueError("a required field is missing or unusable") from None
        except msgspec.DecodeError:
            raise ValueError("Invalid JSON") from None
    raise ValueError("too many fields of an unexpected type")


def _delete_field(value: Any, path: str) -> str:
    """Delete the member of `value` at the msgspec error path `path`, and return its dotted field name.

    The name consists of struct field names only, never of keys from the input.
    """
    keys: list[str | int] = []
    for name, index in _PATH_COMPONENT.findall(path):
        if not (name or index):  # `[...]` does not identify the key, so the entire mapping is deleted.
            break
        keys.append(name or int(index))
    for key in keys[:-1]:
        value = value[key]
    del value[keys[-1]]
    return ".".join(key for key in keys if isinstance(key, str))
