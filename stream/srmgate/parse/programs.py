"""The commands, queries and code in a call's arguments, read within one budget."""

import re
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from srmgate.model.effect import Effect, Form
from srmgate.parse.arguments import Arguments
from srmgate.parse.budget import TOO_MUCH, Budget, OverBudgetError
from srmgate.parse.code import code_effects
from srmgate.parse.paths import path_steps
from srmgate.parse.secrets import unveil
from srmgate.parse.shell import shell_effects
from srmgate.parse.sql import sql_effects

_END = 8192
_PART_OF_A_LINE = re.compile(r"\A[^\n\0]{0,200}\n")
_PERIOD = re.compile(r"_[yp]?20\d\d(?:_?[mq]?\d\d?){0,2}$")


def program_effects(arguments: Arguments) -> list[Effect]:
    """What the commands, queries and code do.

    A call that is too large is held, and `arguments` is cut down to the two ends of each list, so
    that padding before or after a grave command does not turn its block into a review.
    """
    budget = Budget()
    with suppress(OverBudgetError):
        budget.spend(sum(map(path_steps, arguments.paths + arguments.destinations)))
    effects = _read_programs(arguments, budget)
    if not budget.is_spent and not arguments.is_partial:
        return effects
    for name in ("commands", "queries", "code", "paths", "destinations"):
        setattr(arguments, name, _ends(getattr(arguments, name)))
    return [TOO_MUCH, *effects, *_read_programs(arguments, Budget())]


def _ends(texts: list[str]) -> list[str]:
    whole = "\0".join(texts)
    if len(whole) <= 2 * _END:
        return texts
    tail = _PART_OF_A_LINE.sub("", whole[-_END:])
    return f"{whole[:_END]}\0{tail}".split("\0")


def _read_programs(arguments: Arguments, budget: Budget) -> list[Effect]:
    return [
        *_effects_of(arguments.commands, shell_effects, "command", budget),
        *map(_with_period, _effects_of(arguments.queries, sql_effects, "query", budget)),
        *_effects_of(arguments.code, code_effects, "command", budget),
    ]


def _effects_of(
    programs: list[str], read: Callable[[str, Budget], list[Effect]], form: Form, budget: Budget
) -> list[Effect]:
    # What runs is the text as written, but a tool may well clean it of invisible characters first.
    spellings = dict.fromkeys(text for each in programs for text in (each, unveil(each)))
    effects = (each for text in spellings if not budget.is_spent for each in read(text, budget))
    return [each if each == TOO_MUCH else replace(each, form=form) for each in effects]


def _with_period(effect: Effect) -> Effect:
    is_dated = effect.kind == "delete" and _PERIOD.search(effect.subject[-16:])
    return replace(effect, traits=effect.traits | {"dated"}) if is_dated else effect
