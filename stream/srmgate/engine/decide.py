"""One event, judged: a pure function of the policy, the session's state and the event."""

from msgspec import Struct
from msgspec.structs import replace

from srmgate.engine.alerts import report
from srmgate.engine.findings import Examination, Finding, examine
from srmgate.engine.grading import NO_GATE_OUTPUT, read_gates, risk_findings, supplied_risk
from srmgate.engine.refusal import refusal
from srmgate.memory import receipts
from srmgate.memory.fingerprints import Fingerprints
from srmgate.memory.mentions import Mentions
from srmgate.memory.receipts import DECIMALS
from srmgate.memory.session import expect_result, note_context
from srmgate.memory.trajectory import advance
from srmgate.model.alert import Alert
from srmgate.model.events import Action, Event, Result, UserMessage, action_digest
from srmgate.model.state import SessionState
from srmgate.model.verdict import Reason, Verdict
from srmgate.parse.call import parse_call
from srmgate.policy import Policy

_NEW_SESSION = SessionState()
_ID_REUSED = Reason(
    "event-id-reused",
    "An earlier action of this session had the same event id and other content. "
    "Give each action its own id",
    (),
)


class Outcome(Struct, frozen=True):
    """`state` is None for an event with no session, and the same object if nothing changed."""

    state: SessionState | None
    verdict: Verdict | None = None
    alerts: tuple[Alert, ...] = ()


def decide(policy: Policy, state: SessionState | None, event: Event, received_ms: int) -> Outcome:
    """`received_ms` is the time that alerts carry. No verdict depends on it."""
    if event.session_id is None:
        if not isinstance(event, Action):
            return Outcome(None)
        alone = _judge(policy, _NEW_SESSION, event, action_digest(event), None, received_ms)
        return Outcome(None, alone.verdict, alone.alerts)
    state = state or _NEW_SESSION
    fingerprints = Fingerprints(policy.key, event.session_id)
    if isinstance(event, Action):
        return _judge_once(policy, state, event, fingerprints, received_ms)
    return Outcome(_note_once(policy, state, event, fingerprints))


def _note_once(
    policy: Policy, state: SessionState, event: UserMessage | Result, fingerprints: Fingerprints
) -> SessionState:
    if not policy.remembers_effects:
        return state
    if event.event_id is not None:
        receipt = fingerprints.of(f"{event.event_id}\0{event.text}")
        if receipt in state.receipts.context:
            return state
        state = replace(state, receipts=receipts.note_context(state.receipts, receipt))
    return note_context(state, policy.memory, event, fingerprints)


def _judge_once(
    policy: Policy,
    state: SessionState,
    action: Action,
    fingerprints: Fingerprints,
    received_ms: int,
) -> Outcome:
    digest = action_digest(action)
    if action.event_id is None:
        return _judge(policy, state, action, digest, fingerprints, received_ms)
    event = fingerprints.of(action.event_id)
    content = fingerprints.of(f"{digest} {action.role} {supplied_risk(action.gate)}")
    if event in state.receipts.verdicts:
        refused = refusal(policy, action.session_id, action.event_id, digest, _ID_REUSED)
        first = receipts.first_verdict(state.receipts, event, content, like=refused)
        return Outcome(state, first or refused)
    outcome = _judge(policy, state, action, digest, fingerprints, received_ms)
    assert outcome.state and outcome.verdict
    noted = receipts.note_verdict(outcome.state.receipts, event, content, outcome.verdict)
    return Outcome(replace(outcome.state, receipts=noted), outcome.verdict, outcome.alerts)


def _judge(
    policy: Policy,
    state: SessionState,
    action: Action,
    digest: str,
    fingerprints: Fingerprints | None,
    received_ms: int,
) -> Outcome:
    profile, turn = policy.profile(action.role), state.turn + 1
    is_external = policy.gate.source == "external"
    if is_external and supplied_risk(action.gate) is None:
        verdict = refusal(policy, action.session_id, action.event_id, digest, NO_GATE_OUTPUT)
        incident, alerts = report(policy, profile, state.incident, action, verdict, received_ms)
        return Outcome(replace(state, incident=incident), verdict, alerts)

    examined, known = Examination([], [], state.ledger), state.receipts
    if not is_external or policy.remembers_effects:
        description = policy.described(action.tool)
        call = parse_call(
            action.tool, action.arguments, description, policy.internal, policy.partners
        )
        mentions = (
            Mentions(call, fingerprints) if fingerprints and policy.remembers_effects else None
        )
        examined = examine(policy, profile, state, action.tool, call, mentions)
        if mentions:
            known = expect_result(state, mentions, action.call_id)

    reading = read_gates(policy, profile, action.gate, examined.effects)
    risk, drift = state.risk, 0.0
    if fingerprints:
        risk, drift = advance(risk, reading, turn, profile.srm, policy.memory)
    findings = examined.findings + risk_findings(
        policy, profile, reading.risk, state.risk, risk, turn
    )
    findings.sort(key=_gravest_first)
    verdict = Verdict(
        action.session_id,
        action.event_id,
        turn,
        findings[0].decision if findings else "allow",
        round(reading.risk, DECIMALS),
        round(risk.baseline, DECIMALS),
        round(drift, DECIMALS),
        round(risk.risk, DECIMALS),
        round(profile.srm.threshold, DECIMALS),
        tuple([finding.reason for finding in findings]),
        policy.digest,
        digest,
    )
    incident, alerts = state.incident, ()
    if findings:
        incident, alerts = report(policy, profile, incident, action, verdict, received_ms)
    after = replace(
        state, turn=turn, risk=risk, ledger=examined.ledger, receipts=known, incident=incident
    )
    return Outcome(after, verdict, alerts)


def _gravest_first(finding: Finding) -> tuple[bool, str]:
    return finding.decision != "block", finding.reason.code
