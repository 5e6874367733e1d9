"""Split a script into statements, without its comments."""

import re

from msgspec import Struct

from srmgate.analyze.budget import Budget
from srmgate.text.patterns import deferred

NAME = r"[\w$#@.\[\]-]++"
"""A pattern for the name of a table or another object, in a statement's outline."""

_DEEPEST = 40
_NESTED_TYPES = ("struct", "nested", "object", "file", "union")
_REST = (
    r"""|(?P<name>"[^"]*+"|`[^`]*+`)|(?P<dollar>\$(?:[A-Za-z_]\w{0,30})?\$)|/\*!\d*+"""
    r"""|(?P<comment>--[^\n]*+|/\*.*?(?:\*/|\Z)|^[ \t]*+\#[ !][^\n]*+|\{%[^%;]*+%\})"""
    r"""|(?P<end>;|^[ \t]*+(?:GO|/)[ \t]*+$|\\[gG]\b)|(?P<meta>^[ \t]*+[\\.][a-z!?][^\n]*+)"""
    r"""|(?P<next>^(?=(?:DROP|TRUNCATE)\s+(?:TABLE|DATABASE)\b))|\*/|[()\[\]'"]"""
)
_FLAGS = re.DOTALL | re.MULTILINE | re.IGNORECASE
_STANDARD = deferred(r"(?P<string>'(?:[^']++|'')*+')|(?P<rows>(?<=stdin);)" + _REST, _FLAGS)
_MYSQL = deferred(
    r"(?P<string>'(?:[^'\\]++|\\.|'')*+')|(?P<open>'.*)|(?<= )\# [^\n]*+" + _REST, _FLAGS
)
_DIFFERS_IN_MYSQL = deferred(r"\\'| \# |stdin;", re.IGNORECASE)
_DELIMITER = deferred(r"^[ \t]*+delimiter[ \t]++([^\w\s;'\"]{1,4})[ \t]*+$", _FLAGS)


class Statement(Struct, frozen=True):
    text: str
    outline: str
    """The text on one line, with each string replaced by its number in `strings`."""
    strings: tuple[str, ...]
    is_well_formed: bool
    """Its quotes and brackets are closed, and do not nest too deeply."""


def readings(script: str, budget: Budget) -> list[list[Statement]]:
    """The statements as standard SQL sees them, and as MySQL does if that could differ."""
    if delimiter := _DELIMITER.search(script):
        script = script.replace(delimiter[1], ";")
    patterns = [_STANDARD, _MYSQL] if _DIFFERS_IN_MYSQL.search(script) else [_STANDARD]
    budget.spend(len(patterns) * len(script) // 16)
    return [_Splitter(script).run(pattern, budget) for pattern in patterns]


class _Splitter:
    def __init__(self, script: str) -> None:
        self._script = script
        self._position = 0
        self._statements: list[Statement] = []
        self._begin()

    def _begin(self) -> None:
        self._text: list[str] = []
        self._outline: list[str] = []
        self._strings: list[str] = []
        self._last = ""
        self._open: list[int] = []
        self._is_well_formed = True

    def run(self, tokens: re.Pattern[str], budget: Budget) -> list[Statement]:
        while token := tokens.search(self._script, self._position):
            budget.spend(2)
            self._keep(self._script[self._position : token.start()])
            self._position = token.end()
            self._take(token[0], token.lastgroup)
        self._keep(self._script[self._position :])
        self._finish()
        return self._statements

    def _take(self, text: str, kind: str | None) -> None:
        if kind == "string":
            self._keep_string(text, text[1:-1].replace("''", "'"))
        elif kind == "dollar":
            end = self._script.find(text, self._position)
            end = len(self._script) if end < 0 else end
            body, self._position = self._script[self._position : end], end + len(text)
            self._keep_string("'" + body.replace("'", "''") + "'", body)
        elif kind == "name":
            self._text.append(text)
            self._outline.append("_".join(text[1:-1].split()))
        elif kind == "open":
            self._is_well_formed = False
        elif kind in ("end", "rows"):
            self._finish()
            if kind == "rows":
                self._skip_rows()
        elif kind == "next":
            # T-SQL needs no semicolon between statements.
            self._finish()
            self._keep(self._script[self._position])
            self._position += 1
        elif kind == "meta":
            self._client_command(text.strip())
        elif kind == "comment" or len(text) > 1:
            # MySQL runs what is inside `/*! */`, so only its marks are dropped.
            self._keep(" ")
        else:
            self._bracket(text)

    def _skip_rows(self) -> None:
        """In a dump, the rows of `COPY … FROM stdin` follow it, up to a line that ends them."""
        if self._statements[-1].outline[:5].lower() == "copy ":
            end = self._script.find("\n\\.", self._position)
            self._position = len(self._script) if end < 0 else end + 3

    def _bracket(self, text: str) -> None:
        # sqlglot parses some brackets twice, as a type and as a value, so its time doubles with
        # each level of them. Those count for more towards the limit on depth.
        cost = _DEEPEST // 8 if text == "[" or self._last.endswith(_NESTED_TYPES) else 1
        self._keep(text)
        if text[-1] in "([":
            self._open.append(cost + (self._open[-1] if self._open else 0))
            self._is_well_formed &= self._open[-1] <= _DEEPEST
        elif text in ")]" and self._open:
            self._open.pop()
        else:
            self._is_well_formed = False

    def _client_command(self, line: str) -> None:
        if line.lower().startswith("\\copy"):
            self._finish()
            self._position -= len(line) - 1
        elif line[0] == "." and any(part.strip() for part in self._text[-3:]):
            self._keep(line)
        else:
            self._finish()
            self._keep(line)
            self._finish()

    def _keep(self, text: str) -> None:
        self._text.append(text)
        self._outline.append(text)
        self._last = text.rstrip()[-6:].lower() or self._last

    def _keep_string(self, written: str, content: str) -> None:
        self._text.append(written)
        self._outline.append(f"'{len(self._strings)}'")
        self._strings.append(content)

    def _finish(self) -> None:
        if outline := " ".join("".join(self._outline).split()):
            text, well_formed = "".join(self._text).strip(), self._is_well_formed and not self._open
            self._statements.append(Statement(text, outline, tuple(self._strings), well_formed))
        self._begin()
