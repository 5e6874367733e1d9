"""Many patterns, tried on a path in a single pass."""

import re
from collections.abc import Callable

import re2

from srmgate.text.memo import lazy
from srmgate.text.patterns import deferred

# RE2's `\w` is ASCII only, so each byte of any other character is replaced with a letter.
_ASCII = bytes(range(128)) + b"z" * 128
_LOOKAHEAD = deferred(r"\(\?!(?:[^()]|\([^()]*\))*\)")


class PatternSet:
    """An RE2 set. RE2 lacks `(?!...)`, so `re` confirms the matches of a pattern that has one."""

    def __init__(self) -> None:
        self._patterns: list[str] = []
        self._with_lookahead: dict[int, re.Pattern[str]] = {}

    def add(self, pattern: str) -> int:
        """Give the number by which `matching` will name the pattern."""
        number = len(self._patterns)
        self._patterns.append(pattern)
        if "(?!" in pattern:
            self._with_lookahead[number] = deferred(pattern)
        return number

    def matching(self, text: str) -> list[int]:
        found = self._match(text.encode(errors="replace").translate(_ASCII)) or []
        if self._with_lookahead.keys().isdisjoint(found):
            return found
        doubted = self._with_lookahead
        return [each for each in found if each not in doubted or doubted[each].search(text)]

    @lazy
    def _match(self) -> Callable[[bytes], list[int] | None]:
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        patterns = re2.Set.SearchSet(options)
        for pattern in self._patterns:
            patterns.Add(_LOOKAHEAD.sub("", pattern).encode())
        patterns.Compile()
        return patterns.Match  # type: ignore[no-any-return]
