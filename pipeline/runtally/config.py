"""The keys of `runtally.toml`, and their types."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field

from runtally.file_writes import replace_file
from runtally.lake.tombstones import TombstoneIndex

CLAUDE_CODE_KEYS = "claude_code_key_*"  # The only pattern among a bill's `keys`, because names are stored as hashes.

Dollars = Annotated[float, Meta(ge=0, le=1e9)]
PositiveDollars = Annotated[float, Meta(gt=0, le=1e9)]
Name = Annotated[str, Meta(min_length=1)]


class ConfigSection(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Rates(ConfigSection):
    input: Dollars | None = None
    output: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None
    cache_read: Dollars | None = None
    web_search: Dollars | None = None


class Price(Rates):
    fast: Rates | None = None
    tiers: dict[str, Rates] = field(default_factory=dict)


class TaskRule(ConfigSection):
    name: Name
    project: Name | None = None
    branch: Name | None = None
    entrypoint: Name | None = None


class DirectoryRule(ConfigSection):
    folder: Name
    project: Name | None = None
    repository: Name | None = None


class AttributionRule(ConfigSection):
    source: Name  # An input directory or a merged lake.
    person: Name | None = None
    machine: Name | None = None


class MachineRule(ConfigSection):
    name: Name | None = None
    retired: date | bool = False  # Its last day in use, or True if nothing is expected of it at any time.


class Budget(ConfigSection):
    """Every field other than the limits is named after a filter, and holds a name or `*` for one budget each."""

    monthly_usd: PositiveDollars | None = None
    daily_usd: PositiveDollars | None = None
    repository: Name | None = None
    person: Name | None = None
    team: Name | None = None
    task: Name | None = None

    @property
    def limits(self) -> dict[str, float]:
        """Dollars by period."""
        return {period: usd for period, usd in (("month", self.monthly_usd), ("day", self.daily_usd)) if usd}

    @property
    def filters(self) -> dict[str, str]:
        return {name: value for name, value in msgspec.structs.asdict(self).items() if isinstance(value, str)}


class NotifyConfig(ConfigSection):
    """`urls` contain secrets, so they must not appear in any message."""

    urls: list[Name] = field(default_factory=list)


class Schedule(ConfigSection):
    task: Name
    cron: str
    timezone: str | None = None
    grace: str = "1h"
    start: date | None = None
    end: date | None = None


class Limit(ConfigSection):
    metric: str
    dimension: str = "all"
    segment: str | None = None
    of: str = "value"
    min: float | None = None
    max: float | None = None
    max_missing_share: Annotated[float, Meta(ge=0, le=1)] | None = None


class Checks(ConfigSection):
    no_new_data_for: str | None = None
    regressions: bool = False
    not_captured: bool = False
    unreadable_inputs: bool = False
    findings: list[str] | bool = False  # The finding kinds that fail the check, or True for all alarms.
    limits: list[Limit] = field(default_factory=list)


class NightlyConfig(ConfigSection):
    since: str | None = None


class CaptureConfig(ConfigSection):
    """Glob patterns of tool names, which override the read or write classification by the verb in a name."""

    writes: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)


class ProviderBill(ConfigSection):
    """Which charges of a provider's bill are agents', and whose use is not on it. Empty lists restrict nothing."""

    workspaces: list[Name] = field(default_factory=list)  # For OpenAI, projects.
    keys: list[Name] = field(default_factory=list)
    seats: list[Name] = field(default_factory=list)  # Glob patterns of people, teams, machines and agents.


class ModelSettings(ConfigSection):
    """The settings that the database's tables depend on. A change to any of them triggers a rebuild."""

    tasks: list[TaskRule] = field(default_factory=list)
    prices: dict[str, Price] = field(default_factory=dict)
    folders: list[DirectoryRule] = field(default_factory=list)
    people: dict[str, Name] = field(default_factory=dict)  # Maps a machine or an account to a person.
    teams: dict[Name, list[Name]] = field(default_factory=dict)  # Maps a team to its people.
    discounts: dict[Name, float | str] = field(default_factory=dict)  # By provider: a fraction, or a percentage.
    bills: dict[Literal["anthropic", "openai"], ProviderBill] = field(default_factory=dict)
    attribution: list[AttributionRule] = field(default_factory=list)
    machines: dict[Name, MachineRule] = field(default_factory=dict)

    def list_team_members(self) -> list[tuple[str, str]]:
        """Return (person, team) pairs. An account or machine that `people` maps stands for its person."""
        people = {fold_name(key): person for key, person in self.people.items()}
        people |= {fold_name(person): person for person in self.people.values()}
        return [(people.get(fold_name(name), name), team) for team, names in self.teams.items() for name in names]


class SavedConfig(msgspec.Struct):
    path: str | None
    was_chosen: bool
    settings: ModelSettings


class Config(ModelSettings, dict=True):
    sources: list[Name] = field(default_factory=list)
    exclude: list[Annotated[str, Meta(pattern=r"\S")]] = field(default_factory=list)  # Never stored or logged.
    supplied: Name | None = None
    timezone: str | None = None
    machine: Name | None = None
    schedules: list[Schedule] = field(default_factory=list)
    budgets: list[Budget] = field(default_factory=list)
    notify: NotifyConfig = field(default_factory=NotifyConfig)
    checks: Checks = field(default_factory=Checks)
    nightly: NightlyConfig = field(default_factory=NightlyConfig)
    capture: CaptureConfig = field(default_factory=CaptureConfig)

    @property
    def model_settings(self) -> ModelSettings:
        return ModelSettings(**{name: getattr(self, name) for name in ModelSettings.__struct_fields__})

    @property
    def path(self) -> str | None:
        """The file that it was read from, or MASKED_PATH if that is in an excluded directory."""
        path, _ = self.__dict__.get("origin", (None, False))
        return TombstoneIndex([], self.exclude).mask_path(path) if path else None

    def save_origin(self, file: Path) -> None:
        """Write this config's path, whether it was given explicitly, and its model settings to `file`."""
        _, is_explicit = self.__dict__.get("origin", (None, False))
        replace_file(file, msgspec.json.encode(SavedConfig(self.path, is_explicit, self.model_settings)))


def fold_name(name: str) -> str:
    """Names match as filters do: in any case, and with any white space."""
    return " ".join(name.lower().split())
