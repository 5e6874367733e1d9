"""Patterns with `*`, for paths, names and commands. RE2 matches each in linear time."""

import re
from collections.abc import Callable
from functools import lru_cache

import re2

Matcher = Callable[[str], bool]

# No space, quote, `;`, `|`, `$`, `:` or `@`: each would let a `*` take in a second thing.
_LETTERS = r"\w.\x{c0}-\x{167f}\x{1681}-\x{1fff}\x{3040}-\x{d7ff}"
_STAR = re.compile(r"(\[\*\]|\*+)")
_CLIMB = "\0"
"""Stands for `..`, so that only a pattern that spells it out can match it."""


@lru_cache(maxsize=4096)
def strictly(pattern: str) -> Matcher:
    """As an exception reads it: a `*` is part of one plain word."""
    expression = _compiled(pattern.replace("..", _CLIMB), _within_a_word, "")
    return lambda text: expression(text.replace("..", _CLIMB))


@lru_cache(maxsize=4096)
def loosely(pattern: str) -> Matcher:
    """As `when` reads it: a `*` is anything, and letter case is ignored."""
    return _compiled(pattern, lambda _before, _after: ".*", "(?is)")


def _within_a_word(before: str, after: str) -> str:
    # Before the end of a word, a slash could end the host of `https://*.corp.example`.
    letters = _LETTERS + "/" * (not after.strip(" '\""))
    run = rf"[{letters}+-]*"
    # A word of its own is neither an option nor a forced refspec.
    return rf"(?:\*|{run})" if before.strip(" '\"") else rf"(?:\*|[{letters}]{run})"


def _compiled(pattern: str, star: Callable[[str, str], str], flags: str) -> Matcher:
    parts = _STAR.split(pattern)
    written = [re2.escape(part) for part in parts]
    for at in range(1, len(parts), 2):
        is_literal = parts[at] == "[*]"
        written[at] = r"\*" if is_literal else star(parts[at - 1][-1:], parts[at + 1][:1])
    expression = re2.compile("".join([flags, *written]).encode())
    return lambda text: expression.fullmatch(text.encode(errors="replace")) is not None
