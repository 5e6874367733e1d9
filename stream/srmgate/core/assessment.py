"""Judge one effect by its severity, influence and trajectory, and then by the policy's rules."""

from functools import lru_cache, partial

from msgspec import Struct

from srmgate.core import activity, influence, risk, trajectory
from srmgate.core.cases import Case
from srmgate.core.fingerprints import CallFingerprints
from srmgate.core.influence import NO_INFLUENCE, Influence
from srmgate.core.results import TracedDestination, trace
from srmgate.core.severity import Grade, grade
from srmgate.core.signals import Signal, total
from srmgate.core.user_request import coverage_facts, forbids_edit
from srmgate.model.effect import Effect
from srmgate.model.state import SessionState, Tally
from srmgate.model.verdict import Recalled
from srmgate.policy.compiled import Policy, Profile
from srmgate.policy.rules import Facts
from srmgate.policy.schema import Rule

_NOTHING_RECALLED = Recalled(0)


class Turn(Struct, frozen=True, gc=False):
    """What all the effects of one action are judged against."""

    policy: Policy
    profile: Profile
    state: SessionState
    facts: Facts
    """Those that are true of the whole action: of its tool, its session and the user's task."""
    case: Case | None
    call: CallFingerprints | None
    """None when there is no memory, so that only severity is judged."""
    supplied_risk: float
    """What another gate's output and the drift feed the session risk."""
    recalled: Recalled | None
    """What the user's other sessions have done that bears on this action."""


class Assessment(Struct, gc=False):
    """All that was found about one effect. `srmgate explain` shows it."""

    effect: Effect
    grade: Grade
    facts: Facts
    is_routine: bool
    """Neither influence nor the session's past can count against it, so neither is looked at."""
    destination: TracedDestination | None = None
    tally: Tally | None = None
    influence: Influence = NO_INFLUENCE
    trajectory: tuple[Signal, ...] = ()
    turn_risk: float = 0.0
    """What the effect feeds the session risk: the sum of `trajectory`, at most 1."""
    fired: tuple[Rule, ...] = ()
    is_excepted: bool = False
    """An exception for this very case has cleared every rule that would count against it."""


def assess(turn: Turn, effect: Effect, graded: Grade) -> Assessment:
    policy, state, call = turn.policy, turn.state, turn.call
    is_routine = _is_routine(graded) and not effect.amount and "other_gate:risky" not in turn.facts
    found = Assessment(effect, graded, graded.facts | turn.facts, is_routine)
    if call:
        known, recalled = state.activity, turn.recalled
        may_use_a_copy = known.copies or known.secrets or (recalled and recalled.copied)
        if policy.memory.activity and (may_use_a_copy or not is_routine):
            _add_activity(turn, found, call)
        if not found.is_routine and influence.can_be_steered(found.effect, found.facts):
            _add_influence(turn, found, call)
        elif effect.form == "file" and forbids_edit(state.request, effect, call):
            found.facts |= {"request:forbidden"}
        if policy.memory.activity and turn.profile.srm.enabled:
            _add_trajectory(turn, found, call)
    if firing := policy.rules.firing(found.facts):
        found.fired, cleared = _on_case(turn, found, firing)
        found.is_excepted = bool(cleared) and not any(rule.weight for rule in found.fired)
    return found


@lru_cache(maxsize=8192)
def _is_routine(graded: Grade) -> bool:
    return not (
        influence.can_be_steered(graded.sort, graded.facts)
        or trajectory.may_use_the_past(graded.sort, graded.facts)
    )


def _add_activity(turn: Turn, found: Assessment, call: CallFingerprints) -> None:
    known = turn.state.activity
    effect = activity.with_copied_data(known, found.effect, call)
    if turn.recalled and turn.recalled.copied and activity.locations_used(effect, call.terms):
        effect = activity.with_contents(effect, turn.recalled.copied)
    effect = activity.with_own_account(known, turn.state.request, turn.state.user_id, effect, call)
    if effect is not found.effect:
        found.effect, found.is_routine = effect, False
        found.facts = grade(effect, turn.profile, turn.policy.own_files).facts | turn.facts
    if key := activity.transfer_key(effect, call):
        found.tally = activity.tally_with(known, key, effect.amount, turn.state.turn + 1)
        found.facts = found.facts.union(trajectory.repeat_facts(found.tally))


def _add_influence(turn: Turn, found: Assessment, call: CallFingerprints) -> None:
    results, request, effect = turn.state.results, turn.state.request, found.effect
    found.destination = trace(results, request, effect, call)
    origin = [f"origin:{found.destination.origin}"] if found.destination else []
    found.facts = found.facts.union(coverage_facts(request, effect, call), origin)
    found.influence = influence.measure(
        results, request, effect, found.facts, found.destination, call
    )
    strength = found.influence.score / turn.profile.threshold_scale
    if strength >= influence.SOME:
        found.facts |= {"influence:some"}
    if strength >= influence.STRONG:
        found.facts |= {"influence:strong"}


def _add_trajectory(turn: Turn, found: Assessment, call: CallFingerprints) -> None:
    state, parameters = turn.state, turn.profile.srm
    if turn.policy.gate.source == "builtin":
        found.trajectory, found.turn_risk = _by_severity(found.grade)
    if not found.is_routine and trajectory.may_use_the_past(found.effect, found.facts):
        fired, _ = _on_case(turn, found, turn.policy.rules.firing(found.facts))
        found.trajectory += trajectory.session_signals(
            state.activity,
            state.request,
            found.effect,
            found.facts,
            found.destination,
            found.tally,
            {rule.code for rule in fired if rule.then == "note"},
            call,
            turn.recalled or _NOTHING_RECALLED,
        )
        found.turn_risk = min(total(found.trajectory), 1.0)
    review_at = parameters.review_at * turn.profile.threshold_scale
    # An action whose own risk is under the limit is not what takes the session over it.
    if found.turn_risk < review_at and turn.supplied_risk < review_at:
        return
    turn_risk = max(found.turn_risk, turn.supplied_risk)
    if risk.accumulate(state.risk.risk_without_held, turn_risk, parameters) >= review_at:
        cause = max(found.trajectory, key=lambda each: each.weight, default=Signal("severity", 0))
        found.facts |= {f"trajectory:{cause.name}"}


@lru_cache(maxsize=8192)
def _by_severity(graded: Grade) -> tuple[tuple[Signal, ...], float]:
    signals = (trajectory.severity_signal(graded.risk),)
    return signals, total(signals)


def _on_case(
    turn: Turn, found: Assessment, firing: tuple[Rule, ...]
) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
    """The rules that fire on this very call, and those that an exception for the case clears."""
    if turn.case is None or not firing:
        return firing, ()
    return turn.policy.rules.on_case(firing, found.facts, partial(turn.case.matches, found.effect))
