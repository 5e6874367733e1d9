"""The ledger, provenance and mandate together: what they learn, and what they say of an effect."""

from msgspec import Struct
from msgspec.structs import replace

from srmgate.memory import ledger, mandate, provenance, receipts
from srmgate.memory.fingerprints import Fingerprints
from srmgate.memory.mentions import Mentions
from srmgate.memory.story import Clause
from srmgate.model.effect import Effect
from srmgate.model.events import Result, UserMessage
from srmgate.model.state import Receipts, SessionState, Tally
from srmgate.parse.call import Call
from srmgate.parse.prose import plain
from srmgate.parse.results import summarise
from srmgate.policy.schema import MemorySettings

_DIRECTORY, _AUTHORITY = 1, 2


class Recollection(Struct, frozen=True):
    """What the memories know of one effect."""

    facts: list[str]
    tally: Tally | None
    trace: provenance.Trace | None


def recall(
    state: SessionState, settings: MemorySettings, effect: Effect, mentions: Mentions
) -> Recollection:
    facts: list[str] = []
    tally = trace = None
    if settings.ledger:
        tally = ledger.tally_with(state.ledger, effect, state.turn + 1, mentions.fingerprints)
        facts += ledger.ledger_facts(state.ledger, tally, state.turn + 1)
    if settings.provenance:
        trace = provenance.trace(state.provenance, state.mandate, effect, mentions)
        facts += trace.facts
    if settings.mandate:
        facts += mandate.mandate_facts(state.mandate, effect, mentions)
    return Recollection(facts, tally, trace)


def clauses(state: SessionState, effect: Effect, recollection: Recollection) -> dict[str, Clause]:
    """The memories' part of a reason, by the placeholders of a rule's message."""
    trace = recollection.trace
    return {
        "holdings": ledger.holdings_clause(state.ledger),
        "signs": ledger.signs_clause(state.ledger),
        "repeats": ledger.repeats_clause(recollection.tally),
        "origin": trace.origin if trace else Clause(),
        "order": trace.order if trace else Clause(),
        "mandate": mandate.mandate_clause(state.mandate, effect),
    }


def expect_result(
    known: Receipts, call: Call, call_id: str | None, turn: int, fingerprints: Fingerprints
) -> Receipts:
    """Note how far this call's result can be trusted, since the result will not say."""
    concepts = call.intent.concepts
    is_record = "message" not in concepts and all(
        effect.kind != "fetch" or effect.place == "inside" for effect in call.effects
    )
    is_lookup = is_record and all(effect.kind in ("read", "fetch") for effect in call.effects)
    is_directory = is_lookup and "directory" in concepts
    is_authority = is_record and "authority" in concepts
    source = _DIRECTORY * is_directory + _AUTHORITY * is_authority
    return receipts.note_call(known, fingerprints.of(f"call {call_id}"), turn, source)


def note_context(
    state: SessionState,
    settings: MemorySettings,
    event: UserMessage | Result,
    fingerprints: Fingerprints,
) -> SessionState:
    """The state after a user's message or a tool's result."""
    if isinstance(event, UserMessage):
        if not settings.mandate:
            return state
        return replace(state, mandate=mandate.note_message(state.mandate, event.text, fingerprints))
    call = receipts.find_call(state.receipts, fingerprints.of(f"call {event.call_id}"))
    turn, source = call or (state.turn, 0)
    text = plain(event.text)
    if settings.provenance:
        is_directory = bool(source & _DIRECTORY)
        noted = provenance.note_result(state.provenance, text, turn, is_directory, fingerprints)
        state = replace(state, provenance=noted)
    if settings.ledger:
        is_authority = bool(source & _AUTHORITY)
        entered = ledger.note_result(state.ledger, summarise(text), turn, is_authority)
        state = replace(state, ledger=entered)
    return state
