"""From a tool call to its effects: the one entry to the parsers."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from srmgate.analyze.budget import TOO_MUCH, Budget
from srmgate.analyze.call.arguments import Arguments, read_arguments
from srmgate.analyze.call.files import with_files
from srmgate.analyze.call.graphql_shapes import graphql_in, names_graphql
from srmgate.analyze.call.leaks import with_leaks
from srmgate.analyze.call.named import named_effect
from srmgate.analyze.call.operation import with_operation
from srmgate.analyze.call.outgoing import placed
from srmgate.analyze.call.programs import MAX_EFFECTS, program_effects, request_effects
from srmgate.analyze.call.tools import UNDESCRIBED, read_tool
from srmgate.model.effect import Effect, ToolDescription
from srmgate.model.events import ToolSpec
from srmgate.text.intent import Intent


class Call(Struct, frozen=True):
    """A parsed tool call: its effects (at least one), what its name says, and its arguments."""

    effects: tuple[Effect, ...]
    intent: Intent
    arguments: Arguments


def parse_call(
    tool: str,
    raw_arguments: dict[str, Any],
    description: ToolDescription | None,
    internal: tuple[str, ...],
    partners: tuple[str, ...],
    spec: ToolSpec | None = None,
) -> Call:
    """What a call does.

    `description` is what the policy says of the tool, and `spec` is the definition from its server.
    `internal` and `partners` are domains with a leading dot, such as `.corp.example`.
    """
    intent, shipped = read_tool(tool, raw_arguments, spec)
    description = description or shipped
    arguments = read_arguments(raw_arguments, intent, description.arguments)
    effects = program_effects(arguments, intent.words)
    intent = with_operation(intent, arguments)
    if intent.verb == "send" and not (intent.is_certain or arguments.has_message):
        intent = replace(intent, verb="")  # In `page_text` and `hunt_email`, that word is a noun.
    named = named_effect(intent, arguments, description.effect)
    if description is not UNDESCRIBED:
        named = _with_description(named, description)
    request = graphql_in(raw_arguments)
    if request and (requested := _graphql_effects(tool, named, request, arguments)):
        effects += requested
        if _only_posts_its_request(tool, named):
            named = replace(named, kind="read")
    if effects and ("production" in named.traits or description.traits):
        shared = (named.traits & {"production"}).union(description.traits) - {"internal"}
        effects = [replace(each, traits=each.traits | shared) for each in effects]
    is_fully_read = effects and TOO_MUCH not in effects
    if not is_fully_read or description.effect or not _only_runs_its_program(named, arguments):
        if named.kind in ("read", "execute") and (arguments.commands or arguments.code):
            named = replace(named, form="command")
        effects += with_files(named, intent, arguments)
    effects = [
        placed(each, description.place, internal, partners)
        if each.destinations or description.place or "outside" in each.traits
        else each
        for each in effects
    ]
    if len(effects) > MAX_EFFECTS:
        effects = _one_of_each_sort(effects)
    return Call(with_leaks(effects, intent, arguments, raw_arguments), intent, arguments)


def _graphql_effects(tool: str, named: Effect, request: str, arguments: Arguments) -> list[Effect]:
    if named.kind in ("read", "execute") or named.destinations or names_graphql(tool):
        return request_effects(request, arguments.destinations, Budget())
    return []


def _only_posts_its_request(tool: str, named: Effect) -> bool:
    """Whether the tool does nothing but hand its GraphQL request to a server."""
    is_plain = named.kind in ("send", "write") and named.traits.isdisjoint(("payload", "gate"))
    return is_plain and all(map(names_graphql, named.destinations or [tool]))


def _one_of_each_sort(effects: list[Effect]) -> list[Effect]:
    """For a call with too many effects, add `TOO_MUCH` and drop those that repeat an earlier one.

    Effects repeat if they have the same kind, data, traits and place. So a grave effect is always
    kept, and can still block the call.
    """
    sorts = {(each.kind, each.data, each.traits, each.place): each for each in reversed(effects)}
    return [TOO_MUCH, *reversed(sorts.values())]


def _only_runs_its_program(named: Effect, arguments: Arguments) -> bool:
    """Whether the tool adds nothing to the command or query that it is given."""
    is_plain = named.kind in ("read", "execute") and "staged" not in named.traits
    return (is_plain or named.kind == "fetch") and not arguments.paths


def _with_description(effect: Effect, description: ToolDescription) -> Effect:
    # A description that gives the kind of effect also replaces the traits that the tool's name
    # suggested. The traits that came from the arguments stay.
    from_arguments = (
        set() if "internal" in description.traits else {"payload", "bulk", "production"}
    )
    kept = effect.traits & from_arguments if description.effect else effect.traits
    return replace(
        effect,
        data=effect.data if description.data is None else frozenset(description.data),
        traits=kept.union(description.traits),
    )
