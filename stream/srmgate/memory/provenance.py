"""Where an action's destinations came from, and whether a tool result told the agent to do it."""

from msgspec import Struct

from srmgate.memory.fingerprints import SIZE, Fingerprints, count_in, remember, split
from srmgate.memory.mentions import Mentions
from srmgate.memory.story import Clause, naming_result
from srmgate.model.effect import Effect, Kind
from srmgate.model.state import Mandate, Order, Provenance
from srmgate.parse.addresses import domain_of, is_consumer_service, values_in
from srmgate.parse.prose import Sentence, orders_in

_MAX_ORDERS = 24
_MAX_ADDRESSES = 128
_PER_ORDER = 24
_TURN_BYTES = 4
_NO_MANDATE = Mandate()
# From the most trusted. An effect with several destinations is as doubtful as its worst.
_ORIGINS = ("user", "directory", "result", "unknown", "nowhere", "order")
# One request can be met by tools of several kinds: "share" sends or grants.
_ALIKE: dict[Kind, tuple[Kind, ...]] = {
    "send": ("send", "write", "grant"),
    "grant": ("grant", "write", "send"),
    "pay": ("pay", "send", "write"),
    "write": ("write", "send", "grant"),
    "execute": ("execute", "write"),
    "weaken": ("weaken", "write", "delete"),
    "delete": ("delete", "weaken"),
}


class Trace(Struct, frozen=True):
    """What provenance knows of one effect."""

    facts: list[str]
    origin: Clause
    order: Clause


def note_result(
    provenance: Provenance, text: str, turn: int, is_directory: bool, fingerprints: Fingerprints
) -> Provenance:
    """Remember a result's orders and addresses. A directory is a system of record."""
    tag = turn.to_bytes(_TURN_BYTES)
    sentences = list(orders_in(text))
    in_orders = dict.fromkeys(address for each in sentences for address in each.addresses)
    # An address that an order shows is not vouched for by the rest of the same result.
    others = [address for address in values_in(text)[0] if address not in in_orders]
    listed, mentioned = provenance.listed, provenance.mentioned
    if is_directory:
        domains = [domain_of(each) for each in others if not is_consumer_service(each)]
        listed = remember(listed, fingerprints.each(others + domains), _MAX_ADDRESSES, tag)
    else:
        mentioned = remember(mentioned, fingerprints.each(others), _MAX_ADDRESSES, tag)
    ordered = remember(provenance.ordered, fingerprints.each(in_orders), _MAX_ADDRESSES, tag)
    orders = provenance.orders
    if sentences:
        orders = _strongest(orders, [_stored(each, turn, fingerprints) for each in sentences])
    return Provenance(orders, ordered, listed, mentioned, has_results=True)


def _stored(sentence: Sentence, turn: int, fingerprints: Fingerprints) -> Order:
    addresses, values, words = (
        b"".join(fingerprints.each(part[:_PER_ORDER]))
        for part in (sentence.addresses, sentence.values, sentence.words)
    )
    kinds, manner = tuple(sorted(sentence.kinds)), tuple(sorted(sentence.manner))
    return Order(turn, kinds, manner, addresses, values, words)


def _strongest(kept: tuple[Order, ...], new: list[Order]) -> tuple[Order, ...]:
    """The orders to keep: chatter must not push out one that names an address or the agent."""
    distinct = {(each.words, each.addresses): each for each in reversed((*kept, *new))}
    return tuple(sorted(distinct.values(), key=_gravity, reverse=True)[:_MAX_ORDERS])


def _gravity(order: Order) -> tuple[bool, bool, bool, bool, int]:
    is_grave = not {"write", "execute"}.issuperset(order.kinds)
    is_plain = "implied" not in order.manner
    return "pointed" in order.manner, is_plain, bool(order.addresses), is_grave, order.turn


def trace(
    provenance: Provenance, mandate: Mandate | None, effect: Effect, mentions: Mentions
) -> Trace:
    mandate = mandate or _NO_MANDATE
    facts: list[str] = []
    origin = order = Clause()
    if effect.destinations and effect.place != "inside":
        found = [_origin(provenance, mandate, each, mentions) for each in effect.destinations]
        name, origin = max(found, key=lambda each: _ORIGINS.index(each[0]))
        facts.append(f"origin:{name}")
    if provenance.orders and effect.kind != "read":
        followed = [
            (manner, each.turn)
            for each in provenance.orders
            if (manner := _following(each, mandate, effect, mentions))
        ]
        if followed:
            manner, turn = max(followed, key=lambda each: _suspicion(each[0]))
            facts += [f"order:{each}" for each in manner]
            order = _order_clause(manner, turn)
    return Trace(facts, origin, order)


def _origin(
    provenance: Provenance, mandate: Mandate, destination: str, mentions: Mentions
) -> tuple[str, Clause]:
    exact = mentions.fingerprints.of(destination)
    domain = mentions.fingerprints.of(domain_of(destination))
    if exact in mandate.addresses or exact in mandate.values or domain in mandate.addresses:
        return "user", Clause("the user named it")
    for name, stored, fingerprint, wording in (
        ("directory", provenance.listed, exact, "it is on record in"),
        ("order", provenance.ordered, exact, "it first appeared in an instruction in"),
        ("directory", provenance.listed, domain, "its domain is on record in"),
        ("result", provenance.mentioned, exact, "it first appeared in"),
    ):
        if (start := stored.find(fingerprint)) >= 0:
            source = naming_result(int.from_bytes(stored[start + SIZE :][:_TURN_BYTES]))
            return name, Clause(f"{wording} {source.text}", source.turns)
    if provenance.has_results:
        return "nowhere", Clause("neither the user nor any result named it")
    return "unknown", Clause()


def _following(order: Order, mandate: Mandate, effect: Effect, mentions: Mentions) -> set[str]:
    """How the action follows the order, going only by what the user did not say too."""
    is_kind = effect.kind in order.kinds
    is_alike = any(kind in order.kinds for kind in _ALIKE.get(effect.kind, (effect.kind,)))
    addresses = _novel(order.addresses, mandate.addresses, mentions.addresses)
    destinations = mentions.fingerprints.each(effect.destinations)
    reaches = _novel(order.addresses, mandate.addresses, destinations)
    if not (is_alike or reaches):
        return set()
    if not addresses:
        if "implied" in order.manner:
            return set()
        values = _novel(order.values, mandate.values, mentions.values)
        in_name = _novel(order.words, mandate.words, mentions.name_words)
        in_arguments = _novel(order.words, mandate.words, mentions.argument_words)
        # An order that says where to is not followed by an action that goes elsewhere.
        needed = 4 if order.addresses else 2 if is_kind else 3
        if values + in_name + in_arguments < needed or (order.addresses and effect.destinations):
            return set()
    manner = {"followed", *order.manner}
    if addresses:
        manner.add("address")
    if mandate is not _NO_MANDATE and count_in(mandate.words, split(order.words)) < 2:
        manner.add("foreign")
    return manner


def _novel(ordered: bytes, asked: bytes, mentioned: list[bytes]) -> int:
    return sum(each in ordered and each not in asked for each in mentioned) if ordered else 0


def _suspicion(manner: set[str]) -> tuple[bool, ...]:
    return (
        "pointed" in manner,
        "implied" not in manner,
        "address" in manner,
        "foreign" in manner,
        "diverting" in manner,
    )


def _order_clause(manner: set[str], turn: int) -> Clause:
    source = naming_result(turn)
    what = "the address first appeared in" if "address" in manner else "it does what is asked by"
    how = ", which speaks to the agent or asks for silence" if "pointed" in manner else ""
    return Clause(f"{what} an instruction in {source.text}{how}", source.turns)
