"""Find the config that applies to a command, and recover its addresses and exclusions if it is invalid."""

import json
import logging
import os
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from runtally.config import Config, NotifyConfig, SavedConfig
from runtally.config_reader import read_config
from runtally.errors import UserError
from runtally.store.layout import StoreLayout

logger = logging.getLogger(__name__)

CONFIG_NAME = "runtally.toml"
_URLS_ASSIGNMENT = re.compile(r"^[ \t]*(?:notify|(?:notify\.)?urls)[ \t]*=", re.MULTILINE)
_EXCLUDE_ASSIGNMENT = re.compile(r"""^[ \t]*["']?exclude["']?[ \t]*=""", re.MULTILINE)
_MAX_VALUE_LINES = 200


def find_config(explicit_path: Path | None, store: StoreLayout) -> Config:
    """Read `explicit_path`, else the first CONFIG_NAME in the working, store or user config directory."""
    path = explicit_path or next(filter(Path.is_file, [Path(CONFIG_NAME), *_list_own_paths(store)]), None)
    return _add_own_patterns(read_config(path, is_explicit=explicit_path is not None) if path else Config(), store)


def find_exclude_patterns(explicit_path: Path | None, store: StoreLayout) -> list[str]:
    """Return `exclude` for a command that writes records, whatever errors the other lines of a config have.

    Such a command runs in an agent's directory, so the config that the store was built with applies too.
    """
    saved = _read_saved_config(store)
    paths = [
        explicit_path,
        Path(CONFIG_NAME),
        *_list_own_paths(store),
        Path(saved.path) if saved and saved.path else None,
    ]
    return [pattern for path in paths if path for pattern in _recover_patterns(path)]


def find_notify_config(explicit_path: Path | None, store: StoreLayout, config: Config | None = None) -> Config:
    """Return the config to notify with. `config` is the result of `find_config`, if that succeeded.

    The addresses come from `explicit_path`, else from the store's or the user's config, even if that file is invalid.
    A file that is only in the working directory may be part of a cloned repository: it neither adds nor removes one.
    """
    if explicit_path and config:
        return config
    paths = [path for path in (explicit_path, *_list_own_paths(store)) if path and os.path.exists(path)]
    local_path = Path(CONFIG_NAME).absolute()
    is_local_only = not explicit_path and local_path.is_file() and not any(map(local_path.samefile, paths))
    if is_local_only and _recover_addresses(local_path):
        logger.warning(
            "ignoring [notify] in %s, which was found only in the working directory; name it with --config to use it",
            local_path,
        )
    notify = NotifyConfig(_recover_addresses(paths[0]) if paths else [])
    return Config(machine=config.machine if config else None, notify=notify)


def find_store_config(explicit_path: Path | None, store: StoreLayout) -> Config:
    """Return the config for a command that loads no input.

    Without `explicit_path`, this is the current content of the file that the store was built with. If that file was
    given explicitly and no longer exists, its saved model settings are used.
    """
    saved = _read_saved_config(store)
    if explicit_path or not (saved and saved.path):
        return find_config(explicit_path, store)
    config = Config(**msgspec.structs.asdict(saved.settings))
    config.__dict__["origin"] = saved.path, saved.was_chosen
    return reload_config(config, store)


def reload_config(config: Config, store: StoreLayout) -> Config:
    """Return the current content of the file that `config` was read from. An explicit one outlasts its file."""
    path, is_explicit = config.__dict__.get("origin", (None, False))
    if path and os.path.isfile(path):
        return _add_own_patterns(read_config(Path(path), is_explicit), store)
    return _add_own_patterns(config, store) if is_explicit else find_config(None, store)


def _read_saved_config(store: StoreLayout) -> SavedConfig | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(store.saved_config.read_bytes(), type=SavedConfig)
    return None


def _add_own_patterns(config: Config, store: StoreLayout) -> Config:
    """Add `exclude` of the store's and the user's config, which no other config can switch off."""
    own_patterns = (pattern for path in _list_own_paths(store) for pattern in _recover_patterns(path))
    config.exclude = list(dict.fromkeys([*config.exclude, *own_patterns]))
    return config


def _list_own_paths(store: StoreLayout) -> list[Path]:
    directories = store.given_directory, store.directory, platformdirs.user_config_path("runtally", appauthor=False)
    return [directory / CONFIG_NAME for directory in directories]


def _recover_addresses(path: Path) -> list[str]:
    return _recover_strings(path, _URLS_ASSIGNMENT, lambda values: values.get("notify", values)["urls"]) or []


def _recover_patterns(path: Path) -> list[str]:
    if (patterns := _recover_strings(path, _EXCLUDE_ASSIGNMENT, itemgetter("exclude"))) is None:
        raise UserError(f"{path}: exclude: not valid TOML")
    return list(filter(str.strip, patterns))


def _recover_strings(path: Path, assignment: re.Pattern[str], get_value: Callable[[Any], object]) -> list[str] | None:
    """Return one key's value in the file `path`, whatever errors its other lines have, or None if it is invalid."""
    try:
        content = path.read_bytes()
    except OSError:
        return []
    text = content.decode(json.detect_encoding(content), errors="replace")
    with suppress(tomllib.TOMLDecodeError, LookupError, TypeError):
        return _list_strings(get_value(tomllib.loads(text)))
    if not (match := assignment.search(text)):
        return []
    # No other table has the key. Its value ends with the first line that makes it valid TOML.
    for statement in accumulate(text[match.start() :].splitlines(keepends=True)[:_MAX_VALUE_LINES]):
        with suppress(tomllib.TOMLDecodeError, LookupError, TypeError):
            return _list_strings(get_value(tomllib.loads(statement)))
    return None


def _list_strings(value: object) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]
