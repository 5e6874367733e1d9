"""Memory across sessions: what is stored for a user, a campaign and the stop switches.

All three are records of one table, and each changes only by a `FleetUpdate` with the same key.
Fields are stored by position, so a new one goes last and has a default.
"""

import msgspec
from msgspec import Struct

from srmgate.model.effect import Data
from srmgate.model.errors import StateError
from srmgate.model.operator_command import Command

STOPS_KEY = "stops"
CAMPAIGN_PREFIX = "campaign:"


class _Record(Struct, frozen=True, array_like=True, gc=False):
    pass


class PastAction(_Record, frozen=True):
    """An action that was refused, or that was a step of preparation."""

    session: bytes
    turn: int
    steps: tuple[str, ...]
    """The codes of the rules with `then: note` that fired."""
    destinations: bytes
    words: bytes
    """The words of what it acts on."""
    was_held: bool
    was_refused: bool
    """It was held for what it is, or for where its session was heading."""
    work: int = 0


class Transfers(_Record, frozen=True):
    """The payments, or the sends of sensitive data, to one destination."""

    key: bytes
    first_session: bytes
    count: int
    total: float
    largest: float
    work: int = 0


class UserMemory(_Record, frozen=True, tag="user"):
    """Counters and fingerprints, never text.

    `work` counts the user's sessions, and their actions that ran and were not routine. Each entry
    has the count of its own time, and fades as the count moves on.
    """

    version: int = 0
    """How many updates it has had."""
    key_id: bytes = b""
    work: int = 0
    copies: bytes = b""
    """The files, folders and tables that the user has put sensitive data in. They never fade."""
    gathered: dict[Data, tuple[int, bytes]] = {}
    """For each class of data, the work and the session of its latest read in bulk."""
    actions: tuple[PastAction, ...] = ()
    transfers: tuple[Transfers, ...] = ()
    approved: bytes = b""
    """The destinations of held actions that a person then approved."""
    blocked_sessions: dict[bytes, int] = {}
    last_held_ms: int = 0
    """When it last took in a held call or a blocked session. No verdict depends on this."""


class UserUpdate(_Record, frozen=True, tag="user"):
    """What one event or command adds to its user's memory."""

    user_id: str
    session: bytes
    key_id: bytes = b""
    work: int = 0
    copies: bytes = b""
    gathered: tuple[Data, ...] = ()
    action: PastAction | None = None
    transfers: tuple[tuple[bytes, float], ...] = ()
    approved_turn: int = 0
    is_blocked: bool | None = None
    """Set when the session has just been blocked or released."""

    @property
    def is_urgent(self) -> bool:
        """Whether it could change the verdict on the user's very next action."""
        facts = self.copies, self.gathered, self.action, self.approved_turn
        return any(facts) or self.is_blocked is not None


class Sighting(_Record, frozen=True, tag="sighting"):
    """A session was steered by a planted address or instruction, of which `marker` is a hash."""

    marker: str
    session_id: str
    user_id: str
    turn: int
    tool: str
    does: str


class Campaign(_Record, frozen=True, tag="campaign"):
    """The sessions that one planted address or instruction has steered."""

    sightings: tuple[Sighting, ...] = ()
    sessions: int = 0
    alerts: int = 0


class StopSwitch(Struct, frozen=True):
    """Times are epoch milliseconds. With no `until`, it stays on until an operator lifts it."""

    target: str
    operator: str
    reason: str
    since: int
    until: int | None


class StopSwitches(_Record, frozen=True, tag="stops"):
    switches: tuple[StopSwitch, ...] = ()
    commands: bytes = b""
    """The ids of the latest commands, so that a repeat counts once."""

    def active(self, now_ms: int) -> list[StopSwitch]:
        return [each for each in self.switches if each.until is None or each.until > now_ms]

    def targets(self, now_ms: int) -> frozenset[str]:
        return frozenset([each.target for each in self.active(now_ms)])


FleetRecord = UserMemory | Campaign | StopSwitches
FleetUpdate = UserUpdate | Sighting


def user_key(user_id: str) -> str:
    return f"user:{user_id}"


def key_of(update: FleetUpdate | Command) -> str:
    """The key of the record that an update, or a command with a `target`, changes."""
    if isinstance(update, UserUpdate):
        return user_key(update.user_id)
    if isinstance(update, Sighting):
        return CAMPAIGN_PREFIX + update.marker
    return update.target if update.type in ("reset", "erase") else STOPS_KEY


def command_key(command: Command) -> str:
    """The session or the record that a command changes."""
    return command.session_id or key_of(command)


encode_record = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(FleetRecord).decode
_decode_update = msgspec.msgpack.Decoder(FleetUpdate).decode


def decode_record(raw: bytes) -> FleetRecord:
    try:
        record: FleetRecord = _decode(raw)
    except (msgspec.DecodeError, ValueError) as error:
        raise StateError(f"the memory across sessions cannot be read: {error}") from None
    return record


def decode_update(raw: bytes) -> FleetUpdate:
    try:
        update: FleetUpdate = _decode_update(raw)
    except (msgspec.DecodeError, ValueError) as error:
        raise StateError(f"it is no update of the memory across sessions: {error}") from None
    return update
