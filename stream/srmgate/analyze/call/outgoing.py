"""Whether an effect's destinations are inside the organisation, at a partner or outside."""

from typing import get_args

from msgspec.structs import replace

from srmgate.model.effect import Effect, Place
from srmgate.text.addresses import address_of, addresses_in, place_of
from srmgate.text.patterns import deferred
from srmgate.text.words import word_list

_PARAMETER = deferred(r"[?&]([\w-]++)=([^&#]*+)")
# A value such as `download` or `true`, which is too short and plain to carry anything.
_OPTION = deferred(r"[a-z]{0,10}|[01]")
_SEARCHING = word_list("searching")
_PLACES: tuple[Place, ...] = get_args(Place)


def placed(
    effect: Effect, described: Place | None, internal: tuple[str, ...], partners: tuple[str, ...]
) -> Effect:
    """The effect with its `place` set to the furthest one that any destination lies in.

    Only the destinations in that place are kept, each normalised to a bare address.
    """
    reached: dict[Place, dict[str, None]] = {}
    for destination in effect.destinations:
        addresses = _addresses_of(destination)
        for address in addresses:
            reached.setdefault(place_of(address, internal, partners), {})[address] = None
        if not addresses:
            reached.setdefault("unplaced", {})[destination.lower()] = None
    place: Place = max(reached, key=_PLACES.index, default="none")
    destinations = tuple(reached.get(place, ()))
    traits = effect.traits
    if effect.kind == "fetch" and any(map(_query_carries_data, effect.destinations)):
        traits |= {"payload"}
    if "outside" in traits and place in ("none", "unplaced"):
        place = "outside"
    return replace(effect, place=described or place, destinations=destinations, traits=traits)


def _query_carries_data(url: str) -> bool:
    """Whether a URL's query hands data to the site, rather than picks one of its pages."""
    parameters = _PARAMETER.findall(url.lower())
    if not parameters:
        return "?" in url
    if any(name == "q" for name, _ in parameters):
        return False
    return not all(name in _SEARCHING or _OPTION.fullmatch(value) for name, value in parameters)


def _addresses_of(destination: str) -> list[str]:
    is_list = "://" not in destination and any(mark in destination for mark in " ,;<")
    address = None if is_list else address_of(destination)
    return [address] if address else addresses_in(destination)
