"""A progress bar for long work. It is drawn only if standard error is a terminal."""

import sys
from collections.abc import Iterable, Iterator
from math import inf
from time import monotonic
from typing import Self, TypeVar

from srmgate.importers.lines import LineFile

Item = TypeVar("Item")

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1
_CELLS = 20
_ERASE_LINE = "\r\x1b[K"


class ProgressBar:
    """Appears only once the work has taken a while, and is erased when the `with` block ends."""

    def __enter__(self) -> Self:
        self._due = monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else inf
        return self

    def __exit__(self, *_: object) -> None:
        if self._due < inf:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)

    @property
    def is_due(self) -> bool:
        return monotonic() >= self._due

    def show(self, share: float, detail: str) -> None:
        if self.is_due:
            self._due = monotonic() + _REDRAW_SECONDS
            bar = ("█" * int(share * _CELLS)).ljust(_CELLS, "·")
            print(f"{_ERASE_LINE}{bar} {share:4.0%}  {detail}", end="", file=sys.stderr, flush=True)


def with_progress(items: Iterable[Item], file: LineFile, noun: str) -> Iterator[Item]:
    """Yields the items, and shows how much of `file` has been read."""
    if file.is_live:
        yield from items
        return
    started = monotonic()
    with ProgressBar() as bar:
        for count, item in enumerate(items, 1):
            if bar.is_due:
                rate = count / (monotonic() - started)
                bar.show(file.progress(), f"{count:,} {noun}, {rate:,.0f} a second")
            yield item


def warn(message: str) -> None:
    """Prints a line on standard error, first erasing any progress bar."""
    print(_ERASE_LINE * sys.stderr.isatty() + message, file=sys.stderr, flush=True)
