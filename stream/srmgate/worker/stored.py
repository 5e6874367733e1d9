"""What RocksDB and the changelog hold, as MessagePack. Every later release must read it.

A later release may append fields that have defaults. Any other change needs a new version.
"""

from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from srmgate.model.errors import StateError

CLAIM_KEY = b"claim"
SESSION_PREFIX = b"session:"
"""So that no session id can name `CLAIM_KEY` or Faust's own offset key."""

Source = tuple[bytes, int]
"""An input topic's id and a partition of it. A recreated topic is a new source."""

T = TypeVar("T")


class StoredSession(Struct, frozen=True, array_like=True):
    version: Literal[1]
    state: bytes | None
    """The engine's own encoding, which has its own version."""
    counted: dict[Source, int]
    """From each source, the offset of the last record that `state` includes."""
    active_ms: int
    """The partition's clock when the session's last event was judged."""


class Claim(Struct, frozen=True, array_like=True):
    """One in each partition, written by each owner before any session."""

    version: Literal[1]
    partitions: int
    """The partition count that the sessions were placed by."""
    term: int
    """Counts the partition's owners."""
    owner: bytes
    """Random, to tell apart two workers that claim the same term."""
    clock_ms: int
    """For how long the partition has had a running owner."""
    swept_ms: int
    """The clock when idle sessions were last looked for."""
    obeyed: dict[Source, int] | None = None
    """In each partition of the control topic, the first command that has not been obeyed."""
    obeying: dict[Source, int] = {}
    """Where the commands end that are being obeyed now."""
    has_strays: bool = False
    """Whether an owner has met a record on another partition than its session's own."""
    is_settled: bool = False
    """Whether the owner has left, and all that any owner has published is stored."""


_sessions = msgspec.msgpack.Decoder(StoredSession)
_claims = msgspec.msgpack.Decoder(Claim)
encode_stored = msgspec.msgpack.Encoder().encode


def decode_stored(raw: bytes | None) -> StoredSession:
    if raw is None:
        return StoredSession(1, None, {}, 0)
    return _decode(_sessions, raw, "the session's stored state")


def decode_claim(raw: bytes) -> Claim:
    return _decode(_claims, raw, "a partition's claim in the changelog")


def session_key(session_id: str) -> bytes:
    return SESSION_PREFIX + session_id.encode()


def _decode(decoder: msgspec.msgpack.Decoder[T], raw: bytes, what: str) -> T:
    try:
        return decoder.decode(raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StateError(f"{what} cannot be read: {error}") from None
