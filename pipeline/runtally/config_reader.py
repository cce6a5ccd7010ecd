"""Read and validate one `runtally.toml`."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec
lazy from cronsim import CronSim, CronSimError

from runtally.config import CLAUDE_CODE_KEYS, AttributionRule, Config, Price, fold_name
from runtally.errors import UserError
from runtally.text import decode_text, format_path
from runtally.times import parse_duration, parse_instant, parse_zone

_CRON_ALIASES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


def read_config(path: Path, is_explicit: bool) -> Config:
    try:
        config = _convert_config(tomllib.loads(decode_text(path.read_bytes())))
        _validate_values(config)
        _validate_attribution(config)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8: save it with that encoding") from None
    except (tomllib.TOMLDecodeError, UserError) as error:
        raise UserError(f"{path}: {error}") from None
    config.__dict__["origin"] = format_path(os.path.abspath(path)), is_explicit
    # Resolve paths against the config file, so that they do not depend on the working directory.
    config.sources = [str(path.parent / Path(source).expanduser()) for source in config.sources]
    config.supplied = config.supplied and str(path.parent / Path(config.supplied).expanduser())
    config.attribution = [variant for rule in config.attribution for variant in _add_real_path(rule, path.parent)]
    _unify_person_spellings(config)
    return config


def _add_real_path(rule: AttributionRule, directory: Path) -> list[AttributionRule]:
    """Return `rule`, and a copy with the real path if its source has `~`, `.`, `..` or a symbolic link."""
    real_path = format_path(os.path.realpath(directory / os.path.expanduser(rule.source)))
    is_suffix = real_path.endswith(rule.source.rstrip("/\\"))
    return [rule] if is_suffix else [rule, msgspec.structs.replace(rule, source=real_path)]


def _unify_person_spellings(config: Config) -> None:
    """Give the names that differ only in case or white space their first spelling, so that they are one segment."""
    spellings: dict[str, str] = {}
    config.people = {key: spellings.setdefault(fold_name(name), name) for key, name in config.people.items()}
    for rule in config.attribution:
        rule.person = rule.person and spellings.setdefault(fold_name(rule.person), rule.person)


def _validate_attribution(config: Config) -> None:
    for index, rule in enumerate(config.attribution):
        if not (rule.person or rule.machine):
            raise UserError(f"attribution[{index}]: specify the person or machine to assign")
    reserved_names = {"", "*", "unknown"}
    for team in config.teams:
        if fold_name(team) in reserved_names:
            raise UserError(f"teams: {team!r} is reserved or repeats another team's name")
        reserved_names.add(fold_name(team))
    teams: dict[str, str] = {}
    for person, team in config.list_team_members():
        if (first_team := teams.setdefault(fold_name(person), team)) != team:
            raise UserError(f"teams: {person} is in both {first_team} and {team}; a person can be in one team only")


def _convert_config(values: dict[str, Any]) -> Config:
    prices = values.get("prices")
    # msgspec's error paths omit dict keys, so convert each price separately first to report its model name.
    parts = [(f'prices."{name}"', prices[name], Price) for name in prices] if isinstance(prices, dict) else []
    for prefix, value, struct in [*parts, ("", values, Config)]:
        try:
            converted: Any = msgspec.convert(value, struct)
        except msgspec.ValidationError as error:
            message, _, key_path = str(error).partition(" - at `$")
            if match := re.fullmatch(r"Object (contains unknown|missing required) field `(.*)`", message):
                key_path = f"{key_path.rstrip('`')}.{match[2]}"
                message = "unknown key" if "unknown" in match[1] else "required"
            raise UserError(f"{(prefix + key_path).rstrip('`').lstrip('.')}: {message}") from None
    config: Config = converted
    return config


def _parse_discount(provider: str, discount: float | str) -> float:
    """Return `discount` as a fraction. 1 or more is refused, since it may be meant as a percentage."""
    percentage = re.fullmatch(r"(\d+(?:\.\d+)?) ?%", discount) if isinstance(discount, str) else None
    rate = float(percentage[1]) / 100 if percentage else discount
    if isinstance(rate, str) or not 0 <= rate < 1:
        raise UserError(
            f'discounts.{provider}: specify a percentage below 100, such as "15%", or a fraction such as 0.15'
        )
    return rate


def _validate_values(config: Config) -> None:
    """Check what the types cannot express, so that an invalid value fails now instead of at its first use."""
    if config.timezone is not None:
        parse_zone(config.timezone, "timezone")
    if config.nightly.since:
        parse_instant(config.nightly.since, "nightly.since", parse_zone("UTC"))
    if config.checks.no_new_data_for:
        parse_duration(config.checks.no_new_data_for, "checks.no_new_data_for")
    for index, rule in enumerate(config.tasks):
        if not (rule.project or rule.branch or rule.entrypoint):
            raise UserError(f"tasks[{index}]: specify a project, a branch or an entrypoint to match")
    for index, directory_rule in enumerate(config.folders):
        if not (directory_rule.project or directory_rule.repository):
            raise UserError(f"folders[{index}]: specify the project or repository name to assign")
    config.discounts = {
        provider.lower(): _parse_discount(provider, text) for provider, text in config.discounts.items()
    }
    for provider, bill in config.bills.items():
        if any("*" in key and key != CLAUDE_CODE_KEYS for key in bill.keys):
            raise UserError(f"bills.{provider}.keys: specify whole names or ids, or the pattern {CLAUDE_CODE_KEYS}")
    for index, budget in enumerate(config.budgets):
        if not budget.limits:
            raise UserError(f"budgets[{index}]: specify monthly_usd or daily_usd")
    for index, limit in enumerate(config.checks.limits):
        if limit.metric == "cost.discounted_usd" and not config.discounts:
            raise UserError(f"checks.limits[{index}].metric: {limit.metric} needs [discounts]")
        if limit.of not in ("value", "mean"):
            raise UserError(f"checks.limits[{index}].of: use value or mean; a median or p95 is a separate metric")
        if limit.min is None and limit.max is None and limit.max_missing_share is None:
            raise UserError(f"checks.limits[{index}]: specify min, max or max_missing_share")
    for index, schedule in enumerate(config.schedules):
        schedule.task = " ".join(schedule.task.split())
        zone = parse_zone(schedule.timezone or "UTC", f"schedules[{index}].timezone")
        parse_duration(schedule.grace, f"schedules[{index}].grace")
        try:
            schedule.cron = _CRON_ALIASES.get(schedule.cron.strip().lower(), schedule.cron)
            CronSim(schedule.cron, parse_instant("now", "", zone))
        except CronSimError as error:
            raise UserError(f"schedules[{index}].cron: {error} in {schedule.cron!r}") from None
