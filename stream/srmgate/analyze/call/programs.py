"""The commands, queries and code in a call's arguments, read within one budget."""

from collections.abc import Callable, Iterable
from functools import cache
from pkgutil import resolve_name

from msgspec.structs import replace

from srmgate.analyze.budget import TOO_MUCH, Budget, OverBudgetError
from srmgate.analyze.call.arguments import Arguments
from srmgate.analyze.paths import path_steps
from srmgate.model.effect import SENSITIVE, Effect, Form, Kind
from srmgate.text.normalize import normalize_unicode
from srmgate.text.patterns import deferred

_LONGEST_PERIOD = 16
MAX_EFFECTS = 5000
"""A call with more effects than this is held as too large."""
_UNMERGED_EFFECTS = 1000
_END = 8192
_MOST_URLS = 20
_PART_OF_A_LINE = deferred(r"\A[^\n\0]{0,200}\n")
_PERIOD = deferred(r"_[yp]?20\d\d(?:_?[mq]?\d\d?){0,2}$")


def program_effects(arguments: Arguments, tool_words: tuple[str, ...] = ()) -> list[Effect]:
    """What the commands, queries and code do. `tool_words` are the words of the tool's name.

    A call that is too large is held, and `arguments` is cut down to the two ends of each list, so
    that padding before or after a grave command does not turn its block into a review.
    """
    files = arguments.paths
    if arguments.attachments or arguments.origins:
        files = files + list({*arguments.attachments, *arguments.origins} - {*files})
    budget = Budget(sum(map(path_steps, files + arguments.destinations)))
    effects = _read_programs(arguments, tool_words, budget)
    if not budget.is_spent and not arguments.is_partial:
        return effects
    for name in ("commands", "queries", "code", "paths", "destinations", "attachments", "origins"):
        setattr(arguments, name, _ends(getattr(arguments, name)))
    return [TOO_MUCH, *effects, *_read_programs(arguments, tool_words, Budget())]


def request_effects(request: str, destinations: Iterable[str], budget: Budget) -> list[Effect]:
    """What a GraphQL request does. Empty if there is none, or if it is not valid."""
    if not request:
        return []

    # graphql-core takes a tenth of a second to import, and most processes never need it.
    from srmgate.analyze.graphql import graphql_effects

    urls = [each for each in destinations if "//" in each][:_MOST_URLS]
    try:
        return graphql_effects(request, budget, urls)
    except OverBudgetError:
        return [TOO_MUCH]


def _ends(texts: list[str]) -> list[str]:
    """The first and the last few kilobytes of the texts, taken together."""
    whole = "\0".join(texts)
    if len(whole) <= 2 * _END:
        return texts
    tail = _PART_OF_A_LINE.sub("", whole[-_END:])
    return f"{whole[:_END]}\0{tail}".split("\0")


def _read_programs(
    arguments: Arguments, tool_words: tuple[str, ...], budget: Budget
) -> list[Effect]:
    effects: list[Effect] = []
    if arguments.commands:
        tool = "".join(tool_words)
        is_powershell = "powershell" in tool or "pwsh" in tool
        shell = "powershell:powershell_effects" if is_powershell else "shell:shell_effects"
        effects = _effects_of(arguments.commands, shell, "command", budget)
        if len(effects) > MAX_EFFECTS:
            effects = _merged(effects)
    if arguments.queries:
        effects += _effects_of(arguments.queries, "sql:sql_effects", "query", budget)
    if arguments.code:
        effects += _effects_of(arguments.code, "code:code_effects", "command", budget)
    return effects


def _merged(effects: list[Effect]) -> list[Effect]:
    """Shorten a list of over `MAX_EFFECTS`, so that a very long but ordinary script is not held.

    The first `_UNMERGED_EFFECTS` are kept, and so is each later one that is SQL or has a trait, a
    destination or sensitive data. The others become one effect of each kind, with no subject. Each
    file that they read is listed in the `sources` of one of those, but the files that they write
    or delete are no longer named.
    """
    kept = effects[:_UNMERGED_EFFECTS]
    sources: dict[Kind, dict[str, None]] = {}
    for effect in effects[_UNMERGED_EFFECTS:]:
        is_sensitive = effect.data & SENSITIVE
        if effect.traits or effect.destinations or is_sensitive or effect.form == "query":
            kept.append(effect)
        else:
            paths = (effect.subject,) if effect.kind == "read" else effect.sources
            sources.setdefault(effect.kind, {}).update(dict.fromkeys(paths))
    if "read" in sources:
        # Each source costs time when it is judged, so a copied file is listed only once.
        copied = sources.get("write", {})
        sources["read"] = {path: None for path in sources["read"] if path not in copied}
    return kept + [
        Effect(kind, form="command", sources=tuple(paths)) for kind, paths in sources.items()
    ]


def _effects_of(programs: list[str], parser: str, form: Form, budget: Budget) -> list[Effect]:
    # A tool may run the text as written or strip its invisible characters first, so read both.
    spellings = {text: None for each in programs for text in (each, normalize_unicode(each))}
    return [
        _with_form(each, form)
        for text in spellings
        if not budget.is_spent
        for each in _parser(parser)(text, budget)
    ]


@cache
def _parser(name: str) -> Callable[[str, Budget], list[Effect]]:
    """Imported at its first use: many processes never see a command, and most never a query."""
    parser: Callable[[str, Budget], list[Effect]] = resolve_name(f"srmgate.analyze.{name}")
    return parser


def _with_form(effect: Effect, form: Form) -> Effect:
    """Set the form of a program's effect. SQL that a command or code runs keeps form `query`."""
    if effect == TOO_MUCH:
        return effect
    if "query" in (form, effect.form):
        return _with_period(replace(effect, form="query"))
    return replace(effect, form=form)


def _with_period(effect: Effect) -> Effect:
    """Mark the deletion of a table that contains one period's rows, such as `events_2024_01`."""
    is_dated = effect.kind == "delete" and _PERIOD.search(effect.subject[-_LONGEST_PERIOD:])
    return replace(effect, traits=effect.traits | {"dated"}) if is_dated else effect
