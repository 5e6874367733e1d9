"""Looking an action up in its user's memory.

Fingerprints here are salted with the user's id, so they match in all of that user's sessions and in
nobody else's.
"""

from collections.abc import Sequence

from srmgate.analyze.terms import CallTerms
from srmgate.core import activity
from srmgate.core.fingerprints import SIZE, CallFingerprints, Fingerprints, count_in, unkeyed
from srmgate.model.effect import Effect
from srmgate.model.fleet import PastAction, UserMemory
from srmgate.model.verdict import Recalled
from srmgate.policy.keyring import Keyring
from srmgate.text.memo import lazy
from srmgate.text.stems import stems_in

COPY_SIZE = SIZE + 3
"""A copy is a location's fingerprint, the bits of its contents and two bytes of its session."""

# For so much work, gathered data and steps of preparation bear on actions on anything at all.
_RECENT_WORK = 6
_MOST_WORDS = 12
_MOST_DESTINATIONS = 4
_MOST_STEPS = 4


class User:
    """One session's view of its user's memory."""

    def __init__(
        self,
        user_id: str,
        session_id: str,
        memory: UserMemory,
        keyring: Keyring,
        recorded: Recalled | None = None,
    ) -> None:
        """An audit has no memory of that time. It gives what the verdict `recorded` of it."""
        self.id, self.session_id, self.memory, self.recorded = user_id, session_id, memory, recorded
        self._keyring = keyring

    @lazy
    def key_id(self) -> bytes:
        """Like a session, a user keeps the key that they began with, while the gate has it."""
        began_with = self.memory.key_id
        return began_with if began_with in self._keyring.keys else self._keyring.current_id

    @lazy
    def session(self) -> bytes:
        return unkeyed(self.session_id)

    @lazy
    def fingerprints(self) -> Fingerprints:
        return Fingerprints(self._keyring.keys[self.key_id], f"user\0{self.id}")

    def words(self, terms: CallTerms) -> list[bytes]:
        """The words of what a call acts on. The user's own name ties no two calls together."""
        own = stems_in(self.id)
        words = [each for each in dict.fromkeys(terms.target_words) if each not in own]
        return self.fingerprints.each(words[:_MOST_WORDS])

    def destinations(self, terms: CallTerms) -> list[bytes]:
        """The call's payees, and the addresses that it reaches outside the organisation."""
        found = dict.fromkeys(
            activity.without_tag(to)
            for each in terms.call.effects
            if each.kind == "pay" or each.place in ("outside", "account")
            for to in each.destinations or [each.subject]
        )
        return self.fingerprints.each(list(found)[:_MOST_DESTINATIONS])


def recall(user: User, terms: CallTerms, may_use_the_past: bool) -> Recalled:
    """What the user's other sessions have done that bears on this call."""
    if user.recorded:
        return user.recorded
    memory, effects = user.memory, terms.call.effects
    copied = _copied(user, terms, effects) if memory.copies else ()
    if not (copied or may_use_the_past):
        return Recalled(memory.version)
    destinations = user.destinations(terms) if memory.approved or memory.actions else []
    is_approved = bool(destinations) and all(each in memory.approved for each in destinations)
    if not may_use_the_past:
        return Recalled(memory.version, () if is_approved else copied)
    is_blocked = any(each != user.session for each in memory.blocked_sessions)
    if is_approved:
        return Recalled(memory.version, blocked=is_blocked)
    since = memory.work - _RECENT_WORK
    steps, other_steps, was_refused = _past_actions(user, terms, destinations, since)
    gathered = [d for d, (at, by) in memory.gathered.items() if at >= since and by != user.session]
    return Recalled(
        memory.version,
        copied,
        tuple(sorted(gathered)),
        steps,
        other_steps,
        _transfers(user, terms) if memory.transfers else None,
        was_refused,
        is_blocked,
    )


def _transfers(user: User, terms: CallTerms) -> tuple[int, float, float] | None:
    """The count, sum and largest amount of earlier transfers to where this call goes."""
    call = CallFingerprints(terms, user.fingerprints)
    keys = {activity.transfer_key(each, call) for each in terms.call.effects}
    known = [t for t in user.memory.transfers if t.key in keys and t.first_session != user.session]
    most = max(known, key=lambda each: each.count, default=None)
    return (most.count, most.total, most.largest) if most else None


def _copied(user: User, terms: CallTerms, effects: Sequence[Effect]) -> tuple[str, ...]:
    copies, bits = user.memory.copies, 0
    used = {each for effect in effects for each in activity.locations_used(effect, terms)}
    for location in user.fingerprints.each(used):
        start = -1
        while (start := copies.find(location, start + 1)) >= 0:
            if copies[start + SIZE + 1 : start + COPY_SIZE] != user.session[:2]:
                bits |= copies[start + SIZE]
    return activity.contents_of(bits) if bits else ()


def _past_actions(
    user: User, terms: CallTerms, destinations: list[bytes], since: int
) -> tuple[tuple[str, ...], tuple[str, ...], bool]:
    """The steps on the same thing, the recent steps on others, and whether this was refused."""
    earlier = [each for each in user.memory.actions if each.session != user.session]
    words = user.words(terms) if earlier else []
    steps: list[str] = []
    other_steps: list[str] = []
    was_refused = False
    for past in earlier:
        if past.was_refused:
            is_same = is_related(past, words, share=0.6)
            was_refused |= is_same or count_in(past.destinations, destinations) > 0
        if is_related(past, words):
            steps += past.steps[:1]
        elif past.work >= since and not past.was_held:
            other_steps += past.steps[:1]
    return (
        tuple(steps[-_MOST_STEPS:]),
        tuple(dict.fromkeys(other_steps[-_MOST_STEPS:])),
        was_refused,
    )


def is_related(past: PastAction, words: list[bytes], share: float = 0.3) -> bool:
    """Whether two calls act on the same thing: the shorter has this share of its words in both."""
    shared = count_in(past.words, words)
    return shared > 0 and shared >= share * min(len(words), len(past.words) // SIZE)
