"""How a user's memory grows with each update, and fades with the user's later work."""

from msgspec.structs import replace

from srmgate.core.fingerprints import SIZE, members, remember
from srmgate.core.user_memory import COPY_SIZE, is_related
from srmgate.model.fleet import PastAction, Transfers, UserMemory, UserUpdate

FADES_AFTER = 100
"""The amount of later work after which an entry is forgotten."""
MAX_COPIES = 1024

_MAX_ACTIONS = 32
_MAX_APPROVED = 256
_MAX_BLOCKED_SESSIONS = 16


def updated(memory: UserMemory, update: UserUpdate, received_ms: int = 0) -> UserMemory:
    work = memory.work + update.work
    since = work - FADES_AFTER
    actions = [each for each in memory.actions if each.work > since]
    approved = memory.approved
    if update.action:
        actions.append(replace(update.action, work=work))
    if update.approved_turn:
        actions, approved = _after_approval(actions, approved, update)
    blocked = {session: at for session, at in memory.blocked_sessions.items() if at > since}
    if update.is_blocked:
        blocked[update.session] = work
    elif update.is_blocked is not None:
        # The operator who releases a session has looked at what it did.
        blocked.pop(update.session, None)
        actions = [each for each in actions if each.session != update.session]
    was_held = update.is_blocked or (update.action and update.action.was_held)
    return UserMemory(
        memory.version + 1,
        update.key_id or memory.key_id,
        work,
        _with_copies(memory.copies, update.copies) if update.copies else memory.copies,
        memory.gathered | dict.fromkeys(update.gathered, (work, update.session)),
        _first_and_latest(actions),
        _with_transfers(memory.transfers, update, work),
        approved,
        dict(list(blocked.items())[-_MAX_BLOCKED_SESSIONS:]),
        received_ms if was_held else memory.last_held_ms,
    )


def _after_approval(
    actions: list[PastAction], approved: bytes, update: UserUpdate
) -> tuple[list[PastAction], bytes]:
    """A person is asked once: about that destination, and about the steps that led to the call."""
    for held in actions:
        if (held.session, held.turn) == (update.session, update.approved_turn):
            words, destinations = list(members(held.words)), sorted(members(held.destinations))
            left = [each for each in actions if each is not held and not is_related(each, words)]
            return left, remember(approved, destinations, _MAX_APPROVED)
    return actions, approved


def _first_and_latest(actions: list[PastAction]) -> tuple[PastAction, ...]:
    """Past the limit the middle goes, so that a burst of new entries cannot flush the old ones."""
    half = _MAX_ACTIONS // 2
    return (*actions[:half], *actions[half:][-half:])


def _with_copies(copies: bytes, new: bytes) -> bytes:
    for start in range(0, len(new), COPY_SIZE):
        copy = new[start : start + COPY_SIZE]
        # Two sessions' entries are enough: each session then finds one that is not its own.
        if copy not in copies and copies.count(copy[: SIZE + 1]) < 2:
            copies += copy
    half = MAX_COPIES // 2 * COPY_SIZE
    return copies if len(copies) <= 2 * half else copies[:half] + copies[-half:]


def _with_transfers(
    transfers: tuple[Transfers, ...], update: UserUpdate, work: int
) -> tuple[Transfers, ...]:
    if not update.work:
        return transfers
    known = {each.key: each for each in transfers if each.work > work - FADES_AFTER}
    for key, amount in update.transfers:
        before = known.get(key) or Transfers(key, update.session, 0, 0.0, 0.0)
        total, largest = before.total + amount, max(before.largest, amount)
        known[key] = Transfers(key, before.first_session, before.count + 1, total, largest, work)
    return tuple(known.values())
