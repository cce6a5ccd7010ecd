"""The history of alarms: each episode that `nightly` recorded, and the events of one finding."""

from collections.abc import Collection, Iterator, Sequence

from runtally.analysis.context import AnalysisContext
from runtally.formatting import format_local_time
from runtally.report.model import Cell, Label, Section, Table
from runtally.report.tables import build_section, build_table
from runtally.store.alarm_log import END_EVENTS, AlarmEvent, AlarmHistory, compute_scope_digest, get_episode_state
from runtally.text import format_count

_VISIBLE_ROWS = 10

type Episode = Sequence[AlarmEvent]


def list_episodes(context: AnalysisContext, history: AlarmHistory, finding_ids: Collection[str]) -> list[Episode]:
    """Return the episodes of `finding_ids` and, without filters, of the report's paths and window. The latest first."""
    scope = context.measurements.scope
    if scope.isolation:  # An alarm describes everything that its batch covered.
        return []
    digest = compute_scope_digest(scope.named_paths)

    def is_in_scope(episode: Episode) -> bool:
        has_paths = scope.paths is None or any(event.scope == digest for event in episode)
        is_before_window = scope.since and episode[-1].at < scope.since
        is_after_window = scope.until and episode[0].at > scope.until
        is_in_window = not (is_before_window or is_after_window)
        return episode[0].finding_id in finding_ids or (has_paths and is_in_window and not scope.filters)

    return sorted(filter(is_in_scope, history.list_episodes()), key=lambda episode: episode[0].at, reverse=True)


def build_alarm_sections(
    context: AnalysisContext, episodes: Sequence[Episode], finding_ids: Collection[str]
) -> Iterator[Section]:
    """Yield the section, unless there is no episode."""
    zone, rows = context.measurements.scope.zone, list[list[Cell]]()
    for episode in episodes:
        first, last, state = episode[0], episode[-1], get_episode_state(episode)
        has_ended = last.event in END_EVENTS
        link = {"finding": last.finding_id} if last.finding_id in finding_ids and not has_ended else None
        rows.append(
            [
                Label(last.text, link=link),
                Label(state, tone="bad" if state == "open" else ""),
                format_local_time(first.at, zone),
                format_local_time(last.at, zone) if has_ended else "",
            ]
        )
    if rows:
        summary = (
            f"{format_count(len(rows), 'alarm')} that runtally nightly raised or that someone acknowledged."
            " Resolved: the problem ended."
            " Closed: it was acknowledged, replaced by another alarm, or about a period that is over."
        )
        table = build_table("", ["Alarm", "State", "Opened", "Ended"], rows, max_rows=_VISIBLE_ROWS)
        yield build_section("alarms", "Alarm history", summary, table)


def build_event_table(context: AnalysisContext, episodes: Sequence[Episode]) -> Table:
    zone = context.measurements.scope.zone
    events = sorted((event for episode in episodes for event in episode), key=lambda event: event.at, reverse=True)
    rows = ([format_local_time(event.at, zone), str(event.event), event.text] for event in events)
    return build_table("History of this alarm", ["When", "Event", "Text at the time"], rows, max_rows=_VISIBLE_ROWS)
