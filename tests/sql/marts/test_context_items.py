"""With `build_price()`, a token costs $3 written to the cache and $1 read from it. 37 bytes are 10 tokens."""

import json

import pytest

from tests.sql.rows import build_context, build_price, build_request, build_timestamp

# Contexts of 100, 150 and 200 tokens, without a cache miss.
GROWING_REQUESTS = [
    build_request(1, cache_creation=100),
    build_request(2, cache_read=100, cache_creation=50),
    build_request(3, cache_read=150, cache_creation=50),
]


def build_attachment(seconds, kind="skill", columns=None, **token_counts):
    return {
        "agent": "agent",
        "session_id": "s",
        "thread_id": 1,
        "is_sidechain": False,
        "kind": kind,
        "attached_at": build_timestamp(seconds),
        "item_bytes": json.dumps({name: count * 37 // 10 for name, count in token_counts.items()}),
        "file_id": 1,
    } | (columns or {})


@pytest.fixture
def price_items(run_model):
    def run(attachments, requests=GROWING_REQUESTS, columns="name, token_count, round(cost_usd, 4)"):
        return run_model(
            "context_items",
            columns,
            all_attachments=attachments,
            all_requests=requests,
            all_contexts=[build_context(), build_context(2, model="unpriced"), build_context(3, thread_id=2)],
            prices=[build_price()],
        )

    return run


def test_item_is_written_once_and_then_read_by_each_later_request(price_items):
    attachments = [build_attachment(0, a=10, b=20), build_attachment(1.5, late=10), build_attachment(4, unsent=10)]
    assert price_items(attachments, columns="name, token_count, round(cost_usd, 4), cold_start_token_count") == [
        ("a", 10, 30 + 10 + 10, 10),
        ("b", 20, 60 + 20 + 20, 20),
        ("late", 10, 30 + 10, 0),
    ]


def test_item_has_its_share_of_cache_hits_and_misses(price_items):
    requests = [
        build_request(1, cache_read=50, cache_creation=50),  # $2 a token.
        build_request(2, cache_creation=100),  # $3.
        build_request(3, cache_read=75, cache_creation=25),  # $1.50.
    ]
    assert price_items([build_attachment(0, a=10)], requests) == [("a", 10, 20 + 30 + 15)]


def test_hook_outputs_accumulate(price_items):
    attachments = [build_attachment(seconds, "hook", Stop=10) for seconds in (0, 1.5, 1.6, 2.5)]
    rows = price_items(attachments, columns="token_count, round(cost_usd, 4), use_count")
    assert rows == [(40, 50 + 2 * 40 + 30, None)]


def test_estimates_are_scaled_to_the_tokens_that_the_request_added(price_items):
    attachments = [build_attachment(0, a=300, b=100), build_attachment(1.5, c=1000)]
    assert price_items(attachments) == [("a", 75, 375), ("b", 25, 125), ("c", 50, 200)]


def test_compaction_ends_a_listing_and_the_next_one_replaces_it(price_items):
    requests = [*GROWING_REQUESTS, build_request(4, cache_read=60, cache_creation=60), build_request(5, cache_read=120)]
    compacted = {"dropped_at": build_timestamp(3.5)}
    attachments = [
        build_attachment(0, columns=compacted, skill=10),
        build_attachment(0, "subagent_type", compacted, agent=10),
        build_attachment(3.2, "hook", compacted, never_sent=10),
        build_attachment(3.4, "subagent_type", agent=10),
    ]
    assert price_items(attachments, requests) == [("agent", 10, 50 + 20 + 10), ("skill", 10, 50)]


def test_context_smaller_than_the_items_no_longer_carries_them(price_items):
    requests = [*GROWING_REQUESTS[:2], build_request(3, cache_read=60), build_request(4, cache_read=60)]
    attachments = [build_attachment(0, fits=50), build_attachment(1.5, overflows=40)]
    assert price_items(attachments, requests) == [("fits", 50, 150 + 3 * 50), ("overflows", 40, 120)]


def test_threads_add_their_costs_but_not_their_sizes(price_items):
    requests = [*GROWING_REQUESTS, build_request(4, cache_creation=100, context_id=3)]
    attachments = [build_attachment(0, a=10), build_attachment(3.5, columns={"thread_id": 2}, a=10)]
    assert price_items(attachments, requests) == [("a", 10, 50 + 30)]


def test_unpriced_requests_make_the_cost_partial_or_unknown(price_items):
    requests = [GROWING_REQUESTS[0], GROWING_REQUESTS[1] | {"context_id": 2}]
    attachments = [build_attachment(0, a=10), build_attachment(1.5, b=10)]
    rows = price_items(attachments, requests, "name, round(cost_usd, 4), cost_is_partial")
    assert rows == [("a", 30, True), ("b", None, True)]


def test_bytes_per_token_depend_on_the_tokenizer(run_model):
    earlier_models = "claude-3-5-haiku-20241022 claude-opus-4-20250514 claude-opus-4-6 claude-sonnet-4@20250514 glm-5"
    later_models = "claude-opus-4-7 us.anthropic.claude-opus-4-8-v1 claude-sonnet-5 claude-opus-5-6 claude-fable-5"
    expected = dict.fromkeys(earlier_models.split(), 3.7) | dict.fromkeys(later_models.split(), 2.6)
    contexts = [build_context(model=model) for model in expected]
    assert (
        dict(run_model("all_contexts", "model, get_bytes_per_token(model)::double", all_contexts=contexts)) == expected
    )
