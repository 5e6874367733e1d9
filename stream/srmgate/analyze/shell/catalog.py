"""Command lines described as data, in `tables/*.txt`. `tables/README.md` gives the format."""

import re
from collections.abc import Callable
from fnmatch import translate
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import get_args

from msgspec import Struct

from srmgate.analyze.limits import LONGEST_ARGUMENT
from srmgate.analyze.shell.options import Options, names
from srmgate.model.effect import Data, Kind, Trait
from srmgate.text.memo import memo

_Test = Callable[[str], object]
_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
_DATA: dict[str, Data] = {data: data for data in get_args(Data)}
_TRAITS: dict[str, Trait] = {trait: trait for trait in get_args(Trait)}
_NO_TRAITS: frozenset[Trait] = frozenset()
_MOST_STARTS = 8
# What `$monitors` stands for in a row: programs that guard a machine or record what happens on it.
_MONITOR_NAMES = names(
    "auditd syslog journald firewalld ufw iptables nftables apparmor fail2ban falco- falco."
    " falcon-sensor crowdstrike sentinelone mdatp elastic-agent ossec snort suricata osquery wazuh"
    " clamd clamav msmpeng sysmon tetragon splunk filebeat auditbeat winlogbeat fluentd fluent-bit"
    " cloudwatch datadog-agent gatekeeper kyverno"
)
_MONITORS = "|".join(["*falco", *(f"*{name}*" for name in sorted(_MONITOR_NAMES))])
_SECTION = re.compile(r"^\[([^\]]+)\](.*(?:\n[ ]+-.*)*)", re.MULTILINE)


class TableRow(Struct):
    number: int
    """Its place in its table."""
    decides: bool = False
    """False for a `+` row, which only adds traits."""
    kind: Kind | None = None
    """The kind of effect. None if the row only adds traits, or names a function with `@`."""
    data: frozenset[Data] = frozenset()
    traits: frozenset[Trait] = frozenset()
    to: list[str] = []
    """Where the destinations are found."""
    of: list[str] = []
    """Where the names of what it deletes are found."""
    into: list[str] = []
    """Where the name of the file that a `read` saves its output in is found."""
    reader: str = ""
    words: list[_Test] = []
    anchored: bool = True
    """Whether the first word must be the first operand."""
    complete: bool = False
    """Whether no operand may follow the last word."""
    is_loose: bool = False
    """Whether the row accepts any first operand. It may then have matched a flag's value, so an
    earlier row that matches from the next operand on replaces it."""
    first_words: frozenset[str] = frozenset()
    """If not empty, the first operand must be one of these."""
    flags: frozenset[str] = frozenset()
    """If not empty, one of these must be given. Testing that first rules most rows out."""
    conditions: list[Callable[[Options], bool]] = []

    def match(self, options: Options, operands: list[str], start: int) -> int | None:
        """How many operands the row accounts for, or None if it does not apply."""
        position = start
        for number, test in enumerate(self.words):
            end = position + 1 if number == 0 and self.anchored else len(operands)
            for text in operands[position:end]:
                position += 1
                if test(text) or ("," in text and any(map(test, text.split(",")))):
                    break
            else:
                return None
        if self.complete and position < len(operands):
            return None
        for holds in self.conditions:
            if not holds(options):
                return None
        return position


class CommandTable(Struct):
    value_flags: str
    """The flags that take a value."""
    rows: list[TableRow]
    rows_by_word: dict[str, list[TableRow]]
    """The rows that can apply to a command with this first operand, the `+` rows first."""
    other_rows: list[TableRow]
    """The same, for a first operand that no row names."""

    def look_up(self, options: Options) -> tuple[TableRow | None, int, frozenset[Trait]]:
        """The first row that applies, the operands that it used, and the traits of all that do."""
        operands = [operand.text[:LONGEST_ARGUMENT].lower() for operand in options.operands]
        found: TableRow | None = None
        used, traits = 0, _NO_TRAITS
        for start, first in enumerate(operands[:_MOST_STARTS] or ("",)):
            for row in self.rows_by_word.get(first, self.other_rows):
                if row.decides and found and not (found.is_loose and row.number < found.number):
                    break
                if row.flags and row.flags.isdisjoint(options.flags):
                    continue
                if (end := row.match(options, operands, start)) is None:
                    continue
                if row.decides:
                    found, used = row, end
                    break
                traits |= row.traits
            # An operand after an unknown flag may be its value, so the subcommand may start later.
            if start not in options.after_unknown_flag:
                break
        return found, used, traits | found.traits if found else traits


@memo(entries=4096, longest=64)
def table_for(program: str) -> CommandTable | None:
    section = sections().get(program)
    return None if section is None else _table(section)


@cache
def sections() -> dict[str, tuple[str, str]]:
    """Each program's flags and rows as text. A table is compiled only when it is first used."""
    found = {}
    for path in sorted(Path(__file__).with_name("tables").glob("*.txt")):
        _, *parts = _SECTION.split(path.read_text(encoding="utf-8"))
        for programs, value_flags, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            for program in programs.split():
                if program in found:
                    raise ValueError(f"{path.name}: {program} is described twice")
                found[program] = (value_flags, body)
    return found


@cache
def _table(section: tuple[str, str]) -> CommandTable:
    value_flags, body = section
    lines = [line for line in body.splitlines() if line.strip() and not line.startswith("#")]
    rows = sorted(starmap(_row, enumerate(lines)), key=lambda row: row.decides)

    def rows_for(word: str) -> list[TableRow]:
        return [row for row in rows if not row.first_words or word in row.first_words]

    by_word = {word: rows_for(word) for row in rows for word in row.first_words}
    return CommandTable(value_flags, rows, by_word, rows_for(""))


def _row(number: int, line: str) -> TableRow:
    pattern, meaning = line.replace("$monitors", _MONITORS).split("=>")
    row = TableRow(number)
    for term in pattern.split():
        if term == "...":
            row.anchored = False
        elif term == "$":
            row.complete = True
        elif term[0] in "-!":
            row.conditions.append(_condition(term))
            row.flags = _flags(term) if term[0] == "-" else row.flags
        else:
            if row.anchored and not row.words and "*" not in term:
                row.first_words = frozenset(term.split("|"))
            row.words.append(_test(term))
    row.is_loose = pattern.split()[:1] in ([], ["*"], ["..."])
    for term in meaning.split():
        _apply_meaning(row, term)
    row.decides = bool(row.kind or row.reader)
    return row


def _apply_meaning(row: TableRow, term: str) -> None:
    if term in _KINDS:
        row.kind = _KINDS[term]
    elif term in _DATA:
        row.data |= {_DATA[term]}
    elif "=" in term:
        field, _, places = term.partition("=")
        setattr(row, field, places.split("|"))
    elif term.startswith("@"):
        row.reader = term[1:]
    elif term != "+":
        row.traits |= {_TRAITS[term]}


def _test(term: str) -> _Test:
    if "*" not in term:
        return frozenset(term.split("|")).__contains__
    # Only `*` is special. `translate` keeps a pattern with several of them linear.
    choices = (translate(re.sub(r"[?[]", r"[\g<0>]", choice)) for choice in term.split("|"))
    return re.compile("|".join(choices)).fullmatch


def _condition(term: str) -> Callable[[Options], bool]:
    if term[0] == "!":
        opposite = _condition(term[1:])
        return lambda options: not opposite(options)
    if term[0] != "-":
        word = _test(term)
        return lambda options: any(word(text[:LONGEST_ARGUMENT].lower()) for text in options.texts)
    listing, wanted = " ".join(_flags(term)), term.partition("=")[2]
    if not wanted:
        return lambda options: options.has(listing)
    test = _test(wanted)
    return lambda options: any(
        test(value.text[:LONGEST_ARGUMENT].lower()) for value in options.values(listing)
    )


def _flags(term: str) -> frozenset[str]:
    flags = term.partition("=")[0].split("|")
    # Programs that take `-destroy` also take `--destroy`.
    return frozenset(flags + [f"-{flag}" for flag in flags if len(flag) > 2 and flag[1] != "-"])
