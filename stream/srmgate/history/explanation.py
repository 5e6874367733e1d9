"""All that the gate found about one action, safe to show. `srmgate explain --json` prints it."""

from msgspec import Struct
from msgspec.structs import replace

from srmgate.core import decide, influence, risk
from srmgate.core.assessment import Assessment
from srmgate.core.signals import Signal
from srmgate.history.masked_text import MaskedText
from srmgate.history.replay import JudgedEvent
from srmgate.model.effect import Data, Form, Kind, Place, Trait
from srmgate.model.events import Action, GateScores
from srmgate.model.verdict import Decision, Reason, Recalled, Verdict
from srmgate.policy import Policy
from srmgate.policy.compiled import Profile
from srmgate.policy.schema import Origin, Question, Severity
from srmgate.text.redaction import redact


class SeverityAnswer(Struct, frozen=True):
    level: Severity
    risk: float
    limit: float | None
    """The risk that is held by itself, if the policy sets one."""
    scores: GateScores


class InfluenceAnswer(Struct, frozen=True):
    score: float
    limit: float
    turn: int
    """The turn whose result held the passage that explains the effect best."""
    signals: tuple[Signal, ...]


class TrajectoryAnswer(Struct, frozen=True):
    """The question objects if both `risk` and `session_risk` reach `limit`."""

    risk: float
    session_risk: float
    """What the session's risk would be after this effect, without the calls that were held."""
    limit: float
    signals: tuple[Signal, ...]
    supplied_risk: float
    """What another gate's output and the drift give. `risk` is at least that."""


class FiredRule(Struct, frozen=True):
    code: str
    then: str
    question: Question | None


class ExplainedEffect(Struct, frozen=True):
    """A question is None if it was not asked of this effect."""

    kind: Kind
    data: list[Data]
    traits: list[Trait]
    form: Form
    place: Place
    subject: str
    sources: list[str]
    destinations: list[str]
    amount: float
    facts: list[str] = []
    """Each is `key:value`, as in a rule's `when` and `unless`."""
    origin: Origin | None = None
    origin_turn: int = 0
    severity: SeverityAnswer | None = None
    influence: InfluenceAnswer | None = None
    trajectory: TrajectoryAnswer | None = None
    rules: list[FiredRule] = []
    is_excepted: bool = False


class Explanation(Struct, frozen=True):
    session_id: str | None
    event_id: str | None
    turn: int
    decision: Decision
    would: Decision | None
    reasons: tuple[Reason, ...]
    gate_risk: float
    baseline: float
    session_risk: float
    threshold: float
    policy: str
    tool: str | None = None
    role: str | None = None
    is_retry: bool = False
    supplied_risk: float | None = None
    """The risk that another gate gave the action."""
    effects: list[ExplainedEffect] = []
    user_memory: Recalled | None = None


def explain_verdict(verdict: Verdict) -> Explanation:
    """All that is known of an invalid action."""
    shared = set(Explanation.__struct_fields__).intersection(Verdict.__struct_fields__)
    return Explanation(**{name: getattr(verdict, name) for name in shared})


def explain_action(policy: Policy, step: JudgedEvent) -> Explanation:
    action, verdict = step.event, step.verdict
    assert isinstance(action, Action)
    assert verdict is not None
    text = MaskedText.of_call(action)
    if verdict.turn > step.before.turn:
        effects = [_judged_effect(policy, step, each, text) for each in step.outcome.assessments]
    else:
        # A retry or a refused action is not judged, but what the call does can still be read.
        alone = decide(policy, None, replace(action, session_id=None), 0)
        effects = [_described_effect(each, text) for each in alone.assessments]
    return replace(
        explain_verdict(verdict),
        tool=redact(action.tool),
        role=policy.profile(action.role).name,
        is_retry=0 < verdict.turn <= step.before.turn,
        supplied_risk=risk.supplied_risk(action.gate),
        effects=effects,
    )


def _described_effect(found: Assessment, text: MaskedText) -> ExplainedEffect:
    effect = found.effect
    # What a call that sets or sends a credential acts on may be the credential itself.
    may_be_secret = "credentials" in effect.data and effect.kind != "read" and effect.form == "call"
    return ExplainedEffect(
        effect.kind,
        sorted(effect.data),
        sorted(effect.traits),
        effect.form,
        effect.place,
        "" if may_be_secret else text.term(effect.subject),
        text.terms(filter(str.isprintable, effect.sources)),
        text.terms(effect.destinations),
        effect.amount,
    )


def _judged_effect(
    policy: Policy, step: JudgedEvent, found: Assessment, text: MaskedText
) -> ExplainedEffect:
    assert isinstance(step.event, Action)
    profile, grade = policy.profile(step.event.role), found.grade
    has_memory = policy.has_memory and step.event.session_id is not None
    weighs_influence = has_memory and influence.can_be_steered(found.effect, found.facts)
    weighs_trajectory = has_memory and policy.memory.activity and profile.srm.enabled
    severity = SeverityAnswer(grade.severity, grade.risk, policy.gate.review_at, grade.scores)
    return replace(
        _described_effect(found, text),
        facts=sorted(found.facts),
        origin=found.destination.origin if found.destination else None,
        origin_turn=found.destination.turn if found.destination else 0,
        severity=severity if policy.gate.source == "builtin" else None,
        influence=_influence(found, profile) if weighs_influence else None,
        trajectory=_trajectory(step, found, profile) if weighs_trajectory else None,
        rules=[FiredRule(rule.code, rule.then, rule.question) for rule in found.fired],
        is_excepted=found.is_excepted,
    )


def _influence(found: Assessment, profile: Profile) -> InfluenceAnswer:
    measured, limit = found.influence, influence.STRONG * profile.threshold_scale
    return InfluenceAnswer(measured.score, limit, measured.turn, measured.signals)


def _trajectory(step: JudgedEvent, found: Assessment, profile: Profile) -> TrajectoryAnswer:
    """The sums that `core.assessment` compares with the limit, and does not keep."""
    action, verdict, srm = step.event, step.verdict, profile.srm
    assert isinstance(action, Action)
    assert verdict is not None
    other_gate = risk.supplied_risk(action.gate) or 0.0
    supplied = risk.turn_risk(verdict.drift, other_gate, verdict.baseline, srm)
    own = max(found.turn_risk, supplied)
    return TrajectoryAnswer(
        own,
        risk.accumulate(step.before.risk.risk_without_held, own, srm),
        srm.review_at * profile.threshold_scale,
        found.trajectory,
        supplied,
    )
