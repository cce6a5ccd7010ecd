"""The text of `--help`, and the dimensions that it offers."""

import re

import pytest
import typer

from runtally.cli.app import app
from runtally.metrics.dimensions import DIMENSIONS
from tests.support.paths import EXAMPLE_OPTIONS


def list_command_paths(command, path=()):
    yield path
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from list_command_paths(subcommand, (*path, name))


def list_offered_dimensions(runtally, command):
    help_text = " ".join(runtally(command, "--help").stdout.split())
    return re.search(r"these dimensions: (.*?)\.", help_text)[1].split(", ")


@pytest.mark.parametrize("path", list(list_command_paths(typer.main.get_command(app))), ids=" ".join)
def test_help_has_no_python_type_placeholder_or_truncated_sentence(runtally, monkeypatch, path):
    monkeypatch.setenv("COLUMNS", "80")
    help_text = runtally(*path, "--help").stdout
    assert help_text.startswith(" ".join(["Usage: runtally", *path]))
    assert re.findall(r"<\S.*>|\{.*\}|\w\[|[a-z]\.\.\.$|\bNone\b", help_text, re.MULTILINE) == []


def test_commands_accept_every_dimension_that_they_offer(runtally, complete_words):
    report_dimensions, usage_dimensions = (list_offered_dimensions(runtally, name) for name in ("report", "usage"))
    assert complete_words("report", "--by", "") == report_dimensions == list(DIMENSIONS)
    assert complete_words("usage", "--by", "") == usage_dimensions

    result = runtally("report", *EXAMPLE_OPTIONS, "--by", ",".join(report_dimensions))
    assert result.exit_code == 0, result.stderr
    for dimension in usage_dimensions:
        assert dimension in runtally.run_json("usage", *EXAMPLE_OPTIONS, "--by", dimension)[0]


def test_usage_offers_every_dimension_that_splits_cost(runtally, monkeypatch):
    offered = list_offered_dimensions(runtally, "usage")
    monkeypatch.setattr("runtally.cli.app.parse_usage_dimensions", list)  # Leaves the refusal to the metrics.
    assert runtally("usage", *EXAMPLE_OPTIONS, "--by", "tool").has_failed_with(f"choose from {', '.join(offered)}\n")


@pytest.mark.parametrize(("dimension", "expected"), [("colour", "unknown dimension"), ("tool", "report --by tool")])
def test_usage_error_lists_only_accepted_dimensions(runtally, store, dimension, expected):
    choices = ", ".join(list_offered_dimensions(runtally, "usage"))
    assert runtally("usage", "--by", f"day,{dimension}").has_failed_with(expected, f"choose from {choices}")
    assert not store.exists()
