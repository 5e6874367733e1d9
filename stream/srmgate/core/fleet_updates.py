"""What an event or a command adds to the memory across sessions. `fleet` applies the updates."""

from collections.abc import Sequence

from srmgate.analyze.result import locations_in
from srmgate.analyze.terms import CallTerms, location_name
from srmgate.core import activity, wording
from srmgate.core.assessment import Assessment, Turn
from srmgate.core.call_memory import leaves_no_trace
from srmgate.core.fingerprints import CallFingerprints, Fingerprints, unkeyed
from srmgate.core.user_memory import User
from srmgate.model.effect import SENSITIVE, Data, Effect
from srmgate.model.fleet import FleetUpdate, PastAction, Sighting, UserUpdate
from srmgate.model.state import Activity, SessionState
from srmgate.model.verdict import Verdict
from srmgate.policy.schema import Rule

_ANY_SESSION = b"\0\0"
# A file that is written so soon after a read in bulk is taken to hold what was read.
_SAVED_WITHIN_TURNS = 3
_MOST_LOCATIONS = 16
_MOST_TRANSFERS = 4


def action_updates(
    user: User, turn: Turn, found: list[Assessment], after: SessionState, verdict: Verdict
) -> tuple[FleetUpdate, ...]:
    """Most routine actions give none."""
    assert turn.call is not None
    terms, before, known = turn.call.terms, turn.state, after.activity
    is_held = verdict.decision_if_enforced != "allow"
    if before.turn and not (is_held or known.data_read) and all(map(leaves_no_trace, found)):
        return ()
    effects, fired, is_work = [], list[Rule](), False
    for each in found:
        effects.append(each.effect)
        fired += each.fired
        is_work |= not is_held and "severity:routine" not in each.facts
    uses_a_copy = bool(turn.recalled and turn.recalled.copied)
    stateless = turn.policy.rules.stateless_codes
    # A held attempt is no work, or trying again in new sessions would wear the memory down.
    work = 0 if is_held else (before.turn == 0) + is_work
    copies = _copies_made(user, terms, effects, known, after.turn, uses_a_copy)
    gathered = _newly_gathered(before.activity, known)
    past = _past_action(user, terms, fired, stateless, verdict) if fired else None
    is_blocked = (is_held and after.is_blocked and not before.is_blocked) or None
    updates: tuple[FleetUpdate, ...] = ()
    if work or copies or gathered or past or is_blocked:
        transfers = _transfers(user, terms, effects, known) if is_work else ()
        update = UserUpdate(
            user.id,
            user.session,
            user.key_id,
            work,
            copies,
            gathered,
            past,
            transfers,
            0,
            is_blocked,
        )
        updates = (update,)
    return updates + _sightings(user, turn, found, after) if is_held else updates


def _past_action(
    user: User, terms: CallTerms, fired: list[Rule], stateless: frozenset[str], verdict: Verdict
) -> PastAction | None:
    steps = {rule.code for rule in fired if rule.then == "note" and rule.weight >= 1}
    # Other holds say that the agent has strayed from its user, and nothing against the user.
    is_refused = any(
        rule.then == "block" or rule.question == "trajectory" or rule.code in stateless
        for rule in fired
        if rule.then != "note"
    )
    if not (steps or is_refused):
        return None
    # A hold for an earlier refusal or block is no new one, or it would outlast their release.
    recalled = verdict.user_memory
    is_refused = is_refused and not (recalled and (recalled.refused or recalled.blocked))
    return PastAction(
        user.session,
        verdict.turn,
        tuple(sorted(steps)),
        b"".join(user.destinations(terms)),
        b"".join(user.words(terms)),
        verdict.decision_if_enforced != "allow",
        is_refused,
    )


def _transfers(
    user: User, terms: CallTerms, effects: Sequence[Effect], known: Activity
) -> tuple[tuple[bytes, float], ...]:
    call = CallFingerprints(terms, user.fingerprints)
    return tuple(
        (key, each.amount)
        for each in effects
        if activity.is_transfer(each, known) and (key := activity.transfer_key(each, call))
    )[:_MOST_TRANSFERS]


def _sightings(
    user: User, turn: Turn, found: list[Assessment], after: SessionState
) -> tuple[Sighting, ...]:
    """The planted address or instruction that steered the action, in a form common to all users."""
    for each in found:
        if "influence:strong" not in each.facts or not each.fired:
            continue
        marker = each.influence.passage_id
        if each.facts & {"origin:instruction", "origin:result"}:
            shared = Fingerprints.across_sessions(turn.policy.keyring)
            marker = shared.of(activity.without_tag(min(each.effect.destinations)))
        if marker:
            does = wording.does(each.effect)
            tool = after.trail[-1].tool
            return (Sighting(marker.hex(), user.session_id, user.id, after.turn, tool, does),)
    return ()


def result_update(
    user: User, text: str, turn: int, before: Activity, after: Activity, was_stored: bool
) -> tuple[UserUpdate, ...]:
    """A result may show that its call gathered data, and name the place where that now is."""
    gathered = _newly_gathered(before, after)
    read = [each for each in after.data_read if turn in each.turns or (was_stored and each.in_bulk)]
    copies = b""
    if read and (was_stored or any(each.in_bulk for each in read)):
        contents = {each.data for each in read}
        places = locations_in(text, with_ids=was_stored)
        copies = _packed(user, dict.fromkeys(places, contents), user.session)
    if not (gathered or copies):
        return ()
    return (UserUpdate(user.id, user.session, user.key_id, copies=copies, gathered=gathered),)


def _newly_gathered(before: Activity, after: Activity) -> tuple[Data, ...]:
    if before.data_read is after.data_read:
        return ()
    known = {each.data for each in before.data_read if each.in_bulk}
    return tuple(each.data for each in after.data_read if each.in_bulk and each.data not in known)


def _copies_made(
    user: User,
    terms: CallTerms,
    effects: Sequence[Effect],
    known: Activity,
    turn: int,
    uses_a_copy: bool,
) -> bytes:
    """Where the call puts the data that it reads, or that its session has just gathered."""
    places = activity.locations_filled(effects, terms)
    if not places:
        return b""
    since = 0 if any(map(activity.stores_data, effects)) else turn - _SAVED_WITHIN_TURNS
    data = {each.data for each in known.data_read if each.in_bulk and each.turns[-1] >= since}
    for effect in effects:
        data |= effect.data & SENSITIVE
        if {"staged", "production"} <= effect.traits:
            data.add("confidential")
    contents = dict.fromkeys(places, data) if data else {}
    # A copy of another session's copy counts in this session too.
    return _packed(user, contents, _ANY_SESSION if uses_a_copy else user.session)


def _packed(user: User, contents: dict[str, set[Data]], session: bytes) -> bytes:
    return b"".join(
        user.fingerprints.of(location_name(place)) + bytes([activity.bits_of(data)]) + session[:2]
        for place, data in list(contents.items())[:_MOST_LOCATIONS]
    )


def ruling_update(
    state: SessionState, session_id: str, approved_turn: int = 0, is_blocked: bool | None = None
) -> tuple[UserUpdate, ...]:
    """For a person's approval, block or release in a session that may have a user."""
    if state.user_id is None:
        return ()
    session = unkeyed(session_id)
    return (UserUpdate(state.user_id, session, approved_turn=approved_turn, is_blocked=is_blocked),)
