"""Detection and conversion of each bill format, as exported and as a spreadsheet saves it again."""

import gzip
import json
from datetime import datetime
from io import BytesIO

import msgspec
import pytest

from runtally.load.format_detection import detect_format
from runtally.parsing import limits
from runtally.parsing.limits import UnsupportedInputError
from runtally.sources.bills import pages
from runtally.sources.bills.lines import BILL_LINES, BillLine, parse_line_item
from scripts.synthetic_bills import (
    build_anthropic_page,
    build_anthropic_result,
    build_cost_row,
    build_openai_page,
    build_openai_result,
    build_openai_row,
    build_token_row,
    encode_csv,
)

CSV = encode_csv([build_cost_row(2, "1234.5"), build_cost_row(13, "0.25")])
EXPECTED_AMOUNTS = [(datetime(2026, 11, 2), 1_234_500_000_000), (datetime(2026, 11, 13), 250_000_000)]


def read_csv(content, name="bill.csv"):
    """Return the lines that have data, and the reason of each invalid line by its number."""
    records = [msgspec.json.decode(line, type=BillLine | str) for line in detect_format(BytesIO(content), name).records]
    errors = {number: record for number, record in enumerate(records, 1) if isinstance(record, str)}
    return [record for record in records if isinstance(record, BillLine) and record.day], errors


def read_amounts(content, name="bill.csv"):
    lines, errors = read_csv(content, name)
    assert not errors
    return [(line.day, line.billed_nano_usd) for line in lines]


def encode_costs(dates=("2026-11-02", "2026-11-13"), amounts=("1234.5", "0.25"), delimiter=","):
    rows = (build_cost_row(1, usd, usage_date_utc=date) for date, usd in zip(dates, amounts, strict=True))
    return encode_csv(rows, delimiter)


def test_line_fields_are_the_columns_of_the_lake_table():
    assert list(BillLine.__struct_fields__) == list(BILL_LINES.columns)[3:]


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        b"\xef\xbb\xbf" + CSV,
        gzip.compress(CSV),
        CSV.decode().encode("utf-16"),
        CSV.decode().encode("cp1252", "replace"),
        CSV.replace(b"\r\n", b"\r"),
        CSV.replace(b",", b", "),
        b'Costs of "November\r\n\r\n' + CSV + b",,,,,,,,\r\nTotal,,,,,,,1234.75,\r\n",
        b"sep=;\n" + encode_costs(amounts=("1.234,50", "0,25"), delimiter=";"),
        CSV.replace(b"usage_date_utc", b"Usage Date (UTC)").replace(b"cost_usd", b"COST_USD "),
        encode_costs(amounts=("$1,234.50", "2.5E-01")),
        encode_costs(amounts=("1\u202f234,5 $", ",25"), delimiter="\t"),
        encode_costs(dates=("02/11/2026", "13/11/2026")),
        encode_costs(dates=("11/2/26", "11/13/26")),
        encode_costs(dates=("2 Nov 2026", "November 13, 2026")),
        encode_costs(dates=("2026/11/02", "2026/11/13 00:00")),
        encode_costs(dates=("46328", "46339")),
    ],
    ids=range(17),
)
def test_resaved_csv_has_the_same_amounts(content):
    assert read_amounts(content) == EXPECTED_AMOUNTS


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("03.04.2026", "bill.csv", datetime(2026, 4, 3)),
        ("04/04/2026", "bill.csv", datetime(2026, 4, 4)),
        ("03/04/2026", "claude_api_cost_2026_03_01_to_2026_03_31.csv", datetime(2026, 3, 4)),
        ("03/04/2026", "claude_api_tokens_2026_04.csv", datetime(2026, 4, 3)),
    ],
)
def test_order_of_day_and_month_follows_from_separator_or_file_name(text, name, expected):
    assert read_amounts(encode_costs([text], ["1"]), name) == [(expected, 10**9)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            encode_costs(["03/04/2026"], ["1"]),
            "ambiguous date on line 2: '03/04/2026' could be 2026-04-03 or 2026-03-04",
        ),
        (encode_costs(dates=("13/11/2026", "11/14/2026")), "ambiguous date on line 2"),
        (encode_costs(["2026-11-02"], ["1,250"], ";"), "ambiguous number on line 2: '1,250' could be 1250 or 1.250"),
        (CSV.replace(b"cost_usd", b"price"), "needs the column cost_usd"),
        (gzip.compress(CSV + b"\n" * 10**5)[:-9], "damaged or cut short"),
        (CSV + b"\n" * limits.MAX_CSV_LINES, "export a shorter period"),
        (b"user_email,product,model,total_net_spend_usd\n", "a claude.ai spend report is an unsupported"),
        (b"start_time,end_time,num_model_requests\n", "an OpenAI usage report is an unsupported"),
        (b"identity/LineItemId,lineItem/UnblendedCost\n", "an AWS Cost and Usage Report is an unsupported"),
        (b"BilledCost,ChargePeriodStart\n", "FOCUS format is an unsupported"),
    ],
    ids=range(10),
)
def test_rejected_csv_has_a_reason(content, expected):
    with pytest.raises(UnsupportedInputError, match=expected):
        read_csv(content)


@pytest.mark.parametrize(
    ("content", "name"),
    [(b"date,model,cost_usd\n2026-11-02,a,1\n", "costs.csv"), (b"An example:\n" + CSV, "notes.md"), (b"", "bill.csv")],
    ids=range(3),
)
def test_unrelated_file_is_not_detected(content, name):
    assert detect_format(BytesIO(content), name) is None


def test_invalid_row_is_listed_by_its_line_in_the_file():
    rows = [
        build_cost_row(2, "1", workspace="two\nlines"),
        build_cost_row(2, "#N/A"),
        build_cost_row(2, "1", usage_date_utc="Nov 2026"),
        build_cost_row(2, "1e400"),
    ]
    content = b"Title\n" + encode_csv(rows) + b"2026-11-02,m,w,k,u,c,t,1,50,token\r\n2026-11-02,m,w,k,u,c,t,1.8"
    lines, errors = read_csv(content)
    assert [line.workspace for line in lines] == ["two lines"]
    assert errors == {
        5: "cost_usd is not a valid amount",
        6: "usage_date_utc is not a valid date",
        7: "cost_usd is not a valid amount",
        8: "the row has 10 cells, and its header has 9",
        9: "the row ends after 8 of 9 cells; the file may be truncated",
    }


@pytest.mark.parametrize("count", ["16765", "16765.0", "16,765", "16.765", "16 765"])
def test_token_count_can_have_thousands_separators(count):
    [line], _ = read_csv(encode_csv([build_token_row(2, count, "5")], ";"))
    assert (line.input_tokens, line.total_tokens, line.billed_nano_usd) == (16765, 16770, None)


def test_concatenated_files_are_separate_exports():
    lines, _ = read_csv(CSV + encode_csv([build_token_row(2, "1", "1")]))
    assert [(line.export_index, line.source) for line in lines[1:]] == [
        (0, "console_cost_csv"),
        (1, "console_token_csv"),
    ]


def test_openai_csv_uses_iso_time_only_for_a_rounded_epoch():
    rows = [
        build_openai_row(2, "0E-6176", start_time_iso="2026-11-01T16:00:00"),
        build_openai_row(3, "1.125", start_time="1.79E+09"),
        build_openai_row(4, "", ""),
    ]
    expected = [(datetime(2026, 11, 2), 0), (datetime(2026, 11, 3), 1_125_000_000), (datetime(2026, 11, 4), None)]
    assert read_amounts(encode_csv(rows)) == expected


@pytest.mark.parametrize(
    ("line_item", "expected"),
    [
        ("gpt-5.4-mini-2026-03-17, cached input", ("gpt-5.4-mini-2026-03-17", "tokens")),
        ("batch api | gpt-image-1 text, output", ("gpt-image-1", "tokens")),
        ("web search tool calls | gpt-4o, gpt-4.1", (None, "web_search")),
        ("file search storage", (None, "other")),
        (None, (None, "tokens")),
    ],
)
def test_line_item_names_model_and_charge(line_item, expected):
    assert parse_line_item(line_item, None) == expected


@pytest.mark.parametrize("name", ["pages.json", "pages"])
@pytest.mark.parametrize(
    "encode",
    [
        json.dumps,
        lambda pages: "\n".join(map(json.dumps, pages)),
        lambda pages: "".join(json.dumps(page, indent=2) for page in pages),
    ],
    ids=["array", "lines", "concatenated"],
)
def test_large_file_of_pages_is_detected_under_any_name(encode, name):
    expected = [build_anthropic_page({2: [build_anthropic_result("1")] * 300}), build_anthropic_page({3: []})]
    detected = detect_format(BytesIO(encode(expected).encode()), name)
    assert (detected.format.kind, list(detected.records)) == ("bill_page", expected)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (build_anthropic_page({2: [{"uncached_input_tokens": 1}]}), "messages usage report"),
        (
            build_anthropic_page({2: [build_anthropic_result("1")]}) | {"data_refreshed_at": None},
            "Enterprise analytics",
        ),
        ({"data": [{"actor": {}, "amount": "1"}], "has_more": False}, "Enterprise analytics"),
        ({"data": [{"actor": {}, "core_metrics": {}}], "has_more": False}, "Claude Code usage report"),
        (build_openai_page({1: [], 2: [{"num_model_requests": 1}]}), "OpenAI usage report"),
    ],
)
def test_page_of_another_endpoint_is_named_as_unsupported(page, expected):
    with pytest.raises(UnsupportedInputError, match=f"{expected}.* is an unsupported bill format"):
        detect_format(BytesIO(json.dumps(page).encode()), "page.json")


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (build_anthropic_page({2: [build_anthropic_result("1", currency="EUR")]}), "not in USD"),
        (build_anthropic_page({2: [build_anthropic_result("NaN")]}), "not a valid amount"),
        (build_anthropic_page({2: [build_anthropic_result("1e9999999")]}), "out of range"),
        (build_openai_page({2: [build_openai_result("much")]}), "$.data[0].results[0].amount.value"),
    ],
)
def test_page_with_an_invalid_amount_is_rejected_whole(page, expected):
    result = pages.FORMAT.repair_line(json.dumps(page).encode(), pages.FORMAT.decoder)
    assert expected in result.error and not result.records
