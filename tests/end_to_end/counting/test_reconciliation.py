"""Several sources that describe the same session."""

import json

from scripts import synthetic
from scripts.synthetic import build_response, build_run_record, write_jsonl


def get_totals(report):
    return {row["metric"]: row["value"] for row in report["metrics"] if row["dimension"] == "all"}


def test_second_source_for_same_session_changes_no_total(runtally, logs):
    write_jsonl(logs / "s.jsonl", [build_response("a", 1), build_response("b", 2)])
    write_jsonl(logs / "export.jsonl", [synthetic.build_attempt(counts=(None,) * 4, source="none", sdkSessionId="s1")])
    before = get_totals(runtally.run_report(logs))

    write_jsonl(logs / "stream.jsonl", [synthetic.build_stream_result("r", (2, 25, 200, 2000), "s1")])
    (logs / "record.json").write_text(json.dumps(build_run_record("s1"), indent=2))
    states = [
        synthetic.build_line("cost-state", 2, totalCostUSD=n, modelUsage={"m": {"outputTokens": 1000 * n}})
        for n in (1, 3, 2)
    ]
    write_jsonl(logs / "copy.jsonl", [build_response("a", 1), *states])
    report = runtally.run_report(logs)
    assert get_totals(report) == before
    assert report.get_breakdown("task") == {"build": 20}
    assert runtally.run_sql(
        "select source, total_tokens, transcript_total_tokens, missed_tokens from reconciliation order by 1"
    ) == [
        ("attempts", None, 2222, None),
        ("cost_state", 3000, 2222, -778),
        ("run_record", 1111, 2222, 1111),
        ("stream", 2227, 2222, -5),
    ]
    assert "Other sources compared" in runtally("report", logs, "--format", "markdown", "--details").stdout
