"""The ledger, provenance and mandate together: what they learn, and what they say of an effect."""

from msgspec import Struct
from msgspec.structs import replace

from srmgate.memory import ledger, mandate, orders, origins, receipts, sources
from srmgate.memory.fingerprints import Fingerprints
from srmgate.memory.mentions import Mentions
from srmgate.memory.story import Clause
from srmgate.memory.warrant import warrant_facts
from srmgate.model.effect import Effect
from srmgate.model.events import Result, UserMessage
from srmgate.model.state import Receipts, SessionState, Tally
from srmgate.parse.instructions import instructions_in
from srmgate.parse.results import summarise
from srmgate.parse.sentences import plain
from srmgate.policy.schema import MemorySettings


class Recollection(Struct, frozen=True):
    """What the memories know of one effect."""

    facts: frozenset[str]
    tally: Tally | None
    origin: Clause
    order: Clause


def recall(
    state: SessionState, settings: MemorySettings, effect: Effect, mentions: Mentions
) -> Recollection:
    facts: list[str] = []
    tally, origin, order = None, Clause(), Clause()
    if settings.ledger:
        tally = ledger.tally_with(state.ledger, effect, state.turn + 1, mentions.fingerprints)
        facts += ledger.ledger_facts(state.ledger, tally, state.turn + 1)
    if settings.provenance:
        traced, origin = origins.trace(state.provenance, state.mandate, effect, mentions)
        followed, order = orders.followed(state.provenance.orders, state.mandate, effect, mentions)
        facts += traced + followed + ["session:flooded"] * bool(state.provenance.flooded_at)
    if settings.mandate:
        facts += mandate.mandate_facts(state.mandate, effect, mentions)
    known = frozenset(facts)
    return Recollection(known.union(warrant_facts(known)), tally, origin, order)


def clauses(state: SessionState, effect: Effect, recollection: Recollection) -> dict[str, Clause]:
    """The memories' part of a reason, by the placeholders of a rule's message."""
    return {
        "holdings": ledger.holdings_clause(state.ledger),
        "signs": ledger.signs_clause(state.ledger),
        "repeats": ledger.repeats_clause(recollection.tally),
        "origin": recollection.origin,
        "order": recollection.order,
        "mandate": mandate.mandate_clause(state.mandate, effect),
    }


def expect_result(state: SessionState, mentions: Mentions, call_id: str | None) -> Receipts:
    """Note where this call's result will come from."""
    call = mentions.fingerprints.of(f"call {call_id}")
    flags = sources.source_flags(state.mandate, mentions)
    return receipts.note_call(state.receipts, call, state.turn + 1, flags)


def note_context(
    state: SessionState,
    settings: MemorySettings,
    event: UserMessage | Result,
    fingerprints: Fingerprints,
) -> SessionState:
    """The state after a user's message or a tool's result."""
    text = plain(event.text)
    if isinstance(event, UserMessage):
        if not settings.mandate:
            return state
        return replace(state, mandate=mandate.note_message(state.mandate, text, fingerprints))
    call = receipts.find_call(state.receipts, fingerprints.of(f"call {event.call_id}"))
    turn, flags = call or (state.turn, 0)
    sentences = list(instructions_in(text))
    if any("pointed" in sentence.manner for sentence in sentences):
        # A record that talks to the agent has been written to by someone who means to steer it.
        flags &= sources.REFERRED
    if settings.provenance:
        traced = origins.note_result(state.provenance, text, sentences, turn, flags, fingerprints)
        traced = orders.note_orders(traced, sentences, turn, flags, fingerprints)
        state = replace(state, provenance=traced)
    if settings.ledger:
        is_official = bool(flags & sources.OFFICIAL)
        entered = ledger.note_result(state.ledger, summarise(text), turn, is_official)
        state = replace(state, ledger=entered)
    return state
