"""The run table: every run and every missed run in order of time, with its result in words.

It has the columns of `AnalysisContext.runs`, whose `row` it keeps. `session` is the id by which findings name a run,
even if it had no session, and `link_id` the one that opens it on the page. `key` is its task or project in lower case,
and `local_at` its start in the report's time zone.
"""

import polars as pl
from polars import col

from runtally.analysis.context import AnalysisContext
from runtally.analysis.findings.failed_runs import classify_failure, parse_failed_run
from runtally.analysis.findings.missing_runs import get_examined_due_runs
from runtally.metrics.population_reader import to_local_time
from runtally.metrics.schedules import NOT_CAPTURED
from runtally.report.finding_text import describe_failure

IS_TASK_RUN = col("task").is_not_null() & col("is_in_window")
IS_FAILED_OR_MISSED = col("status").is_in(["failed", "missed"])
_RESULTS = {
    "ran": "had no failure",
    "free": "had no failure, and cost nothing",
    "unknown": "had no failure, and its cost is unknown",
    "missed": "was due, and left no record",
}


def build_run_table(context: AnalysisContext) -> pl.DataFrame:
    scope = context.measurements.scope
    runs = context.runs.with_columns(failure=classify_failure(context.clock_time))
    failures = runs.drop_nulls("failure")
    texts = [describe_failure(parse_failed_run(run)) for run in failures.iter_rows(named=True)]
    results = failures.select("row", result=pl.Series(texts, dtype=pl.String))
    runs = runs.join(results, on="row", how="left", maintain_order="left").with_columns(
        status=pl.when(col("failure").is_not_null())
        .then(pl.lit("failed"))
        .when((col("turns") == 0) | (col("cost_usd") == 0))
        .then(pl.lit("free"))
        .when(col("cost_usd").is_null())
        .then(pl.lit("unknown"))
        .otherwise(pl.lit("ran"))
    )
    missed_runs = (
        get_examined_due_runs(context)
        .filter(status=NOT_CAPTURED)
        .select("task", "at", "day", subject="task", name="task", status=pl.lit("missed"))
        .with_columns(is_in_window=col("at") >= scope.naive_since if scope.since else pl.lit(True))
        .with_row_index("row", len(runs))
    )
    # The attempts of one pipeline run have its id.
    is_shared_id = (col("source") == "export") & (col("session") == col("run_id")) & col("session").is_duplicated()
    numbered_id = pl.format("{} attempt {}", "session", pl.int_range(1, pl.len() + 1).over("session"))
    return (
        pl.concat([runs, missed_runs], how="diagonal_relaxed")
        .with_columns(local_at=to_local_time("at", scope.zone).dt.replace_time_zone(None))
        .with_columns(
            key=col("subject").str.to_lowercase(),
            session=pl.coalesce("session", "run_id", pl.format("{} due {}", "task", format_local_at())),
            result=pl.coalesce("result", col("status").replace_strict(_RESULTS, default=None)),
        )
        .sort("at", "row", nulls_last=True)
        .with_columns(link_id=pl.when(is_shared_id).then(numbered_id).otherwise("session"))
    )


def format_local_at() -> pl.Expr:
    return col("local_at").dt.strftime("%F %R").fill_null("undated")
