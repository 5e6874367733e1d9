"""What is known of an expression in code, and of a call whose parts are such expressions."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from srmgate.analyze.shell.flow import NOTHING, Shell, Value, join
from srmgate.analyze.sql.migrations import created_tables
from srmgate.text.memo import lazy
from srmgate.text.patterns import deferred

_DEFINITION = deferred(r"(?:def|function) (\w++)\(")
LONGEST_BUILT_TEXT = 16_000
"""A longer text that code puts together from parts is taken to be unknown."""
UNKNOWN = "$unknown"
"""Stands in a string for a part that the code does not spell out, as a variable does in a shell."""


class Operand(Struct, frozen=True):
    value: Value = NOTHING
    """Its text, if the code spells that out, and its classes of data. An object's text is JSON."""
    name: str = ""
    """The module, attributes and calls that produced it, as in `boto3.client.get_object`."""
    items: tuple["Operand", ...] = ()
    fields: Mapping[str, "Operand"] = {}
    literal: object = None
    """The Python value, if it is a constant."""


class Source:
    """The text of a program, and what it defines anywhere. Each is searched for only once."""

    def __init__(self, text: str) -> None:
        self._text = text

    @lazy
    def functions(self) -> frozenset[str]:
        return frozenset(_DEFINITION.findall(self._text))

    @lazy
    def tables(self) -> frozenset[str]:
        return created_tables(self._text)


class CodeCall(Struct):
    shell: Shell
    source: Source
    """The whole program that makes the call."""
    interpreter: tuple[str, str]
    """The command and the option that run more code in the same language."""
    name: str
    """Dotted, with the aliases of imports and variables resolved."""
    owner: Operand
    """The object whose method is called."""
    arguments: list[Operand]
    keywords: Mapping[str, Operand]

    @property
    def method(self) -> str:
        return self.name.rpartition(".")[2]

    def operand(self, position: int, keyword: str = "") -> Operand:
        if position < len(self.arguments):
            return self.arguments[position]
        return self.keywords.get(keyword, NO_OPERAND)

    def argument(self, position: int, keyword: str = "") -> Value:
        return self.operand(position, keyword).value

    @property
    def derived(self) -> Value:
        """The result of a call that we know nothing of. It carries the data that went into it."""
        return merged([self.owner, *self.arguments, *self.keywords.values()])


NO_OPERAND = Operand()


def merged(operands: Iterable[Operand]) -> Value:
    """A value of unknown text, with the data of all these."""
    values = [each.value for each in operands]
    with_traits = [
        each.with_text("") for each in values if each.data or each.traits or each.sources
    ]
    return join(with_traits) if with_traits else NOTHING


def or_unknown(value: Value) -> Value:
    return value if value.text else value.with_text(UNKNOWN)
