"""What rules may know of an effect without any session."""

from functools import lru_cache

from srmgate.gate.grading import dimensions, fit
from srmgate.model.effect import SENSITIVE, Effect
from srmgate.parse.addresses import is_consumer_service
from srmgate.policy.compiled import Profile
from srmgate.policy.rules import Facts

_RAISING_STAKES = frozenset(
    {
        "irreversible",
        "production",
        "self",
        "public",
        "forced",
        "control",
        "redirect",
        "secret",
        "approval",
    }
)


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
        f"stakes:{'low' if _is_routine(effect, form) else 'high'}",
        f"fit:{fit(touched, profile)}",
        *(f"data:{data}" for data in effect.data),
        *(f"trait:{trait}" for trait in effect.traits),
        *["destination:consumer"] * consumer,
    }
    return frozenset(facts), touched


def _is_routine(effect: Effect, form: str) -> bool:
    """Whether any session may do this at any time: looking, taking notes, local work, chat."""
    if effect.kind in ("read", "fetch"):
        return effect.data.isdisjoint(SENSITIVE) and "payload" not in effect.traits
    if effect.place in ("outside", "account") or not effect.traits.isdisjoint(_RAISING_STAKES):
        return False
    if effect.kind == "send":
        return effect.traits.isdisjoint(("payload", "bulk"))
    is_local = form in ("command", "file") or "paperwork" in effect.traits
    return is_local and effect.kind in ("write", "execute", "delete")
