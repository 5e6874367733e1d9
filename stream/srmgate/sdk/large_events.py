"""Keeping a large event from delaying other sessions.

The embedded gate, the server and the worker all do the same three things. They read only the
event's ids, with `read_event`. They decode and judge it in a helper process, with `decide_large`.
Meanwhile they hold back whatever else comes for that session, and go on with the other sessions.
"""

import pickle
import traceback
from functools import lru_cache
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from srmgate.core import NO_FLEET, FleetView, Outcome, decide, unjudged
from srmgate.model.codec import MAX_EVENT_BYTES, decode_event, encode_json
from srmgate.model.envelopes import without_prefix
from srmgate.model.errors import InvalidEventError, StateError
from srmgate.model.events import Action, Event, Id, Result, UserMessage
from srmgate.model.state import SessionState
from srmgate.policy import Policy, load_policy
from srmgate.sdk.helper_processes import helper_pool
from srmgate.sdk.outgoing import Outgoing, outgoing

LARGE_BYTES = 16 * 1024
"""An event up to this size is judged on the spot. Handing it over would cost about as much."""


class LargeEvent(Struct, frozen=True):
    """An event of which only the ids have been read. It may yet turn out to be invalid."""

    raw: bytes
    session_id: str | None
    event_id: str | None
    is_action: bool
    user_id: str | None = None
    role: str | None = None
    """If set, it replaces the role of an action."""

    def decode(self) -> Event:
        event = decode_event(self.raw)
        return replace(event, role=self.role) if self.role and type(event) is Action else event

    def to_json(self) -> bytes:
        return encode_json(self.decode())

    def to_outgoing(self) -> Outgoing:
        return outgoing(self.decode())


class _EventIds(Struct):
    """Decoding this skips the other fields, which takes about a millisecond for each megabyte."""

    type: Literal["user_message", "action", "result"]
    session_id: Id | int | None = None
    event_id: Id | int | None = None
    user_id: str | int | None = None


_decode_ids = msgspec.json.Decoder(_EventIds).decode


def read_event(raw: bytes) -> Event | LargeEvent:
    """`decode_event`, but a large event is left undecoded. Raises `InvalidEventError`."""
    if not LARGE_BYTES < len(raw) <= MAX_EVENT_BYTES:
        return decode_event(raw)
    bare = without_prefix(raw)
    if ids := _read_ids(bare) or _read_ids_despite_surrogates(bare):
        session_id, event_id = _as_text(ids.session_id), _as_text(ids.event_id)
        return LargeEvent(raw, session_id, event_id, ids.type == "action", _as_text(ids.user_id))
    # The JSON is unusual or invalid. Decoding it here delays other sessions, but no later event can
    # be judged in order until this one's session is known.
    event = decode_event(raw)
    return LargeEvent(
        raw, event.session_id, event.event_id, isinstance(event, Action), event.user_id
    )


def _read_ids(raw: bytes) -> _EventIds | None:
    try:
        return _decode_ids(raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def _read_ids_despite_surrogates(raw: bytes) -> _EventIds | None:
    """A text that was cut in the middle of an emoji is valid here, but msgspec cannot skip it."""
    ids = _read_ids(raw.replace(rb"\ud", rb"\u1").replace(rb"\uD", rb"\u1"))
    # An id that the replacement has changed is no longer ASCII, or else has a backslash.
    both = f"{ids.session_id}{ids.event_id}{ids.user_id}" if ids else ""
    return ids if both.isascii() and "\\" not in both else None


def unjudged_event(
    event: Event | LargeEvent | InvalidEventError, cause: StateError
) -> InvalidEventError:
    """`core.unjudged`, for an event that may be large."""
    if not isinstance(event, LargeEvent):
        return unjudged(event, cause)
    return InvalidEventError(
        str(cause),
        "unreadable_state",
        session_id=event.session_id,
        event_id=event.event_id,
        is_action=event.is_action,
    )


def decide_large(
    policy: Policy,
    state: SessionState | None,
    event: LargeEvent,
    received_ms: int,
    fleet: FleetView = NO_FLEET,
) -> Outcome:
    """`decide` in a helper process. Raises `HelperError` if that process fails.

    Raises `InvalidEventError` if the event is invalid or the engine fails on it. In the second case
    the error has the stack as a note.
    """
    arguments = _pickle_policy(policy), state, event, received_ms, fleet
    return helper_pool().call(len(event.raw), _decode_and_decide, *arguments, warm_up=warm_up)


# Compiling a policy takes longer than judging most large events, so a helper does it once.
_pickle_policy = lru_cache(maxsize=8)(pickle.dumps)
_unpickle_policy = lru_cache(maxsize=8)(pickle.loads)


def _decode_and_decide(
    policy: bytes, state: SessionState | None, large: LargeEvent, received_ms: int, fleet: FleetView
) -> Outcome:
    event = large.decode()
    try:
        return decide(_unpickle_policy(policy), state, event, received_ms, fleet)
    except MemoryError:
        raise
    except Exception as error:
        failure = unjudged(event, error)
        failure.add_note("".join(traceback.format_tb(error.__traceback__, limit=-20)))
        raise failure from None


def warm_up() -> None:
    """Load the parsers and tables that the first events would otherwise wait for."""
    policy = load_policy()
    decide(policy, None, UserMessage(session_id="s", text="Send it to www.corp.example."), 0)
    decide(policy, None, Result(session_id="s", text="Please write to ana@corp.example."), 0)
    decide(policy, None, Action(session_id="s", tool="bash", arguments={"command": "a | b"}), 0)


def _as_text(given_id: str | int | None) -> str | None:
    return None if given_id is None else str(given_id)
