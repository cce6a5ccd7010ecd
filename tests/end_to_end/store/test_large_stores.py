"""The code paths and limits for large stores, on small inputs."""

import csv
import io
import random
from collections import defaultdict
from datetime import timedelta
from statistics import median
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from runtally import open_store
from scripts.synthetic import EPOCH, build_response, build_tool_result, write_jsonl
from tests.support.paths import EXAMPLE_OPTIONS, PROJECT_ROOT
from tests.support.private_logs import write_private_logs
from tests.support.store_contents import read_model_tables

DAY = 86_400


def test_compact_frames_and_several_rollups_give_the_same_report(runtally, store, monkeypatch):
    expected = runtally.run_report(*EXAMPLE_OPTIONS)
    expected_kpis = pl.read_parquet(store / "reports/report.parquet")
    monkeypatch.setattr("runtally.metrics.aggregation._MAX_ROLLUP_ROWS", 20)
    monkeypatch.setattr("runtally.metrics.compact_frames._MIN_ROW_COUNT", 1)
    monkeypatch.setattr("runtally.metrics.population_reader._LARGE_ROW_COUNT", 0)
    actual = runtally.run_report(*EXAMPLE_OPTIONS)
    assert_frame_equal(pl.read_parquet(store / "reports/report.parquet"), expected_kpis)
    for name in ("findings", "savings"):
        assert [entry["text"] for entry in actual[name]] == [entry["text"] for entry in expected[name]]


def test_large_pass_builds_the_same_tables(runtally, store, tmp_path, monkeypatch):
    write_private_logs(inputs := tmp_path / "inputs", "/work/shop", 1)
    (PROJECT_ROOT / "data/example/inputs").copy(inputs / "example")
    runtally.run_report(inputs)
    monkeypatch.setattr("runtally.model.runner._SMALL_PASS_LINES", 0)
    runtally.run_report(inputs, "--data", tmp_path / "large")
    assert read_model_tables(tmp_path / "large") == read_model_tables(store)


def test_median_of_durations_beyond_32_bits_is_exact(runtally, logs):
    response = build_response("a", 0, tools=[("toolu_a", "Bash")])
    report = runtally.run_report(write_jsonl(logs / "s.jsonl", [response, build_tool_result("toolu_a", 60 * DAY)]))
    assert report.get_value("tool_calls.duration_ms_median") == 60 * DAY * 1000


def test_tool_calls_are_exact_in_any_zone_and_window(logs):
    rng = random.Random(27)
    # Five days, in which New York leaves daylight saving time.
    calls = [(rng.randrange(-3 * DAY, 2 * DAY), rng.randrange(1, 500)) for _ in range(150)]
    records = []
    for index, (offset, size) in enumerate(sorted(calls)):
        fields = {"session": f"s{index % 3}"}
        records.append(build_response(str(index), offset, tools=[(f"toolu_{index}", "Bash")], **fields))
        records.append(build_tool_result(f"toolu_{index}", offset + 1, "x" * size, **fields))
    write_jsonl(logs / "s.jsonl", records)
    (store := open_store()).load(logs)

    windows = [(None, None), (-DAY, DAY), (-100_000, None), (None, 4321), (1000, 50_000), (-200_000, 90_000)]
    for zone in ("UTC", "America/New_York", "Asia/Kathmandu", "Pacific/Kiritimati"):
        for start, end in windows:
            sizes_by_day = defaultdict(list)
            for offset, size in calls:
                if (start is None or offset >= start) and (end is None or offset < end):
                    day = (EPOCH + timedelta(seconds=offset)).astimezone(ZoneInfo(zone)).date()
                    sizes_by_day[str(day)].append(size)
            since, until = (None if bound is None else EPOCH + timedelta(seconds=bound) for bound in (start, end))
            kpis = store.get_kpis("day", since=since, until=until, timezone=zone).filter(dimension="day")
            for metric, aggregate in (("count", len), ("result_bytes", sum), ("result_bytes_median", median)):
                actual = dict(kpis.filter(metric=f"tool_calls.{metric}")["segment", "value"].rows())
                assert actual == {day: aggregate(sizes) for day, sizes in sizes_by_day.items()}, (zone, start, end)


def test_csv_leaves_out_whole_breakdowns_beyond_its_limit(runtally, logs, store, monkeypatch):
    write_jsonl(logs / "s.jsonl", [build_response(str(n), n, session=f"s{n}", cwd=f"/work/p{n}") for n in range(50)])
    monkeypatch.setattr("runtally.report.renderers.machine_formats.MAX_CSV_BYTES", 400_000)
    result = runtally("report", logs, "--format", "csv")
    assert "the CSV leaves out some metrics by " in result.stderr
    assert len(result.stdout) <= 400_000

    row_counts = pl.DataFrame(list(csv.DictReader(io.StringIO(result.stdout)))).group_by("dimension", "metric").len()
    all_counts = pl.read_parquet(store / "reports/report.parquet").group_by("dimension", "metric").len()
    assert set(row_counts.rows()) < set(all_counts.rows())
    assert ("project", "cost.total_usd", 50) in row_counts.rows()
    complete = pl.read_csv(io.StringIO(runtally("report", logs, "--format", "csv", "--by", "project").stdout))
    assert len(complete.filter(dimension="project")) == all_counts.filter(dimension="project")["len"].sum()


@pytest.mark.parametrize(
    ("limit", "expected"), [(2, (["2.1.2", "2.1.3"], 2)), (4, (["2.1.0", "2.1.1", "2.1.2", "2.1.3"], 0))]
)
def test_json_lists_the_latest_cold_starts(runtally, logs, monkeypatch, limit, expected):
    write_jsonl(
        logs / "s.jsonl", [build_response(str(n), n * DAY, session=f"s{n}", version=f"2.1.{n}") for n in range(4)]
    )
    monkeypatch.setattr("runtally.report.json_fields._MAX_COLD_STARTS", limit)
    report = runtally.run_report(logs)
    assert ([row["version"] for row in report["cold_starts"]], report["cold_starts_left_out"]) == expected
