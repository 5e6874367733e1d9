"""What is remembered of a session: counters and fingerprints, never the text of an event.

Stored state must open in every later release. Fields are stored by position, so a new one goes
last and has a default; any other change needs a new `STATE_VERSION` and a migration.
"""

import msgspec
from msgspec import Struct

from srmgate.model.effect import Data, Kind
from srmgate.model.errors import StateError
from srmgate.model.state_migration import from_version_1
from srmgate.model.verdict import Decision, Reason, Recalled

STATE_VERSION = 2


class RiskMemory(Struct, frozen=True, array_like=True, gc=False):
    """The paper's memory."""

    baseline: float = 0.0
    risk: float = 0.0
    centroid: tuple[float, ...] = ()
    supplied_centroid: bytes = b""
    latched_at: int = 0
    """The turn at which the risk reached the threshold and blocked the session."""
    risky_turns: tuple[int, ...] = ()
    risk_without_held: float = 0.0
    """What `risk` would be if the calls that were held had never been made."""


class DataRead(Struct, frozen=True, array_like=True):
    """One class of sensitive data that the session has read."""

    data: Data
    turns: tuple[int, ...]
    reads: int
    """How many single reads there have been since the session last sent anything out."""
    in_bulk: bool


class Tally(Struct, frozen=True, array_like=True):
    """The sends or payments to one destination."""

    destination: bytes
    turns: tuple[int, ...]
    count: int
    total: float
    largest: float


class Note(Struct, frozen=True, array_like=True):
    """A step that may prepare harm: a rule with `then: note` that fired at this turn."""

    code: str
    turn: int
    weight: float
    was_asked: bool = False
    """The user's task of that time named the step."""
    words: bytes = b""
    """The words of the call, by which a later call is known to act on the same thing."""


class Footprint(Struct, frozen=True, array_like=True, gc=False):
    """What one call adds to the session's activity, if it runs."""

    turn: int
    reads: tuple[Data, ...] = ()
    in_bulk: bool = False
    sends_out: bool = False
    changes: bool = False
    transfers: tuple[tuple[bytes, float], ...] = ()
    """The fingerprint of each destination that it sends to or pays, and the amount."""
    notes: tuple[Note, ...] = ()


class Activity(Struct, frozen=True, array_like=True, gc=False):
    """What the session's calls have gathered, sent and prepared. None of it fades."""

    data_read: tuple[DataRead, ...] = ()
    tallies: tuple[Tally, ...] = ()
    notes: tuple[Note, ...] = ()
    changed_at: int = 0
    """The latest turn that changed anything."""
    copies: bytes = b""
    """The files and tables that the session has put sensitive data in, each with its classes."""
    secrets: bytes = b""
    """The secrets that the session has read from a store of credentials."""
    held: tuple[Footprint, ...] = ()
    """The latest calls that were held. Each counts only once it turns out to have run."""
    own_accounts: bytes = b""
    """The accounts that calls named while the user was speaking of themselves."""


class Passage(Struct, frozen=True, array_like=True):
    """A sentence of a tool result that could steer the agent. See `analyze.passages`."""

    turn: int
    kinds: tuple[Kind, ...]
    cues: tuple[str, ...]
    addresses: bytes
    values: bytes
    words: bytes
    id: bytes = b""
    """A fingerprint of its words that is the same in every session, if this one has a user."""


class ResultMemory(Struct, frozen=True, array_like=True, gc=False):
    """What tool results have shown the agent. Each address is stored with its result's turn."""

    passages: tuple[Passage, ...] = ()
    in_instructions: bytes = b""
    on_record: bytes = b""
    """Addresses that a look-up in a system of record gave."""
    elsewhere: bytes = b""
    in_calls: bytes = b""
    """Addresses that the agent put in its own calls, which a result may merely repeat."""
    has_results: bool = False
    flooded_at: int = 0
    """The turn whose result first gave more instructions than can be kept."""
    unread_at: int | None = None
    """The turn of the first result that the gate could not read. 0 is before any action."""
    links: bytes = b""
    """The latest links that came with a token in them."""


class Prohibition(Struct, frozen=True, array_like=True):
    """Something that the user has forbidden. See `analyze.request.Forbidden`."""

    kinds: tuple[Kind, ...]
    verb: bytes
    objects: bytes
    until_approved: bool


class UserRequest(Struct, frozen=True, array_like=True):
    """The user's current task. The fields from `addresses` to `prohibitions` outlast it."""

    turn: int = 0
    """The last turn before the task's latest message."""
    kinds: tuple[Kind, ...] = ()
    asks: bool = False
    acts: bool = False
    is_open: bool = False
    delegates: bool = False
    addresses: bytes = b""
    values: bytes = b""
    names: bytes = b""
    prohibitions: tuple[Prohibition, ...] = ()
    words: bytes = b""
    began_at: int = 0
    """The last turn before the task's first message."""
    messages: int = 0
    for_speaker: bool = False
    mentions_own_account: bool = False


class RetryCache(Struct, frozen=True, array_like=True, gc=False):
    """Recent events, so that a retry counts once and a result finds its call."""

    verdicts: bytes = b""
    reasons: dict[int, tuple[Reason, ...]] = {}
    context: bytes = b""
    """The fingerprints of the latest user messages and results."""
    calls: bytes = b""
    """The latest calls, each with its turn and what sort of system will answer it."""
    recalled: dict[int, Recalled | None] = {}
    """The verdicts' `user_memory`, at each turn where it changed."""


class Incident(Struct, frozen=True, array_like=True):
    """What the session's alerts have said so far."""

    updates: int = 0
    severity: int = 0
    codes: tuple[str, ...] = ()
    reported: bytes = b""
    closed_at: int = 0
    """The update that last closed it. While it is closed, `severity` is 0."""


class PendingReview(Struct, frozen=True, array_like=True):
    """An action that was held for review, and what an operator has made of it."""

    turn: int
    event_id: str
    digest: str
    call: bytes
    verdict: bytes
    """Its first verdict, packed, which is kept here for longer than in the retry cache."""
    outcome: Decision = "review"
    operator: str = ""
    is_spent: bool = False
    """The approval has been used, or withdrawn by a block."""
    expires_ms: int = 0
    """When the approval ends. It is 0 for one that an earlier release stored, which has no end."""
    is_expired: bool = False
    is_duplicate: bool = False
    """It is refused because the operator approved another attempt at the same call."""


class OperatorState(Struct, frozen=True, array_like=True):
    """What operators have done to the session, and what awaits them."""

    reviews: tuple[PendingReview, ...] = ()
    is_blocked: bool = False
    commands: bytes = b""


class TurnOutline(Struct, frozen=True, array_like=True, gc=False):
    """One turn in outline, for the chain in an alert. `does` is in our words, not the call's."""

    turn: int
    tool: str
    does: str
    agent_id: str | None
    role: str
    risk_score: int
    decision: Decision


class SessionState(Struct, frozen=True, array_like=True, gc=False):
    version: int = STATE_VERSION
    key_id: bytes = b""
    """Tells which secret the fingerprints were keyed with."""
    turn: int = 0
    risk: RiskMemory = RiskMemory()
    activity: Activity = Activity()
    results: ResultMemory = ResultMemory()
    request: UserRequest = UserRequest()
    retries: RetryCache = RetryCache()
    incident: Incident = Incident()
    operators: OperatorState = OperatorState()
    trail: tuple[TurnOutline, ...] = ()
    user_id: str | None = None
    """From the latest event that had one."""

    @property
    def is_blocked(self) -> bool:
        return bool(self.risk.latched_at) or self.operators.is_blocked


class _Versioned(Struct, array_like=True):
    version: int


_decode_version = msgspec.msgpack.Decoder(_Versioned).decode
encode_state = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(SessionState).decode


def decode_state(raw: bytes) -> SessionState:
    """The state that this or any earlier release stored, or `StateError`."""
    try:
        version = _decode_version(raw).version
        if version > STATE_VERSION:
            raise StateError(f"the session's state has version {version}, from a later release")
        if version == 1:
            raw = encode_state(from_version_1(msgspec.msgpack.decode(raw)))
        return _decode(raw)
    except (msgspec.DecodeError, ValueError, TypeError) as error:
        raise StateError(f"the session's stored state cannot be read: {error}") from None
