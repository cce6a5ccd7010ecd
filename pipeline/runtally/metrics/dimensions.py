"""The dimension registry. Breakdowns, filters, their options, the page's controls and the reference derive from it.

A population has a dimension if its query in `sql/queries/populations/` returns a column of that name.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from runtally.errors import UserError

type Filters = Mapping[str, tuple[str, ...]]  # By dimension, the values of which a member must match one.

OWNER_DIMENSIONS = ("machine", "person", "team")  # Those that a read, and so a merged lake, has.


class Period(NamedTuple):
    """How the `day` column is grouped into a calendar period."""

    interval: str  # For polars' `dt.truncate`.
    label_format: str


@dataclass(frozen=True)
class Filter:
    """Makes a dimension an option of the commands, a keyword of the library and a column of `report_scope`."""

    help: str
    matcher: str = "matches_label"  # A SQL macro that takes the member's value and the filter's.
    other_columns: tuple[str, ...] = ()  # A member also matches by these.
    order: float = inf  # Among the options, and the columns of `report_scope`.


@dataclass(frozen=True)
class Dimension:
    name: str
    description: str
    aliases: tuple[str, ...] = ()
    period: Period | None = None
    filter: Filter | None = None
    page_order: int | None = None  # If set, the page has a filter control and a summary table for it.
    is_on_request: bool = False  # Its KPI rows are computed only when `--by` names it.


_REGISTRY = (
    Dimension("day", "The day in the report's time zone", ("date",), Period("1d", "%Y-%m-%d")),
    Dimension("week", "The ISO week, such as 2026-W45", period=Period("1w", "%G-W%V")),
    Dimension("month", "The month", period=Period("1mo", "%Y-%m")),
    Dimension(
        "model",
        "The model; a request that used several is in the sample of each",
        filter=Filter("Only this model.", order=8),
        page_order=3,
    ),
    Dimension(
        "agent",
        "The agent's program, such as `claude_code` or `codex`",
        filter=Filter("Only this agent, such as claude_code or codex.", order=9),
        page_order=5,
    ),
    Dimension(
        "project",
        "The directory that the session started in, without a worktree's part",
        filter=Filter("Only this project: its directory, or the last parts of that.", "matches_directory", order=1),
    ),
    Dimension(
        "repository",
        "The config's name, else the last part of the remote, the checkout's top directory or the project",
        ("repo",),
        filter=Filter("Only this repository.", order=4),
        page_order=1,
    ),
    Dimension(
        "branch",
        "The branch at the time of a request or tool call; for a session, the one that it started on",
        ("git_branch",),
        filter=Filter("Only this branch.", order=5),
    ),
    Dimension(
        "pull_request",
        "The first pull request that the session linked from then on, else the last. An estimate",
        ("pr",),
    ),
    Dimension(
        "person",
        "The config's name for the account, input or machine, else the telemetry account",
        filter=Filter("Only this person, as the config names them.", order=6),
        page_order=4,
    ),
    Dimension(
        "team",
        "The team in which the config lists the person",
        filter=Filter("Only this team, as the config names it."),
        page_order=6,
    ),
    Dimension(
        "session",
        "The session id. Its rows are computed only under `--by session`",
        filter=Filter("Only this session: its id, or a prefix of that.", "matches_id", ("sdk_session_id",), order=2),
        is_on_request=True,
    ),
    Dimension(
        "task",
        "From `runtally run`, a run record, an export's stage or your rules",
        filter=Filter("Only this task.", order=3),
        page_order=2,
    ),
    Dimension(
        "outcome", "An attempt's or run's own outcome; otherwise the one supplied for the session", ("attempt_outcome",)
    ),
    Dimension("surface", "The product and entrypoint"),
    Dimension(
        "machine",
        "The machine that loaded the session, as the config names it",
        filter=Filter("Only this machine.", order=7),
    ),
    Dimension("version", "The version of the agent's program", ("claude_code_version",)),
    Dimension("entrypoint", "How the agent was started"),
    Dimension("context_size", "The size of a request's prompt, in four bands"),
    Dimension("cache_miss_reason", "Why 2,048 or more tokens missed the cache; other requests form `unknown`"),
    Dimension("price_source", "Where a request's price came from: `user`, `list`, `list_estimate` or `log`"),
    Dimension("source_type", "`log`, `telemetry` for a request that is in no log, or `summary`", is_on_request=True),
    Dimension("query_source", "What a request was for, as telemetry names it", is_on_request=True),
    Dimension("tool", "The tool's name", ("tool_name",)),
    Dimension("mcp_server", "The MCP server; other tools form `unknown`"),
    Dimension("subagent_type", "The subagent's type, or `main`"),
    Dimension("skill", "The skill that was active, for turns only: it is no cost split"),
    Dimension("stage", "The ad-sdlc stage, or the task of `runtally run`"),
    Dimension("stage_tool", "A stage and a tool together"),
    Dimension("agent_type", "The ad-sdlc agent type"),
    Dimension("error_type", "An error's code, class name or HTTP status"),
)

DIMENSIONS = {dimension.name: dimension for dimension in _REGISTRY}
PERIODS = {dimension.name: dimension.period for dimension in _REGISTRY if dimension.period}
FILTERS = dict(sorted(((d.name, d.filter) for d in _REGISTRY if d.filter), key=lambda item: item[1].order))
PAGE_DIMENSIONS = tuple(name for _, name in sorted((d.page_order, d.name) for d in _REGISTRY if d.page_order))
_NAMES_BY_ALIAS = {alias: dimension.name for dimension in _REGISTRY for alias in dimension.aliases}


def get_filter(dimension: str) -> Filter:
    """Return how values of `dimension` are matched. `compare` and limits match dimensions that have no option too."""
    return FILTERS.get(dimension, Filter(""))


def list_report_dimensions(requested: Collection[str] = ()) -> list[str]:
    """Return the dimensions whose KPI rows a report has: the default ones, and those in `requested`."""
    return [name for name, dimension in DIMENSIONS.items() if not dimension.is_on_request or name in requested]


def parse_dimensions(texts: Iterable[str], option: str = "--by", extra_names: Collection[str] = ()) -> list[str]:
    """Return the distinct dimension names in `texts`, each of which may be a comma-separated list."""
    names, valid_names = [], [*DIMENSIONS, *extra_names]
    for text in filter(str.strip, ",".join(texts).split(",")):
        name = text.strip().lower().replace("-", "_").replace(" ", "_")
        if (name := _NAMES_BY_ALIAS.get(name, name)) not in valid_names:
            raise UserError(f"{option}: unknown dimension {text!r}; choose from {', '.join(valid_names)}")
        names.append(name)
    return list(dict.fromkeys(names))


def parse_filters(values_by_name: Mapping[str, str | Sequence[str] | None]) -> Filters:
    """Validate filter names, turn each value into a tuple, and drop those that are None."""
    filters = {}
    for name, values in values_by_name.items():
        if name not in FILTERS:
            raise UserError(f"unknown filter {name!r}; choose from {', '.join(FILTERS)}")
        if values is not None:
            names = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
            if not all(isinstance(value, str) for value in names):
                raise UserError(f"{name}: expected a name or a list of names, not {values!r}")
            filters[name] = tuple(dict.fromkeys(map(str, names)))
    return filters
