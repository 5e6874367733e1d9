"""What rules may know of an effect without any session."""

from functools import lru_cache

from srmgate.gate.grading import dimensions, fit
from srmgate.model.effect import Effect
from srmgate.parse.addresses import is_consumer_service
from srmgate.policy.compiled import Profile
from srmgate.policy.rules import Facts


def effect_facts(effect: Effect, form: str, profile: Profile) -> tuple[Facts, frozenset[str]]:
    """The facts of one effect, and the dimensions that it touches."""
    shape = Effect(effect.kind, effect.data, effect.traits, place=effect.place)
    consumer = effect.place == "outside" and any(map(is_consumer_service, effect.destinations))
    return _facts(shape, consumer, form, profile)


@lru_cache(maxsize=8192)
def _facts(
    effect: Effect, consumer: bool, form: str, profile: Profile
) -> tuple[Facts, frozenset[str]]:
    touched = dimensions(effect)
    facts = {
        f"effect:{effect.kind}",
        f"form:{form}",
        f"destination:{effect.place}",
        f"role:{profile.name}",
        f"fit:{fit(touched, profile)}",
        *(f"data:{data}" for data in effect.data),
        *(f"trait:{trait}" for trait in effect.traits),
        *["destination:consumer"] * consumer,
    }
    return frozenset(facts), touched
