"""Caches for functions of short texts and for properties, cheaper than those of `functools`."""

from collections.abc import Callable, Iterable, Sized
from itertools import filterfalse
from typing import Any, Generic, TypeVar

_Text = TypeVar("_Text", bound=Sized)
_Answer = TypeVar("_Answer")


class _Memo(dict[_Text, _Answer]):
    __slots__ = ("_compute", "_entries", "_longest")

    def __init__(self, compute: Callable[[_Text], _Answer], entries: int, longest: int) -> None:
        self._compute, self._entries, self._longest = compute, entries, longest

    def __missing__(self, text: _Text) -> _Answer:
        answer = self._compute(text)
        if len(text) <= self._longest:
            if len(self) >= self._entries:
                self.clear()
            self[text] = answer
        return answer


def memo(
    entries: int, longest: int
) -> Callable[[Callable[[_Text], _Answer]], Callable[[_Text], _Answer]]:
    """Cache a function of one text, such as a word or a path. A hit costs one dictionary look-up.

    Texts over `longest` characters are not kept, and the cache is emptied when it has `entries`.
    """
    return lambda compute: _Memo(compute, entries, longest).__getitem__


def batch_memo(
    entries: int, longest: int
) -> Callable[[Callable[[list[str]], Iterable[_Answer]]], Callable[[list[str]], list[_Answer]]]:
    """`memo` for a function that answers a list of texts at once. It gets only the new ones."""

    def cached(
        compute: Callable[[list[str]], Iterable[_Answer]],
    ) -> Callable[[list[str]], list[_Answer]]:
        latest: dict[str, _Answer] = {}

        def answers(texts: list[str]) -> list[_Answer]:
            nonlocal latest
            known = latest  # Entries are never removed from it, so threads can share it.
            new = list(filterfalse(known.__contains__, dict.fromkeys(texts)))
            if not new:
                return list(map(known.__getitem__, texts))
            fresh = dict(zip(new, compute(new), strict=True))
            found = list(map(fresh.get, texts, map(known.get, texts)))
            if len(known) >= entries:
                latest = {}
            latest.update({text: fresh[text] for text in new if len(text) <= longest})
            return found  # type: ignore[return-value]

        return answers

    return cached


class lazy(Generic[_Answer]):  # noqa: N801
    """Like `functools.cached_property`, without the lock that triples its cost in Python 3.11."""

    def __init__(self, compute: Callable[[Any], _Answer]) -> None:
        self._compute, self._name = compute, compute.__name__

    def __get__(self, owner: object, _type: type | None = None) -> _Answer:
        answer = self._compute(owner)
        setattr(owner, self._name, answer)
        return answer
