"""Prepare a script for tree-sitter, which misreads some valid bash and is slow on some invalid.

Here-documents are lifted out, continued lines are joined, and nesting is measured beforehand.
"""

import re

from msgspec import Struct

from srmgate.analyze.budget import Budget
from srmgate.text.patterns import deferred

_LONGEST_LINE_END = 200
DOCUMENT = "\ue000"
"""Begins the file name that stands for a lifted here-document."""

HERE_STRING = "\ue001"
"""Begins a file name that is really the text of a here-string."""

KEYWORDS = frozenset(
    "if then elif else fi for while until do done case esac select function ! { }".split()  # noqa: SIM905
)

_SHORTEST_BLOCK = 1000
_DEEPEST = 40
_LONGEST_PIPELINE = 64

LONE_DASH = r"-(?<=\s-)(?=(?:[ \t]|\\\n)++\d++[<>])"
"""A pattern for the `-` of `- 2>file`, which tree-sitter drops unless it is quoted."""

_IN_CODE = deferred(
    r"""\\.|\$'(?:[^'\\]++|\\.)*+'?|'[^']*+'?|(?<![^\s;&|(])\#[^\n]*+|<<<|<>|&&|\|\|"""
    r"""|<<(?P<strip>-?)[ \t]*+(?P<tag>(?:'[^'\n]*+'|"[^"\n]*+"|\\.|[^\s;&|<>()'"`\\])++)"""
    r"""|\$\$|\$?\(\(|\$[({]|["`()\n;|]|\$(?![\w@*#?$!"'\[-])|""" + LONE_DASH,
    re.DOTALL,
)
_IN_STRING = deferred(r"""\\.|\$\(\(|\$[({]|["`]""", re.DOTALL)
_IN_BRACES = deferred(r"""\\.|\$\(\(|\$[({]|["`}]""", re.DOTALL)
_IN_ARITHMETIC = deferred(r"\$\(|[()]")
_TOKENS = {'"': _IN_STRING, "${": _IN_BRACES, "((": _IN_ARITHMETIC}
_CLOSES = {")": ("(", "$(", "(("), "}": ("${",), '"': ('"',), "`": ("`",)}
_RESPELT = {"\\\n": "", "<>": ">", "$": "\\$", "-": "'-'"}
# Valid bash that tree-sitter rejects, each with a replacement that has the same effects.
_PLAINER_CODE = [
    (deferred(r"(?<!\S)(\[\[?|\]\]?|==|!=|=~)(?!\S)"), r"'\1'"),
    (deferred(r"\b(for \w+) +do\b"), r"\1; do"),
    (deferred(r"(?<!\S)\{(?=[^\s{}]*+\})"), "''{"),
    (deferred(r"^(\s*+\w++=\S*+) (?=\d?[<>])"), r"\1 command "),
]
_PLAINER = {
    **dict.fromkeys(("", "(", "$(", "`"), _PLAINER_CODE),
    # A number's base or fraction, as in `$((10#$month))`.
    "((": [(deferred(r"\b\d++#|(?<=\d)\.\d++"), "")],
    # A slice whose bounds are variables, as in `${text:$start:1}`.
    "${": [(deferred(r"^(\w++):[$\w][$\w:+* -]*+$"), r"\1")],
}
_EXTENDED_GLOB = deferred(r"[^()\s'\"`$]*+\)")
_UNFINISHED = deferred(r"(?:[;&|({]|\b(?:do|then|else|in)|^[^(]*\))$")
_ENCLOSED = deferred(
    r"""\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+"|[$=]\([^()]*+\)|(\()[^()]*+\)""", re.DOTALL
)
_COMPOUND_KEYWORD = deferred(
    r"(?:^|[;&|()!\n]|(?<=\{)|\b(?:do|then|else|time|function \S++))[ \t]*+"
    r"(?:(if|for|while|until|case|select|\{)(?![^\s(])|(?:fi|done|esac|\})(?![^\s;&|<>)]))"
)
_LEADING_TABS = deferred(r"^\t++", re.MULTILINE)
_QUOTING = deferred(r"""['"\\]""")


class HereDocument(Struct):
    text: str = ""
    expands: bool = False


class PreparedScript(Struct):
    written: str = ""
    """The text that this was made from."""
    statements: list[str] = []
    """The text, cut after each separator that lies outside all quotes and brackets."""
    documents: list[HereDocument] = []
    tractable: bool = True
    """False if the script nests so deeply that tree-sitter would be slow on it."""

    @property
    def text(self) -> str:
        return "".join(self.statements)


def prepare(script: str, budget: Budget, *, plainer: bool = False) -> PreparedScript:
    """With `plainer`, also rewrite the rare but valid forms that tree-sitter may reject.

    The budget is charged here for parsing the result. Quoted text and here-documents cost little.
    """
    return _Scanner(script, budget, plainer, shortest_block=len(script)).run()[0]


def prepare_in_blocks(script: str, budget: Budget) -> list[PreparedScript]:
    """A long script is cut between commands, so that a bad line has only its block parsed again."""
    return _Scanner(script, budget, False, _SHORTEST_BLOCK).run()


class _Scanner:
    def __init__(self, script: str, budget: Budget, plainer: bool, shortest_block: int) -> None:
        budget.spend(len(script) // 64 + script.count("\n") // 4)
        self.budget = budget
        self.script = script.replace(DOCUMENT, "").replace(HERE_STRING, "")
        self.plainer = plainer
        self.shortest_block = shortest_block
        self.position = 0
        self.blocks: list[PreparedScript] = []
        self.source = PreparedScript()
        self.block_start = 0
        self.counted = 0
        """How many of the block's statements have been searched for `if`, `fi` and the like."""
        self.open_compounds = 0
        self.pieces: list[str] = []
        self.open: list[str] = []
        self.waiting: list[tuple[HereDocument, str, bool]] = []
        self.stages = 0

    def run(self) -> list[PreparedScript]:
        while True:
            tokens = _TOKENS.get(self.open[-1], _IN_CODE) if self.open else _IN_CODE
            token = tokens.search(self.script, self.position)
            between = self.script[self.position : token.start() if token else None]
            self.budget.spend(3 + (len(between) // 8 if tokens is _IN_STRING else 2 * len(between)))
            if self.plainer:
                for pattern, spelling in _PLAINER.get(self.open[-1] if self.open else "", ()):
                    between = pattern.sub(spelling, between)
            self.pieces.append(between)
            if token is None:
                break
            self.position = token.end()
            if not (self.plainer and self._respell(token[0], between)):
                self._read_token(token)
            if len(self.open) > _DEEPEST or self.stages > _LONGEST_PIPELINE:
                self.source.tractable = False
        self.source.statements.append("".join(self.pieces))
        self._end_block(len(self.script))
        return self.blocks

    def _end_block(self, end: int) -> None:
        self.source.written = self.script[self.block_start : end]
        self.blocks.append(self.source)
        self.source, self.block_start, self.counted = PreparedScript(), end, 0

    def _is_between_commands(self) -> bool:
        """Whether the next line starts a new command, outside any `if`, loop or function."""
        text = "".join(self.source.statements[self.counted :])
        self.counted = len(self.source.statements)
        # Quoted and bracketed text becomes a letter. A keyword may follow a subshell or `name()`.
        for opener in _COMPOUND_KEYWORD.findall(_ENCLOSED.sub(r"x\1", text)):
            self.open_compounds = max(self.open_compounds + (1 if opener else -1), 0)
        # A blank line may follow `&&`, and a `{` the name of a function.
        is_word_next = self.script[self.position : self.position + 1].isalpha()
        return is_word_next and not self.open_compounds and not self.source.statements[-1].isspace()

    def _respell(self, token: str, before: str) -> bool:
        if token == "<<<":
            self.pieces.append(f"<{HERE_STRING}")
            while self.script.startswith(" ", self.position):
                self.position += 1
            return True
        is_glob = token == "(" and before.endswith(("!", "?", "*", "+", "@"))
        if is_glob and (glob := _EXTENDED_GLOB.match(self.script, self.position)):
            self.pieces[-1] = before[:-1] + ("*" if before[-1] == "!" else "some")
            self.position = glob.end()
            return True
        return False

    def _read_token(self, token: re.Match[str]) -> None:
        text = token[0]
        if token.lastgroup == "tag":
            self._lift_here_document(token["tag"], strip=bool(token["strip"]))
        elif text[0] != "#":
            self.pieces.append(_RESPELT.get(text, text))
        if text in ("\n", ";", "&&", "||"):
            self._separate(text)
        elif text == "|":
            self.stages += 1
        elif self.open and self.open[-1] in _CLOSES.get(text, ()):
            self.open.pop()
        elif text in ("((", "$((") or (text == "(" and self.open[-1:] == ["(("]):
            self.open.extend(["(("] * text.count("("))
        elif text in ('"', "`", "(", "$(", "${"):
            self.open.append(text)

    def _separate(self, separator: str) -> None:
        line = "".join(self.pieces[-6:-1])[-_LONGEST_LINE_END:].rstrip()
        continued = line.endswith("|")
        if separator == "\n":
            if self.stages > 1 and line and not _UNFINISHED.search(line):
                # After a long pipeline, tree-sitter may take the next lines for more arguments.
                self.pieces[-1] = " ;\n"
            self._read_documents()
            if self.script.startswith("\\", self.position):
                # tree-sitter would take a line that opens with a backslash for more arguments.
                self.pieces.append(" ")
        if continued:
            return
        self.stages = 0
        if not self.open:
            self.source.statements.append("".join(self.pieces))
            self.pieces = []
            is_long = self.position - self.block_start > self.shortest_block
            if is_long and separator == "\n" and self._is_between_commands():
                self._end_block(self.position)

    def _lift_here_document(self, tag: str, *, strip: bool) -> None:
        document = HereDocument(expands=not _QUOTING.search(tag))
        self.pieces.append(f"<{DOCUMENT}{len(self.source.documents)}")
        self.source.documents.append(document)
        self.waiting.append((document, _QUOTING.sub("", tag), strip))

    def _read_documents(self) -> None:
        for document, tag, strip in self.waiting:
            start = self.position
            text = self.script[start : self._skip_to_closing_tag(tag, strip)]
            document.text = _LEADING_TABS.sub("", text) if strip else text
        self.waiting = []

    def _skip_to_closing_tag(self, tag: str, strip: bool) -> int:
        """Move past the line that ends a here-document, and give where that line starts."""
        script, sought = self.script, tag.partition("\n")[0]
        while self.position < len(script) and (hit := script.find(sought, self.position)) >= 0:
            start = script.rfind("\n", self.position, hit) + 1 or self.position
            self.position = script.find("\n", hit) + 1 or len(script)
            line = script[start : self.position]
            bare = line.lstrip("\t") if strip else line
            if bare.rstrip("\r\n") == tag:
                return start
            if self.open and bare.startswith(tag + ")"):
                # Bash lets the bracket of an enclosing substitution share the last line.
                self.position -= len(bare) - len(tag)
                return start
        self.position = len(script)
        return self.position
