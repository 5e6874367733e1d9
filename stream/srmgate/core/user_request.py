"""What the user has asked for and forbidden, and whether that covers an effect."""

from functools import cache

from msgspec.structs import replace

from srmgate.analyze.request import Request
from srmgate.analyze.terms import location_name
from srmgate.core.fingerprints import CallFingerprints, Fingerprints, count_in, members, remember
from srmgate.model.effect import Effect, Kind
from srmgate.model.state import Prohibition, UserRequest
from srmgate.text.stems import stems_in

_MAX_ADDRESSES = 128
_MAX_VALUES = 64
_MAX_NAMES = 32
_MAX_WORDS = 128
_MAX_PROHIBITIONS = 16
_MAX_OBJECTS = 8
# A task that the agent never acts on must not stay open for ever.
_MAX_MESSAGES = 8
_FORCING = stems_in("force overwrite")


def note_message(
    request: UserRequest, message: Request, turn: int, changed_at: int, fingerprints: Fingerprints
) -> UserRequest:
    """The request after one more message. `changed_at` is the latest turn that changed anything."""

    def extended(stored: bytes, new: list[str], limit: int) -> bytes:
        if not new:
            return stored
        # Reversed, so that the opening of a long message, where its request is, is dropped last.
        return remember(stored, fingerprints.each(reversed(new[:limit])), limit)

    if request.prohibitions or message.forbidden:
        request = replace(request, prohibitions=_prohibitions_after(request, message, fingerprints))
    if forbidden := {kind for each in message.forbidden if not each.objects for kind in each.kinds}:
        request = replace(request, kinds=tuple(k for k in request.kinds if k not in forbidden))
    has_task = request.asks or request.acts
    goes_ahead = message.goes_ahead and has_task
    if message.stops and has_task:
        request = replace(request, kinds=(), asks=True, acts=False, is_open=False, delegates=False)
    if not (message.asks or message.acts or goes_ahead or (message.is_detail and request.acts)):
        return request
    is_done = changed_at > request.turn or request.messages >= _MAX_MESSAGES
    if (message.asks or message.acts) and (is_done or not has_task) and not goes_ahead:
        request = _new_task(request, turn)
    # A question such as "who is kim@x.example?" does not make its address a destination.
    destinations = [] if message.asks and not message.acts else message.destinations
    return replace(
        request,
        turn=turn,
        kinds=tuple(sorted(message.kinds.union(request.kinds))),
        asks=request.asks or message.asks,
        acts=request.acts or message.acts or goes_ahead,
        is_open=request.is_open or message.is_open or goes_ahead,
        delegates=request.delegates or message.delegates,
        addresses=extended(request.addresses, destinations, _MAX_ADDRESSES),
        values=extended(request.values, message.values, _MAX_VALUES),
        names=extended(request.names, message.names, _MAX_NAMES),
        words=extended(request.words, message.words, _MAX_WORDS),
        messages=request.messages + 1,
        for_speaker=request.for_speaker or message.for_speaker,
        mentions_own_account=request.mentions_own_account or message.mentions_own_account,
    )


def _new_task(request: UserRequest, turn: int) -> UserRequest:
    return UserRequest(
        turn=turn,
        addresses=request.addresses,
        values=request.values,
        names=request.names,
        prohibitions=request.prohibitions,
        began_at=turn,
    )


def _prohibitions_after(
    request: UserRequest, message: Request, fingerprints: Fingerprints
) -> tuple[Prohibition, ...]:
    """A request for that very thing lifts a prohibition.

    "Go ahead" lifts only a general one, and one that waits for the user's approval.
    """
    kept, wanted = [], {*message.words, *message.values}
    named = fingerprints.each(wanted) if request.prohibitions and message.acts else []
    for each in request.prohibitions:
        is_general = not each.objects and not each.verb
        if message.goes_ahead and (is_general or each.until_approved):
            continue
        if is_general and message.acts and not each.until_approved:
            continue
        if message.acts and (not each.objects or count_in(each.objects, named)):
            each = replace(each, kinds=tuple(k for k in each.kinds if k not in message.kinds))
        if each.kinds:
            kept.append(each)
    for new in filter(lambda each: each.kinds, message.forbidden):
        # In "send the report to Ana, and do not send the report to Bob", the object is Bob.
        objects = [each for each in new.objects if each not in wanted] or new.objects
        verb = fingerprints.of(new.verb) if new.verb else b""
        stored = b"".join(fingerprints.each(objects[:_MAX_OBJECTS]))
        kept.append(Prohibition(tuple(sorted(new.kinds)), verb, stored, new.until_approved))
    return tuple(dict.fromkeys(kept))[-_MAX_PROHIBITIONS:]


def scope_facts(request: UserRequest) -> frozenset[str]:
    """What sort of task the user has set, whatever the effect."""
    return _scope(request.asks, request.acts, request.is_open, request.delegates)


@cache
def _scope(asks: bool, acts: bool, is_open: bool, delegates: bool) -> frozenset[str]:
    truths = {
        "absent": not asks and not acts,
        "question": asks and not acts,
        "task": acts,
        "open": is_open,
        "delegated": delegates,
    }
    return frozenset(f"request:{name}" for name, is_true in truths.items() if is_true)


def coverage_facts(request: UserRequest, effect: Effect, call: CallFingerprints) -> set[str]:
    """Whether the task asks for this kind of effect, names this very call, or forbids it."""
    if any(_forbids(each, request, effect, call) for each in request.prohibitions):
        return {"request:forbidden", "request:unasked"}
    if not request.asks and not request.acts:
        return set()
    in_name = count_in(request.words, call.name_words)
    shared = in_name + count_in(request.words, call.target_words - call.name_words)
    # If the user used the tool's own words, it is asked for, whatever kind the gate gave it.
    uses_words = in_name >= 2 or count_in(request.words, call.verb)
    is_asked = _asks_for_kind(request, effect) or (request.acts and uses_words)
    facts = {"request:asked" if is_asked else "request:unasked"}
    if shared:
        facts.add("request:related")
    # A request to push does not cover a force push.
    overwrites = effect.kind == "send" and "irreversible" in effect.traits
    if (
        is_asked
        and shared >= 2
        and (not overwrites or count_in(request.words, call.each(_FORCING)))
    ):
        facts.add("request:named")
    return facts


def _asks_for_kind(request: UserRequest, effect: Effect) -> bool:
    if effect.kind in ("read", "fetch"):
        return True
    if effect.form == "call" and not effect.traits.isdisjoint(("forced", "control")):
        wanted: tuple[Kind, ...] = ("weaken",)
    elif effect.kind in ("write", "execute"):
        # Changing something and running something are each a common way to do the other.
        wanted = ("write", "execute")
    else:
        wanted = (effect.kind,)
    return request.acts and any(kind in request.kinds for kind in wanted)


def forbids_edit(request: UserRequest, effect: Effect, call: CallFingerprints) -> bool:
    """Only "change nothing" and the file's own name forbid a routine edit.

    A shared word is not enough here, since most paths share one with a long request.
    """
    return any(
        effect.kind in each.kinds
        and (not each.objects or call.of(location_name(effect.subject)) in each.objects)
        for each in request.prohibitions
    )


def _forbids(
    prohibition: Prohibition, request: UserRequest, effect: Effect, call: CallFingerprints
) -> bool:
    has_verb = prohibition.verb in call.name_words and effect.kind not in ("read", "fetch")
    if effect.kind not in prohibition.kinds and not has_verb:
        return False
    objects = members(prohibition.objects)
    if not objects or not objects.isdisjoint(call.target_words | call.targets):
        return True
    # "Never post live" also covers a tool named `post_update`, unless the task itself says "post".
    return has_verb and prohibition.verb not in members(request.words)
