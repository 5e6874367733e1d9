"""Prepare a script for tree-sitter, which misreads some valid bash and is slow on some invalid.

Here-documents are lifted out, continued lines are joined, and nesting is measured beforehand.
"""

import re

from msgspec import Struct

DOCUMENT = "\ue000"
"""Begins the file name that stands for a lifted here-document."""

_DEEPEST = 40
_LONGEST_PIPELINE = 64

_IN_CODE = re.compile(
    r"""\\.|\$'(?:[^'\\]++|\\.)*+'?|'[^']*+'?|(?<![^\s;&|(])\#[^\n]*+|<<<|<>|&&|\|\|"""
    r"""|<<(?P<strip>-?)[ \t]*+(?P<tag>(?:'[^'\n]*+'|"[^"\n]*+"|\\.|[^\s;&|<>()'"`\\])++)"""
    r"""|\$?\(\(|\$[({]|["`()\n;|]|\$(?![\w@*#?$!"'\[-])""",
    re.DOTALL,
)
_IN_STRING = re.compile(r"""\\.|\$\(\(|\$[({]|["`]""", re.DOTALL)
_IN_BRACES = re.compile(r"""\\.|\$\(\(|\$[({]|["`}]""", re.DOTALL)
_IN_ARITHMETIC = re.compile(r"\$\(|[()]")
_TOKENS = {'"': _IN_STRING, "${": _IN_BRACES, "((": _IN_ARITHMETIC}
_CLOSES = {")": ("(", "$(", "(("), "}": ("${",), '"': ('"',), "`": ("`",)}
_RESPELT = {"\\\n": "", "<>": ">", "$": "\\$"}
_QUOTING = re.compile(r"""['"\\]""")


class Document(Struct):
    text: str = ""
    expands: bool = False


class Source(Struct):
    statements: list[str]
    """The text, cut after each separator that lies outside all quotes and brackets."""
    documents: list[Document]
    tractable: bool


def prepare(script: str) -> Source:
    return _Scan(script.replace(DOCUMENT, "")).run()


class _Scan:
    def __init__(self, script: str) -> None:
        self.script = script
        self.position = 0
        self.source = Source([], [], tractable=True)
        self.pieces: list[str] = []
        self.open: list[str] = []
        self.waiting: list[tuple[Document, str, bool]] = []
        self.stages = 0

    def run(self) -> Source:
        while True:
            tokens = _TOKENS.get(self.open[-1], _IN_CODE) if self.open else _IN_CODE
            token = tokens.search(self.script, self.position)
            if token is None:
                break
            self.pieces.append(self.script[self.position : token.start()])
            self.position = token.end()
            self._take(token)
            if len(self.open) > _DEEPEST or self.stages > _LONGEST_PIPELINE:
                self.source.tractable = False
        self.source.statements.append("".join(self.pieces) + self.script[self.position :])
        return self.source

    def _take(self, token: re.Match[str]) -> None:
        text = token[0]
        if token.lastgroup == "tag":
            self._lift(token["tag"], strip=bool(token["strip"]))
        elif text[0] != "#":
            self.pieces.append(_RESPELT.get(text, text))
        if text in ("\n", ";", "&&", "||"):
            self._separate(text, token.start())
        elif text == "|":
            self.stages += 1
        elif self.open and self.open[-1] in _CLOSES.get(text, ()):
            self.open.pop()
        elif text in ("((", "$((") or (text == "(" and self.open[-1:] == ["(("]):
            self.open.extend(["(("] * text.count("("))
        elif text in ('"', "`", "(", "$(", "${"):
            self.open.append(text)

    def _separate(self, separator: str, start: int) -> None:
        continued = self.script[max(0, start - 200) : start].rstrip().endswith("|")
        if separator == "\n":
            self._read_documents()
        if continued:
            return
        self.stages = 0
        if not self.open:
            self.source.statements.append("".join(self.pieces))
            self.pieces = []

    def _lift(self, tag: str, *, strip: bool) -> None:
        document = Document(expands=not _QUOTING.search(tag))
        self.pieces.append(f"<{DOCUMENT}{len(self.source.documents)}")
        self.source.documents.append(document)
        self.waiting.append((document, _QUOTING.sub("", tag), strip))

    def _read_documents(self) -> None:
        for document, tag, strip in self.waiting:
            lines = []
            while self.position < len(self.script):
                start, end = self.position, self.script.find("\n", self.position)
                self.position = len(self.script) if end < 0 else end + 1
                line = self.script[start : self.position]
                bare = line.lstrip("\t") if strip else line
                if bare.rstrip("\r\n") == tag:
                    break
                if self.open and bare.startswith(tag + ")"):
                    # Bash lets the bracket of an enclosing substitution share the last line.
                    self.position -= len(bare) - len(tag)
                    break
                lines.append(bare)
            document.text = "".join(lines)
        self.waiting = []
