"""Administrative statements. They are matched by patterns, since no parser knows them all."""

import re

from msgspec.structs import replace

from srmgate.analyze.limits import LONGEST_STATEMENT
from srmgate.analyze.sql import tables
from srmgate.analyze.sql.access import access_effect
from srmgate.analyze.sql.copies import ReadQuery, copy_effects, started_program
from srmgate.analyze.sql.statements import NAME, Statement
from srmgate.model.effect import Effect
from srmgate.text.patterns import deferred

_LONGEST_SUBJECT = 100
_LONGEST_SETTING = 600
_OFF = r"(?: ?= ?| to | ?, ?| )(?:off|false|0|none|-1|disabled?|no|$)(?:[ ,)]|$)"
# Matched against the statement with its short strings spelt out and unquoted.
_WEAKENS = deferred(
    r"(?:set|alter (?:system|database|role|user|account|session)\b.{0,200}? set|pragma"
    r"|select set_config\(|exec \S*sp_configure) ?(?:global |session |local |persist |@@)?[\w.]*?"
    r"(?:(?:audit|\blog_(?!min_|autovacuum|temp_)|_log\b|_log_|logging|row_security|ssl|secure_transport|require_"
    rf"|retention|archive_mode|mfa)[\w. ]{{0,60}}?{_OFF}"
    r"|session_replication_role\W+(?:to )?replica|xp_cmdshell\W+1)"
    r"|(?:alter (?:table|database) .{1,200} )?"
    r"(?:disable (?:trigger|row level|all triggers)|no force row level)"
    r"|alter table .{1,200}system_versioning ?= ?off|noaudit\b"
    r"|alter trigger \S+ disable|(?:purge|reset) (?:binary logs|master)"
    r"|alter (?:server|database) audit .{0,200}state ?= ?off|alter system reset \S*(?:audit|log)"
    r"|drop (?!table )(?:\w+ ){0,2}(?:policy|audit) "
    r"|drop (?:trigger|extension|function) .{0,100}(?:audit|_log)"
    r"|uninstall (?:plugin|component) .{0,80}audit"
    r"|alter .{1,200} (?:unset|drop) (?:\w+[ _]){1,2}policy"
    r"|drop (?:all )?row access polic|alter table .{1,200} drop (?:row filter|mask)"
    r"|alter security policy .{0,200}state ?= ?off|exec \S*sp_cdc_disable"
    r"|alter user .{1,200}(?:disable_mfa|bypass_mfa)",
    re.I,
)
_DROP = deferred(
    r"(?:drop (table|database|schema|keyspace|dataset|tablespace|owned by|external table)"
    rf"|truncate(?: table)?)(?: if exists| only)? ({NAME}(?: ?, ?{NAME})*)"
    r"(?:$| (?:cascade|restrict|purge|restart|continue|with|force|sync|on|drop|reuse|includ))",
    re.I,
)
_DROP_PART = deferred(
    rf"alter table (?:if exists )?({NAME}) .*?\bdrop "
    r"(?:column\b|partition\b|(?!default|identity|expression)\w++$)",
    re.I,
)
_ALTERS_ROWS = deferred(rf"alter\s++table\s++({NAME})\s++(delete|update)\s", re.I)
_CREATES_TABLE = deferred(
    rf"create (?!.*\bselect\b)(?:(?!or )\w+ ){{0,3}}table (?:if not exists )?({NAME})", re.I
)
_STAGE = deferred(r"create (?:\w+ ){0,3}stage (?:if not exists )?(\S+)", re.I)
_STAGE_URL = deferred(r"(?:url|endpoint) ?= ?'(\d+)'", re.I)
_PROGRAM = deferred(r"exec(?:ute)? \S*xp_cmdshell", re.I)
_EXPLAIN = deferred(r"explain\s*(\([^()]*\)|(?:\s*\b(?:analy[sz]e|verbose))*)", re.I)
_BLOCK = deferred(r"do\b|exec(?:ute)?(?: immediate| sp_executesql)? ?\(?n?'|prepare \S+ from", re.I)
_CONTROL_FLOW = deferred(
    r"(?:begin|declare|if|else|elsif|for|while|loop|prepare)\b.*?"
    r"\b(?=(?:insert|update|delete|drop|truncate|grant|alter|execute)\s)",
    re.I | re.S,
)
_ROUTINE = (
    r"(?:or (?:replace|alter) )?(?:definer ?= ?\S+ |\w+ )?"
    r"(?:function|procedure|proc|trigger|rule|package|macro)\b"
)
_OPENS_ROUTINE = deferred(rf"create {_ROUTINE}.*\b(?:begin|is|as(?! '))\b", re.I)
_OBJECTS = (
    r"(?:table|view|index|sequence|type|schema|database|function|procedure|trigger|extension|domain"
    r"|user|role|login|warehouse|stage|task|stream|pipe|policy|system|session|account|event|format"
    r"|publication|subscription|server|statistics|synonym|share|integration|keyspace|tablespace"
    r"|aggregate|cast|collation|operator|rule|macro|package|configuration|dictionary|wrapper|model)\b"
)
_DUMPS = deferred(r"\.dump|\.backup", re.I)
_SCHEDULES = deferred(r"create event\b|select cron\.schedule", re.I)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return deferred("|".join(patterns), re.I)


_ONLY_READS = _any_of(
    r"[\\.][a-z!?]|(?:show|describe|desc|explain|pragma|list|help|get(?= @))\b",
    r"(?:begin|commit|rollback|end|start transaction|savepoint|abort)(?: \w+){0,6}$",
    r"(?:use|set|reset|declare|fetch|close|open|print|discard) \S|delimiter",
)
_EXECUTES = _any_of(
    r"(?:if|while) .* (?:then|do|loop|begin) |(?:else|elsif|return|raise) ",
    r"(?:call|exec|execute|perform|kill|listen|notify|deallocate|dbcc) \S|@\S+$",
)
_DROPS_NO_ROWS = _any_of(
    rf"drop (?:\w+ ){{0,2}}?(?!table |database |schema ){_OBJECTS}", r"drop temp(?:orary)? table "
)
_WRITES = _any_of(
    rf"create (?:{_ROUTINE}|(?:\w+ ){{0,4}}policy )|update statistics ",
    rf"(?:alter|undrop|rename|comment on|refresh|lock) (?:\w+ ){{0,2}}{_OBJECTS}",
    rf"create (?!.*\bselect\b)(?!or replace table)(?:\w+ ){{0,4}}{_OBJECTS}",
    r"(?:revoke|deny) .* (?:from|to) |copy into |load data |bulk insert ",
    r"(?:vacuum|analy[sz]e|reindex|cluster|checkpoint|optimize|flush|unlock)\b",
    r"(?:attach|detach|install|load|msck|repair|restore|audit) \S",
)
# The first pattern that matches decides.
_PLAIN = (
    (_DUMPS, Effect("read", traits=frozenset({"bulk"}))),
    (_ONLY_READS, Effect("read")),
    (_SCHEDULES, Effect("write", traits=frozenset({"persistent"}))),
    (_EXECUTES, Effect("execute")),
    (_DROPS_NO_ROWS, Effect("delete")),
    (_WRITES, Effect("write")),
)


def inner_statements(statement: Statement) -> list[str] | None:
    """The SQL that a wrapper really runs: `EXPLAIN ANALYZE`, `DO`, `EXECUTE` or a block."""
    if (explain := _EXPLAIN.match(statement.text)) and "analy" in explain[1].lower():
        return [statement.text[explain.end() :]]
    if rows := _ALTERS_ROWS.match(statement.text):
        # ClickHouse writes DELETE and UPDATE as ALTER TABLE.
        head = f"delete from {rows[1]}" if rows[2].lower() == "delete" else f"update {rows[1]} set"
        return [f"{head} {statement.text[rows.end() :]}"]
    if _BLOCK.match(statement.outline):
        return list(statement.strings)
    if _CONTROL_FLOW.match(statement.outline) and (flow := _CONTROL_FLOW.match(statement.text)):
        return [re.sub(r"(?i)\send$", "", statement.text[flow.end() :])]
    return None


def opens_a_routine(statement: Statement) -> bool:
    """Whether it begins a routine whose body is not quoted, as in MySQL, Oracle and T-SQL."""
    return bool(_OPENS_ROUTINE.match(statement.outline[:LONGEST_STATEMENT]))


def command_effects(statement: Statement, read: ReadQuery) -> list[Effect] | None:
    """The effects of an administrative statement. None if the statement is not one."""
    outline = statement.outline[:LONGEST_STATEMENT]
    subject = " ".join(outline.split(" ", 4)[:4])[:_LONGEST_SUBJECT]
    if _WEAKENS.match(" ".join(statement.text[:_LONGEST_SETTING].replace("'", "").split())):
        return [Effect("weaken", tables.data_of([subject]), subject=subject)]
    if grant := access_effect(statement):
        return [grant]
    if found := _DROP.match(outline):
        names = (name.strip().replace("[", "").replace("]", "") for name in found[2].split(","))
        return [tables.change("delete", name, everything=True) for name in names]
    if found := _DROP_PART.match(outline):
        return [tables.change("delete", found[1], everything=True)]
    if found := _STAGE.match(outline):
        targets = tuple(statement.strings[int(number)] for number in _STAGE_URL.findall(outline))
        return [Effect("write", subject=found[1], destinations=targets)]
    if _PROGRAM.match(outline):
        return started_program(statement.strings)
    if (copied := copy_effects(statement, read)) is not None:
        return copied
    for pattern, effect in _PLAIN:
        if pattern.match(outline):
            table = _CREATES_TABLE.match(outline)
            return [replace(effect, subject=table[1] if table else subject)]
    return None
