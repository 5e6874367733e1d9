"""One new action: its effects, the rules' findings and the risk, combined into a verdict."""

from msgspec.structs import replace

from srmgate.engine.findings import Examination, examine
from srmgate.engine.grading import read_gates, risk_findings, supplied_risk
from srmgate.engine.reasons import Finding, told
from srmgate.engine.refusal import BLOCKED_BY_OPERATOR, NO_GATE_OUTPUT, refusal
from srmgate.engine.trail import extended
from srmgate.memory.fingerprints import Fingerprints
from srmgate.memory.mentions import Mentions
from srmgate.memory.receipts import DECIMALS
from srmgate.memory.session import expect_result
from srmgate.memory.trajectory import advance
from srmgate.model.effect import Effect
from srmgate.model.events import Action
from srmgate.model.state import SessionState
from srmgate.model.verdict import Verdict
from srmgate.parse.call import parse_call
from srmgate.policy import Policy


def judge(
    policy: Policy,
    state: SessionState,
    action: Action,
    digest: str,
    fingerprints: Fingerprints | None,
) -> tuple[SessionState, Verdict]:
    """Without `fingerprints` the action has no session, and the gate judges it alone."""
    is_external = policy.gate.source == "external"
    if is_external and supplied_risk(action.gate) is None:
        return state, refusal(policy, action, digest, NO_GATE_OUTPUT)
    profile, turn = policy.profile(action.role), state.turn + 1

    examined, mentions = Examination([], [], state.ledger), None
    effects: tuple[Effect, ...] = ()
    if not is_external or policy.remembers_effects:
        described = policy.described(action.tool)
        call = parse_call(
            action.tool, action.arguments, described, policy.internal, policy.partners
        )
        mentions = (
            Mentions(call, fingerprints) if fingerprints and policy.remembers_effects else None
        )
        examined = examine(policy, profile, state, action.tool, call, mentions)
        effects = call.effects

    reading = read_gates(policy, profile, action.gate, examined.effects)
    risk, drift = state.risk, 0.0
    if fingerprints:
        risk, drift = advance(risk, reading, turn, profile.srm, policy.memory)
    graded = risk_findings(policy, profile, reading.risk, state.risk, risk, turn)
    if state.oversight.is_blocked and not risk.latched_at:
        graded.append(Finding("block", BLOCKED_BY_OPERATOR))
    decision, reasons = told(examined.findings + graded)
    verdict = Verdict(
        action.session_id,
        action.event_id,
        turn,
        "allow" if profile.observes else decision,
        round(reading.risk, DECIMALS),
        round(risk.baseline, DECIMALS),
        round(drift, DECIMALS),
        round(risk.risk, DECIMALS),
        round(profile.srm.threshold, DECIMALS),
        reasons,
        policy.digest,
        digest,
        would=decision if profile.observes else None,
    )
    trail = extended(state, action, profile.name, effects, verdict)
    state = replace(state, turn=turn, risk=risk, ledger=examined.ledger, trail=trail)
    return expect_result(state, mentions, action.call_id) if mentions else state, verdict
