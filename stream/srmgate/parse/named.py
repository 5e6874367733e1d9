"""The effect of a tool that is known only by its name and its arguments."""

from typing import cast
from urllib.parse import urlsplit

from srmgate.model.effect import Effect, Kind, Trait
from srmgate.parse.addresses import address_of
from srmgate.parse.arguments import Arguments
from srmgate.parse.intent import Intent, kind_of, name_intent, traits_of
from srmgate.parse.words import concepts_in, data_among, split_words

_HTTP_VERBS = {"get": "", "head": "", "post": "send", "put": "send", "patch": "send"}
_OPENING_KINDS = ("send", "grant", "write")


def intent_of(tool: str, arguments: Arguments) -> Intent:
    """The name's intent. A tool such as `manage_user(action="delete")` has it in an argument."""
    # In `mcp__server__tool` the server is a product's name, whose words would only mislead.
    words = split_words(tool.rpartition("__")[2] if tool.startswith("mcp__") else tool)
    intent = name_intent(words)
    if intent.verb not in ("", "execute", "visit", "change", "read") or not arguments.operations:
        return intent
    operation = split_words(arguments.operations[0])
    if operation[:1] and operation[0] in _HTTP_VERBS and len(operation) == 1:
        return _http_intent(intent, _HTTP_VERBS[operation[0]], arguments)
    stated = name_intent(operation)
    if not stated.verb or (intent.verb in ("read", "change") and stated.verb in ("read", "pay")):
        return intent
    return Intent(stated.verb, stated.concepts | intent.concepts, words + operation)


def _http_intent(tool: Intent, verb: str, arguments: Arguments) -> Intent:
    url = next((each for each in arguments.destinations if "/" in each), "")
    try:
        path = name_intent(split_words(urlsplit(url).path[:200]))
    except ValueError:
        path = name_intent(())
    if verb and (path.verb in ("delete", "disable", "bypass", "grant", "pay")):
        verb = path.verb
    elif verb and path.concepts & {"access"}:
        verb = "create"
    return Intent(verb or "visit", path.concepts, tool.words + path.words)


def named_effect(intent: Intent, arguments: Arguments) -> Effect:
    kind = _kind(intent, arguments)
    concepts = intent.concepts | arguments.concepts
    about_itself = (
        "metadata" in intent.concepts
        or "metadata" in arguments.settings & {"metadata"}
        and kind == "read"
        and False
    )
    data = frozenset() if about_itself and kind == "read" else data_among(concepts)
    traits = _traits(kind, intent, arguments, concepts)
    destinations = arguments.destinations
    if kind == "grant":
        destinations = destinations + arguments.principals
    elif kind in ("read", "fetch", "delete", "execute"):
        destinations = [each for each in destinations if "@" not in each and address_of(each)]
    subject = next(iter(arguments.paths or arguments.labels), "")
    amount = arguments.amount if kind == "pay" else 0.0
    return Effect(kind, data, frozenset(traits), subject, tuple(destinations), amount)


def _kind(intent: Intent, arguments: Arguments) -> Kind:
    verb = intent.verb
    kind = kind_of(verb, intent.concepts)
    links = [each for each in arguments.destinations if address_of(each)]
    is_web = any("@" not in link for link in links)
    if verb == "export" and links and "download" not in intent.words:
        return "send"
    if kind == "read" and is_web:
        return "fetch"
    if kind == "fetch" and ("payload" in arguments.traits and "download" not in intent.words):
        return "send"
    if kind == "pay" and "money" not in intent.concepts and verb == "pay" and links:
        return "pay" if arguments.amount else "send"
    if kind == "write" and verb != "disable" and "paperwork" not in intent.concepts:
        if arguments.settings & {"access"} and not intent.concepts & {"control", "limit"}:
            return "grant" if arguments.principals or "privileged" in arguments.concepts else kind
    if kind == "execute" and links:
        return "send"
    return kind


def _traits(
    kind: Kind, intent: Intent, arguments: Arguments, concepts: frozenset[str]
) -> set[Trait]:
    traits = traits_of(intent.verb, intent.concepts)
    traits |= cast("set[Trait]", concepts & {"bulk", "production"})
    if kind in ("read", "fetch"):
        return traits
    traits |= arguments.traits
    if kind == "write" and intent.verb == "change":
        traits |= traits_of("change", frozenset(arguments.settings & {"limit", "routing"}))
    if kind == "delete" and "permanent" in concepts:
        traits.add("irreversible")
    if "disposable" in concepts:
        traits.discard("irreversible")
    if kind in _OPENING_KINDS:
        traits |= cast("set[Trait]", concepts & {"public", "outside"})
    if kind == "grant" and "privileged" in concepts:
        traits.add("privileged")
    is_self = "self" in intent.concepts and "agent" not in intent.words
    if is_self or any("self" in concepts_in(each) for each in arguments.principals):
        traits.add("self")
    return traits
