"""`runtally hook`, and the subcommands that set it up."""

from pathlib import Path
from typing import Annotated

import typer

from runtally.cli import options
from runtally.cli.help import format_examples
from runtally.store.layout import StoreLayout
lazy from runtally.cli.commands.capture import capture_hook_event
lazy from runtally.cli.commands.hook_setup import install_hooks, print_hook_status, uninstall_hooks

app = typer.Typer(rich_markup_mode=None)
SettingsFile = Annotated[
    Path | None,
    typer.Option("--settings", help="Claude Code's settings file. Default: your user settings.", metavar="FILE"),
]


@app.callback(invoke_without_command=True, epilog=format_examples("runtally hook install"))
def handle_hook(
    context: typer.Context,
    destination: options.Destination = None,
    data: options.StoreDirectory = None,
    config: options.ConfigFile = None,
) -> None:
    """Write a run record from a Claude Code hook. Always exits 0.

    Reads the event on standard input, and the task from RUNTALLY_TASK.
    """
    if context.invoked_subcommand is None:
        capture_hook_event(StoreLayout(data), destination, config)
    elif destination or data or config:
        raise typer.BadParameter(f"put the options after {context.invoked_subcommand}")


@app.command("install", epilog=format_examples("runtally hook install --settings .claude/settings.local.json"))
def handle_install(
    settings: SettingsFile = None,
    destination: options.Destination = None,
    data: options.StoreDirectory = None,
    yes: options.YesFlag = False,
) -> None:
    """Show what will be recorded and where, then add the hooks."""
    install_hooks(settings, StoreLayout(data), destination, options.create_confirmation(yes, is_required=False))


@app.command("status", epilog=format_examples("runtally hook status"))
def handle_status(settings: SettingsFile = None, data: options.StoreDirectory = None) -> None:
    """Show whether the hooks are installed, and any unsent records."""
    print_hook_status(settings, StoreLayout(data))


@app.command("uninstall", epilog=format_examples("runtally hook uninstall"))
def handle_uninstall(settings: SettingsFile = None) -> None:
    """Remove the hooks. Other settings are not modified."""
    uninstall_hooks(settings)
