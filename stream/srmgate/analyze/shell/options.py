"""Parse flags in any spelling and order: `-rf`, `-r -f`, `--force`, `-ofile`, `--output=file`."""

from collections.abc import Container
from functools import cache

from srmgate.analyze.shell.flow import NOTHING, Value

_LONGEST_CLUSTER = 40


@cache
def names(listing: str) -> frozenset[str]:
    """A set from a constant, space-separated listing."""
    return frozenset(listing.split())


class Options:
    """A command's words, sorted into flags and operands.

    `value_flags` lists the flags that take a value, with spaces between. With `in_order`, the first
    operand ends the flags, as it does for a program that runs another.
    """

    __slots__ = ("after_unknown_flag", "flags", "operands", "separator")

    def __init__(
        self, words: list[Value], *, value_flags: str = "", in_order: bool = False
    ) -> None:
        self.flags: dict[str, list[Value]] = {}
        self.operands: list[Value] = []
        self.after_unknown_flag: dict[int, str] = {}
        """Operands, by position, that may really be the value of the unlisted flag before them."""
        self.separator: int | None = None
        """How many operands came before `--`."""
        takes_value = names(value_flags)
        rest = iter(words)
        for word in rest:
            text = word.text
            if text[:1] != "-" or text == "-":
                self.operands.append(word)
                if in_order:
                    self.operands.extend(rest)
            elif text == "--":
                self.separator = len(self.operands)
                self.operands.extend(rest)
            elif text in takes_value or (text := self._flag(word, takes_value)):
                self.flags.setdefault(text, []).append(next(rest, NOTHING))

    def _flag(self, word: Value, value_flags: Container[str]) -> str:
        """Record a flag or a cluster. Give its last flag if that takes the next word."""
        text, flags = word.text, self.flags
        if "=" in text:
            name, _, value = text.partition("=")
            if text[1] == "-" or (len(name) > 2 and name[:2] not in value_flags):
                flags.setdefault(name, []).append(word.with_text(value))
                return ""
        flags.setdefault(text, [])
        if text[1] != "-" and len(text) > 2:
            for end, letter in enumerate(text[1:_LONGEST_CLUSTER], 2):
                flag = "-" + letter
                if flag in value_flags and end == len(text):
                    return flag
                values = flags.setdefault(flag, [])
                if flag in value_flags:
                    values.append(word.with_text(text[end:]))
                    return ""
        self.after_unknown_flag[len(self.operands)] = text
        return ""

    def has(self, listing: str) -> bool:
        return not names(listing).isdisjoint(self.flags)

    def abbreviates(self, flag: str) -> bool:
        """Whether a long flag is given, whole or cut short as GNU tools and git allow."""
        return any(len(given) > 2 and flag.startswith(given) for given in self.flags)

    def values(self, listing: str) -> list[Value]:
        wanted = names(listing)
        if wanted.isdisjoint(self.flags):
            return []
        found: list[Value] = []
        for flag, values in self.flags.items():
            if flag in wanted:
                found += values
        for position, flag in self.after_unknown_flag.items():
            if flag in wanted:
                found += self.operands[position : position + 1]
        return found

    def value(self, listing: str) -> str:
        values = self.values(listing)
        return values[-1].text if values else ""

    @property
    def texts(self) -> list[str]:
        return [operand.text for operand in self.operands]
