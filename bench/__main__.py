"""Time runtally, and print a Markdown table."""

import argparse
import os
import platform
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.benchmark import Benchmark, ResultRow
from bench.corpora import Corpus
from bench.scenarios import SCENARIOS, time_directory, time_large
from bench.versions import PROJECT_ROOT, extract_commit, read_version


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"of {', '.join(SCENARIOS)}; default: all")
    parser.add_argument("--directory", type=Path, help="time this input directory instead of the scenarios")
    parser.add_argument("--against", metavar="COMMIT", help="also time this commit, in turn with the checkout")
    parser.add_argument("--runs", type=int, default=3, help="runs per command; the median is shown")
    parser.add_argument("--gigabytes", type=float, default=5, help="the size of `large`")
    parser.add_argument(
        "--tools", type=Path, default=Path("../shared/tools"), help="a directory with `peer` and `make-corpus`"
    )
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(SCENARIOS):
        parser.error(f"unknown scenario: {', '.join(unknown)}")
    tools_directory = options.tools.resolve() if (options.tools / "peer").exists() else None
    if options.directory:
        corpus = Corpus(options.directory.expanduser().resolve(), None)
        scenarios = [partial(time_directory, corpus=corpus, size="your directory")]
    else:
        available = SCENARIOS | {"large": partial(time_large, gigabytes=options.gigabytes)}
        scenarios = [available[name] for name in options.scenarios or available]

    with TemporaryDirectory(prefix="runtally-bench-") as commit_directory:
        versions = [read_version("runtally", PROJECT_ROOT)]
        versions += [extract_commit(options.against, Path(commit_directory))] if options.against else []
        print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", end="")
        print("\n" if tools_directory else "; no peers\n")
        for row in (ResultRow("Work", "runtally", "Compared with", "Ratio"), ResultRow(*["---"] * 4)):
            print(f"| {' | '.join(row)} |")
        for scenario in scenarios:
            with TemporaryDirectory(prefix="runtally-bench-") as work_directory:
                for row in scenario(Benchmark(Path(work_directory), options.runs, tools_directory, versions)):
                    print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
