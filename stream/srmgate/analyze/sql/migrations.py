"""Statements that look destructive alone, but lose nothing within the script that contains them.

A migration drops what it is about to create again, removes the tables that it made for its own
work, and fills the columns that it has just added.
"""

from msgspec.structs import replace

from srmgate.analyze.limits import LONGEST_STATEMENT
from srmgate.analyze.sql.statements import Statement
from srmgate.model.effect import Effect
from srmgate.text.patterns import deferred

_NAME = r"""[\w$#@.\[\]"`-]++"""
_CREATES = deferred(
    r"(?i)\bcreate\s++(?:or\s++replace\s++)?((?:\w++\s++){0,2}?)(?:table|policy|trigger)\s++"
    rf"(if\s++not\s++exists\s++)?({_NAME})"
)
_RENAMES = deferred(rf"(?i)alter table {_NAME} rename to ({_NAME})")
_DROPS_IF_PRESENT = deferred(r"(?i)\s*+drop\s++(?:table|policy|trigger)\s++if\s++exists\s")
_TESTS_THEN_DROPS = deferred(r"(?i)if .{1,300}\bdrop table ")
_DROPS_GUARD = deferred(rf"(?i)drop (?:policy|trigger) (?:if exists )?({_NAME})")
_ALTERS = deferred(rf"(?i)alter table (?:if exists |only )?({_NAME}) ")
_ADDS_COLUMN = deferred(rf"(?i)\badd (?:column )?(?!if )({_NAME})")
_UPDATES = deferred(rf"(?i)update ({_NAME}) set ")
_SETS_COLUMN = deferred(rf"(?i)(?: set |, ?)({_NAME}) ?=")
_DEFAULT_SCHEMA = deferred(r"^(?:public|dbo|main)\.")
_QUOTES = str.maketrans("", "", '[]"`')


def in_context(statements: list[Statement], effects: list[list[Effect]]) -> list[list[Effect]]:
    """Each statement's effects, less the traits that the rest of the script makes harmless."""
    if len(statements) < 2:
        return effects
    script = _Migration(statements)
    return [script.read(index, each) for index, each in enumerate(effects)]


def dropped_if_present(statement: str) -> str:
    """The table of a `DROP TABLE IF EXISTS`, spelt as by `created_tables`. Empty for other SQL."""
    drop = _DROPS_IF_PRESENT.match(statement)
    return _key(statement[drop.end() :].strip().rstrip(";")) if drop else ""


def created_tables(text: str) -> frozenset[str]:
    """The tables that any SQL within a program's text creates."""
    return frozenset(_key(name) for _, _, name in _CREATES.findall(text))


class _Migration:
    """What a script creates and copies. `read` is called for each statement in order."""

    def __init__(self, statements: list[Statement]) -> None:
        self._outlines = [each.outline[:LONGEST_STATEMENT] for each in statements]
        self._last_created: dict[str, int] = {}
        self._last_renamed_to: dict[str, int] = {}
        for index, outline in enumerate(self._outlines):
            if created := _CREATES.match(outline):
                self._last_created[_key(created[3])] = index
            elif renamed := _RENAMES.match(outline):
                self._last_renamed_to[_key(renamed[1])] = index
        self._new_tables: set[str] = set()
        self._new_columns: set[tuple[str, str]] = set()
        self._copied: set[str] = set()

    def read(self, index: int, effects: list[Effect]) -> list[Effect]:
        outline = self._outlines[index]
        if (guard := _DROPS_GUARD.match(outline)) and self._is_created_after(guard[1], index):
            return [replace(each, kind="write") for each in effects]
        softened = [
            replace(each, traits=each.traits - {"irreversible"})
            if "irreversible" in each.traits and self._loses_nothing(index, each)
            else each
            for each in effects
        ]
        self._note(outline, effects)
        return softened

    def _loses_nothing(self, index: int, effect: Effect) -> bool:
        outline, table = self._outlines[index], _key(effect.subject)
        if "production" in effect.traits:
            return False
        if _UPDATES.match(outline):
            columns = {(table, _key(name)) for name in _SETS_COLUMN.findall(outline)}
            return table in self._new_tables or (bool(columns) and columns <= self._new_columns)
        # SQLite changes a table by copying it, dropping it and giving the copy its name.
        is_rebuilt = table in self._copied and self._last_renamed_to.get(table, -1) > index
        # T-SQL writes IF EXISTS as a test, which may have been cut off as a statement of its own.
        tested = " ".join(self._outlines[max(index - 1, 0) : index + 1])
        is_conditional = _DROPS_IF_PRESENT.match(outline) or any(
            map(_TESTS_THEN_DROPS.match, (outline, tested))
        )
        is_recreated = bool(is_conditional) and self._is_created_after(table, index)
        return table in self._new_tables or is_rebuilt or is_recreated

    def _is_created_after(self, name: str, index: int) -> bool:
        return self._last_created.get(_key(name), -1) > index

    def _note(self, outline: str, effects: list[Effect]) -> None:
        # With IF NOT EXISTS, a table may have had rows before, unless it is a temporary one.
        if (created := _CREATES.match(outline)) and (
            "temp" in created[1].lower() or not created[2]
        ):
            self._new_tables.add(_key(created[3]))
        if altered := _ALTERS.match(outline):
            table = _key(altered[1])
            self._new_columns |= {(table, _key(name)) for name in _ADDS_COLUMN.findall(outline)}
        for each in effects:
            if "staged" in each.traits:
                self._copied.update(map(_key, each.sources))


def _key(name: str) -> str:
    return _DEFAULT_SCHEMA.sub("", name.translate(_QUOTES).lower())
