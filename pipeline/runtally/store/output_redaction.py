"""Remove names from the files that are derived from the lake: reports, the database and the journals."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace
lazy from duckdb import DuckDBPyConnection

from runtally.escaping import escape_markdown
from runtally.queries import fetch_rows
from runtally.store.alarm_log import ALARM_EVENTS, FORGOTTEN, AlarmEvent
from runtally.store.batch_log import BATCHES, Batch, read_local_batches
from runtally.store.layout import StoreLayout
from runtally.store.own_files import list_current_reports, list_dated_reports
from runtally.store.page_data import expand_page_data
from runtally.text import escape_unprintable

_MAX_SEARCH_LENGTH = 192  # Reports truncate longer names.
_SHORT_ID_LENGTH = 8  # Reports abbreviate session ids.
_WORD = re.compile(r"[\w-]+")
_SESSIONS_IN_PAGE = re.compile(
    r'(?:"sessions":\{"session"|"session_ids"):\[(.*?)\]|(?:href="#session=|"session_id":")([^"]+)"'
)


@dataclass(frozen=True)
class PrivateNames:
    """The names that only forgotten data brought into a store."""

    session_ids: Collection[str] = ()
    directories: Collection[str] = ()  # One that ends in a separator stands for every path under it.
    labels: Collection[str] = ()  # Tasks, repositories and branches. These can be common words.

    def __bool__(self) -> bool:
        return bool(self.session_ids or self.directories or self.labels)

    def are_in_text(self, text: str) -> bool:
        """Return whether a message contains any of the names, or an abbreviated session id."""
        return self.has_session_in(text) or any(contains_name(text, name) for name in (*self.directories, *self.labels))

    def has_session_in(self, text: str) -> bool:
        return not self._id_words.isdisjoint(_WORD.findall(text))

    @cached_property
    def _id_words(self) -> set[str]:
        spellings = (spelling for id in self.session_ids for spelling in (id, id[:_SHORT_ID_LENGTH]))
        return {max(_WORD.findall(spelling), key=len, default="") for spelling in spellings}


def fetch_private_names(
    connection: DuckDBPyConnection, session_ids: Collection[str], read_ids: Iterable[int], projects: Iterable[str] = ()
) -> PrivateNames:
    """Return the names that no other data has than `session_ids`, and the attempts of `read_ids` or `projects`."""
    rows = fetch_rows(
        connection, "forget/private_names", session_ids=[*session_ids], read_ids=[*read_ids], projects=[*projects]
    )
    return PrivateNames(
        session_ids,
        directories=[name for name, is_project in rows if is_project],
        labels=[name for name, is_project in rows if not is_project],
    )


def contains_name(text: str, name: str) -> bool:
    """Return whether `text` has `name` other than as part of a longer word or path."""
    if (prefix := name[:_MAX_SEARCH_LENGTH]) not in text:
        return False
    is_prefix, is_path = prefix != name or name.endswith(("/", "\\")), "/" in name or "\\" in name
    end = "" if is_prefix else r"(?![\w-]|[./\\]+\w)" if is_path else r"(?![\w-])"
    return bool(re.search(rf"(?<![\w-]){re.escape(prefix)}{end}", text))


def delete_derived_files(store: StoreLayout) -> None:
    for path in (store.database_stamp, store.database, *list_current_reports(store), *store.cache.iterdir()):
        path.unlink(missing_ok=True)


def find_dated_reports(store: StoreLayout, names: PrivateNames) -> list[Path]:
    """Return the files of each dated report that holds one of the sessions or directories in `names`."""
    paths_by_report: defaultdict[Path, list[Path]] = defaultdict(list)
    for path in sorted(list_dated_reports(store)) if names else ():
        paths_by_report[path.with_suffix("")].append(path)
    encodings = [encoding for directory in names.directories for encoding in list_encodings(directory)]

    def has_private_data(paths: list[Path]) -> bool:
        try:
            texts = {path.suffix: _read_report_text(path) for path in paths}
        except ValueError:  # What is left of damaged data could hold anything.
            return True
        if any(contains_name(text, encoding) for text in texts.values() for encoding in encodings):
            return True
        # Only the page has whole ids. Different sessions can share an abbreviation.
        if listings := _SESSIONS_IN_PAGE.findall(texts.get(".html", "")):
            ids = {id for array, link in listings for id in (*array.replace('"', "").split(","), link)}
            # A session outside the report's window can still be named, as in the path of a damaged log.
            ids.update(word for word in _WORD.findall(texts[".html"]) if len(word) > 2 * _SHORT_ID_LENGTH)
            return not ids.isdisjoint(names.session_ids)
        return any(map(names.has_session_in, texts.values()))

    return [path for paths in paths_by_report.values() if has_private_data(paths) for path in paths]


def redact_journals(store: StoreLayout, names: PrivateNames) -> None:
    """Replace each text of a batch or an alarm event that contains any of `names`."""
    BATCHES.replace(store, (_redact_batch(batch, names.are_in_text) for batch in BATCHES.read(store)))
    ALARM_EVENTS.replace(store, (_redact_event(event, names.are_in_text) for event in ALARM_EVENTS.read(store)))


def redact_restored_records(store: StoreLayout) -> None:
    """Redact every text of the records that only a restored lake has, since tombstones do not reveal the names."""
    restored = {batch.started_at: _redact_batch(batch, lambda _: True) for batch in BATCHES.read(store)}
    BATCHES.replace(store, (restored | {batch.started_at: batch for batch in read_local_batches(store)}).values())
    local_events, events = set(ALARM_EVENTS.read_mirror(store)), ALARM_EVENTS.read(store)
    ALARM_EVENTS.replace(store, (e if e in local_events else _redact_event(e, lambda _: True) for e in events))


def _redact_batch(batch: Batch, is_private: Callable[[str], bool]) -> Batch:
    def redact_texts(texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(FORGOTTEN if is_private(text) else text for text in texts)

    return replace(batch, messages=redact_texts(batch.messages), findings=redact_texts(batch.findings))


def _redact_event(event: AlarmEvent, is_private: Callable[[str], bool]) -> AlarmEvent:
    return replace(event, **{name: FORGOTTEN for name in ("subject", "text") if is_private(getattr(event, name))})


def list_encodings(name: str) -> list[str]:
    """Return the ways in which the report formats escape `name`, the longest first."""
    printable_name = escape_unprintable(name)
    encodings = {
        name,
        html.escape(printable_name),
        escape_markdown(name),
        html.escape(json.dumps(printable_name)[1:-1]),
        html.escape(json.dumps(name)[1:-1]),
        json.dumps(name, ensure_ascii=False)[1:-1],
    }
    return sorted(encodings, key=len, reverse=True)


def _read_report_text(path: Path) -> str:
    if path.suffix == ".parquet":
        with suppress(OSError, KeyError, pa.ArrowException), pq.ParquetFile(path) as file:
            return "\n".join(file.read(["segment"])["segment"].unique().to_pylist())
    return expand_page_data(path.read_text(encoding="utf-8", errors="replace"))
