"""Restrict the inputs of a report that is written for the people whom its filters select."""

from dataclasses import replace

import msgspec

from runtally.load_result import InputProblem, LoadResult
from runtally.metrics.isolation import isolate_reader
from runtally.report.input_summary import InputSummary

# An input that was not read can hold anyone's data, so it still makes figures lower bounds.
_UNNAMED_PROBLEM = InputProblem("(not shown)", "a report without --output-dir names it")


def isolate_inputs(inputs: InputSummary) -> InputSummary:
    """Return `inputs` without what the database, the load and the review file hold outside the filters."""
    reader, review = isolate_reader(inputs.measurements.reader), inputs.measurements.review
    if review:  # Requirements belong to no session.
        session_ids = set(reader.run_query("isolation/exclusive_sessions")["session_id"])
        pull_requests = [item for item in review.pullRequests if item.sessionId in session_ids]
        review = msgspec.structs.replace(review, pullRequests=pull_requests, requirements=[])
    load_result = LoadResult(unreadable=(_UNNAMED_PROBLEM,) * len(inputs.load_result.unreadable))
    return InputSummary(replace(inputs.measurements, reader=reader, review=review), load_result)
