"""Extract rows from saved pages of Anthropic's `cost_report` and OpenAI's `costs` endpoints."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any

import msgspec

from runtally.parsing.limits import POSITIONS_PER_LINE
from runtally.parsing.repair import DECODE_ERRORS, RepairResult
from runtally.sources.bills import lines
from runtally.sources.bills.lines import BILL_LINES, BillLine, InvalidValueError
from runtally.sources.bills.unsupported import describe_unsupported_page
from runtally.sources.contract import Format, Instant, Read

_EpochSeconds = Annotated[int, msgspec.Meta(ge=0, le=10**10)]
_CENTS_PER_USD = 100
_DEFAULT_WORKSPACE = "Default"  # The Console's name for it. Its id is null.


class _Amount(msgspec.Struct, gc=False):
    value: Decimal
    currency: str | None = None


class _Result(msgspec.Struct, gc=False):
    amount: Decimal | _Amount  # Anthropic: cents. OpenAI: an object, in dollars.
    model: str | None = None
    # Anthropic
    currency: str | None = None
    workspace_id: str | None = None
    cost_type: str | None = None
    # OpenAI
    list_amount: _Amount | None = None
    line_item: str | None = None
    quantity: Decimal | None = None
    quantity_unit: str | None = None
    organization_id: str | None = None
    project_id: str | None = None
    project_name: str | None = None
    api_key_id: str | None = None


class _Bucket(msgspec.Struct, gc=False):
    results: list[_Result]
    starting_at: Instant | None = None  # Anthropic
    ending_at: Instant | None = None
    start_time: _EpochSeconds | None = None  # OpenAI
    end_time: _EpochSeconds | None = None


class Page(msgspec.Struct, gc=False):
    data: list[_Bucket]
    has_more: bool = False
    data_refreshed_at: str | None = None  # Only Enterprise analytics have it, whose results look like a cost report's.


def extract_rows(read: Read, pages: Sequence[Page], positions: Sequence[int]) -> int:
    for position, page in zip(positions, pages, strict=True):
        for line in _convert_page(page):
            line.export_index, line.has_more = position // POSITIONS_PER_LINE, page.has_more
            lines.append_line(read, position, line)
    return len(pages)


def _convert_page(page: Page) -> Iterator[BillLine]:
    """Yield a line for each bucket, so that a day without charges is covered, and one for each result."""
    has_workspaces = any(result.workspace_id for bucket in page.data for result in bucket.results)
    for bucket in page.data:
        day = _get_day(bucket)
        provider, source = ("anthropic", "cost_report") if bucket.starting_at else ("openai", "openai_costs")
        yield BillLine(day, provider, source)
        for result in bucket.results:
            line = BillLine(day, provider, source)
            if bucket.starting_at:
                _add_anthropic_fields(line, result, has_workspaces)
            else:
                _add_openai_fields(line, result)
            yield line


def _get_day(bucket: _Bucket) -> datetime:
    start, end = (
        instant or (None if seconds is None else datetime.fromtimestamp(seconds, UTC))
        for instant, seconds in ((bucket.starting_at, bucket.start_time), (bucket.ending_at, bucket.end_time))
    )
    if start and end and end - start > timedelta(days=1):
        raise InvalidValueError("a bucket is longer than one day; request bucket_width=1d")
    lines.convert_day(start and start.date(), "a bucket's start")  # Converting the zone overflows at the extremes.
    return lines.convert_day(start and start.astimezone(UTC).date(), "a bucket's start")


def _add_anthropic_fields(line: BillLine, result: _Result, has_workspaces: bool) -> None:
    usd = result.amount / _CENTS_PER_USD if isinstance(result.amount, Decimal) and result.amount.is_finite() else None
    line.billed_nano_usd = lines.convert_to_nano_usd(usd, "amount", result.currency)
    line.model, line.charge = lines.convert_to_identifier(result.model), lines.parse_charge(result.cost_type)
    line.workspace_id = result.workspace_id
    if has_workspaces and not result.workspace_id:  # Otherwise the page may not be grouped by workspace.
        line.workspace = line.workspace_id = _DEFAULT_WORKSPACE


def _add_openai_fields(line: BillLine, result: _Result) -> None:
    if not isinstance(result.amount, _Amount):
        raise InvalidValueError("amount is not an object with a value and a currency")
    line.billed_nano_usd = lines.convert_to_nano_usd(result.amount.value, "amount", result.amount.currency)
    if list_amount := result.list_amount:
        line.list_nano_usd = lines.convert_to_nano_usd(list_amount.value, "list_amount", list_amount.currency)
    line.model, line.charge = lines.parse_line_item(result.line_item, result.model)
    if result.quantity is not None and result.quantity_unit == "tokens":
        line.total_tokens = lines.convert_count(result.quantity, "quantity")
    line.organization, line.key_id_hash = result.organization_id, lines.hash_key(result.api_key_id)
    line.workspace, line.workspace_id = lines.normalize_text(result.project_name), result.project_id


def _is_page(value: dict[str, Any], _: str) -> bool:
    """Return whether `value` is a page of any usage or cost endpoint, supported or not."""
    match value:
        case {"has_more": _, "data": [{"results": list()} as bucket, *_]}:
            return "starting_at" in bucket or "start_time" in bucket
        case {"has_more": _, "data": [{"actor": dict()} as row, *_]}:
            return not row.keys().isdisjoint(("core_metrics", "model_breakdown", "amount", "uncached_input_tokens"))
    return False


def _find_error(page: Page) -> str | None:
    try:
        for _ in _convert_page(page):
            pass
    except InvalidValueError as error:
        return str(error)
    except ArithmeticError:
        return "an amount is out of range"
    return None


def _reject_page(line: bytes, decoder: msgspec.json.Decoder[Page]) -> RepairResult[Page]:
    """A page is never loaded in part, since it would replace a complete one."""
    reason = None
    try:
        reason = describe_unsupported_page(msgspec.json.decode(line)) or _find_error(decoder.decode(line))
    except msgspec.ValidationError as error:
        field_path = re.search(r"`\$[\w.\[\]]*`$", str(error))
        reason = f"a cost page has an invalid or missing value at {field_path[0] if field_path else '`$`'}"
    except DECODE_ERRORS:
        pass
    return RepairResult(
        error=(reason or "a cost page is not valid JSON") if line.strip() else None, unrecovered_text=""
    )


FORMAT = Format(
    kind="bill_page",
    version=1,
    tables=[BILL_LINES],
    matches_record=_is_page,
    marker=re.compile(
        rb'\A\W*(?:data|object|has_more)"\s*:.*"(?:ending_at"|core_metrics"|actor"|object"\s*:\s*"bucket")', re.DOTALL
    ),
    decoder=msgspec.json.Decoder(Page, strict=False),
    extract_rows=extract_rows,
    is_valid=lambda pages: not any(page.data_refreshed_at or _find_error(page) for page in pages),
    repair_line=_reject_page,
    describe_unsupported=describe_unsupported_page,
    is_document=True,
)
