"""One event, counted once: a pure function of the policy, the session's state and the event."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from srmgate.core import context, retries, reviews, stops
from srmgate.core.alerts import report
from srmgate.core.assessment import Assessment
from srmgate.core.commands import expire_approval
from srmgate.core.fingerprints import Fingerprints
from srmgate.core.judge import Judgement, judge
from srmgate.core.refusal import ID_REUSED, NO_GATE_OUTPUT, OTHER_SECRET, refusal
from srmgate.core.results import note_unread
from srmgate.core.risk import supplied_risk
from srmgate.core.user_memory import User
from srmgate.model.alert import Alert
from srmgate.model.events import Action, Event, Result, UserMessage, action_digest
from srmgate.model.fleet import FleetUpdate, UserMemory
from srmgate.model.state import SessionState
from srmgate.model.verdict import Recalled, Verdict
from srmgate.policy import Policy


class Outcome(Struct, frozen=True, gc=False):
    """`state` is None for an event with no session, and the same object if nothing changed."""

    state: SessionState | None
    verdict: Verdict | None = None
    alerts: tuple[Alert, ...] = ()
    assessments: Sequence[Assessment] = ()
    """What was found about each effect of an action that was judged."""
    updates: tuple[FleetUpdate, ...] = ()
    """What the event adds to the memory across sessions."""


class FleetView(Struct, frozen=True, gc=False):
    """The memory across sessions, as one event meets it."""

    user: UserMemory | None = None
    """The memory of the event's user."""
    stops: frozenset[str] = frozenset()
    """The targets of the stop switches that are on."""
    recorded: Recalled | None = None
    """In an audit, what the verdict recorded of the user's memory. It stands in for `user`."""


NO_FLEET = FleetView()
_NEW_USER = UserMemory()
_fingerprints_of = lru_cache(maxsize=1024)(Fingerprints)


def user_of(state: SessionState | None, user_id: str | None) -> str | None:
    """An event with no `user_id` belongs to the user of its session."""
    return user_id or (state.user_id if state else None)


def decide(
    policy: Policy,
    state: SessionState | None,
    event: Event,
    received_ms: int,
    fleet: FleetView = NO_FLEET,
) -> Outcome:
    """`received_ms` is the time that alerts carry.

    It also ends an approval that is too old. That is recorded as a ruling, so the events and the
    rulings still give every verdict with no clock.
    """
    state = state or SessionState(key_id=policy.keyring.current_id)
    if event.user_id and event.user_id != state.user_id:
        state = replace(state, user_id=event.user_id)
    if fleet.stops and (stopped := _stopped(policy, state, event, fleet.stops, received_ms)):
        if stopped.verdict and not stopped.verdict.would:
            return stopped
        # In observe mode the action runs all the same, so its session must remember it.
        judged = decide(
            policy, stopped.state, event, received_ms, replace(fleet, stops=frozenset())
        )
        return replace(judged, alerts=stopped.alerts + judged.alerts)
    if event.session_id is None:
        if not isinstance(event, Action):
            return Outcome(None)
        alone = _judge(
            policy, state, event, action_digest(event), supplied_risk(event.gate), None, None
        )
        _, alerts = report(policy, alone.state, event, alone.verdict, received_ms)
        return Outcome(None, alone.verdict, alerts, alone.assessments)
    if (key := policy.keyring.keys.get(state.key_id)) is None:
        return _without_key(policy, state, event, received_ms)
    fingerprints, user = _fingerprints_of(key, event.session_id), None
    if state.user_id and policy.memory.users and policy.memory.activity:
        memory = fleet.user or _NEW_USER
        user = User(state.user_id, event.session_id, memory, policy.keyring, fleet.recorded)
    if isinstance(event, Action):
        return _judge_once(policy, state, event, fingerprints, user, received_ms)
    state, updates = _note_once(policy, state, event, fingerprints, user)
    return Outcome(state, updates=updates)


def _stopped(
    policy: Policy, state: SessionState, event: Event, switches: frozenset[str], received_ms: int
) -> Outcome | None:
    """A stop comes before all else, so it also covers a retry and an action that was approved."""
    if not isinstance(event, Action):
        return None
    if (target := stops.switch_for(policy, event, state.user_id, switches)) is None:
        return None
    verdict = replace(
        refusal(policy, event, action_digest(event), stops.reason_for(target)), stop=target
    )
    state, alerts = report(policy, state, event, verdict, received_ms)
    return Outcome(state if event.session_id else None, verdict, alerts)


def _without_key(policy: Policy, state: SessionState, event: Event, received_ms: int) -> Outcome:
    """Under any other key no fingerprint would match, and the session would seem new."""
    if isinstance(event, Action):
        verdict = refusal(policy, event, action_digest(event), OTHER_SECRET)
        state, alerts = report(policy, state, event, verdict, received_ms)
        return Outcome(state, verdict, alerts)
    if isinstance(event, Result):
        # If the key comes back, the session must not go on as if this result had never come.
        state = replace(state, results=note_unread(state.results, state.turn))
    return Outcome(state)


def _judge_once(
    policy: Policy,
    state: SessionState,
    action: Action,
    fingerprints: Fingerprints,
    user: User | None,
    received_ms: int,
) -> Outcome:
    """A retry of an action gets the verdict that the action already has."""
    digest, supplied = action_digest(action), supplied_risk(action.gate)
    event = fingerprints.of(action.event_id or "")
    # The `allow` of a call that had already run must not answer one that has not.
    ran = " ran" if action.already_ran else ""
    content = fingerprints.of(f"{digest} {action.role} {supplied}{ran}")
    review = reviews.find(state, action.event_id) if state.operators.reviews else None
    assessments: Sequence[Assessment] = ()
    updates: tuple[FleetUpdate, ...] = ()
    if packed := retries.find_verdict(state.retries, event) or (review and review.verdict):
        if retries.is_for(packed, content):
            first = retries.unpack(
                packed, state.retries, action.session_id, action.event_id, digest
            )
            if review and reviews.is_overdue(review, received_ms):
                ended = expire_approval(policy, state, first, received_ms)
                return Outcome(ended.state, ended.verdicts[0], ended.alerts)
            return Outcome(
                state, reviews.current_verdict(state, review, first) if review else first
            )
        verdict = refusal(policy, action, digest, ID_REUSED)
    else:
        judged = _judge(policy, state, action, digest, supplied, fingerprints, user)
        state, verdict = judged.state, judged.verdict
        assessments, updates = judged.assessments, judged.updates
        if action.event_id is not None:
            packed = retries.pack(event, content, verdict)
            state = replace(state, retries=retries.note_verdict(state.retries, packed, verdict))
            if verdict.decision == "review":
                state = reviews.opened(state, verdict, packed, action.call_id, fingerprints)
    state, alerts = report(policy, state, action, verdict, received_ms)
    return Outcome(state, verdict, alerts, assessments, updates)


def _judge(
    policy: Policy,
    state: SessionState,
    action: Action,
    digest: str,
    supplied: float | None,
    fingerprints: Fingerprints | None,
    user: User | None,
) -> Judgement:
    if supplied is None and policy.gate.source == "external":
        return Judgement(state, refusal(policy, action, digest, NO_GATE_OUTPUT), [])
    return judge(policy, state, action, digest, supplied or 0.0, fingerprints, user)


def _note_once(
    policy: Policy,
    state: SessionState,
    event: UserMessage | Result,
    fingerprints: Fingerprints,
    user: User | None,
) -> context.Noted:
    if event.event_id is not None and policy.has_memory:
        mark = fingerprints.of(f"{event.event_id}\0{event.text}")
        if mark in state.retries.context:
            return state, ()
        state = replace(state, retries=retries.note_context(state.retries, mark))
    if isinstance(event, Result):
        return context.note_result(policy, state, event, fingerprints, user)
    return context.note_message(policy, state, event, fingerprints)
