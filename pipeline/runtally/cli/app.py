"""The commands and their options. A command's module is imported only when it runs, so that `--help` is quick."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

from runtally.api.usage_dimensions import USAGE_DIMENSIONS, parse_usage_dimensions
from runtally.cli import options
from runtally.cli.completion import (
    complete_session,
    complete_side,
    create_list_completer,
    create_name_completer,
    is_completing,
)
from runtally.cli.conversion import install_converter
from runtally.cli.help import PlainHelpCommand, format_examples
from runtally.cli.hook import app as hook_app
from runtally.cli.options import FilterValues, OutputFormat, add_filter_options
from runtally.errors import UserError
from runtally.metrics.dimensions import DIMENSIONS, parse_dimensions
from runtally.store.layout import StoreLayout
from runtally.version import __version__
lazy from runtally.api.forget import Targets
lazy from runtally.api.link_store import link_store
lazy from runtally.api.nightly import run_nightly
lazy from runtally.api.request import add_input_paths, create_request
lazy from runtally.capture.supervisor import exit_by_signal
lazy from runtally.capture.task_runner import run_task
lazy from runtally.cli.commands.acknowledge import print_acknowledgements
lazy from runtally.cli.commands.capture import capture_current_session, write_all_records
lazy from runtally.cli.commands.compare import print_comparison
lazy from runtally.cli.commands.delivery import print_delivery_report
lazy from runtally.cli.commands.export import print_export
lazy from runtally.cli.commands.forget import forget_damaged_data, forget_excluded_data, forget_targets, undo_forget
lazy from runtally.cli.commands.nightly import print_batch
lazy from runtally.cli.commands.notify import print_test_results
lazy from runtally.cli.commands.report import print_report
lazy from runtally.cli.commands.session import print_session
lazy from runtally.cli.commands.sql import run_sql
lazy from runtally.cli.commands.usage import print_usage
lazy from runtally.cli.commands.whatif import print_replay
lazy from runtally.cli.completion_shells import register_shells
lazy from runtally.config_discovery import find_config, find_notify_config, find_store_config
lazy from runtally.store.published_database import retry_on_corruption
lazy from runtally.times import parse_duration


class _RootGroup(TyperGroup):
    def main(self, *arguments: Any, **options: Any) -> Any:
        install_converter()
        if is_completing():
            register_shells()  # Not earlier: typer registers its own classes when it builds this group.
        return super().main(*arguments, **options)


app = typer.Typer(
    cls=_RootGroup,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They print local variables, which can hold a transcript's content.
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
add_command = partial(app.command, cls=PlainHelpCommand)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"runtally {__version__}")
        raise typer.Exit


@app.callback(
    epilog=format_examples("runtally report --open", "runtally usage --by agent --since 7d", "runtally session last")
)
def handle_root_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Exact usage, cost and reliability reports for coding agents."""


@add_command("report", epilog=format_examples("runtally report ~/agent-logs --since 7d --by task"))
@add_filter_options()
def handle_report(
    paths: options.Paths = None,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
    format: options.Format = OutputFormat.text,
    since: options.Since = None,
    until: options.Until = None,
    timezone: options.Timezone = None,
    *,
    filters: FilterValues,
    by: Annotated[
        list[str] | None,
        Option(
            help=f"Print one table for each of these dimensions: {', '.join(DIMENSIONS)}.",
            metavar="A,B",
            autocompletion=create_list_completer(DIMENSIONS),
        ),
    ] = None,
    details: Annotated[bool, Option("--details", help="Print every table, not only the summary.")] = False,
    opens_page: Annotated[bool, Option("--open", help="Open the HTML report in your browser.")] = False,
    supplied: options.ReviewFile = None,
    covers_whole_store: options.AllFlag = False,
    output_directory: Annotated[
        Path | None,
        Option(
            "--output-dir",
            help="Write the report here instead of in the store. With a filter, its files hold only the matching data.",
            metavar="DIR",
        ),
    ] = None,
) -> None:
    """Load new logs, write the report, and print a summary."""
    store, dimensions = StoreLayout(data), parse_dimensions(by or ())
    request = create_request(
        store,
        find_config(config, store),
        since=since,
        until=until,
        timezone=timezone,
        filters=filters,
        review_file=supplied,
    )
    request = replace(request, output_directory=output_directory and output_directory.expanduser())
    print_report(add_input_paths(request, paths or (), covers_whole_store), format, dimensions, details, opens_page)


@add_command(
    "usage",
    epilog=format_examples(
        "runtally usage --by month,repository --since 'last month' --format csv", "runtally usage --by block"
    ),
)
@add_filter_options()
def handle_usage(
    paths: options.Paths = None,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
    format: options.Format = OutputFormat.text,
    since: options.Since = None,
    until: options.Until = None,
    timezone: options.Timezone = None,
    *,
    filters: FilterValues,
    by: Annotated[
        list[str] | None,
        Option(
            help=f"Print one row for each combination of these dimensions: {', '.join(USAGE_DIMENSIONS)}."
            " A block is a five-hour window. Default: day.",
            metavar="A,B",
            autocompletion=create_list_completer(USAGE_DIMENSIONS),
        ),
    ] = None,
    covers_whole_store: options.AllFlag = False,
) -> None:
    """Load new logs, and print cost by day or by other dimensions."""
    store, dimensions = StoreLayout(data), parse_usage_dimensions(by or ())
    request = create_request(
        store, find_config(config, store), since=since, until=until, timezone=timezone, filters=filters
    )
    print_usage(add_input_paths(request, paths or (), covers_whole_store), format, dimensions)


@add_command("nightly", epilog=format_examples("runtally nightly --config ~/runtally.toml >> ~/runtally.log 2>&1"))
def handle_nightly(
    paths: options.Paths = None,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
    format: options.TextOrJson = OutputFormat.text,
    since: options.Since = None,
    timezone: options.Timezone = None,
    supplied: options.ReviewFile = None,
    covers_whole_store: options.AllFlag = False,
) -> None:
    """Run the report unattended, check it, and send notifications.

    Exits 0 when it ran, 1 when it failed, 2 on an unknown option, and 3 when it ran but a check fired.
    """
    store = StoreLayout(data)
    result = run_nightly(
        store,
        config,
        paths or (),
        covers_whole_store=covers_whole_store,
        since=since,
        timezone=timezone,
        review_file=supplied,
    )
    raise typer.Exit(print_batch(store, result, format))


@add_command("notify", epilog=format_examples("runtally notify --test"))
def handle_notify(
    is_test: Annotated[bool, Option("--test", help="Send a test message to each address.")] = False,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
) -> None:
    """Test the addresses that `nightly` notifies. Exits 1 if one is malformed or refuses the message."""
    if not is_test:
        raise typer.BadParameter("specify --test; alarms are sent by `runtally nightly`")
    raise typer.Exit(print_test_results(find_notify_config(config, StoreLayout(data))))


@add_command("ack", epilog=format_examples("runtally ack 3fa2c1d0", "runtally ack 3fa2c1d0 --until 7d"))
def handle_acknowledge(
    ids: Annotated[list[str], Argument(help="The findings' ids, or prefixes of those.", metavar="ID")],
    until: Annotated[
        str | None, Option(help="Silence it only until then: 7d, 2026-11-30. The baseline stays.", metavar="MOMENT")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Withdraw the last acknowledgement.")] = False,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
    format: options.TextOrJson = OutputFormat.text,
) -> None:
    """Acknowledge a finding, which silences its alarm.

    If it reports a lasting change, such as a higher cost per run, the new value becomes the baseline.
    """
    if undo and until is not None:
        raise UserError("specify either --undo or --until")
    store = StoreLayout(data)
    print_acknowledgements(store, find_store_config(config, store), ids, until, undo, format)


@add_command(
    "run",
    epilog=format_examples(
        'runtally run --task nightly/triage --timeout 30m --retries 1 -- claude -p "Triage the inbox"'
    ),
    context_settings={"allow_interspersed_args": False},
)
def handle_run(
    command: Annotated[list[str], Argument(help="The agent's command line, after --.", metavar="COMMAND")],
    task: Annotated[str, options.TASK_OPTION],
    timeout: Annotated[str | None, Option(help="Timeout of each attempt: 90s, 30m, 2h.", metavar="DURATION")] = None,
    retries: Annotated[
        int, Option(help="Maximum number of retries after a failure or a timeout.", metavar="N", min=0)
    ] = 0,
    destination: options.Destination = None,
    data: options.StoreDirectory = None,
) -> None:
    """Run a command, and record each attempt's outcome. Exits with the command's exit code, or 124 after a timeout."""
    duration = None
    if timeout is not None:
        duration = parse_duration(f"{timeout}s" if timeout.replace(".", "").isdigit() else timeout, "--timeout")
    return_code = run_task(StoreLayout(data), destination, task, command, duration or None, retries)
    if return_code < 0:
        exit_by_signal(-return_code)
    raise typer.Exit(return_code)


@add_command("sql", epilog=format_examples('runtally sql "select model, sum(cost_usd) from requests group by 1"'))
def handle_sql(
    query: Annotated[
        str | None,
        Argument(
            help="The SQL query. Default: an interactive prompt, or the query on standard input.", metavar="QUERY"
        ),
    ] = None,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
    format: options.Format = OutputFormat.text,
) -> None:
    """Query the store, read-only."""
    store = StoreLayout(data)
    run_sql(store, find_store_config(config, store), query, format)


@add_command("export", epilog=format_examples("runtally export --to ~/warehouse/runtally"))
def handle_export(
    directory: Annotated[Path, Option("--to", help="The export's directory.", metavar="DIR")],
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
    format: options.TextOrJson = OutputFormat.text,
) -> None:
    """Write the public tables as Parquet by UTC month. Only months that changed are rewritten."""
    store = StoreLayout(data)
    print_export(store, find_store_config(config, store), directory, format)


@add_command("session", epilog=format_examples("runtally session last", "runtally session 3ee1ca7a"))
def handle_session(
    prefix: Annotated[
        str,
        Argument(
            help="A session's id, a prefix of that, or `last` for the most recently active.",
            metavar="ID",
            autocompletion=complete_session,
        ),
    ],
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
    format: options.Format = OutputFormat.text,
    timezone: options.Timezone = None,
) -> None:
    """Show one session's cost, context and tools.

    It loads nothing: run `runtally usage` or `runtally report` first to include new logs.
    """
    store = StoreLayout(data)
    print_session(create_request(store, find_store_config(config, store), timezone=timezone), prefix, format)


@add_command(
    "compare",
    epilog=format_examples(
        "runtally compare 'last month' 'this month'",
        "runtally compare 2.1.280 2.1.290 --task nightly/triage",
        "runtally compare branch:main branch:new-prompt --max-increase 20%",
    ),
)
@add_filter_options(excluded=["session"])
def handle_compare(
    first: Annotated[
        str,
        Argument(
            help="A day, week, month, duration or FROM..TO; a version; or DIMENSION:NAME.",
            metavar="A",
            autocompletion=complete_side,
        ),
    ],
    second: Annotated[
        str, Argument(help="What to compare A with, in the same format.", metavar="B", autocompletion=complete_side)
    ],
    max_increase: Annotated[
        str | None,
        Option(
            help="Exit 3 if a run of B costs this much more, such as 20%, and 1 if that is uncertain.",
            metavar="PERCENT",
        ),
    ] = None,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
    format: options.Format = OutputFormat.text,
    timezone: options.Timezone = None,
    *,
    filters: FilterValues,
) -> None:
    """Compare the cost of two periods, versions or names.

    Prints the cost per day and per run of A and B, and the causes of the change.
    """
    store = StoreLayout(data)
    request = create_request(store, find_store_config(config, store), timezone=timezone, filters=filters)
    raise typer.Exit(print_comparison(request, first, second, format, max_increase))


@add_command(
    "whatif",
    epilog=format_examples(
        "runtally whatif --compact-at 150k --cache 1h --since 30d",
        "runtally whatif --model claude-opus-5-6=claude-sonnet-5-6 --task nightly/triage",
    ),
)
@add_filter_options(excluded=["model"])
def handle_whatif(
    compact_at: Annotated[str | None, Option(help="Compact a context above this size: 150k.", metavar="TOKENS")] = None,
    cache: Annotated[
        str | None, Option(help="The prompt cache's lifetime.", metavar="5m|1h", autocompletion=lambda: ["5m", "1h"])
    ] = None,
    cap_results: Annotated[str | None, Option(help="Cut each tool result at this size: 5k.", metavar="TOKENS")] = None,
    models: Annotated[
        list[str] | None, Option("--model", help="Replace a model. Can be repeated.", metavar="OLD=NEW")
    ] = None,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
    format: options.Format = OutputFormat.text,
    since: options.Since = None,
    until: options.Until = None,
    timezone: options.Timezone = None,
    *,
    filters: FilterValues,
) -> None:
    """Estimate what other settings would have saved.

    Replays the stored requests under those settings, and prints the net saving.
    """
    store = StoreLayout(data)
    request = create_request(
        store, find_store_config(config, store), since=since, until=until, timezone=timezone, filters=filters
    )
    print_replay(request, format, compact_at, cache, cap_results, models or ())


@add_command("delivery", epilog=format_examples("runtally delivery --supplied review.json --format json"))
def handle_delivery(
    files: Annotated[list[str] | None, Argument(help="Exports, read in this order.", metavar="FILE")] = None,
    project_dir: Annotated[Path, Option(help="Without files, read this project's exports.", metavar="DIR")] = Path(),
    session: Annotated[str | None, Option(help="Only this session.", metavar="ID")] = None,
    supplied: Annotated[str | None, Option(help="A review file.", metavar="FILE")] = None,
    format: Annotated[
        str, Option(help="text or json.", metavar="FORMAT", autocompletion=lambda: ["text", "json"])
    ] = "text",
    data: Annotated[Path | None, Option(hidden=True)] = None,  # Common to all commands; this one keeps no store.
) -> None:
    """Replace `ad-sdlc telemetry report`. Requires no store."""
    print_delivery_report(files or (), project_dir, session, supplied, format)


@add_command(
    "capture", epilog=format_examples("runtally capture --task nightly/triage --outcome completed --to drive:runs")
)
def handle_capture(
    task: Annotated[str | None, options.TASK_OPTION] = None,
    outcome: Annotated[
        str | None, Option(help="The run's outcome, such as completed or failed.", metavar="NAME")
    ] = None,
    destination: options.Destination = None,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
    format: options.TextOrJson = OutputFormat.text,
) -> None:
    """Write the current session's run record. Always exits 0."""
    capture_current_session(StoreLayout(data), destination, task, outcome, config, format)


app.add_typer(hook_app, name="hook")


@add_command("records", epilog=format_examples("runtally records --to drive:runs"))
def handle_records(
    destination: options.Destination = None,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
    format: options.TextOrJson = OutputFormat.text,
) -> None:
    """Write the run record of every loaded session."""
    write_all_records(StoreLayout(data), destination, config, format)


@add_command(
    "forget",
    epilog=format_examples("runtally forget --project ~/private", "runtally forget logs/loaded-by-mistake"),
)
def handle_forget(
    targets: Annotated[list[str] | None, Argument(help="Paths or full session ids.", metavar="PATH|SESSION")] = None,
    sessions: Annotated[
        list[str] | None,
        Option("--session", help="A full session id.", metavar="ID", autocompletion=create_name_completer("session")),
    ] = None,
    projects: Annotated[
        list[str] | None,
        Option("--project", help="A working directory: every session in or under it, later ones too.", metavar="DIR"),
    ] = None,
    excluded: Annotated[bool, Option("--excluded", help="Forget what the config's `exclude` matches instead.")] = False,
    damaged: Annotated[bool, Option("--damaged", help="Discard the store's damaged or missing data instead.")] = False,
    undo: Annotated[
        bool, Option("--undo", help="Allow these targets, or all forgotten ones, to be loaded again.")
    ] = False,
    yes: options.YesFlag = False,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
) -> None:
    """Remove paths, sessions or projects from the store. Lists them and asks first."""
    store, confirm = StoreLayout(data), options.create_confirmation(yes, is_required=True)
    named = Targets(targets or (), sessions or (), projects or ())
    if undo and not (damaged or excluded):
        undo_forget(store, named, confirm)
    elif undo or damaged + excluded + bool(named.list_names()) != 1:
        raise UserError(
            "specify paths, sessions or --project to forget, or else one of --excluded, --damaged and --undo"
        )
    elif excluded:
        retry_on_corruption(store, lambda: forget_excluded_data(store, find_store_config(config, store), confirm))
    elif damaged:
        forget_damaged_data(store, find_store_config(config, store), confirm)
    else:
        settings = find_store_config(config, store)
        retry_on_corruption(store, lambda: forget_targets(store, settings, named, confirm))


@add_command("link-store", hidden=True)
def handle_link_store(directory: Path) -> None:
    """For the Makefile: redirect a directory to your own store."""
    link_store(StoreLayout(directory), StoreLayout())
