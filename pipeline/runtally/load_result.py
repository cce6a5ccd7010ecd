"""The counts and problems of a load, which later stages need and the lake does not store."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

logger = logging.getLogger(__name__)

_MAX_LOGGED_PROBLEMS = 10


class InputProblem(NamedTuple):
    path: str
    reason: str

    @classmethod
    def from_error(cls, path: str, error: OSError) -> InputProblem:
        return cls(path, error.strerror or type(error).__name__)


@dataclass(frozen=True)
class LoadResult:
    file_count: int = 0  # Files that had new lines.
    line_count: int = 0
    skipped_file_count: int = 0
    forgotten_file_count: int = 0  # Files that contained only forgotten sessions.
    excluded_file_count: int = 0  # Instead of that, if the config has `exclude`: those and the excluded ones.
    unreadable: tuple[InputProblem, ...] = ()
    bad_links: tuple[InputProblem, ...] = ()
    unrecognised: tuple[InputProblem, ...] = ()  # The skipped files that are named like logs, or are rejected bills.

    @property
    def problems(self) -> tuple[InputProblem, ...]:
        return (*self.unreadable, *self.bad_links, *self.unrecognised)

    def mask_paths(self, mask_path: Callable[[str], str]) -> LoadResult:
        """Return this result with `mask_path` applied to the path of each problem, also within its reason."""

        def mask_problems(problems: tuple[InputProblem, ...]) -> tuple[InputProblem, ...]:
            return tuple(
                InputProblem(mask_path(path), reason.replace(path, mask_path(path))) for path, reason in problems
            )

        return replace(
            self,
            unreadable=mask_problems(self.unreadable),
            bad_links=mask_problems(self.bad_links),
            unrecognised=mask_problems(self.unrecognised),
        )


def log_input_problems(result: LoadResult) -> None:
    for problem in result.problems[:_MAX_LOGGED_PROBLEMS]:
        logger.warning("not read: %s: %s", problem.path, problem.reason)
    if (remaining_count := len(result.problems) - _MAX_LOGGED_PROBLEMS) > 0:
        logger.warning("not read: %d more; the `inputs` of report.json lists all", remaining_count)
