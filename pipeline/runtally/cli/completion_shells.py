"""Make typer's completion classes quote values. Names come from logs, and a shell would expand or execute them.

fish quotes values by itself. typer exports none of these classes, so this module is imported only to complete.
"""

import os
import re

from typer._click.shell_completion import CompletionItem, add_completion_class, split_arg_string
from typer._completion_classes import BashComplete, PowerShellComplete, ZshComplete

_SPECIAL_CHARACTER = re.compile(r"[^\w,./+-]")
_BASH_SEPARATORS = ("=", ":", "@")  # bash splits a word at these, and passes each as a word of its own.


def register_shells() -> None:
    add_completion_class(_Bash, "bash")
    add_completion_class(_Zsh, "zsh")
    add_completion_class(_PowerShell, "powershell")
    add_completion_class(_PowerShell, "pwsh")


def _escape_word(text: str) -> str:
    return _SPECIAL_CHARACTER.sub(r"\\\g<0>", text)


class _Bash(BashComplete):
    def complete(self) -> str:
        # typer's script separates the words by newlines.
        line = os.environ["COMP_WORDS"]
        parts = [*(line.split("\n") if "\n" in line else line.split(" ")), ""][1 : int(os.environ["COMP_CWORD"]) + 1]
        *arguments, incomplete = _join_split_words(parts)
        current_part = "" if parts[-1] in _BASH_SEPARATORS else parts[-1]
        # bash replaces only `current_part`, with an `@` before it. typer's values start after the `=` of an option.
        typed_value = re.sub(r"^--[^=]*=", "", incomplete)
        kept_length = max(len(typed_value) - len(_unquote_word(current_part)), 0)
        kept_length -= "@" in parts[-2:] and typed_value[:kept_length].endswith("@")
        values = [item.value[kept_length:] for item in self.get_completions(arguments, incomplete)]
        if current_part.startswith(("'", '"')):  # bash closes the quote. A backslash cannot escape everything in one.
            return "\n".join(value for value in values if not re.search(r"""['"$`\\!*?[]""", value))
        return "\n".join(map(_escape_word, values))


def _join_split_words(parts: list[str]) -> list[str]:
    words: list[str] = []
    for previous_part, part in zip(["", *parts], parts, strict=False):
        is_continuation = words and (part in _BASH_SEPARATORS or previous_part in _BASH_SEPARATORS)
        words.append((words.pop() if is_continuation else "") + _unquote_word(part))
    return words


def _unquote_word(text: str) -> str:
    return "".join(split_arg_string(text))


class _Zsh(ZshComplete):
    def get_completion_args(self) -> tuple[list[str], str]:
        # The appended character marks the cursor. typer would take an escaped space before it for the end of a word.
        *words, last_word = split_arg_string(os.environ.get("_TYPER_COMPLETE_ARGS", "") + "_")
        return words[1:], last_word[:-1]

    def complete(self) -> str:
        """Return the code that typer's script evaluates."""
        arguments, incomplete = self.get_completion_args()
        items = self.get_completions(arguments, incomplete)
        if not items:
            return "_files"
        if all(item.help for item in items):  # Commands or options.
            return super().complete()
        return f"compset -P 1 '--*='; compadd -- {' '.join(_escape_word(item.value) for item in items)}"


class _PowerShell(PowerShellComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        """Omit the values that would need quotes."""
        items = super().get_completions(args, incomplete)
        return [item for item in items if not _SPECIAL_CHARACTER.search(item.value)]
