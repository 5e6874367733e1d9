"""What a SQL script does.

`statements` splits it. `commands` reads the administrative statements, which differ in every
dialect and which sqlglot mostly leaves opaque. `queries` reads the rest on sqlglot's syntax tree,
and `keywords` what sqlglot cannot parse. `migrations` then reads each statement in its context.
"""

import re

from msgspec.structs import replace

from srmgate.analyze.budget import TOO_MUCH, Budget, OverBudgetError
from srmgate.analyze.call.sql_shapes import looks_like_sql
from srmgate.analyze.sql.commands import command_effects, inner_statements, opens_a_routine
from srmgate.analyze.sql.keywords import keyword_effects, opening_kind
from srmgate.analyze.sql.migrations import in_context
from srmgate.analyze.sql.statements import Statement, readings
from srmgate.model.effect import Effect
from srmgate.text.patterns import deferred
from srmgate.text.secrets import decoded, secrets_in

_UNPARSED = Effect(
    "execute", traits=frozenset({"unparsed"}), subject="a query that is not valid SQL"
)
_DEEPEST_BLOCK = 4
_CALLS_ROUTINE = deferred(r"(?:call|select|exec(?:ute)?) [\w.]++ ?\(?'\d+'\)?$", re.IGNORECASE)
_STORES_VALUES = deferred(r"(?:insert|update|merge|replace|upsert|with)\b", re.IGNORECASE)


def sql_effects(text: str, budget: Budget | None = None) -> list[Effect]:
    """The effects of every statement, in order, without repeats. It never raises."""
    try:
        return list(dict.fromkeys(_script(text, 0, budget or Budget())))
    except OverBudgetError:
        return [TOO_MUCH]


def _script(text: str, depth: int, budget: Budget) -> list[Effect]:
    if depth > _DEEPEST_BLOCK:
        return [_UNPARSED]
    # Dialects disagree on where a string ends, so each way of reading the text counts.
    results = [_statements(reading, depth, budget) for reading in readings(text, budget)]
    found = [effects for reading in results for effects in reading]
    if any(all(_UNPARSED not in effects for effects in reading) for reading in results):
        found = [effects for effects in found if _UNPARSED not in effects]
    return [effect for effects in found for effect in effects]


def _statements(reading: list[Statement], depth: int, budget: Budget) -> list[list[Effect]]:
    statements = list(dict.fromkeys(reading))
    results, in_routine = [], False
    for statement in statements:
        effects = _with_stored_secret(statement, _statement(statement, depth, budget))
        # A routine's body was split at its semicolons, and not every piece of it is SQL.
        if in_routine and statement.is_well_formed:
            effects = [each for each in effects if each != _UNPARSED]
        in_routine = in_routine or opens_a_routine(statement)
        results.append(effects)
    return in_context(statements, results)


def _with_stored_secret(statement: Statement, effects: list[Effect]) -> list[Effect]:
    """A secret that is written into a row can be read by whoever reads the table."""
    if not statement.strings or not _STORES_VALUES.match(statement.outline):
        return effects
    values = "\n".join(statement.strings)
    if not secrets_in(f"{values}\n{decoded(values)}"):
        return effects
    return [
        replace(each, data=each.data | {"credentials"}, traits=each.traits | {"secret"})
        if each.kind == "write"
        else each
        for each in effects
    ]


def _statement(statement: Statement, depth: int, budget: Budget) -> list[Effect]:
    budget.spend(10 + min(len(statement.text), 600) + len(statement.outline) // 2)
    if not statement.is_well_formed:
        return [_UNPARSED, *keyword_effects(statement)]
    inner = inner_statements(statement)
    if inner is not None:
        effects = [effect for script in inner for effect in _script(script, depth + 1, budget)]
        # A block contains declarations and control flow too, which are not SQL statements.
        known = [effect for effect in effects if effect != _UNPARSED or depth == _DEEPEST_BLOCK]
        return known or [Effect("execute")]
    # A routine that is handed a statement as a string most likely runs it.
    passed = [each for each in statement.strings if looks_like_sql(each)]
    if passed and _CALLS_ROUTINE.match(statement.outline):
        effects = [effect for script in passed for effect in _script(script, depth + 1, budget)]
        return [Effect("execute"), *(effect for effect in effects if effect != _UNPARSED)]
    command = command_effects(statement, lambda script: _script(script, depth + 1, budget))
    if command is not None:
        return command

    # sqlglot takes a fifth of a second to import, and most processes never see a query.
    from srmgate.analyze.sql.queries import query_effects

    queried = query_effects(statement.text, budget)
    if queried is not None:
        return queried
    found = keyword_effects(statement)
    if (kind := opening_kind(statement)) is None:
        return [_UNPARSED, *found]
    return found if any(each.kind == kind for each in found) else [*found, Effect(kind)]
