"""The terminal: its width and colours, risk bars, and safe display of untrusted text.

This builds plain strings, since rich's renderables are too slow for a long replay.
"""

import io
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, Self

from rich.cells import cell_len, set_cell_size

from srmgate.model.events import MAX_NAME_LENGTH
from srmgate.model.verdict import Decision, Reason
from srmgate.text.redaction import redact

Style = Literal["bold", "dim", "allow", "review", "block"]
Row = tuple[str, str]
"""A label, and the printable text beside it."""

_ANSI_CODES: dict[Style, str] = {
    "bold": "1",
    "dim": "2",
    "allow": "32",
    "review": "33",
    "block": "31",
}
_NARROWEST = 60
_LONGEST_PARAGRAPH = 600

# The number of cells in the session bar before and after the mark for the threshold.
_BELOW, _ABOVE = 5, 3
SESSION_BAR_WIDTH = _BELOW + 1 + _ABOVE + len(" 0.00")
ACTION_BAR_WIDTH = 5 + len(" 0.00")
DECISION_WIDTH = len("review")
TEXT_COLUMN = 16


class Screen:
    def __init__(self, width: int, *, colour: bool) -> None:
        self.width = max(width, _NARROWEST)
        self.colour = colour

    @classmethod
    def of_stdout(cls) -> Self:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A legacy code page cannot encode the bars, or most event text.
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        wanted = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        colour = (wanted or bool(os.environ.get("FORCE_COLOR"))) and not os.environ.get("NO_COLOR")
        return cls(shutil.get_terminal_size((100, 24)).columns, colour=colour)

    def show(self, lines: list[str]) -> None:
        print(*lines, sep="\n", flush=True)

    def paint(self, text: str, style: Style) -> str:
        return f"\x1b[{_ANSI_CODES[style]}m{text}\x1b[0m" if self.colour and text else text

    def decision(self, decision: Decision, width: int = DECISION_WIDTH) -> str:
        """`review` and `block` are in capitals, so that they stand out even with no colour."""
        word = decision if decision == "allow" else decision.upper()
        return self.paint(word.ljust(width), decision)

    def action_bar(self, risk: float) -> str:
        return f"{self._cells(risk, 5, 'bold')} {risk:.2f}"

    def session_bar(self, risk: float, threshold: float) -> str:
        """A bar scaled so that the threshold's mark is always in the same column.

        Cells past the mark are filled only once the risk has reached the threshold.
        """
        if risk >= threshold:
            beyond = risk / threshold - 1 if threshold else 1
            below = self._cells(1, _BELOW, "block")
            above = self._cells(max(beyond, 1 / _ABOVE), _ABOVE, "block")
        else:
            below = self._cells(risk / threshold, _BELOW, "review")
            above = self._cells(0, _ABOVE, "block")
        return f"{below}│{above} {risk:.2f}"

    def fit(self, text: str, indent: int = 0) -> str:
        """Cuts printable text to the rest of the line, allowing for double-width characters."""
        room = self.width - indent
        return text if cell_len(text) <= room else set_cell_size(text, room - 1) + "…"

    def paragraph(
        self, text: str, indent: int = 0, lead: str = "", mask: Callable[[str, int], str] = redact
    ) -> list[str]:
        """Redacts and wraps untrusted text. `lead` starts the first line, as a bullet would."""
        return textwrap.wrap(
            mask(text, _LONGEST_PARAGRAPH),
            self.width,
            initial_indent=" " * indent + lead,
            subsequent_indent=" " * (indent + len(lead)),
            break_on_hyphens=False,
        )

    def headed(self, heading: str, text: str) -> list[str]:
        """Wraps printable text in a column, with a bold heading beside it."""
        return self._beside(self.paint(heading.ljust(TEXT_COLUMN), "bold"), text)

    def labelled(self, rows: Iterable[Row]) -> list[str]:
        """The rows that have any text, indented under the line from `headed`."""
        return [
            line
            for label, text in rows
            if text
            for line in self._beside(self.paint(f"  {label}".ljust(TEXT_COLUMN), "dim"), text)
        ]

    def _beside(self, lead: str, text: str) -> list[str]:
        first, *rest = textwrap.wrap(text, self.width - TEXT_COLUMN, break_on_hyphens=False) or [""]
        return [lead + first, *(" " * TEXT_COLUMN + line for line in rest)]

    def _cells(self, share: float, cells: int, style: Style) -> str:
        filled = min(cells, round(share * cells))
        return self.paint("█" * filled, style) + self.paint("·" * (cells - filled), "dim")


def identifier(name: str) -> str:
    """An id with its control characters replaced.

    It is not redacted, since a random id would be mistaken for a secret token.
    """
    return "".join(c if c.isprintable() else "?" for c in name[:MAX_NAME_LENGTH])


def counted(count: int, noun: str) -> str:
    """A number with its noun: "1 session" or "2 sessions"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def reason_text(reason: Reason) -> str:
    return f"{reason.message} [{reason.code}]"


def table(screen: Screen, heading: Sequence[str], rows: Sequence[Sequence[str | int]]) -> list[str]:
    """Names on the left, and figures aligned on the right. A zero is a dash."""
    cells = [
        heading,
        *([c if isinstance(c, str) else f"{c:,}" if c else "-" for c in r] for r in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join([identifier(name).ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
        for name, *figures in cells
    ]
    return [screen.paint(lines[0], "bold"), *lines[1:]]
