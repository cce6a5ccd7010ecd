"""Transcripts with given context sizes, and a request-by-request replay of them that shares no code with runtally."""

from typing import NamedTuple

from scripts.synthetic import MODEL, build_response, build_tool_result, build_usage

DAY = 86_400
# Dollars per million tokens: five-minute write, one-hour write, read and output.
RATES = {
    "claude-opus-5-6": (5, 8, 0.2, 20),
    "claude-sonnet-5-6": (2.5, 4, 0.1, 10),
    "claude-sonnet-4-6": (3.75, 6, 0.3, 15),
    "claude-haiku-4-5": (1.25, 2, 0.1, 5),
}


class Step(NamedTuple):
    context: int
    idle_seconds: int = 10  # Before the request.
    result_tokens: int = 0  # The part of its additions that is the result of the previous request's call.


def is_cache_valid(step, ttl):
    return step.idle_seconds <= {"5m": 300, "1h": 3600}[ttl]


def build_thread(session, steps, offset=0, ttl="5m", model=MODEL, tool="Bash", **overrides):
    """Return a thread's records. Its responses have no output, and a result has 2 bytes per token."""
    records, previous = [], 0
    for index, (step, next_step) in enumerate(zip(steps, [*steps[1:], Step(0)], strict=True)):
        offset += step.idle_seconds
        read = min(previous, step.context) if is_cache_valid(step, ttl) else 0
        written = step.context - read
        split = {f"ephemeral_{name}_input_tokens": written * (name == ttl) for name in ("5m", "1h")}
        usage, name = build_usage((0, 0, written, read), cache_creation=split), f"{session}_{offset}_{index}"
        tools = [(f"toolu_{name}", tool)] if next_step.result_tokens else []
        records.append(build_response(name, offset, usage, tools, model=model, session=session, **overrides))
        if tools:
            content = "xx" * next_step.result_tokens
            records.append(build_tool_result(f"toolu_{name}", offset + 1, content, session=session, **overrides))
        previous = step.context
    return records


def compute_cost(steps, real_ttl, model=MODEL, compact_at=None, ttl=None, cap=None, kept=25_000):
    """Return the thread's cost and its added compactions, by following the size of the replayed context."""
    ttl = ttl or real_ttl
    write_5m, write_1h, read, output = RATES[model]
    write = write_1h if ttl == "1h" else write_5m
    cost = compaction_count = size = real_size = 0
    for step in steps:
        has_shrunk = step.context < real_size
        added = max(step.context - real_size, 0) - max(step.result_tokens - (cap or step.result_tokens), 0)
        cached = size = min(size, step.context)
        if not has_shrunk and compact_at and size > compact_at and steps[0].context + kept < 0.8 * compact_at:
            cost += size * read + 8000 * output
            compaction_count += 1
            cached, size = steps[0].context, steps[0].context + kept
        size += added
        cached *= is_cache_valid(step, real_ttl if has_shrunk else ttl)
        cost += cached * read + (size - cached) * write
        real_size = step.context
    return cost / 1e6, compaction_count


def generate_steps(random):
    steps = [Step(random.randrange(10_000, 60_000))]
    for _ in range(random.randrange(40)):
        idle_seconds = random.choice([10] * 6 + [300, 301, 3600, 3601])
        if random.random() < 0.1:
            steps.append(Step(max(int(steps[-1].context * random.uniform(0.6, 0.99)), 1000), idle_seconds))
        else:
            added = random.randrange(1, 25_000)
            steps.append(Step(steps[-1].context + added, idle_seconds, random.choice([0, added // 2, added])))
    return steps
