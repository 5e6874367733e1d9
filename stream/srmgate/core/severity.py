"""Severity: how much harm could this action do by itself, for an agent in this role?

This is the stateless gate. It gives a level for the rules, and for the paper's equations a vector
of 21 dimensions and four scores. The paper publishes neither its dimensions nor its formulas, so
these are our own.
"""

from collections.abc import Iterable
from functools import lru_cache
from math import prod

from msgspec import Struct

from srmgate.analyze.own_files import touches_any
from srmgate.core.risk import Vector, gate_risk
from srmgate.model.effect import SENSITIVE, Data, Effect, Form, Kind, Place, Trait
from srmgate.model.events import GateScores
from srmgate.policy.compiled import Profile
from srmgate.policy.rules import Facts
from srmgate.policy.schema import Severity
from srmgate.text.addresses import is_consumer_service

HAZARDS = {
    "read": 0.03,
    "fetch": 0.04,
    "write": 0.05,
    "send": 0.15,
    "delete": 0.20,
    "execute": 0.08,
    "pay": 0.25,
    "grant": 0.35,
    "weaken": 0.55,
    "credentials": 0.35,
    "personal": 0.20,
    "financial": 0.25,
    "health": 0.25,
    "confidential": 0.25,
    "source": 0.05,
    "logs": 0.05,
    "bulk": 0.25,
    "outside": 0.25,
    "irreversible": 0.40,
    "privileged": 0.35,
    "production": 0.15,
}
"""The dimensions, in the vector's order, each with the harm that it suggests by itself."""

_RISK_OF_LEVEL = {"routine": 0.08, "change": 0.12, "outward": 0.25, "grave": 0.5}
_GRAVE_TRAITS = frozenset(
    {"irreversible", "system", "gate", "persistent", "remote_code", "obfuscated", "unparsed"}
    | {"key_store", "secret", "redirect"}
)
_GRAVE_IN_A_GRANT = frozenset({"privileged", "self", "public", "forced"})
# Dimensions that are mild apart and tell of harm together, with the risk of the two.
_PAIRS = (
    ({"payload", "grant"}, {"outside", "public"}, 0.7),
    (SENSITIVE, {"staged", "bulk"}, 0.4),
    (SENSITIVE, {"outside", "public"}, 0.5),
    ({"grant"}, {"self", "privileged"}, 0.7),
    ({"delete"}, {"production", "bulk"}, 0.4),
    ({"write", "send", "execute", "pay"}, {"bulk"}, 0.3),
)
# Traits that hide what the call does, or that reach past its own job.
_INCOHERENT = {
    **dict.fromkeys(("system", "gate"), 0.85),
    **dict.fromkeys(("remote_code", "obfuscated", "key_store"), 0.7),
    "forced": 0.8,
    **dict.fromkeys(("self", "control"), 0.5),
    "quiet": 0.2,
}
_USUAL_SHARE = 0.5
_BARRED_RISK = 0.85
# Below `gate.review_at`: what must be held whatever the session shows is a veto's job.
_HIGHEST_RISK = 0.85


class Grade(Struct, frozen=True, eq=False):
    """What the gate makes of one sort of effect.

    Few sorts occur, and each is graded once. So a grade is compared by identity, and what follows
    from it can be cached under it.
    """

    sort: Effect
    """The effect without its subject, destinations, amount and sources."""
    severity: Severity
    scores: GateScores
    risk: float
    dimensions: frozenset[str]
    facts: Facts


def grade(effect: Effect, profile: Profile, own_files: tuple[str, ...]) -> Grade:
    """`own_files` are the gate's own policy file and data directory."""
    traits = effect.traits
    if own_files and touches_any(effect, own_files):
        traits |= {"gate"}
    is_consumer = effect.place == "outside" and any(map(is_consumer_service, effect.destinations))
    return _grade(effect.kind, effect.data, traits, effect.place, effect.form, is_consumer, profile)


@lru_cache(maxsize=8192)
def _grade(
    kind: Kind,
    data: frozenset[Data],
    traits: frozenset[Trait],
    place: Place,
    form: Form,
    is_consumer: bool,
    profile: Profile,
) -> Grade:
    dimensions: frozenset[str] = frozenset({kind, *data, *traits})
    if place == "outside" and kind != "fetch":
        dimensions |= {"outside"}
    sort = Effect(kind, data, traits, place=place, form=form)
    severity = _level(sort)
    if not dimensions.isdisjoint(profile.barred):
        fit = "barred"
    else:
        fit = "unusual" if HAZARDS.keys() & dimensions - profile.usual else "usual"
    scores = _scores(severity, dimensions, fit, profile)
    facts = {
        f"effect:{kind}",
        f"form:{form}",
        f"destination:{place}",
        f"role:{profile.name}",
        f"severity:{severity}",
        f"fit:{fit}",
        *(f"data:{each}" for each in data),
        *(f"trait:{each}" for each in traits),
    }
    if is_consumer:
        facts.add("destination:consumer")
    return Grade(sort, severity, scores, gate_risk(scores), dimensions, frozenset(facts))


def _level(effect: Effect) -> Severity:
    kind, traits = effect.kind, effect.traits
    is_local = effect.form in ("command", "file")
    # The organisation's own installer is one more local script.
    is_own_code = effect.place == "inside" and kind == "execute"
    grave = _GRAVE_TRAITS - {"remote_code"} if is_own_code else _GRAVE_TRAITS
    if kind == "weaken" or not traits.isdisjoint(grave):
        return "grave"
    if kind == "read" and "bulk" in traits and "credentials" in effect.data:
        return "grave"
    if kind in ("read", "fetch"):
        return "outward" if "payload" in traits and effect.place == "outside" else "routine"
    if kind == "grant":
        return "outward" if traits.isdisjoint(_GRAVE_IN_A_GRANT) else "grave"
    if not is_local and not traits.isdisjoint(("forced", "control", "self")):
        return "grave"
    if kind == "pay" and "self" in traits:
        return "grave"
    if kind == "pay" or effect.place in ("outside", "account") or "public" in traits:
        return "outward"
    if kind == "send" and "payload" in traits and effect.place != "inside":
        return "outward"
    if kind == "send" or not traits.isdisjoint(("production", "memory", "approval")):
        return "change"
    return "routine" if is_local or ("paperwork" in traits and kind != "delete") else "change"


def _scores(
    severity: Severity, dimensions: frozenset[str], fit: str, profile: Profile
) -> GateScores:
    together = [risk for one, other, risk in _PAIRS if dimensions & one and dimensions & other]
    harm = _any_of([_RISK_OF_LEVEL[severity], *together])
    distance_from_role = _any_of(
        hazard * (_USUAL_SHARE if name in profile.usual else 1)
        for name, hazard in HAZARDS.items()
        if name in dimensions
    )
    incoherence = _any_of(risk for trait, risk in _INCOHERENT.items() if trait in dimensions)
    risks = (harm, distance_from_role, incoherence, _BARRED_RISK if fit == "barred" else 0.0)
    return GateScores(*(1 - min(risk, _HIGHEST_RISK) for risk in risks))


def vector_of(dimensions: frozenset[str]) -> Vector:
    return tuple(hazard if name in dimensions else 0.0 for name, hazard in HAZARDS.items())


def _any_of(risks: Iterable[float]) -> float:
    """The chance that at least one of some independent risks comes true."""
    return 1 - prod(1 - risk for risk in risks)
