"""The cheaper model that the price list offers for each model."""

import pytest

from runtally.model.prices import build_price_rows


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-opus-5-6", "claude-sonnet-5-6"),  # Sonnet 4.6 reads its cache at a higher rate.
        ("claude-opus-4-1-20250805", "claude-opus-5-6"),
        ("claude-fable-5", "claude-fable-5-2"),
        ("claude-fable-5-2", "claude-opus-5-6"),
        ("claude-sonnet-5-6", "claude-haiku-5-5"),
        ("claude-haiku-5-5", None),
        ("gpt-5.5", "gpt-6.2-sol"),
        ("gpt-6.3-astra", "gpt-6.2-sol"),
        ("gpt-6.2-sol", "gpt-6.1-terra"),
        ("gemini-4-argon", "gemini-4-neon"),
    ],
)
def test_cheaper_model_is_the_nearest_current_one(model, expected):
    assert build_price_rows(model, None, {})[-1]["cheaper_model"] == expected
