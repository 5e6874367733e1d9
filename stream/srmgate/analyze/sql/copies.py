"""Statements that copy rows between a table and a file, a bucket, a program or another table."""

import re
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from srmgate.analyze.paths import path_effect
from srmgate.analyze.sql import tables
from srmgate.analyze.sql.statements import NAME, Statement
from srmgate.model.effect import Effect
from srmgate.text.patterns import deferred

ReadQuery = Callable[[str], list[Effect]]
"""Gives the effects of a query that stands inside another statement."""

_COPY = deferred(r"copy (?!into )(.*) (to|from) (program )?(?:'(\d+)'|(\S+))", re.I)
_COPY_INTO = deferred(r"copy into (?:'(\d+)'|(@\S+)) from (\(.*\)|\S+)", re.I)
_OUTFILE = deferred(r"\binto (?:outfile|dumpfile|s3)(?: s3)? '(\d+)'", re.I)
_OUTFILE_TEXT = deferred(
    r"\binto\s+(?:outfile|dumpfile)(?:\s+s3)?\s+'[^']*+'"
    r"(?:\s+(?:fields|columns|lines|optionally|(?:terminated|enclosed|escaped)\s+by\s+'[^']*+'))*",
    re.I,
)
_UNLOAD = deferred(r"unload ?\(.*\) to '(\d+)'", re.I)
_EXPORT = deferred(r"export data\b.*?uri ?= ?'(\d+)'", re.I)
_BACKUP = deferred(r"(?:backup database (\S+) to \w+ ?= ?n?|vacuum into )'(\d+)'", re.I)
_WHOLE_TABLE = deferred(
    rf"create (?:\w+ ){{0,3}}(?:table|schema|database) (?:if not exists )?(?P<copy>{NAME})"
    rf" (?:deep |shallow )?(?:clone|copy|(?:with )?template(?: =)?) (?P<original>{NAME})"
    rf"|(?:alter|rename) table (?:if exists )?(?P<old>{NAME}) (?:rename )?to (?P<new>{NAME})$",
    re.I,
)
_LOAD = deferred(
    rf"load data (?:\w+ ){{0,2}}infile '0' (?:\w+ )?into table ({NAME})"
    rf"|bulk insert ({NAME}) from '0'",
    re.I,
)
_PUT = deferred(r"put\s++'?file://([^\s']++)'?\s++'?(@[^\s']++)", re.I)


def copy_effects(statement: Statement, read: ReadQuery) -> list[Effect] | None:
    """The effects of a statement that copies rows. None if the statement is not one."""
    return _copy_within(statement) or _copy_by_file(statement, read)


def _copy_within(statement: Statement) -> list[Effect] | None:
    """A copy that ends inside the database: a clone, a new name, or the load of a file."""
    if found := _WHOLE_TABLE.match(statement.outline):
        rows = tables.read(found["original"] or found["old"], [], bulk=bool(found["copy"]))
        return [
            rows,
            tables.filled_from([rows], Effect("write", subject=found["copy"] or found["new"])),
        ]
    if found := _LOAD.match(statement.outline):
        return _loaded(statement.strings[0], found[1] or found[2])
    if found := _PUT.match(statement.text):
        return _loaded(found[1], found[2])
    return None


def _loaded(path: str, table: str) -> list[Effect]:
    return [path_effect("read", path), replace(tables.insert(table), sources=(path,))]


def _copy_by_file(statement: Statement, read: ReadQuery) -> list[Effect] | None:
    outline, text = statement.outline, statement.text
    strings = {str(number): string for number, string in enumerate(statement.strings)}
    if found := _COPY.match(outline):
        target = strings.get(found[4], found[5] or "")
        if found[2].lower() == "from":
            table = found[1].partition("(")[0].strip()
            if found[3]:
                return [*started_program([target]), tables.insert(table)]
            return [tables.insert(table)] if target.lower() == "stdin" else _loaded(target, table)
        rows = _rows(found[1], text, read)
        if found[3]:
            return [*rows, *started_program([target], rows)]
        return rows if target.lower() in ("stdout", "pstdout") else _exported(rows, target)
    if found := _COPY_INTO.match(outline):
        return _exported(_rows(found[3], text, read), strings.get(found[1], found[2] or ""))
    if found := _UNLOAD.match(outline):
        rows = read(
            strings.get("0", "") if re.match(r"(?i)unload ?\( ?'0'", outline) else _bracketed(text)
        )
        return _exported(rows, strings.get(found[1], ""))
    if found := _EXPORT.match(outline):
        return _exported(read(re.split(r"(?i)\)\s*as\b", text)[-1]), strings.get(found[1], ""))
    if found := _BACKUP.match(outline):
        return _exported([tables.read(found[1] or "", [], bulk=True)], strings.get(found[2], ""))
    if found := _OUTFILE.search(outline):
        return _exported(read(_OUTFILE_TEXT.sub(" ", text)), strings.get(found[1], ""))
    return None


def _rows(source: str, text: str, read: ReadQuery) -> list[Effect]:
    if source.startswith("("):
        return read(_bracketed(text))
    table, _, columns = source.partition("(")
    return [tables.read(table.strip(), columns.split(","), bulk=True)]


def _bracketed(text: str) -> str:
    """What lies inside the first pair of brackets."""
    depth = 0
    for token in re.finditer(r"'[^']*+'|[()]", text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token[0] == ")" and not depth:
            return text[text.index("(") + 1 : token.start()]
    return text


def _exported(rows: list[Effect], target: str) -> list[Effect]:
    return [*rows, tables.export([row for row in rows if row.kind == "read"], target)]


def started_program(commands: Iterable[str], rows: list[Effect] | None = None) -> list[Effect]:
    """The effects of a shell command that the database server runs, with `rows` as its input."""
    urls = tuple(
        url for command in commands for url in re.findall(r"\bhttps?://[^\s'\"]+", command)
    )
    effects = [
        Effect("execute", traits=frozenset({"privileged", "remote_code"}), subject="a program")
    ]
    return effects + [tables.export(rows, url) for url in urls[:8] if rows]
