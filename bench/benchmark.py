"""Build the commands of a scenario, and time them in turn with an earlier commit and with the peers."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from bench import corpora
from bench.corpora import Corpus, SampleReplicator
from bench.timing import Command, Timer, warm_page_cache
from bench.versions import Version

type CommandBuilder = Callable[[Version], Command]


class ResultRow(NamedTuple):
    label: str
    measurement: str
    reference: str = ""
    ratio: str = ""


def check_total(actual: object, expected: object) -> None:
    if actual != expected:
        raise SystemExit(f"wrong total: {actual}, expected {expected}")


def check_rows(corpus: Corpus, output: bytes) -> None:
    check_total(sum(row["output_tokens"] or 0 for row in json.loads(output)), corpus.output_tokens)


def compare_ccusage_total(corpus: Corpus, output: bytes) -> None:
    if (actual := json.loads(output)["totals"]["outputTokens"]) != corpus.output_tokens:
        print(f"ccusage finds {actual} output tokens, against {corpus.output_tokens}", file=sys.stderr)


class Benchmark:
    def __init__(
        self, work_directory: Path, run_count: int, tools_directory: Path | None, versions: Sequence[Version]
    ) -> None:
        """`versions` has this checkout, and then the commit to compare it with, if any."""
        self.work_directory, self.tools_directory, self.versions = work_directory, tools_directory, versions
        self.inputs, self.current_version = work_directory / "inputs", versions[0]
        self.timer = Timer(work_directory / "home", run_count)
        self.replicator = SampleReplicator(tools_directory) if tools_directory else None

    def get_store(self, version: Version) -> Path:
        return self.work_directory / f"store-{self.versions.index(version)}"

    def prepare_command(self, *arguments: str | Path, **options: object) -> CommandBuilder:
        """Return a builder of `runtally <arguments>` on each version's own store. `options` are those of `Command`."""
        name, *rest = arguments
        return lambda version: Command(
            [*version.build_arguments(), name, "--data", self.get_store(version), *rest], **options
        )

    def prepare_load(self, name: str, corpus: Corpus, *options: str, is_first: bool = False) -> CommandBuilder:
        """Return a builder of the command `name` on `corpus`, whose total it checks."""

        def check_report(store: Path, _: bytes) -> None:
            kpis = pl.read_parquet(store / "reports/report.parquet")
            actual = kpis.filter(metric="requests.output_tokens", dimension="all")["value"].item()
            corpus.output_tokens = corpus.output_tokens or actual  # If unknown, the first run sets it.
            check_total(actual, corpus.output_tokens)

        def build_command(version: Version) -> Command:
            store, is_usage = self.get_store(version), name == "usage"
            return self.prepare_command(
                *(name, corpus.directory, *options, *["--format", "json"] * is_usage),
                check=partial(check_rows, corpus) if is_usage else partial(check_report, store),
                setup=partial(shutil.rmtree, store, ignore_errors=True) if is_first else None,
            )(version)

        return build_command

    def prepare_peers(self, corpus: Corpus, *names: str) -> dict[str, Command]:
        """Install the peers `names`, and fill tokscale's cache. There are none without the tools."""
        warm_page_cache(corpus.directory)
        if not (self.tools_directory and (corpus.directory / "projects").is_dir()):
            return {}
        peers = {
            name: Command(
                [self.tools_directory / "peer", name, corpus.directory, self.work_directory / name],
                partial(compare_ccusage_total, corpus) if name == "ccusage" and corpus.output_tokens else None,
            )
            for name in names
        }
        for peer in peers.values():
            self.timer.time_command(peer)
        return peers

    def compare_commands(
        self,
        label: str,
        build_command: CommandBuilder,
        peers: Mapping[str, Command] | None = None,
        *,
        min_run_count: int = 1,
        setup_round: Callable[[], object] | None = None,
        is_new_feature: bool = False,
    ) -> Iterator[ResultRow]:
        """Yield a row for each comparison. An earlier commit on which a command of a new feature fails has none."""
        others = {version.name: build_command(version) for version in self.versions[1:]}
        if is_new_feature:
            others = {name: command for name, command in others.items() if self.timer.can_run(command)}
        others |= peers or {}
        seconds, *other_times = self.timer.time_interleaved(
            build_command(self.current_version), *others.values(), min_run_count=min_run_count, setup_round=setup_round
        )
        for name, other_seconds in zip(others, other_times, strict=True):
            ratio = f"{other_seconds / seconds:.2f}x as fast"
            yield ResultRow(label, f"{seconds:.2f} s", f"{name} {other_seconds:.2f} s", ratio)
        if not others:
            yield ResultRow(label, f"{seconds:.2f} s")

    def measure_memory(self, label: str, build_command: CommandBuilder) -> ResultRow:
        seconds, megabytes = self.timer.measure_peak_memory(build_command(self.current_version))
        return ResultRow(label, f"{megabytes:.0f} MB, {seconds:.1f} s")

    def grow_corpus(self, corpus: Corpus, gigabytes: float) -> Corpus:
        if self.replicator:
            return self.replicator.extend_corpus(corpus, self.replicator.compute_copy_count(gigabytes))
        first_index = (corpus.output_tokens or 0) // (100 * corpora.OUTPUT_TOKENS_PER_TURN)
        for number in range(first_index, first_index + round(gigabytes * 1e9 / 600_000)):
            corpora.add_session(corpus, number, 100, number % 30)
        return corpus
