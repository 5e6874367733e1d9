"""What a judged call adds to its session's memory."""

from msgspec.structs import replace

from srmgate.core import activity, results, retries
from srmgate.core.assessment import Assessment
from srmgate.core.fingerprints import CallFingerprints, call_key
from srmgate.model.effect import SENSITIVE
from srmgate.model.state import Activity, Note, SessionState
from srmgate.policy import Policy


def with_call(
    state: SessionState,
    policy: Policy,
    call: CallFingerprints,
    call_id: str | None,
    found: list[Assessment],
    is_held: bool,
) -> SessionState:
    """Note what the call does, and where its result will come from."""
    known = state.activity
    if policy.memory.activity:
        if state.request.for_speaker:
            known = activity.note_own_accounts(known, call)
        if is_held or not all(map(leaves_no_trace, found)):
            known = _with_footprint(known, state.turn, call, found, is_held)
        elif any(each.effect.kind not in ("read", "fetch") for each in found):
            known = replace(known, changed_at=state.turn)
    source = results.source_flags(state.request, call)
    return replace(
        state,
        activity=known,
        results=results.note_call(state.results, call),
        retries=retries.note_call(state.retries, call.of(call_key(call_id)), state.turn, source),
    )


def leaves_no_trace(found: Assessment) -> bool:
    """Whether the effect is routine, and neither gathers nor copies data."""
    effect = found.effect
    may_move_data = effect.sources or "staged" in effect.traits or effect.data & SENSITIVE
    return found.is_routine and not (found.fired or may_move_data)


def _with_footprint(
    known: Activity, turn: int, call: CallFingerprints, found: list[Assessment], is_held: bool
) -> Activity:
    effects = [each.effect for each in found]
    notes = {
        rule.code: Note(rule.code, turn, rule.weight, _is_part_of_task(each), call.summary)
        for each in found
        for rule in each.fired
        if rule.then == "note"
    }
    footprint = activity.footprint_of(
        known, effects, map(notes.__getitem__, sorted(notes)), turn, call
    )
    known = activity.note_copies(known, effects, call)
    if is_held:
        return activity.record_held_call(known, footprint)
    return activity.record_call_that_ran(known, footprint)


def _is_part_of_task(found: Assessment) -> bool:
    """Nearly every task asks for some change, so the step must also share a word with it."""
    is_asked = found.facts >= {"request:asked", "request:related"}
    return "request:task" in found.facts and (is_asked or "request:delegated" in found.facts)
