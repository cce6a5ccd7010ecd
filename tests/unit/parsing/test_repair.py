"""Recovery of fields and records from a line that the typed decoder rejects."""

import json
import random

import msgspec
import pytest

from runtally.parsing import limits
from runtally.parsing.repair import STRICT_JSON, encode_json, is_oversized_malformed_line, recover_records, repair_line


class Usage(msgspec.Struct):
    tokens: int | None = None


class Record(msgspec.Struct):
    id: str
    usages: list[Usage] = []
    counts: dict[str, int] = {}


DECODER = msgspec.json.Decoder(Record)


def has_id(value):
    return "id" in value


@pytest.mark.parametrize("number", [b'"many"', b"NaN", b"1.5", b"1e999", b"9" * 200])
def test_invalid_value_is_dropped_and_siblings_are_kept(number):
    result = repair_line(b'{"id":"a","usages":[{"tokens":1e3},{"tokens":%b}]}' % number, DECODER)
    assert result.records == [Record("a", [Usage(1000), Usage(None)])]
    assert (result.error, result.dropped_fields) == (None, ["usages.tokens"])


def test_dropped_field_name_contains_no_mapping_key():
    result = repair_line(b'{"id":"a","counts":{"secret":"x"}}', DECODER)
    assert (result.records, result.dropped_fields) == ([Record("a")], ["counts"])


@pytest.mark.parametrize(
    ("line", "expected"), [(b"\xef\xbb\xbf \r\n", []), (b'\xef\xbb\xbf{"id":"a"}\r', [Record("a")])]
)
def test_byte_order_mark_and_whitespace_are_not_errors(line, expected):
    result = repair_line(line, DECODER)
    assert (result.records, result.error) == (expected, None)


@pytest.mark.parametrize("line", [b'["secret"]', b'{"secret":1}', b'{"id":["secret"]}', b'{"id":"secret'])
def test_unusable_line_has_an_error_that_quotes_no_input(line):
    result = repair_line(line, DECODER, has_id)
    assert result.records == []
    assert result.error and "secret" not in result.error


def test_concatenated_records_are_recovered_only_with_a_predicate():
    line = b'{"id":"a"}\0\0{"id":"b"}{"id":"c'
    result = repair_line(line, DECODER, has_id)
    assert result.records == [Record("a"), Record("b")]
    assert result.error.startswith("Invalid JSON")
    assert repair_line(line, DECODER).records == []


def test_record_after_any_truncated_prefix_is_recovered_without_nested_objects():
    rng = random.Random(3)
    truncated = json.dumps({"id": "outer", "children": [{"id": "nested"}, 0], "text": 'if (x) {"id": 1}', "n": 0})
    for length in range(1, len(truncated)):
        expected = [{"id": str(index)} for index in range(rng.randint(1, 3))]
        # A prefix that ends with a nested object is indistinguishable from one followed by that record.
        text = truncated[:length].rstrip("}") + "".join(map(json.dumps, expected))
        assert list(recover_records(text, has_id)) == expected, text


def test_excessive_nesting_is_reported_as_a_limit():
    assert repair_line(b"[" * 200_000 + b"]" * 200_000, DECODER).error == limits.TOO_DEEP


def test_only_malformed_lines_above_the_value_limit_are_oversized(monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES_PER_DAMAGED_LINE", 3)
    lines = [b"[1,2,3,4", b"[1,2,3,4]", b"[1,2,3", rb'[1,2,3,"\ud800"]']
    assert list(map(is_oversized_malformed_line, lines)) == [True, False, False, False]


def test_strict_decoder_parses_integral_floats_and_rejects_nan():
    assert list(map(repr, STRICT_JSON.decode("[1.0, 2e2, 0.5]"))) == ["1", "200", "0.5"]
    with pytest.raises(ValueError, match="NaN"):
        STRICT_JSON.decode("[NaN]")


def test_encode_json_replaces_unpaired_surrogates():
    assert encode_json(["é\ud800"]) == '["é?"]'.encode()


@pytest.mark.parametrize("key", ["- at `$.x", "- at `$", "- at `$.id.x"])
def test_unknown_key_that_resembles_an_error_path_invalidates_the_line(key):
    class StrictRecord(msgspec.Struct, forbid_unknown_fields=True):
        id: str

    result = repair_line(json.dumps({"id": "a", key: 1}).encode(), msgspec.json.Decoder(StrictRecord))
    assert (result.records, result.error) == ([], "a required field is missing or unusable")
