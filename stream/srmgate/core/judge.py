"""One new action: read it, assess each of its effects, and give the verdict."""

from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from srmgate.analyze.call import Call, parse_call
from srmgate.analyze.terms import CallTerms
from srmgate.core import risk, trail, trajectory
from srmgate.core.assessment import Assessment, Turn, assess
from srmgate.core.call_memory import with_call
from srmgate.core.cases import Case
from srmgate.core.fingerprints import CallFingerprints, Fingerprints
from srmgate.core.fleet_updates import action_updates
from srmgate.core.given_links import without_tokens
from srmgate.core.reasons import gate_finding, lock_finding, rule_findings, summarise
from srmgate.core.retries import rounded
from srmgate.core.risk import Vector
from srmgate.core.severity import Grade, grade, vector_of
from srmgate.core.user_memory import User, recall
from srmgate.core.user_request import scope_facts
from srmgate.model.events import Action
from srmgate.model.fleet import FleetUpdate
from srmgate.model.state import SessionState
from srmgate.model.verdict import Verdict
from srmgate.policy.compiled import Policy
from srmgate.policy.rules import Facts

# How far above the session's baseline another gate's risk must be to count as a risky step.
_RISKY_EXCESS = 0.25
# For the numbers of a verdict that seldom change from turn to turn.
_rounded_often = lru_cache(maxsize=4096)(rounded)


class Judgement(Struct, frozen=True, gc=False):
    state: SessionState
    verdict: Verdict
    assessments: list[Assessment]
    updates: tuple[FleetUpdate, ...] = ()


class _CallGrade(Struct, frozen=True):
    """The grades of a call's effects, taken together."""

    risk: float
    vector: Vector
    may_use_the_past: bool
    outline: str


def judge(
    policy: Policy,
    state: SessionState,
    action: Action,
    digest: str,
    supplied: float,
    fingerprints: Fingerprints | None,
    user: User | None,
) -> Judgement:
    """`supplied` is another gate's risk. Without `fingerprints` the action has no session."""
    profile, number = policy.profile(action.role), state.turn + 1
    srm, is_builtin = profile.srm, policy.gate.source == "builtin"
    has_srm = fingerprints is not None and srm.enabled
    call = read_call(policy, action) if policy.reads_calls else None
    if call and fingerprints and state.results.links:
        bare = without_tokens(state.results, action, call, fingerprints)
        call = call if bare is action else read_call(policy, bare)
    effects = call.effects if call else ()
    grades = [grade(effect, profile, policy.own_files) for effect in effects]
    graded = _together(*dict.fromkeys(grades))
    # The baseline learns only from the gate in charge. If another gate's output could raise it,
    # that output would lower the risk of every later turn.
    own_risk = graded.risk if is_builtin else supplied
    gate_risk = supplied if supplied > own_risk else own_risk

    memory, drift = state.risk, 0.0
    if has_srm:
        supplied_vector = action.gate.vector if action.gate else None
        vector = graded.vector if is_builtin and supplied_vector is None else None
        memory, drift = trajectory.observe(memory, own_risk, vector, supplied_vector, number, srm)
    terms = recalled = None
    is_risky = supplied - memory.baseline >= _RISKY_EXCESS
    if call and fingerprints and policy.has_memory:
        terms = CallFingerprints(CallTerms(call), fingerprints)
        if user:
            recalled = recall(user, terms.terms, graded.may_use_the_past or is_risky)
    turn = Turn(
        policy,
        profile,
        state,
        _facts(policy, state, action.tool, is_risky) if call else frozenset(),
        Case(policy, call) if call and policy.rules.names_cases else None,
        terms,
        risk.turn_risk(drift, supplied, memory.baseline, srm),
        recalled,
    )

    found, has_fired = [], False
    for effect, each in zip(effects, grades, strict=True):
        found.append(assess(turn, effect, each))
        has_fired = has_fired or bool(found[-1].fired)
    findings = rule_findings(turn, action.tool, call, found) if call and has_fired else []
    if policy.gate.review_at is not None and gate_risk >= policy.gate.review_at:
        findings.append(gate_finding(gate_risk))
    if has_srm:
        held_risk = gate_risk if findings else 0.0
        turn_risk = _turn_risk(turn, found, supplied, held_risk, drift, memory.baseline)
        # Review comes first: however low the threshold, a session's first risky action does not
        # block it. The paper's equations alone, and another gate's risk, still can.
        is_papers = not policy.memory.activity or turn.supplied_risk >= turn_risk
        may_block = is_papers or bool(memory.risky_turns)
        memory = trajectory.advance(memory, turn_risk, bool(findings), may_block, number, srm)
    if memory.latched_at or state.operators.is_blocked:
        findings.append(lock_finding(number, memory, profile))

    decision, reasons = summarise(findings) if findings else ("allow", ())
    observes = profile.observes or action.already_ran
    verdict = Verdict(
        action.session_id,
        action.event_id,
        number,
        "allow" if observes else decision,
        _rounded_often(gate_risk),
        _rounded_often(memory.baseline),
        drift and rounded(drift),
        memory.risk and rounded(memory.risk),
        _rounded_often(srm.threshold),
        reasons,
        policy.digest,
        digest,
        decision if observes else None,
        None,
        recalled,
    )
    outline = trail.extended(state, action, profile.name, graded.outline, gate_risk, decision)
    state = replace(state, turn=number, risk=memory, trail=outline)
    if terms is None:
        return Judgement(state, verdict, found)
    state = with_call(state, policy, terms, action.call_id, found, decision != "allow")
    updates = action_updates(user, turn, found, state, verdict) if user else ()
    return Judgement(state, verdict, found, updates)


def read_call(policy: Policy, action: Action) -> Call:
    described = policy.described(action.tool)
    return parse_call(
        action.tool, action.arguments, described, policy.internal, policy.partners, action.tool_spec
    )


@lru_cache(maxsize=4096)
def _together(*grades: Grade) -> _CallGrade:
    return _CallGrade(
        max((each.risk for each in grades), default=0.0),
        vector_of(frozenset().union(*(each.dimensions for each in grades))),
        any(trajectory.may_use_the_past(each.sort, each.facts) for each in grades),
        trail.outline([each.sort for each in grades]),
    )


def _facts(policy: Policy, state: SessionState, tool: str, is_risky: bool) -> Facts:
    """The facts of the whole action. `is_risky` is what another gate says of it."""
    facts, past = scope_facts(state.request).union(policy.rules.tool_facts(tool)), state.activity
    if policy.memory.activity:
        facts |= trajectory.activity_facts(past.notes, past.data_read, bool(past.held))
    if is_risky:
        facts |= {"other_gate:risky"}
    if state.results.flooded_at:
        facts |= {"session:flooded"}
    return facts


def _turn_risk(
    turn: Turn,
    found: list[Assessment],
    supplied: float,
    held_risk: float,
    drift: float,
    baseline: float,
) -> float:
    """What the turn feeds the session risk. `held_risk` is the gate risk of a call that is held."""
    policy, parameters = turn.policy, turn.profile.srm
    if policy.memory.activity:
        highest = max(turn.supplied_risk, held_risk)
        for each in found:
            if each.turn_risk > highest and not each.is_excepted:
                highest = each.turn_risk
        return highest
    if turn.state.turn < parameters.warmup:
        return 0.0
    if policy.gate.source != "builtin":
        return turn.supplied_risk
    own = [each.grade.risk for each in found if not each.is_excepted]
    return risk.turn_risk(drift, max(supplied, *own, 0.0), baseline, parameters)
