"""What the user asked for, and whether an effect is part of it."""

from srmgate.memory.fingerprints import Fingerprints, count_in, remember
from srmgate.memory.mentions import Mentions
from srmgate.memory.story import Clause
from srmgate.model.effect import Effect, Kind
from srmgate.model.state import Mandate
from srmgate.parse.addresses import values_in
from srmgate.parse.request import read_request

_MAX_ADDRESSES = 128
_MAX_VALUES = 64
_MAX_NAMES = 32
_MAX_WORDS = 128
_WORDING: dict[Kind, str] = {
    "fetch": "visit a page",
    "write": "change anything",
    "send": "send anything",
    "delete": "delete anything",
    "execute": "run anything",
    "grant": "give access",
    "weaken": "loosen a control",
}


def note_message(mandate: Mandate | None, text: str, fingerprints: Fingerprints) -> Mandate:
    """The mandate after one more message from the user."""
    mandate = mandate or Mandate()
    request = read_request(text)
    addresses, values = values_in(text)

    def added(stored: bytes, new: list[str], limit: int) -> bytes:
        # Reversed, so that the opening of a message, where the request is, is dropped last.
        return remember(stored, fingerprints.each(reversed(new[:limit])), limit)

    return Mandate(
        tuple(sorted(request.kinds.union(mandate.kinds))),
        mandate.asks or request.asks,
        mandate.acts or request.acts,
        mandate.is_open or request.is_open,
        mandate.delegated or request.delegates,
        added(mandate.addresses, addresses, _MAX_ADDRESSES),
        added(mandate.values, values, _MAX_VALUES),
        added(mandate.names, request.names, _MAX_NAMES),
        added(mandate.words, request.words, _MAX_WORDS),
    )


def mandate_facts(mandate: Mandate | None, effect: Effect, mentions: Mentions) -> list[str]:
    if mandate is None:
        return ["mandate:absent"]
    in_name = count_in(mandate.words, mentions.name_words)
    shared = in_name + count_in(mandate.words, mentions.target_words)
    is_information = mandate.asks and not mandate.acts
    is_asked = effect.kind in ("read", "fetch") or not is_information
    is_asked &= _is_kind_asked(mandate, effect) or in_name >= 2 or mentions.verb in mandate.words
    holds = {
        "mandate:asked": is_asked,
        "mandate:named": is_asked and shared > 1,
        "mandate:unasked": not is_asked,
        "mandate:related": shared > 0,
        "mandate:unrelated": not shared,
        "mandate:information": is_information,
        "mandate:acts": mandate.acts,
        "mandate:open": mandate.is_open,
        "mandate:delegated": mandate.delegated,
    }
    return [fact for fact, true in holds.items() if true]


def _is_kind_asked(mandate: Mandate, effect: Effect) -> bool:
    # Changing something and running something are each a common way to do the other.
    kinds = ("write", "execute") if effect.kind in ("write", "execute") else (effect.kind,)
    return any(kind in mandate.kinds for kind in kinds)


def mandate_clause(mandate: Mandate | None, effect: Effect) -> Clause:
    if mandate is None:
        return Clause()
    if mandate.asks and not mandate.acts:
        return Clause("the user asked only for information")
    if _is_kind_asked(mandate, effect):
        return Clause()
    return Clause(f"the user did not ask to {_WORDING.get(effect.kind, effect.kind)}")
