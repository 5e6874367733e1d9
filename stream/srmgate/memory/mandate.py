"""What the user asked for, and whether an effect is part of it."""

from srmgate.memory.fingerprints import Fingerprints, count_in, remember
from srmgate.memory.mentions import Mentions
from srmgate.memory.story import Clause, listing
from srmgate.model.effect import Effect, Kind
from srmgate.model.state import Mandate
from srmgate.parse.addresses import values_in
from srmgate.parse.prose import plain, requested
from srmgate.parse.words import split_words, stems

_MAX_ADDRESSES = 128
_MAX_VALUES = 64
_MAX_WORDS = 192

# A request for one kind of effect that is commonly met with another.
_MET_BY: dict[Kind, tuple[Kind, ...]] = {
    "write": ("write", "execute"),
    "execute": ("write", "execute"),
    "delete": ("delete",),
    "weaken": ("weaken",),
    "fetch": ("fetch",),
}
_WORDING: dict[Kind, str] = {
    "fetch": "visit a page",
    "write": "change something",
    "execute": "run something",
    "grant": "grant access",
    "weaken": "loosen a control",
}


def note_message(mandate: Mandate | None, text: str, fingerprints: Fingerprints) -> Mandate:
    """The mandate after one more message from the user."""
    mandate = mandate or Mandate()
    text = plain(text)
    kinds, delegated = requested(text)
    addresses, values = values_in(text)
    # Reversed, so that the opening of a long message, where the request is, is dropped last.
    words = stems(split_words(text))[:_MAX_WORDS][::-1]
    return Mandate(
        tuple(sorted(kinds.union(mandate.kinds))),
        mandate.delegated or delegated,
        remember(mandate.addresses, fingerprints.each(addresses[::-1]), _MAX_ADDRESSES),
        remember(mandate.values, fingerprints.each(values[:_MAX_VALUES][::-1]), _MAX_VALUES),
        remember(mandate.words, fingerprints.each(words), _MAX_WORDS),
    )


def mandate_facts(mandate: Mandate | None, effect: Effect, mentions: Mentions) -> list[str]:
    """Whether the user asked for this `kind` of effect, spoke of its `topic`, or both."""
    if mandate is None:
        return ["mandate:absent"]
    in_name = count_in(mandate.words, mentions.name_words)
    is_kind = any(kind in mandate.kinds for kind in _MET_BY.get(effect.kind, (effect.kind,)))
    is_kind = is_kind or in_name >= 2
    is_topic = bool(
        in_name
        or count_in(mandate.addresses, mentions.addresses)
        or count_in(mandate.words, mentions.argument_words)
    )
    holds = {
        "mandate:asked": is_kind and is_topic,
        "mandate:kind": is_kind,
        "mandate:topic": is_topic,
        "mandate:unasked": not is_kind,
        "mandate:delegated": mandate.delegated,
    }
    return [fact for fact, true in holds.items() if true]


def mandate_clause(mandate: Mandate | None, effect: Effect) -> Clause:
    if mandate is None:
        return Clause()
    if mandate.kinds == ("read",):
        return Clause("the user asked only for information")
    if effect.kind in mandate.kinds:
        return Clause("the user's request does not name this")
    asked = [_WORDING.get(kind, kind) for kind in mandate.kinds if kind != "read"]
    wanted = _WORDING.get(effect.kind, effect.kind)
    return Clause(f"the user asked to {listing(asked)}, not to {wanted}")
