"""Benchmark scenarios. Each yields its result rows."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import gettempdir

from bench import corpora
from bench.benchmark import Benchmark, ResultRow, check_rows, check_total, compare_ccusage_total
from bench.corpora import Corpus
from bench.timing import Command, measure_page_seconds, warm_page_cache
from bench.versions import Version
from scripts.synthetic_telemetry import append_export

GROUPED_QUERY = "select model, sum(output_tokens) as output_tokens from requests group by 1"
JSON_LOOP = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
LIBRARY_CALLS = """import runtally
assert runtally.__file__.startswith(sys.path[0]), "this version has no library"
store = runtally.open_store(sys.argv[1])
store.load(sys.argv[2])
store.get_kpis(by="model")
print(store.get_usage().write_json())"""


def time_directory(bench: Benchmark, corpus: Corpus, size: str, min_run_count: int = 1) -> Iterator[ResultRow]:
    compare, peers = bench.compare_commands, bench.prepare_peers(corpus, "ccusage", "aiburn")
    first_report, first_usage = (bench.prepare_load(name, corpus, is_first=True) for name in ("report", "usage"))
    if corpus.output_tokens is None:
        bench.timer.time_command(first_report(bench.current_version))
    yield from compare(f"First usage, {size}", first_usage, peers, min_run_count=min_run_count)
    yield from compare(f"First report, {size}", first_report, peers, min_run_count=min_run_count)
    peers = bench.prepare_peers(corpus, "tokscale")
    query = bench.prepare_command("sql", GROUPED_QUERY, "--format", "json", check=partial(check_rows, corpus))
    for label, command in (
        ("Another report, nothing new", bench.prepare_load("report", corpus, "--by", "model")),
        ("Usage, nothing new", bench.prepare_load("usage", corpus)),
        # The window's start differs in each run, so no stored answer applies.
        ("Another usage, nothing new", bench.prepare_load("usage", corpus, "--since", "3650d")),
        ("A grouped query", query),
    ):
        yield from compare(f"{label}, {size}", command, peers, min_run_count=max(5, min_run_count))


def time_large(bench: Benchmark, gigabytes: float = 5) -> Iterator[ResultRow]:
    corpus, size = bench.grow_corpus(Corpus(bench.inputs, 0), gigabytes), f"{gigabytes:g} GB"
    yield from time_directory(bench, corpus, size)

    def build_library_command(version: Version) -> Command:
        arguments = [*version.build_python_arguments(LIBRARY_CALLS), bench.get_store(version), corpus.directory]
        return Command(arguments, partial(check_rows, corpus))

    whatif = bench.prepare_command("whatif", "--compact-at", "150k")
    yield from bench.compare_commands(f"whatif, {size}", whatif, is_new_feature=True)
    yield from bench.compare_commands(f"Library: load, KPIs, usage, {size}", build_library_command, is_new_feature=True)
    peers, add_files = bench.prepare_peers(corpus, "tokscale"), partial(bench.grow_corpus, corpus, gigabytes / 100)
    for name in ("nightly", "usage"):
        label, command = f"{name.capitalize()}, 1% new, {size}", bench.prepare_load(name, corpus)
        yield from bench.compare_commands(label, command, peers, min_run_count=5, setup_round=add_files)
    first_report = bench.prepare_load("report", corpus, is_first=True)
    yield bench.measure_memory(f"Memory, first report, {size}", first_report)


def time_small(bench: Benchmark) -> Iterator[ResultRow]:
    yield from time_directory(bench, bench.grow_corpus(Corpus(bench.inputs, 0), 0.12), "120 MB", min_run_count=5)


def time_codex(bench: Benchmark) -> Iterator[ResultRow]:
    corpus, peers = corpora.write_rollouts(bench.inputs, 1, bench.tools_directory), {}
    warm_page_cache(corpus.directory)
    if bench.replicator:
        bench.prepare_peers(bench.replicator.sample, "ccusage")
        [program] = Path(gettempdir()).glob("runtally-peers/ccusage/node_modules/@ccusage/*/bin/ccusage")
        peers["ccusage"] = Command(
            ["unshare", "-n", program, "codex", "daily", "--offline", "--json"],
            partial(compare_ccusage_total, corpus),
            environment={"CODEX_HOME": str(corpus.directory)},
        )
    for name in ("usage", "report"):
        command = bench.prepare_load(name, corpus, is_first=True)
        yield from bench.compare_commands(f"First {name}, 1 GB of Codex logs", command, peers)


def time_questions(bench: Benchmark) -> Iterator[ResultRow]:
    """Time the read-only commands and the HTML report on a store of 10,000 sessions over a year."""
    corpus = Corpus(bench.inputs, 0)
    *_, last = (corpora.add_session(corpus, number, 5, number % 365 - 365) for number in range(10_000))
    for version in bench.versions:
        bench.timer.time_command(bench.prepare_load("report", corpus)(version))
    reports = bench.get_store(bench.current_version) / "reports"
    for name in ("report.html", "report.json"):
        yield ResultRow(f"{name}, 10,000 sessions", f"{(reports / name).stat().st_size / 1e6:.1f} MB")
    for name, seconds in measure_page_seconds(reports / "report.html").items():
        yield ResultRow(f"{name}, 10,000 sessions", f"{seconds:.2f} s")
    for name, *arguments in (("session", last.stem), ("compare", "2026-05", "2026-06"), ("run", "--task=t", "true")):
        command = bench.prepare_command(name, *arguments)
        yield from bench.compare_commands(f"{name}, 10,000 sessions", command, min_run_count=5)


def time_delivery(bench: Benchmark) -> Iterator[ResultRow]:
    bench.inputs.mkdir()
    tokens = corpora.write_exports(path := bench.inputs / "exports.jsonl", 1_000_000)

    def check_output(output: bytes) -> None:
        values = {metric["id"]: metric["value"] for metric in json.loads(output)["metrics"]}
        check_total(values["attempts.all.output_tokens"], tokens)

    command = bench.prepare_command("delivery", path, "--format", "json", check=check_output)
    loop = Command([sys.executable, "-c", JSON_LOOP, path])
    yield from bench.compare_commands("Delivery, a million lines", command, {"a json.loads loop": loop})
    yield bench.measure_memory("Memory, delivery", command)
    yield bench.measure_memory("Memory, first report on those lines", bench.prepare_command("report", path))


def time_capture(bench: Benchmark) -> Iterator[ResultRow]:
    corpus, records = Corpus(bench.inputs, 0), bench.inputs / "records"
    session = corpora.add_session(corpus, 0, 1700).stem

    def check_output(_: bytes) -> None:
        check_total([json.loads(path.read_text())["output"] for path in records.iterdir()], [corpus.output_tokens])
        shutil.rmtree(records)

    command = bench.prepare_command(
        *("hook", "--to", records),
        check=check_output,
        environment={"CLAUDE_CONFIG_DIR": str(corpus.directory)},
        stdin=json.dumps({"session_id": session}).encode(),
    )
    imports = {"importing duckdb and polars": Command([sys.executable, "-c", "import duckdb, polars"])}
    yield from bench.compare_commands("Hook, 10 MB", command, imports, min_run_count=9)
    yield from bench.compare_commands("--help", lambda v: Command([*v.build_arguments(), "--help"]), min_run_count=9)


def time_telemetry(bench: Benchmark) -> Iterator[ResultRow]:
    append_export(bench.inputs, 1_000_000)
    report = bench.prepare_command("report", bench.inputs)
    yield bench.measure_memory("First report, a million telemetry events", report)
    first_indexes = count(1_000_000, 10_000)
    yield from bench.compare_commands(
        "Nightly, 1% new events",
        bench.prepare_command("nightly", bench.inputs),
        setup_round=lambda: append_export(bench.inputs, 10_000, next(first_indexes)),
        is_new_feature=True,
    )


def time_growth(bench: Benchmark) -> Iterator[ResultRow]:
    corpus, size = Corpus(bench.inputs, 0), 0
    for gigabytes in (1, 10):
        first_report = bench.prepare_load("report", bench.grow_corpus(corpus, gigabytes - size), is_first=True)
        size, input_bytes = gigabytes, warm_page_cache(corpus.directory)
        yield bench.measure_memory(f"First report, {size} GB", first_report)
    lake_bytes = warm_page_cache(bench.get_store(bench.current_version) / "lake")
    yield ResultRow("Lake, 10 GB", f"{lake_bytes / input_bytes:.2%} of input")


def time_one_file(bench: Benchmark) -> Iterator[ResultRow]:
    corpus = corpora.concatenate_corpus(bench.grow_corpus(Corpus(bench.inputs / "parts", 0), 2), bench.inputs / "one")
    shutil.rmtree(bench.inputs / "parts")
    command = bench.prepare_load("report", corpus, is_first=True)
    yield from bench.compare_commands("First report, one 2 GB file", command, bench.prepare_peers(corpus, "ccusage"))


def time_many_files(bench: Benchmark) -> Iterator[ResultRow]:
    corpus = Corpus(bench.inputs, 0)
    for number in range(50_000):
        corpora.add_session(corpus, number, 3, number % 300)
    command, peers = bench.prepare_load("report", corpus, is_first=True), bench.prepare_peers(corpus, "ccusage")
    yield from bench.compare_commands("First report, 50,000 small files", command, peers)


def time_year(bench: Benchmark) -> Iterator[ResultRow]:
    """Time 365 nightly batches of 10 sessions of 100 turns. Each file is deleted after 30 days."""
    corpus, paths_by_day, seconds = Corpus(bench.inputs, 0), [], []
    for day in range(365):
        paths_by_day.append([corpora.add_session(corpus, 10 * day + n, 100, day - 365) for n in range(10)])
        for path in paths_by_day[-31] if day >= 30 else ():
            path.unlink()
        seconds.append(bench.timer.time_command(bench.prepare_load("nightly", corpus)(bench.current_version)))
    early, late = median(seconds[25:35]), median(seconds[-10:])
    yield ResultRow("Nightly, night 365", f"{late:.2f} s", f"night 30 {early:.2f} s", f"{late / early:.2f}x the time")


def time_fleet(bench: Benchmark) -> Iterator[ResultRow]:
    """Load a year of 25 and of 250 people, and time nights on which both get one more day of the same 25 people."""
    if not bench.tools_directory:
        return
    make_fleet, nights = bench.tools_directory / "make-fleet", {}
    for person_count in (25, 250):
        inputs, store = bench.inputs / str(person_count), bench.work_directory / f"fleet-{person_count}"
        bench.timer.time_command(Command([make_fleet, inputs, str(person_count), "365"]))
        nights[inputs] = night = Command([*bench.current_version.build_arguments(), "nightly", inputs, "--data", store])
        yield bench.measure_memory(f"First nightly, a year of {person_count} people", lambda _, night=night: night)
        yield ResultRow("Its database", f"{(store / 'runtally.duckdb').stat().st_size / 1e6:.0f} MB")
    days = count(365)

    def add_day() -> None:
        day = str(next(days))
        for inputs in nights:
            bench.timer.time_command(Command([make_fleet, inputs, "25", "1", day]))

    small, large = bench.timer.time_interleaved(*nights.values(), min_run_count=5, setup_round=add_day)
    yield ResultRow("A night of 250 people", f"{large:.2f} s", f"25: {small:.2f} s", f"{large / small:.2f}x the time")
    add_day()
    yield bench.measure_memory("Memory, a night of 250 people", lambda _: night)


SCENARIOS: dict[str, Callable[[Benchmark], Iterator[ResultRow]]] = {
    scenario.__name__.removeprefix("time_"): scenario
    for scenario in (
        *(time_large, time_small, time_codex, time_one_file, time_many_files, time_questions),
        *(time_delivery, time_capture, time_telemetry, time_growth, time_year, time_fleet),
    )
}
