"""Notes about attribution that the config gets wrong or lacks."""

import json
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from runtally.config import AttributionRule
from runtally.formatting import format_list
from runtally.metrics.measurements import Measurements
from runtally.metrics.merged_lakes import list_shared_names


def describe_shared_names(measurements: Measurements) -> Iterator[str]:
    """Yield a note for each machine name that several lakes in scope have, with the rule that separates them."""
    if len(lakes := measurements.merged_lakes) > 1 and not measurements.scope.isolation:
        for machine, paths in list_shared_names(measurements.reader.filter_frame(lakes)):
            path = PurePath(paths[-1])
            name = f"{machine}-{path.parent.name if path.name == 'lake' else path.name}"
            source, new_name = (json.dumps(text, ensure_ascii=False) for text in (paths[-1], name))
            yield (
                f"The lakes {format_list(paths, 3)} count as one machine, {machine}. To tell them apart, add three"
                f" lines to runtally.toml, such as `[[attribution]]`, `source = {source}` and `machine = {new_name}`."
            )


def describe_unused_rules(measurements: Measurements, rules: Sequence[AttributionRule]) -> Iterator[str]:
    """Yield a note if a rule's person or machine has no input. A filtered report must not name other people."""
    if rules and not measurements.scope.filters:
        names = measurements.reader.run_query("coverage/attributed_names")
        people, machines = ({None, *column} for column in names)
        sources: dict[tuple[str | None, str | None], str] = {}  # The first one is as the user wrote it.
        for rule in rules:
            if rule.person not in people or rule.machine not in machines:
                sources.setdefault((rule.person, rule.machine), rule.source)
        if sources:
            yield f"No input matches the [[attribution]] source {format_list(list(sources.values()), 3)}."
