"""The events that get no verdict: a user's message, a user's approval and a tool's result."""

from msgspec.structs import replace

from srmgate.analyze.request import read_request
from srmgate.analyze.result import read_result
from srmgate.core import activity, results, retries, reviews, user_request
from srmgate.core.fingerprints import Fingerprints, call_key
from srmgate.core.fleet_updates import result_update, ruling_update
from srmgate.core.given_links import note_links
from srmgate.core.user_memory import User
from srmgate.model.events import Result, UserMessage
from srmgate.model.fleet import FleetUpdate
from srmgate.model.state import SessionState
from srmgate.policy import Policy

Noted = tuple[SessionState, tuple[FleetUpdate, ...]]


def note_message(
    policy: Policy, state: SessionState, message: UserMessage, fingerprints: Fingerprints
) -> Noted:
    updates: tuple[FleetUpdate, ...] = ()
    if review := reviews.approvable_by_user(state, message.approves):
        state = reviews.approved_by_user(state, review)
        updates = ruling_update(state, str(message.session_id), approved_turn=review.turn)
    return _note_request(policy, state, message.text, fingerprints), updates


def note_result(
    policy: Policy,
    state: SessionState,
    result: Result,
    fingerprints: Fingerprints,
    user: User | None,
) -> Noted:
    call = fingerprints.of(call_key(result.call_id))
    if state.operators.reviews:
        state = reviews.closed(state, call)
    if not policy.has_memory:
        return state, ()
    found = retries.find_call(state.retries, call)
    turn, source = found or (state.turn, 0)
    if result.unread and policy.memory.results:
        state = replace(state, results=results.note_unread(state.results, turn))
    if source & results.FROM_USER:
        return _note_request(policy, state, result.text, fingerprints), ()
    content = read_result(result.text)
    if policy.memory.results:
        shared = Fingerprints.across_sessions(policy.keyring) if user and content.passages else None
        shown = results.note_result(state.results, content, turn, source, fingerprints, shared)
        if content.secrets and source & results.GIVES_LINKS:
            shown = note_links(shown, result.text, fingerprints)
        state = replace(state, results=shown)
    before = state.activity
    if policy.memory.activity:
        known = state.activity
        if known.held and found:
            # The host has run a call that was held, as it does in observe mode.
            known = activity.note_held_call_ran(known, turn, was_approved=False)
        secrets = fingerprints.each(content.secrets) if source & results.FROM_CREDENTIALS else []
        state = replace(state, activity=activity.note_result(known, content, turn, secrets))
    if user is None:
        return state, ()
    was_stored = bool(source & results.STORED_DATA)
    return state, result_update(user, result.text, turn, before, state.activity, was_stored)


def _note_request(
    policy: Policy, state: SessionState, text: str, fingerprints: Fingerprints
) -> SessionState:
    if not policy.memory.requests:
        return state
    request = user_request.note_message(
        state.request, read_request(text), state.turn, state.activity.changed_at, fingerprints
    )
    return replace(state, request=request)
