"""Options that several commands share."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import StrEnum
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from runtally.cli.completion import create_name_completer
from runtally.errors import UserError
from runtally.metrics.dimensions import FILTERS


class OutputFormat(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"
    markdown = "markdown"


Paths = Annotated[
    list[Path] | None,
    typer.Argument(
        help="Log files or directories. Default: the config's sources, else the agents' directories and ./.ad-sdlc.",
        metavar="PATH",
        readable=False,
    ),
]
StoreDirectory = Annotated[
    Path | None,
    Option(help="The store directory. Default: $RUNTALLY_DATA, else the user data directory.", metavar="DIR"),
]
ConfigFile = Annotated[
    Path | None,
    Option("--config", help="Default: runtally.toml in the working directory or the store.", metavar="FILE"),
]
Format = Annotated[OutputFormat, Option(help="text, json, csv or markdown.", metavar="FORMAT", case_sensitive=False)]
TextOrJson = Annotated[
    OutputFormat,
    Option(help="text or json.", metavar="FORMAT", case_sensitive=False, autocompletion=lambda: ["text", "json"]),
]
AllFlag = Annotated[bool, Option("--all", help="Cover the whole store, not only these paths.")]
Since = Annotated[
    str | None,
    Option(
        help="A date, time, month or duration: 2026-11-30, '2026-11-30 18:00', 2026-11, 'last month', 12h, 7d.",
        metavar="MOMENT",
    ),
]
Until = Annotated[str | None, Option(help="Same formats as --since. A date or month is inclusive.", metavar="MOMENT")]
Timezone = Annotated[
    str | None,
    Option(help="The time zone of days and times, such as Europe/Berlin. Default: this machine's.", metavar="ZONE"),
]
ReviewFile = Annotated[Path | None, Option(help="A review file, with pull requests and requirements.", metavar="FILE")]
Destination = Annotated[
    str | None, Option("--to", help="A directory or an rclone remote. Default: records/ in the store.", metavar="DEST")
]
TASK_OPTION = Option(help="The run's task name.", metavar="NAME", autocompletion=create_name_completer("task"))
YesFlag = Annotated[bool, Option("--yes", "-y", help="Do not prompt for confirmation.")]


type FilterValues = Mapping[str, Sequence[str] | None]


def add_filter_options(excluded: Collection[str] = ()) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Decorate a command, replacing its parameter `filters` by one repeatable option per filter in the registry."""
    names = [name for name in FILTERS if name not in excluded]
    filter_parameters = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                list[str] | None,
                Option(help=FILTERS[name].help, metavar="NAME", autocompletion=create_name_completer(name)),
            ],
        )
        for name in names
    ]

    def decorate_command(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def collect_filters(**arguments: Any) -> None:
            filters = {name: arguments.pop(name) or None for name in names}
            command(filters=filters, **arguments)

        parameters = list(signature(command).parameters.values())
        index = [parameter.name for parameter in parameters].index("filters")
        parameters[index : index + 1] = filter_parameters
        collect_filters.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        collect_filters.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return collect_filters

    return decorate_command


def create_confirmation(assume_yes: bool, is_required: bool) -> Callable[[], bool]:
    """Return a function that prompts on a terminal, unless `assume_yes` is set.

    Without a terminal or `assume_yes`, it raises UserError if `is_required`, and otherwise returns True.
    """

    def confirm_action() -> bool:
        if not assume_yes and sys.stdin.isatty():
            return typer.confirm("Continue?")
        if not assume_yes and is_required:
            raise UserError("nothing was changed: add --yes to confirm")
        return True

    return confirm_action
