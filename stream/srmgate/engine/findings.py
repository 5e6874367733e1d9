"""Running the policy's rules over each effect of an action."""

from functools import partial

from msgspec import Struct

from srmgate.engine.case import Case
from srmgate.engine.reasons import Finding, action_clauses, reason_for
from srmgate.engine.trail import outline
from srmgate.gate.facts import effect_facts
from srmgate.gate.grading import grade
from srmgate.memory import ledger
from srmgate.memory.mentions import Mentions
from srmgate.memory.risk import gate_risk
from srmgate.memory.session import clauses, recall
from srmgate.memory.trajectory import may_stand_out
from srmgate.model.state import Ledger, SessionState
from srmgate.parse.call import Call
from srmgate.policy.compiled import Policy, Profile
from srmgate.policy.rules import Facts


class Weighed(Struct, frozen=True):
    """One effect: the dimensions that it touches, and all that is known of it."""

    touched: frozenset[str]
    facts: Facts
    is_doubted: bool
    """A rule holds it, or notes it with some weight."""


class Examination(Struct, frozen=True):
    """What the rules found in an action, and the ledger after it."""

    findings: list[Finding]
    effects: list[Weighed]
    ledger: Ledger | None
    does: str


def examine(
    policy: Policy,
    profile: Profile,
    state: SessionState,
    tool: str,
    call: Call,
    mentions: Mentions | None,
) -> Examination:
    """Without `mentions` there is no memory, and only the gate's facts are known."""
    named = policy.rules.tool_facts(tool)
    case = Case(policy, call) if policy.rules.names_cases else None
    findings: dict[str, Finding] = {}
    notes: dict[str, float] = {}
    weighed = []
    entered, turn = state.ledger, state.turn + 1
    for effect in call.effects:
        facts, touched = effect_facts(effect, profile, policy.own_files)
        facts = facts.union(named) if named else facts
        risk = gate_risk(grade(touched, profile).scores)
        is_weighed = may_stand_out(state.risk, risk, turn, profile.srm)
        recollection = mentions and recall(
            state, policy.memory, effect, mentions, policy.rules, facts, is_weighed
        )
        facts = facts | recollection.facts if recollection else facts
        firing = policy.rules.firing(facts)
        if case and firing:
            meets = partial(case.meets, effect)
            firing = tuple(r for r in firing if policy.rules.fires_on_case(r, facts, meets))
        weighed.append(Weighed(touched, facts, any(rule.weight for rule in firing)))
        for rule in firing:
            if rule.then == "note":
                notes[rule.code] = rule.weight
            elif rule.then != "off" and rule.code not in findings:
                known = action_clauses(profile.name, tool, call, effect)
                known |= clauses(state, rule, effect, recollection) if recollection else {}
                findings[rule.code] = Finding(rule.then, reason_for(rule, known, turn))
        if recollection and policy.memory.ledger:
            entered = ledger.note_effect(entered, effect, recollection.tally, turn)
    if mentions and policy.memory.ledger:
        entered = ledger.note_signs(entered, notes, turn) if notes else entered
        entered = ledger.note_hold(entered, turn) if findings else entered
    return Examination(list(findings.values()), weighed, entered, outline(call.effects))
