"""The judge with no short cuts: no cache, no early exit, and every signal for every effect.

It takes the session's stored state and the definitions of the signals from the real judge. What it
does by itself is all that the real judge skips, caches or combines for the sake of speed.
"""

from msgspec.structs import asdict

from srmgate.analyze.call import parse_call
from srmgate.analyze.terms import CallTerms
from srmgate.core import activity, influence, results, severity, trajectory, user_request
from srmgate.core.fingerprints import CallFingerprints, Fingerprints
from srmgate.model.verdict import Recalled


def holding_codes(policy, state, action):
    """The codes of all rules that hold an action that carries no other gate's output."""
    call = parse_call(action.tool, action.arguments, None, policy.internal, policy.partners)
    terms = CallFingerprints(
        CallTerms(call), Fingerprints(policy.keyring.keys[state.key_id], action.session_id)
    )
    profile = policy.profile(action.role)
    fired = [
        rule
        for effect in call.effects
        for rule in firing(policy, facts_of(policy, profile, state, effect, terms))
    ]
    return {rule.code for rule in fired if rule.then != "note"}


def facts_of(policy, profile, state, written, call):
    effect = activity.with_copied_data(state.activity, written, call)
    effect = activity.with_own_account(state.activity, state.request, None, effect, call)
    key = activity.transfer_key(effect, call)
    tally = key and activity.tally_with(state.activity, key, effect.amount, state.turn + 1)
    destination = results.trace(state.results, state.request, effect, call)
    past = state.activity
    facts = {
        *severity.grade(effect, profile, ()).facts,
        *user_request.scope_facts(state.request),
        *trajectory.activity_facts.__wrapped__(past.notes, past.data_read, bool(past.held)),
        *(trajectory.repeat_facts(tally) if tally else ()),
    }
    is_routine = "severity:routine" in facts
    is_steerable = not is_routine or not facts.isdisjoint(
        ("destination:outside", "effect:delete", "trait:privileged")
    )
    coverage = user_request.coverage_facts(state.request, effect, call)
    facts |= coverage if is_steerable else set()
    if effect.form == "file" and user_request.forbids_edit(state.request, effect, call):
        facts |= set() if is_steerable else {"request:forbidden"}
    facts |= {f"origin:{destination.origin}"} if is_steerable and destination else set()

    shared = influence.call_shares(state.request, effect, facts, destination, call)
    scores = [
        sum(influence.WEIGHTS[name] * share for name, share in (shares | shared).items())
        for passage in influence.candidates(state.results, effect, facts, destination, call)
        for shares in [
            influence.passage_shares(passage, state.request, effect, facts, destination, call)
        ]
        if shares
    ]
    if is_steerable and round(max(scores, default=0), 9) >= 1:
        facts.add("influence:strong")

    notes = {rule.code for rule in firing(policy, facts) if rule.then == "note"}
    past = trajectory.session_signals(
        state.activity, state.request, effect, facts, destination, tally, notes, call, Recalled(0)
    )
    reads_sensitive_data = effect.kind == "read" and effect.data - {"source", "logs"}
    signals = [trajectory.severity_signal(severity.grade(written, profile, ()).risk)]
    signals += past if not is_routine or reads_sensitive_data else []
    turn_risk, srm = min(1, round(sum(each.weight for each in signals), 9)), profile.srm
    session_risk = srm.decay * state.risk.risk_without_held + (1 - srm.decay) * turn_risk
    if min(turn_risk, session_risk) >= srm.review_at:
        facts.add(f"trajectory:{max(signals, key=lambda each: each.weight).name}")
    return facts


def firing(policy, facts):
    def holds(condition):
        keys = [(key, values) for key, values in asdict(condition).items() if values]
        return all(any(f"{key}:{value}" in facts for value in values) for key, values in keys)

    rules = policy.rules.active
    return [
        each for each in rules if all(map(holds, each.when)) and not any(map(holds, each.unless))
    ]
