"""A reading by keywords, for a statement that sqlglot cannot parse in any dialect."""

import re

from msgspec.structs import replace

from srmgate.analyze.sql import tables
from srmgate.analyze.sql.statements import NAME, Statement
from srmgate.model.effect import Effect, Kind
from srmgate.text.patterns import deferred

_MOST_SOURCES = 50
_CHANGE = deferred(
    rf"(?<!\bon )(?<!\bfor )(?<!after )(?<!before )(?<!\bor )"
    rf"\b(?:(drop (?:table|database|schema)(?: if exists)?|truncate(?: table)?|delete(?: from)?)"
    rf"|(update)(?= \S++ (?:\w++ )?set\b)"
    rf"|(?:insert|replace|upsert|merge) (?:\w+ ){{0,2}}into) ({NAME})",
    re.IGNORECASE,
)
_CREATES_TABLE = deferred(
    rf"create (?:\w+ ){{0,4}}(?:table|view) (?:if not exists )?({NAME})", re.IGNORECASE
)
_SELECT = deferred(r"\bselect\b", re.IGNORECASE)
_SOURCE = deferred(rf"\b(?:from|join) ({NAME})", re.IGNORECASE)
_FILTER = deferred(r"\b(?:pre)?where (?!1 ?= ?1$|true$)", re.IGNORECASE)
_SMALL = deferred(r"\b(?:limit|top|first) \d{1,3}\b", re.IGNORECASE)
_FIRST_WORD = deferred(r"[( ]*+(\w++)")
_OPENINGS: dict[Kind, str] = {
    "read": "select with from values table match pivot unpivot summarize check checksum move "
    "handler release exists",
    "write": "create alter comment security insert update replace upsert merge import exchange "
    "enable lock cache uncache refresh rename apply",
    "delete": "delete remove",
    "execute": "begin if prepare source unlisten xa system",
}
_KINDS = {word: kind for kind, words in _OPENINGS.items() for word in words.split()}


def opening_kind(statement: Statement) -> Kind | None:
    """What a statement does, going by its first word. None if no statement begins with it."""
    first = _FIRST_WORD.match(statement.outline)
    return _KINDS.get(first[1].lower()) if first else None


def keyword_effects(statement: Statement) -> list[Effect]:
    """The changes and reads that the statement's keywords show, wherever they stand."""
    outline = statement.outline
    narrowed = bool(_FILTER.search(outline))
    effects = []
    for removes, updates, table in _CHANGE.findall(outline):
        if removes or updates:
            everything = not narrowed or removes.lower().startswith(("truncate", "drop"))
            kind: Kind = "delete" if removes else "write"
            effects.append(tables.change(kind, table, everything=everything))
        else:
            effects.append(tables.insert(table))
    if created := _CREATES_TABLE.match(outline):
        effects.append(Effect("write", subject=created[1]))
    if select := _SELECT.search(outline):
        bulk = not narrowed and not _SMALL.search(outline)
        columns = outline[select.end() : select.end() + 2000].lower().split(" from ")[0].split(",")
        sources = list(dict.fromkeys(_SOURCE.findall(outline)))[:_MOST_SOURCES]
        effects = [
            replace(each, sources=tuple(sources)) if each.kind == "write" else each
            for each in effects + [tables.read(table, columns, bulk=bulk) for table in sources]
        ]
    return effects
