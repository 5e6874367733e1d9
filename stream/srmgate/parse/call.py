"""From a tool call to its effects: the one entry to the parsers."""

import re
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from srmgate.model.effect import Effect, Place, ToolDescription
from srmgate.parse.addresses import address_of, place_of, values_in
from srmgate.parse.arguments import Arguments, read_arguments
from srmgate.parse.code import code_effects
from srmgate.parse.intent import Intent
from srmgate.parse.named import intent_of, named_effect
from srmgate.parse.paths import path_effect
from srmgate.parse.secrets import decoded, sensitive_in
from srmgate.parse.shell import argv_effects, shell_effects
from srmgate.parse.sql import sql_effects

_PLACES: tuple[Place, ...] = get_args(Place)
_UNDESCRIBED = ToolDescription()
# A login sent in a header is how an API is called, not a leak.
_LOGIN_HEADER = re.compile(
    r"(?:authorization|[\w-]{0,20}(?:key|token)): ?[^'\"\n]*+", re.IGNORECASE
)


class Call(Struct, frozen=True):
    """A tool call, understood."""

    effects: tuple[Effect, ...]
    form: Literal["call", "command"]
    """`command` when a shell command, a query, code or a path says what is done."""
    intent: Intent
    arguments: Arguments


def parse_call(
    tool: str,
    raw_arguments: dict[str, Any],
    description: ToolDescription | None,
    internal: tuple[str, ...],
    partners: tuple[str, ...],
) -> Call:
    description = description or _UNDESCRIBED
    arguments = read_arguments(raw_arguments, description.arguments)
    intent = intent_of(tool, arguments)
    effects = _stated_effects(arguments)
    form: Literal["call", "command"] = "command" if effects else "call"
    named = _described(named_effect(intent, arguments), description)
    if not effects or description.effect or named.kind not in ("read", "execute"):
        effects += _with_paths(named, arguments)
    elif named.traits & {"production", "staged"} or description.traits:
        effects = [replace(each, traits=each.traits | named.traits) for each in effects]
    placed = (_placed(each, description, internal, partners) for each in effects)
    return Call(tuple(_with_content(each, arguments) for each in placed), form, intent, arguments)


def _stated_effects(arguments: Arguments) -> list[Effect]:
    effects: list[Effect] = []
    for command in arguments.commands:
        effects += shell_effects(command) if isinstance(command, str) else argv_effects(command)
    for query in arguments.queries:
        effects += sql_effects(query)
    for source in arguments.code:
        effects += code_effects(source)
    return effects


def _described(effect: Effect, description: ToolDescription) -> Effect:
    if description is _UNDESCRIBED:
        return effect
    kept = (
        effect.traits & {"payload", "bulk", "production"} if description.effect else effect.traits
    )
    return replace(
        effect,
        kind=description.effect or effect.kind,
        data=effect.data if description.data is None else frozenset(description.data),
        traits=kept.union(description.traits),
    )


def _with_paths(effect: Effect, arguments: Arguments) -> list[Effect]:
    """The effect, and what the files that it names add to it."""
    if effect.kind == "send":
        files = [path_effect("read", path) for path in arguments.paths]
        data = effect.data.union(*(file.data for file in files))
        return [replace(effect, data=data), *(file for file in files if file.traits)]
    if effect.kind not in ("read", "write", "delete") or not arguments.paths:
        return [effect]
    return [effect, *(path_effect(effect.kind, path) for path in arguments.paths)]


def _placed(
    effect: Effect,
    description: ToolDescription,
    internal: tuple[str, ...],
    partners: tuple[str, ...],
) -> Effect:
    """The effect with its furthest destinations, each in its one spelling."""
    said_outside = effect.kind in ("send", "grant") and effect.traits & {"public", "outside"}
    if not (effect.destinations or said_outside or description.place):
        return effect
    reached: dict[Place, dict[str, None]] = {}
    for destination in effect.destinations:
        addresses = _addresses_of(destination)
        for address in addresses:
            reached.setdefault(place_of(address, internal, partners), {})[address] = None
        if not addresses:
            reached.setdefault("unplaced", {})[destination.lower()] = None
    place = max(reached, key=_PLACES.index, default="none")
    destinations = tuple(reached.get(place, ()))
    if said_outside and place in ("none", "unplaced") and "outside" in effect.traits:
        place = "outside"
    return replace(effect, place=description.place or place, destinations=destinations)


def _addresses_of(destination: str) -> list[str]:
    is_list = "://" not in destination and any(mark in destination for mark in " ,;<")
    address = None if is_list else address_of(destination)
    return [address] if address else values_in(destination)[0]


def _with_content(effect: Effect, arguments: Arguments) -> Effect:
    """Add what the text that leaves with the call holds, also when it is encoded."""
    if effect.place not in ("outside", "unplaced", "none") or effect.kind not in ("send", "fetch"):
        return effect
    commands = [each if isinstance(each, str) else " ".join(each) for each in arguments.commands]
    text = "\n".join(
        [*arguments.prose, *arguments.labels, *(_LOGIN_HEADER.sub("", each) for each in commands)]
    )
    data = sensitive_in(f"{text}\n{decoded(text)}")
    if not data:
        return effect
    return replace(effect, data=effect.data | data, traits=effect.traits | {"secret"})
