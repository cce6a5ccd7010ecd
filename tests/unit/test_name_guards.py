"""Guards keep identifiers and replace any other text."""

import random

import pytest

from runtally import name_guards

# Per guard: a typical accepted value, a rejected value, and the maximum length.
CASES = {
    "guard_tool_name": ("mcp__git-hub__get.issue", "cat /etc/hosts", 128),
    "guard_name": ("plugin:révision/step@2", "a//b", 128),
    "guard_model": ("us.anthropic/claude-opus-4-6-v1:0[1m]", "https://example.com/model", 256),
    "guard_version": ("2.1.280-beta+7", "2.1 (build)", 64),
    "guard_branch": ("feature/été#1", "two words", 255),
    "guard_directory": ("C:\\My Code\\app", "/work\nsecond line", 4096),
    "guard_label": ("Nightly triage, part 2", "first\nsecond", 200),
}
ALL_GUARDS = [*CASES, "guard_identifier"]


@pytest.mark.parametrize("name", CASES)
def test_guard_keeps_valid_text_and_replaces_invalid_or_overlong_text(name):
    guard, (accepted, rejected, max_length) = getattr(name_guards, name), CASES[name]
    texts = [accepted, "x" * max_length, rejected, "x" * (max_length + 1)]
    assert list(map(guard, texts)) == [accepted, "x" * max_length, "other", "other"]


def test_invalid_identifier_is_replaced_by_its_sha256_prefix():
    assert name_guards.guard_identifier("req_01:a-b") == "req_01:a-b"
    assert name_guards.guard_identifier("hello world") == "hash-b94d27b9934d3e08a52e52d7"


@pytest.mark.parametrize("name", ALL_GUARDS)
def test_guard_is_idempotent(name):
    guard, rng = getattr(name_guards, name), random.Random(1)
    for _ in range(500):
        guarded = guard("".join(rng.choices("aZ09_.:-/@[] \n\té\ud800", k=rng.choice([1, 3, 10, 300]))))
        assert guard(guarded) == guarded


@pytest.mark.parametrize("name", ALL_GUARDS)
def test_guard_keeps_blank_and_plain_text(name):
    """Schema enforcement skips the guard for a column of plain text, so no guard may change such text."""
    guard, rng, alphabet = getattr(name_guards, name), random.Random(2), name_guards.PLAIN_CHARACTERS.decode()
    plain_texts = ["".join(rng.choices(alphabet, k=length)) for length in range(name_guards.PLAIN_LENGTH + 1)]
    texts = ["  ", *alphabet, *plain_texts]
    assert list(map(guard, texts)) == texts


def test_counts_of_rejected_keys_are_summed_under_other():
    counts = {"Read": 1, "rm -rf": 2, "other": 4, "a b": 8}
    assert name_guards.guard_count_keys(counts, name_guards.guard_tool_name) == {"Read": 1, "other": 14}


def test_json_counts_guard_rewrites_only_text_with_rejected_keys():
    guard = name_guards.create_json_counts_guard(name_guards.guard_tool_name)
    assert guard('{"Read": 1, "Bash": 2}') == '{"Read": 1, "Bash": 2}'
    assert guard('{"a b": 1, "Bash": 2}') == '{"Bash":2,"other":1}'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("user:s3cr3t@host/a/b", "host/a/b"),
        ("user:s3@cr/3t@example.com:8443/a", "example.com:8443/a"),
        ("ada@example.com:s3cr3t@10.0.0.1", "10.0.0.1"),
        ("proxy/user:s3cr3t@9host/a", "proxy/9host/a"),
        ("ghp_s3cr3t@example.com/a/b", "example.com/a/b"),
        ("s3cr3t0123456789abcdef:@example.com/a", "example.com/a"),
        ("sync https://s3cr3t@host/a now", "sync https://host/a now"),
        ("sync https://host/a?sig=s3cr3t&b=1 now", "sync https://host/a now"),
        ("deploy API_KEY=s3cr3t now", "deploy  now"),
    ],
)
def test_no_guard_keeps_credentials(text, expected):
    results = [getattr(name_guards, name)(text) for name in (*ALL_GUARDS, "guard_remote", "guard_repository")]
    assert name_guards.guard_label(text) == expected and not any("s3" in result for result in results)


def test_host_without_domain_and_user_without_password_count_where_they_are_unambiguous():
    assert name_guards.guard_name("user:s3cr3t@host") == "host"
    assert name_guards.guard_repository("s3cr3t@host/a/b") == "host/a/b"


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("guard_model", ["claude-sonnet@20250219", "vertex:claude@20250219", "ai:@cf/meta/llama", "qwen:8b@q4_k_m"]),
        ("guard_model", ["llama:8b@sha256:0a1b", "openai:gpt-5@high", "claude-sonnet-4-5-20250929@default"]),
        ("guard_name", ["plugin@marketplace", "tools:review@team-plugins", "npm:@scope/a@1.2.3", "npm:a@latest"]),
        ("guard_repository", ["git@host:a/b", "owner/name", "git@example.com:a/b.git"]),
        ("guard_branch", ["ada@example.com/fix", "deps/@types/node@26", "sort-key=name"]),
        (
            "guard_label",
            ["mail ada@example.com", "backup:daily@prod", "https://host:80/@ada", "why?", "mailto:a@b.org"],
        ),
        ("guard_directory", ["/home/ada@example.com/a", "C:\\Users\\ada@example.com\\a", "/a/10:30/b@example.com/c"]),
    ],
)
def test_guard_keeps_legitimate_names_with_an_at_sign(name, texts):
    assert list(map(getattr(name_guards, name), texts)) == texts
