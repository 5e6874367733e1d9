"""Regular expressions that are compiled at first use, and are cheap on text they do not match.

`re` is slow on long text because it tries a pattern at every character, and RE2's Python wrapper is
slow on short text because it builds several objects for each call. An RE2 set is quick on both, but
only tells whether there is a match. So it is asked first, and the full search runs only on a hit.
"""

import re
from collections.abc import Callable
from typing import Any, cast

import re2

from srmgate.text.memo import lazy


def deferred(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """`re.compile`, at the first use. Most processes use few of the parsers' patterns."""
    return cast("re.Pattern[str]", _Deferred(pattern, flags))


class _Deferred:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        method = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, method)
        return method


class Rare:
    """A pattern in RE2's syntax, for something that few texts contain."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    def occurs_in(self, text: str) -> bool:
        return self._screen(text.encode("utf-8", "surrogatepass")) is not None

    def findall(self, text: str) -> list[str]:
        """Each whole match. RE2's wrapper is quickest when given bytes and asked only for spans."""
        if not self.occurs_in(text):
            return []
        raw = text.encode()
        return [raw[slice(*each.span())].decode() for each in self._compiled.finditer(raw)]

    def indexes_in(self, texts: list[str]) -> set[int]:
        """The indexes of the texts that have a match. No text may contain a NUL."""
        raw = " \0 ".join(texts).encode(errors="replace")
        found, index, start = set(), 0, 0
        for match in self._compiled.finditer(raw) if self._screen(raw) else ():
            end = match.start()
            index += raw.count(0, start, end)
            found.add(index)
            start = end
        return found

    def sub(self, replacement: str, text: str) -> str:
        if not self.occurs_in(text):
            return text
        return self._compiled.sub(replacement.encode(), text.encode()).decode()

    @lazy
    def _screen(self) -> Callable[[bytes], list[int] | None]:
        patterns = re2.Set.SearchSet()
        patterns.Add(self._pattern)
        patterns.Compile()
        return patterns.Match  # type: ignore[no-any-return]

    @lazy
    def _compiled(self) -> re.Pattern[bytes]:
        return re2.compile(self._pattern.encode())  # type: ignore[no-any-return]
