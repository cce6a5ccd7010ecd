"""Find the entry of genai-prices' list for a model and provider, as a log names them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

lazy from genai_prices.data import providers as listed_providers
lazy from genai_prices.data_snapshot import find_provider_by_id
lazy from genai_prices.types import ModelInfo, PriceVariant, Provider

# Providers that the list's own rules match to no entry, or to the wrong one.
_PROVIDER_ALIASES = {"fireworks-ai": "fireworks", "google-vertex-anthropic": "google", "togetherai": "together"}
# The keys of a price variant's condition whose values are the tiers that logs name.
_TIER_KEYS = frozenset({"speed", "service_tier", "processing"})
_VERSION_MARK = re.compile(r"@[\w.-]+$|-v\d+:\d+$")
# Words that mark another size or price class of a model.
_PRICE_CLASS_WORD = re.compile(r"\b(\w*fast|flash|flex|free|highspeed|lite|max|mini|nano|priority|pro|turbo)\b")
# A version number that continues at `|`: `4-1|0` or `4-1|.5`, but not a date or a revision such as `2025|0514`.
_CONTINUED_VERSION = re.compile(r"(?<!\d)\d\|\d(?!\d)|\d\|[-.][1-9]\d?\b(?!-\d\d)")


# NamedTuple evaluates its annotations. An alias is evaluated lazily, so the list is imported only when it is needed.
type _Info = ModelInfo
type _Infos = list[ModelInfo]
type _Variants = list[PriceVariant]


class ListedModel(NamedTuple):
    info: _Info
    variants: dict[str, _Variants]  # By tier: the prices that replace the standard ones.
    is_provider_assumed: bool
    provider_models: _Infos


def find_listed_model(model: str, provider: str | None) -> ListedModel | None:
    """Return None if the list has no such model at `provider`. If `provider` is None, it is inferred from `model`."""
    name = model.lower().removesuffix("[1m]")
    listed_provider = _find_provider(provider) if provider else _infer_provider(name)
    if not listed_provider or not (info := _find_model_info(name, listed_provider)):
        return None
    variants: dict[str, list[PriceVariant]] = {}
    # An entry that the list borrows from another provider has standard prices only.
    if any(info is entry for entry in listed_provider.models):
        for variant in info.price_variants or ():
            (key, tier), *other_conditions = variant.when.items()
            if key in _TIER_KEYS and not other_conditions:
                variants.setdefault(tier, []).append(variant)
    if (fast_variants := variants.get("fast")) and "service_tier" in fast_variants[0].when:
        variants.setdefault("priority", fast_variants)  # OpenAI's former name for that tier, which Codex still logs.
    # Claude Code logs no provider. It reaches other makers' models through a gateway, which may have its own prices.
    is_provider_assumed = not provider and "claude" not in name
    return ListedModel(info, variants, is_provider_assumed, listed_provider.models)


def _find_provider(provider: str) -> Provider | None:
    return find_provider_by_id(listed_providers, _PROVIDER_ALIASES.get(provider.lower(), provider))


def _infer_provider(name: str) -> Provider | None:
    if re.search(r"\b(anthropic|openai)\.", name):
        return _find_provider("aws")
    if "@" in name:
        return _find_provider("google")
    name = _strip_prefix(name)
    return next((entry for entry in listed_providers if entry.model_match and entry.model_match.is_match(name)), None)


def _find_model_info(name: str, provider: Provider) -> ModelInfo | None:
    unversioned_name = _VERSION_MARK.sub("", name)
    for spelling in (name, unversioned_name, _strip_prefix(name), _strip_prefix(unversioned_name)):
        if info := provider.find_model(spelling, all_providers=listed_providers):
            return None if _is_near_name(spelling, info) else info
    prefixed_entries = [info for info in provider.models if _strip_prefix(info.id.lower()) == unversioned_name]
    return prefixed_entries[0] if len(prefixed_entries) == 1 else None


def _strip_prefix(name: str) -> str:
    return _compile_prefix_pattern().sub("", name)


@cache
def _compile_prefix_pattern() -> re.Pattern[str]:
    """Match `openai/` or `openai.`, but not a Bedrock region such as `global.`, on which the price depends."""
    return re.compile(rf"^.*/|^({'|'.join(re.escape(entry.id) for entry in listed_providers)})\.")


def _is_near_name(name: str, info: ModelInfo) -> bool:
    """Return whether `name` is another model, which `info` matches only because its rule is open-ended.

    The list matches many names by prefix, and so gives `claude-opus-4-10` the price of `claude-opus-4-1`.
    """
    splits = list(_split_at_match_ends(info.match, name))
    return bool(splits) and all(
        _PRICE_CLASS_WORD.search(remainder) or _CONTINUED_VERSION.search(f"{matched_text}|{remainder}")
        for matched_text, remainder in splits
    )


def _split_at_match_ends(clause: Any, name: str) -> Iterator[tuple[str, str]]:
    """Yield (matched text, remainder) of `name` for each alternative of `clause` that matches it."""
    if not clause.is_match(name):
        return
    if hasattr(clause, "or_"):
        for alternative in clause.or_:
            yield from _split_at_match_ends(alternative, name)
    elif hasattr(clause, "and_"):  # The later clauses only exclude names.
        yield from _split_at_match_ends(clause.and_[0], name)
    else:
        literal = getattr(clause, "starts_with", None) or getattr(clause, "contains", name)
        yield name.partition(literal.lower())[1:]
