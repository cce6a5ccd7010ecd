"""The line that every bill format is converted to, and its lake table. Key names are hashed, and users are not read."""

import re
import unicodedata
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache

import msgspec

from runtally.lake.tables import BOOL, ID, INT, MODEL, NAME, TIME, TRUSTED_TEXT, Column, define_record_table
from runtally.name_guards import guard_workspace, hash_text
from runtally.sources.contract import EARLIEST, LATEST, Read

TOKEN_CHARGE = "tokens"
_NANO_USD_PER_USD = 10**9
_MAX_USD, _MAX_COUNT = 10**9, 10**15
_CLAUDE_CODE_KEY_PREFIX = "claude_code_key_"
# `[<tier> | ]<model>[ <modality>], <kind of token>`, such as `batch api | gpt-5-2025-08-07, cached input`.
_TOKEN_LINE_ITEM = re.compile(r"(?:.*\|)? *([^\s,|]+)[^,|]*,[^|]*\b(?:input|output|cache)", re.IGNORECASE)
_WORKSPACE = Column(NAME.type, guard_workspace)

BILL_LINES = define_record_table(
    "bill_lines",
    day=TIME,
    provider=TRUSTED_TEXT,
    source=TRUSTED_TEXT,
    export_index=INT,
    has_more=BOOL,
    organization=ID,
    workspace=_WORKSPACE,
    workspace_id=ID,
    key_name_hash=ID,
    key_id_hash=ID,
    is_claude_code_key=BOOL,
    model=MODEL,
    charge=NAME,
    speed=NAME,
    is_long_context=BOOL,
    inference_geo=NAME,
    billed_nano_usd=INT,
    list_nano_usd=INT,
    total_tokens=INT,
    input_tokens=INT,
    output_tokens=INT,
    cache_write_5m_tokens=INT,
    cache_write_1h_tokens=INT,
    cache_read_tokens=INT,
    web_searches=INT,
)


class BillLine(msgspec.Struct, array_like=True, gc=False):
    """The fields are the columns of `BILL_LINES`, in order. A line without `charge` only marks `day` as covered."""

    day: datetime | None = None  # None for a line that is no data, such as a title.
    provider: str | None = None
    source: str | None = None
    export_index: int = 0  # One file can have several pages, or several concatenated exports.
    has_more: bool = False
    organization: str | None = None
    workspace: str | None = None  # For OpenAI, the project.
    workspace_id: str | None = None
    key_name_hash: str | None = None
    key_id_hash: str | None = None
    is_claude_code_key: bool | None = None
    model: str | None = None
    charge: str | None = None  # TOKEN_CHARGE, or what else was paid for.
    speed: str | None = None
    is_long_context: bool | None = None
    inference_geo: str | None = None
    billed_nano_usd: int | None = None
    list_nano_usd: int | None = None
    total_tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_write_5m_tokens: int | None = None
    cache_write_1h_tokens: int | None = None
    cache_read_tokens: int | None = None
    web_searches: int | None = None


class InvalidValueError(ValueError):
    """The message is the reason of an invalid line, so it names a field and never quotes its value."""


def append_line(read: Read, position: int, line: BillLine) -> None:
    read.rows[BILL_LINES].append((read.id, position, None, *msgspec.structs.astuple(line)))


def convert_day(day: date | None, field_name: str) -> datetime:
    if day is None or not EARLIEST.date() <= day < LATEST.date():
        raise InvalidValueError(f"{field_name} is not a valid date")
    return datetime.combine(day, time())


def convert_to_nano_usd(usd: Decimal | None, field_name: str, currency: str | None = None) -> int:
    if currency and currency.lower() != "usd":
        raise InvalidValueError(f"{field_name} is not in USD, the only supported currency")
    if usd is None or not usd.is_finite() or usd.copy_abs() >= _MAX_USD:
        raise InvalidValueError(f"{field_name} is not a valid amount")
    return round(usd * _NANO_USD_PER_USD)


def convert_count(count: Decimal | None, field_name: str) -> int:
    if count is None or not count.is_finite() or not 0 <= count < _MAX_COUNT:
        raise InvalidValueError(f"{field_name} is not a valid count")
    return round(count)


@lru_cache(4096)
def normalize_text(text: str | None) -> str | None:
    """Return `text` in NFKC with single spaces, or None if it is blank or `--`, which marks an inapplicable cell."""
    text = " ".join(unicodedata.normalize("NFKC", text or "").split())
    return text if text.strip("-") else None


@lru_cache(4096)
def convert_to_identifier(text: str | None) -> str | None:
    """Convert a display name such as `Claude Opus 4.5` to `claude-opus-4.5`. The SQL matches that to a model id."""
    return re.sub(r"[\s()]+", "-", text).strip("-").lower() if (text := normalize_text(text)) else None


@lru_cache(4096)
def hash_key(name_or_id: str | None) -> str | None:
    """Return what is stored of a key's name or id, and what the config's `keys` are compared by."""
    return hash_text(text.lower()) if (text := normalize_text(name_or_id)) else None


def is_claude_code_key(name: str | None) -> bool:
    return bool(name and name.startswith(_CLAUDE_CODE_KEY_PREFIX))


def parse_charge(cost_type: str | None) -> str:
    """Return the charge of Anthropic's `cost_type`. An export that is not itemised has none."""
    charge = convert_to_identifier(cost_type)
    return TOKEN_CHARGE if charge in (None, "token") else charge


@lru_cache(4096)
def parse_line_item(line_item: str | None, model: str | None) -> tuple[str | None, str]:
    """Return the (model, charge) of an OpenAI cost. `model` is its own field, which only newer exports have."""
    if not (line_item := normalize_text(line_item)):
        return convert_to_identifier(model), TOKEN_CHARGE
    if match := _TOKEN_LINE_ITEM.match(line_item):
        return convert_to_identifier(model or match[1]), TOKEN_CHARGE
    return None, "web_search" if "web search" in line_item.lower() else "other"
