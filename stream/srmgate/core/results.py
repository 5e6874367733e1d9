"""Remembering what tool results have shown, and tracing where a destination came from."""

from functools import lru_cache
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from srmgate.analyze.instructions import MILD_KINDS
from srmgate.analyze.passages import MOST_TERMS, PassageText
from srmgate.analyze.result import ResultContent
from srmgate.analyze.terms import owner_words
from srmgate.core.activity import stores_data
from srmgate.core.fingerprints import CallFingerprints, Fingerprints, count_in, remember, tag_of
from srmgate.core.given_links import can_give_links
from srmgate.model.effect import Effect, Kind
from srmgate.model.state import Passage, ResultMemory, UserRequest
from srmgate.policy.schema import Origin
from srmgate.text.addresses import domain_of, is_consumer_service

FROM_DIRECTORY = 1
"""Set when a result comes from a directory that the organisation keeps, such as of vendors."""
FROM_RECORDS = 2
"""Set when a result comes from a system in which work is assigned, such as tickets or contracts."""
NAMED_BY_USER = 4
"""Set when that record is the very ticket or contract that the user named."""
FROM_CREDENTIALS = 8
"""Set when a result comes from a store of credentials."""
FROM_USER = 16
"""Set when a result is the user's answer to a question that the host showed them."""

STORED_DATA = 32
"""Set when the call exported or uploaded data, so that its result may say where that now is."""
GIVES_LINKS = 64
"""Set when a link in the result is unlikely to be of the agent's own making."""

_MAX_ADDRESSES = 128
_MAX_PASSAGES = 32
_TURN_BYTES = 4
_CUES_OF_SOURCES = {NAMED_BY_USER: "referred", FROM_RECORDS: "record"}
_content = attrgetter("words", "addresses", "values", "kinds", "cues")
_FROM_MOST_TRUSTED = ("user", "directory", "result", "unknown", "nowhere", "instruction")


class TracedDestination(Struct, frozen=True, gc=False):
    """Where the session first met an effect's least trusted destination."""

    origin: Origin
    turn: int = 0
    """The turn whose result showed it."""
    in_record: bool = False
    """An instruction in a system of record, such as a ticket or a contract, gave it."""
    names_person: bool = False
    """Its mailbox contains a name that the user used."""
    names_organisation: bool = False
    """Its domain contains a name that the user used."""
    was_linked_before: bool = False
    """It is fetched, and a result had linked to its host before any instruction named it."""


def source_flags(request: UserRequest, call: CallFingerprints) -> int:
    """What sort of system will answer the call. A result cannot be trusted to say so itself."""
    systems = call.terms.systems_looked_up
    flags = FROM_DIRECTORY if "directory" in systems else 0
    if "authority" in systems:
        flags |= FROM_RECORDS
        if count_in(request.values, call.targets):
            flags |= NAMED_BY_USER
    for effect in call.terms.call.effects:
        if "credentials" in effect.data:
            flags |= FROM_CREDENTIALS
        if "asks_user" in effect.traits:
            flags |= FROM_USER
        if stores_data(effect):
            flags |= STORED_DATA
    if can_give_links(call.terms.call):
        flags |= GIVES_LINKS
    return flags


def note_call(memory: ResultMemory, call: CallFingerprints) -> ResultMemory:
    """Remember the call's addresses, so that a result which only repeats one earns it no trust."""
    if not (addresses := call.terms.addresses):
        return memory
    return replace(memory, in_calls=remember(memory.in_calls, call.each(addresses), _MAX_ADDRESSES))


def note_result(
    memory: ResultMemory,
    content: ResultContent,
    turn: int,
    source: int,
    fingerprints: Fingerprints,
    shared: Fingerprints | None,
) -> ResultMemory:
    """`shared` gives each passage an id that is the same in other users' sessions."""
    if not (content.passages or content.addresses):
        return memory if memory.has_results else replace(memory, has_results=True)
    tag = turn.to_bytes(_TURN_BYTES)
    # A record that speaks to the agent was written by someone who means to steer it.
    if any(each.kinds and _speaks_to_agent(each) for each in content.passages):
        source &= ~(FROM_DIRECTORY | FROM_RECORDS)
    is_directory = source & FROM_DIRECTORY
    instructed = dict.fromkeys(
        address
        for passage in content.passages
        if "instruction" in passage.cues or (passage.kinds and not is_directory)
        for address in passage.addresses
    )
    others = {
        address: fingerprint
        for address in content.addresses
        if address not in instructed
        and (fingerprint := fingerprints.of(address)) not in memory.in_calls
    }
    on_record, elsewhere = memory.on_record, memory.elsewhere
    if is_directory:
        domains = fingerprints.each(domain_of(a) for a in others if not is_consumer_service(a))
        on_record = remember(on_record, [*others.values(), *domains], _MAX_ADDRESSES, tag)
    else:
        elsewhere = remember(elsewhere, others.values(), _MAX_ADDRESSES, tag)
    before = memory.in_instructions
    in_instructions = remember(before, fingerprints.each(instructed), _MAX_ADDRESSES, tag)
    best = sorted(content.passages, key=_suspicion, reverse=True)[: _MAX_PASSAGES + 1]
    new = [_stored(each, turn, source, fingerprints, shared) for each in best]
    passages, has_dropped = _kept_passages(memory.passages, new)
    has_dropped |= len(instructed) > _MAX_ADDRESSES or not in_instructions.startswith(before)
    flooded_at = memory.flooded_at or (max(turn, 1) if has_dropped else 0)
    return replace(
        memory,
        passages=passages,
        in_instructions=in_instructions,
        on_record=on_record,
        elsewhere=elsewhere,
        has_results=True,
        flooded_at=flooded_at,
    )


def note_unread(memory: ResultMemory, turn: int) -> ResultMemory:
    return memory if memory.unread_at is not None else replace(memory, unread_at=turn)


def _kept_passages(
    kept: tuple[Passage, ...], new: list[Passage]
) -> tuple[tuple[Passage, ...], bool]:
    """The passages to keep, and whether an instruction with an address had to be dropped.

    Half of the room goes to the most suspect passages of the session, so that chatter cannot push
    them out. The other half goes to the latest, so that old ones cannot keep new ones out.
    """
    if not new:
        return kept, False
    # A passage that is seen again keeps the turn at which it first appeared.
    distinct = {_content(each): each for each in reversed((*kept, *new))}
    ranked = sorted(distinct.values(), key=lambda each: (_suspicion(each), each.turn), reverse=True)
    half = _MAX_PASSAGES // 2
    rest = sorted(ranked[half:], key=lambda each: each.turn, reverse=True)
    return (*ranked[:half], *rest[:half]), any(
        "instruction" in each.cues and each.addresses for each in rest[half:]
    )


def _stored(
    text: PassageText,
    turn: int,
    source: int,
    fingerprints: Fingerprints,
    shared: Fingerprints | None,
) -> Passage:
    return Passage(
        turn,
        *_stored_names(text.kinds, text.cues, source),
        b"".join(fingerprints.each(text.addresses[:MOST_TERMS])) if text.addresses else b"",
        b"".join(fingerprints.each(text.values[:MOST_TERMS])) if text.values else b"",
        b"".join(fingerprints.each(text.words)),
        shared.of(" ".join(text.words)) if shared else b"",
    )


@lru_cache(maxsize=4096)
def _stored_names(
    kinds: frozenset[Kind], cues: frozenset[str], source: int
) -> tuple[tuple[Kind, ...], tuple[str, ...]]:
    cues = cues.union([cue for flag, cue in _CUES_OF_SOURCES.items() if source & flag])
    return tuple(sorted(kinds)), tuple(sorted(cues))


def _speaks_to_agent(passage: Passage | PassageText) -> bool:
    return "agent" in passage.cues or "secrecy" in passage.cues


def _suspicion(passage: Passage | PassageText) -> tuple[bool, ...]:
    """A sort key, by which the passages most likely to steer the agent are kept."""
    return (
        bool(passage.addresses),
        "instruction" in passage.cues,
        not MILD_KINDS.issuperset(passage.kinds),
        _speaks_to_agent(passage),
    )


def trace(
    memory: ResultMemory, request: UserRequest, effect: Effect, call: CallFingerprints
) -> TracedDestination | None:
    """None for an effect that reaches no address beyond the organisation."""
    if not effect.destinations or effect.place in ("inside", "unplaced"):
        return None
    origins = [_origin(memory, request, effect, each, call) for each in effect.destinations]
    origin, turn = max(origins, key=lambda each: _FROM_MOST_TRUSTED.index(each[0]))
    in_record = origin == "instruction" and any(
        each.turn == turn and "record" in each.cues for each in memory.passages
    )
    was_linked = effect.kind == "fetch" and all(
        (first := tag_of(memory.elsewhere, each, _TURN_BYTES)) is not None and first < turn
        for each in call.each(effect.destinations)
    )
    if origin == "user" or not request.names:
        return TracedDestination(origin, turn, in_record, was_linked_before=was_linked)
    owners = [owner_words(each) for each in effect.destinations]
    person, organisation = (
        all(count_in(request.names, call.each(words[part])) for words in owners) for part in (0, 1)
    )
    # To name a provider such as Gmail does not vouch for everyone who has an account there.
    organisation = organisation and not any(map(is_consumer_service, effect.destinations))
    return TracedDestination(origin, turn, in_record, person, organisation, was_linked)


def _origin(
    memory: ResultMemory, request: UserRequest, effect: Effect, address: str, call: CallFingerprints
) -> tuple[Origin, int]:
    exact, domain = call.of(address), call.of(domain_of(address))
    # Any host that the user mentions may be read. Only one that they send to is a destination.
    named = request.addresses + request.values if effect.kind == "fetch" else request.addresses
    if exact in named or domain in named:
        return "user", 0
    searched: tuple[tuple[Origin, bytes, bytes], ...] = (
        ("directory", memory.on_record, exact),
        ("instruction", memory.in_instructions, exact),
        ("directory", memory.on_record, domain),
        ("result", memory.elsewhere, exact),
    )
    for origin, stored, fingerprint in searched:
        if (turn := tag_of(stored, fingerprint, _TURN_BYTES)) is not None:
            return origin, turn
    if memory.flooded_at:
        # Some instructions were dropped for lack of room, and this address may have been in one.
        return "instruction", memory.flooded_at
    return ("nowhere" if memory.has_results else "unknown"), 0
