"""Offer to forget the stored data that a new `exclude` pattern matches."""

import sys
from contextlib import suppress

from runtally.config import Config
from runtally.errors import UserError
from runtally.file_writes import write_private_file
from runtally.lake.exclusions import may_hold_matches
from runtally.lake.verification import read_lake
from runtally.name_guards import hash_text
from runtally.store.layout import StoreLayout
from runtally.text import escape_unprintable
lazy from runtally.api.forget import Targets, plan_forget
lazy from runtally.cli.commands.forget import describe_excluded_data


def offer_to_forget(store: StoreLayout, config: Config) -> None:
    """Prompt on a terminal, once for each set of patterns. The prompt goes to standard error."""
    if not (config.exclude and sys.stdin.isatty() and sys.stderr.isatty() and store.has_history()):
        return
    patterns_digest = hash_text(repr(config.exclude)).encode()
    is_declined = store.declined_patterns.exists() and store.declined_patterns.read_bytes() == patterns_digest
    if is_declined or not may_hold_matches(read_lake(store.lake)[0], config.exclude):
        return
    targets = Targets(exclude_patterns=config.exclude)
    lines: list[str] = []
    with suppress(UserError), plan_forget(store, config, targets) as plan:  # The load reports a damaged store.
        lines += describe_excluded_data(plan) if plan.erasure.has_changes else ()
    if not lines:
        return
    # The store is not locked while this waits, since an unanswered prompt must not block a nightly run.
    print(*map(escape_unprintable, lines), "Forget it? [y/N]: ", sep="\n", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() in ("y", "yes"):
        with plan_forget(store, config, targets) as plan:
            plan.apply_changes()
    else:
        write_private_file(store.declined_patterns, patterns_digest)
