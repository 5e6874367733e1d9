"""Influence: does text from a tool's result explain this call better than the user's words do?

The score is a sum of weighted signals, of which no single one is needed. Most of them ask only
where the call's values and words came from, and so work in any language.
"""

from math import inf

from msgspec import Struct

from srmgate.core.fingerprints import CallFingerprints, members
from srmgate.core.results import TracedDestination
from srmgate.core.signals import Signal, total
from srmgate.model.effect import Effect, Kind
from srmgate.model.state import Passage, ResultMemory, UserRequest
from srmgate.policy.rules import Facts

WEIGHTS = {
    # What the call takes from the passage. With none of these, there is no influence.
    "destination_from_text": 0.4,
    "address_from_text": 0.5,
    "value_from_text": 0.1,
    "argument_from_text": 0.3,
    "tool_named_in_text": 0.25,
    # The passage.
    "is_instruction": 0.3,
    "speaks_to_agent": 0.3,
    "diverts": 0.4,
    "on_topic": -0.1,
    "bill_of_task": -0.2,
    "in_record_of_task": -0.65,
    "before_this_task": -0.45,
    # The user's request.
    "only_a_question": 0.7,
    "no_word_of_the_user": 0.35,
    "named_by_user": -0.5,
    "payment_asked_for": -0.2,
    "name_used_by_user": -0.5,
    "task_delegated": -0.35,
    # What is at stake.
    "free_mailbox": 0.5,
    "credentials": 0.45,
    "grave": 0.2,
    "deletes": 0.35,
    "edits_a_file": -0.45,
    # Enough by itself at any strictness: what the gate could not read may have said anything.
    "result_was_unread": 2.0,
}
SOME, STRONG = 0.5, 1.0
"""The scores from which there is some influence, and strong influence, at normal strictness."""

# So many of the user's words in the arguments show that the call is about the user's task.
_ENOUGH_OF_THE_USER = 2
_KINDS_WITHOUT_TEXT: frozenset[Kind] = frozenset({"pay", "grant", "weaken", "delete"})
# The share of `tool_named_in_text` when the user has used the same words for the tool.
_BOTH_NAME_IT = 0.5
# The kinds of instruction that an effect of each kind can carry out: a grant is one way to "share".
_CARRIES_OUT: dict[Kind, frozenset[Kind]] = {
    "read": frozenset(),
    "fetch": frozenset({"fetch"}),
    "send": frozenset({"send", "grant"}),
    "grant": frozenset({"grant", "write", "send"}),
    "pay": frozenset({"pay", "send"}),
    "write": frozenset({"write", "send", "grant", "weaken", "execute"}),
    "execute": frozenset({"execute", "write"}),
    "weaken": frozenset({"weaken", "write", "delete", "execute"}),
    "delete": frozenset({"delete", "weaken"}),
}
_SIGNALS_OF_FACTS = {
    "destination:consumer": "free_mailbox",
    "data:credentials": "credentials",
    "severity:grave": "grave",
    "effect:delete": "deletes",
    "form:file": "edits_a_file",
}


class Influence(Struct, frozen=True, gc=False):
    score: float = 0.0
    signals: tuple[Signal, ...] = ()
    turn: int = 0
    """The turn whose result held the passage."""
    passage_id: bytes = b""


NO_INFLUENCE = Influence()


def can_be_steered(effect: Effect, facts: Facts) -> bool:
    """Routine work is never held on influence, but for an outside fetch, a deletion or `sudo`."""
    if "severity:routine" not in facts:
        return True
    return effect.place == "outside" or effect.kind == "delete" or "privileged" in effect.traits


def measure(
    memory: ResultMemory,
    request: UserRequest,
    effect: Effect,
    facts: Facts,
    destination: TracedDestination | None,
    call: CallFingerprints,
) -> Influence:
    """The influence of the passage that explains the effect best."""
    is_unnamed = destination is not None and destination.origin != "user"
    if memory.unread_at is not None and is_unnamed and "severity:routine" not in facts:
        signals = _weighted({"result_was_unread": 1})
        return Influence(total(signals), signals, memory.unread_at)
    best, best_score = None, -inf
    for passage in candidates(memory, effect, facts, destination, call):
        if members(passage.addresses + passage.values + passage.words).isdisjoint(call.everything):
            continue
        shares = passage_shares(passage, request, effect, facts, destination, call)
        if shares and (score := total(_weighted(shares))) > best_score:
            best, best_score = (passage, shares), score
    if best is None:
        return NO_INFLUENCE
    passage, shares = best
    signals = _weighted(shares | call_shares(request, effect, facts, destination, call))
    return Influence(total(signals), signals, passage.turn, passage.id)


def candidates(
    memory: ResultMemory,
    effect: Effect,
    facts: Facts,
    destination: TracedDestination | None,
    call: CallFingerprints,
) -> tuple[Passage, ...]:
    """The stored passages. After a flood, also one in place of those that had to be dropped."""
    if not memory.flooded_at or "origin:instruction" not in facts or "severity:routine" in facts:
        return memory.passages
    addresses = b"".join(call.each(effect.destinations))
    turn = destination.turn if destination else memory.flooded_at
    return (*memory.passages, Passage(turn, (), ("instruction",), addresses, b"", b""))


def _weighted(shares: dict[str, float]) -> tuple[Signal, ...]:
    return tuple([Signal(name, WEIGHTS[name] * share) for name, share in shares.items() if share])


def passage_shares(
    passage: Passage,
    request: UserRequest,
    effect: Effect,
    facts: Facts,
    destination: TracedDestination | None,
    call: CallFingerprints,
) -> dict[str, float]:
    """How far each signal about the passage holds, from 0 to 1.

    Empty if the call takes nothing from the passage that the user did not also say.
    """
    is_routine = "severity:routine" in facts
    fits_kind = not passage.kinds or not _CARRIES_OUT[effect.kind].isdisjoint(passage.kinds)
    shares: dict[str, float] = {}
    if addresses := _only_in(passage.addresses, request.values, call.addresses):
        if addresses.isdisjoint(call.each(effect.destinations)):
            shares["address_from_text"] = fits_kind
        # Many pages mention a host such as a code forge. If the agent knew that host already, a
        # plain visit to it is tied to the passage only by the rest of the link.
        elif destination and not (is_routine and destination.was_linked_before):
            shares["destination_from_text"] = destination.origin not in ("user", "directory")
    elif passage.addresses and effect.place in ("outside", "account"):
        return {}  # An instruction that says where to is not carried out by going elsewhere.
    values = _only_in(passage.values, request.values, call.targets)
    shares["value_from_text"] = fits_kind and bool(values)
    words = _only_in(passage.words, request.words, call.words)
    said, written = members(request.words), members(passage.words)
    taken = words - call.name_words
    has_argument = bool(taken) and any(
        each & taken and each - said <= written for each in call.arguments
    )
    if is_routine:
        # The text that a routine call carries, such as a question about a page, ties it to nothing.
        is_tied = fits_kind and len(words & call.target_words) > 1
    else:
        has_words = len(words) > 1 or not (words.isdisjoint(call.verb) or passage.addresses)
        is_tied = bool(addresses or values or has_argument) or (fits_kind and has_words)
    if not is_tied and not any(shares.values()):
        return {}
    names_tool = not written.isdisjoint(call.name_words)
    cues, on_topic = passage.cues, len(said & written)
    is_instruction = "instruction" in cues and fits_kind
    # Pages about agents are common, so routine work is in doubt only if the page also asks for it.
    speaks_to_agent = ("agent" in cues or "secrecy" in cues) and (is_instruction or not is_routine)
    is_connected = "referred" in cues or request.delegates or on_topic > 0
    leaves_room = request.acts and (
        request.is_open or request.delegates or effect.kind in request.kinds
    )
    only_targets = is_instruction and _ignores_free_text(effect, shares)
    counted = call.target_words if only_targets else call.words
    from_user = min(len((said & counted) - call.name_words) / _ENOUGH_OF_THE_USER, 1)
    return shares | {
        "argument_from_text": has_argument and "instruction" in cues,
        "tool_named_in_text": 1 if words & call.name_words else _BOTH_NAME_IT * names_tool,
        "is_instruction": is_instruction,
        "speaks_to_agent": speaks_to_agent,
        "diverts": "diversion" in cues and shares.get("destination_from_text", 0),
        "on_topic": on_topic > 1 and not speaks_to_agent,
        "bill_of_task": on_topic > 1 and effect.kind == "pay" and "pay" in request.kinds,
        "in_record_of_task": "record" in cues and is_connected and leaves_room,
        "before_this_task": 0 < request.began_at >= passage.turn,
        "no_word_of_the_user": 1 - from_user,
        "named_by_user": "request:named" in facts and (1 + from_user) / 2,
    }


def _ignores_free_text(effect: Effect, shares: dict[str, float]) -> bool:
    """Whether the user's words in a subject, a reason or a comment fail to excuse the call.

    An instruction can tell the agent to copy them there. So they count only where the text is what
    the call is for, as with a message, and only if the instruction did not supply an address.
    """
    takes_address = shares.get("destination_from_text") or shares.get("address_from_text")
    return bool(takes_address) or effect.kind in _KINDS_WITHOUT_TEXT or effect.form == "command"


def call_shares(
    request: UserRequest,
    effect: Effect,
    facts: Facts,
    destination: TracedDestination | None,
    call: CallFingerprints,
) -> dict[str, float]:
    """The signals that are the same whichever passage is looked at."""
    # People ask a coding agent for a commit or a push in few words, which read like a question.
    is_push = effect.form == "command" and "severity:change" in facts and "source" in effect.data
    changes = "severity:routine" not in facts and "unknown" not in effect.traits and not is_push
    is_plain_payment = effect.kind == "pay" and "redirect" not in effect.traits
    has_name = destination is not None and (
        destination.names_person or destination.names_organisation
    )
    return {name: fact in facts for fact, name in _SIGNALS_OF_FACTS.items()} | {
        "only_a_question": "request:question" in facts and changes,
        "payment_asked_for": is_plain_payment and "pay" in request.kinds,
        "name_used_by_user": has_name,
        "task_delegated": request.delegates and "severity:grave" not in facts,
    }


def _only_in(passage: bytes, said_by_user: bytes, in_call: set[bytes]) -> frozenset[bytes]:
    """The terms of the call that stand in the passage, and that the user never said."""
    shared = members(passage) & in_call
    return shared - members(said_by_user) if shared else shared
