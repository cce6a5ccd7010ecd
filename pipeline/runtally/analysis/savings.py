"""The plan: recommended settings whose savings add up to one joint replay. `report/saving_text.py` words it."""

from datetime import datetime, timedelta

import polars as pl
from msgspec import Struct
from polars import col

from runtally.analysis.agent_settings import AGENT_SETTINGS, SHARED_INDEXES, AgentSetting
from runtally.analysis.context import ARCHIVE_AGE, AnalysisContext, sum_column
from runtally.analysis.recommendations import choose_recommendations, replay_candidates
from runtally.analysis.replay.replayer import Outcome, Replayer, sum_outcome
from runtally.analysis.replay.scenarios import SETTING_TYPES
from runtally.times import get_midnight

MIN_SAVING_USD = 1.0  # At the low end of the range.
PACE_PERIOD = timedelta(days=28)
_MIN_PACE_PERIOD = timedelta(days=3)
_MONTH = timedelta(days=365.25 / 12)
_MAX_ENTRIES = 6
_ENTRY = ("setting_index", "value")

type _Period = tuple[datetime, datetime]


class Saving(Struct, frozen=True):
    """What one setting saves in addition to the plan's settings that save more alone."""

    setting: AgentSetting
    value: str  # As replayed. For a model, `OLD=NEW`.
    outcome: Outcome
    monthly_usd: float | None
    session_count: int  # The sessions that it changes.
    tasks: list[str]  # The tasks that it is for.
    people: list[str]  # The people or machines that it is for.
    excluded_owners: list[str]  # The tasks, people or machines that it would reach, but does not pay for.
    workloads: list[tuple[str, float]]  # The three tasks or repositories with the largest parts, and their dollars.
    sessions: tuple[str, ...]  # The three with the largest parts.


class ThresholdOutcome(Struct, frozen=True):
    setting: AgentSetting
    compact_at: int
    outcome: Outcome


class Plan(Struct, frozen=True):
    savings: list[Saving]
    threshold_curve: list[ThresholdOutcome]  # Each candidate alone, for the agents whose threshold is in `savings`.
    outcome: Outcome
    monthly_usd: float | None
    own_kept_tokens: dict[str, int]  # By agent, where its real compactions set the replay's.


def build_plan(context: AnalysisContext, replayer: Replayer) -> Plan:
    all_scenarios = replay_candidates(context, replayer)
    scenarios = choose_recommendations(all_scenarios)
    candidates = (
        scenarios.group_by(_ENTRY)
        .agg(col("saving_usd").sum().round(6), col("rank").first())
        .filter(col("saving_usd") >= MIN_SAVING_USD)
    )
    is_shared = col("setting_index").is_in(SHARED_INDEXES)
    while True:  # An entry can lose its worth to those before it. Then a milder value or another entry takes its place.
        entries = (
            candidates.filter(~is_shared | (col("rank") == col("rank").max().over("setting_index")))
            .sort(-col("saving_usd"), *_ENTRY)
            .head(_MAX_ENTRIES)
            .select(_ENTRY)
            .with_row_index("entry_index")
        )
        increments = _replay_jointly(replayer, scenarios.drop("saving_usd").join(entries, on=_ENTRY))
        parts = [rows for _, rows in sorted(increments.partition_by("entry_index", as_dict=True).items())]
        worthless = next((rows for rows in parts if sum_outcome(rows).saving_low_usd < MIN_SAVING_USD), None)
        if worthless is None:
            break
        candidates = candidates.join(worthless.head(1), on=_ENTRY, how="anti")
    pace_period = _find_pace_period(context) if parts else None
    savings = sorted(
        (_build_saving(replayer, rows, pace_period) for rows in parts), key=lambda saving: -saving.outcome.saving_usd
    )
    curve = [point for saving in savings for point in _replay_thresholds(replayer, saving.setting, all_scenarios)]
    monthly_usd = _estimate_month(increments, pace_period)
    return Plan(savings, curve, sum_outcome(increments), monthly_usd, replayer.own_kept_tokens)


def _replay_thresholds(replayer: Replayer, setting: AgentSetting, scenarios: pl.DataFrame) -> list[ThresholdOutcome]:
    """Return the outcome of each candidate of `setting` in ascending order, or nothing if it is no threshold."""
    if setting.field != "compact_at":
        return []
    results = replayer.replay_ranges(scenarios.filter(setting_index=AGENT_SETTINGS.index(setting)).drop("saving_usd"))
    return [
        ThresholdOutcome(setting, tokens, sum_outcome(results.filter(compact_at=tokens)))
        for tokens in sorted(map(int, setting.values))
    ]


def _replay_jointly(replayer: Replayer, scenarios: pl.DataFrame) -> pl.DataFrame:
    """Replay each entry together with those before it, and return what it adds for each thread and case."""
    scenarios = scenarios.sort("entry_index").with_columns(col(*SETTING_TYPES).forward_fill().over("thread_id"))
    results = col("saving_usd", "compaction_count")
    return (
        replayer.replay_ranges(scenarios)
        .sort("entry_index")
        .with_columns(results - results.shift(fill_value=0).over("thread_id", "case"))
    )


def _build_saving(replayer: Replayer, increments: pl.DataFrame, pace_period: _Period | None) -> Saving:
    setting = AGENT_SETTINGS[increments["setting_index"][0]]
    rows = increments.filter(col("case") == "expected", col("saving_usd").abs() > 1e-9)

    def find_largest(key: pl.Expr) -> pl.DataFrame:
        totals = rows.group_by(key=key).agg(col("saving_usd").sum()).drop_nulls().filter(col("saving_usd") > 0)
        return totals.sort(col("saving_usd").round(6), "key", descending=True).head(3)

    def list_owners(is_task: bool) -> list[str]:
        return rows.filter(is_task=is_task)["owner"].unique().sort().to_list()

    other_threads = replayer.threads.filter(agent=setting.agent, is_sidechain=setting.role == "subagent").join(
        increments, on=["owner", "is_task"], how="anti"
    )
    return Saving(
        setting=setting,
        value=increments["value"][0],
        outcome=sum_outcome(increments),
        monthly_usd=_estimate_month(increments, pace_period),
        session_count=rows["session"].n_unique(),
        tasks=list_owners(is_task=True),
        people=list_owners(is_task=False),
        excluded_owners=[] if setting.is_shared else other_threads["owner"].unique().sort().to_list(),
        workloads=find_largest(col("workload")).rows(),
        sessions=tuple(find_largest(col("session"))["key"]),
    )


def _find_pace_period(context: AnalysisContext) -> _Period | None:
    """Return the last `PACE_PERIOD` of the window, or None if it has too little data. Filters do not change it."""
    scope = context.measurements.scope
    first_at, last_at = context.measurements.reader.run_query("replay/spend_range").row(0)
    if first_at is None:
        return None

    def find_midnight(instant: datetime) -> datetime:
        return get_midnight(context.to_local_day(instant), scope.zone).replace(tzinfo=None)

    is_archive = context.now - last_at > ARCHIVE_AGE and not scope.until
    end = find_midnight(last_at + timedelta(days=1)) if is_archive else context.now
    # The first day counts whole: ten daily runs span nine days, but are the work of ten.
    start = max(end - PACE_PERIOD, find_midnight(first_at), scope.naive_since or datetime.min)
    return (start, end) if end - start >= _MIN_PACE_PERIOD else None


def _estimate_month(increments: pl.DataFrame, pace_period: _Period | None) -> float | None:
    """Scale the saving of the threads that ended in `pace_period` to a month."""
    if pace_period is None:
        return None
    start, end = pace_period
    recent_rows = increments.filter(col("case") == "expected", col("last_at") >= start)
    return sum_column(recent_rows, "saving_usd") * (_MONTH / (end - start))
