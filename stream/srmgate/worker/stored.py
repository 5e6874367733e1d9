"""What the tables and their changelogs hold.

Values are MessagePack arrays, and every later release must be able to read them. A field may be
renamed, or added at the end with a default. Any other change needs a new version number.
"""

from collections.abc import Callable
from typing import Generic, Literal, TypeVar

import msgspec
from msgspec import Struct

from srmgate.model.errors import StateError
from srmgate.model.fleet import FleetRecord, decode_record, encode_record
from srmgate.model.state import SessionState, decode_state, encode_state
from srmgate.sdk.persistence import InputPartition, StoredSession

METADATA_KEY = b"claim"
SESSION_PREFIX = b"session:"

T = TypeVar("T")
V = TypeVar("V")


class Entry(Struct, Generic[V], gc=False):
    """A table's value: a `StoredSession` with its state decoded."""

    state: V | None
    last_offsets: dict[InputPartition, int]
    active_ms: int = 0
    sources: frozenset[InputPartition] = frozenset()
    """The input partitions of the events that were judged last. This is not stored."""


Session = Entry[SessionState]


class PartitionMetadata(Struct, frozen=True, array_like=True):
    """One record in each changelog partition. A new owner writes it before it writes a session."""

    version: Literal[1]
    partitions: int
    """The topic's partition count when the sessions were stored. It must never change."""
    owners: int
    """Goes up by one with each new owner of the partition."""
    unused: bytes
    clock_ms: int
    """The partition's idle clock: the total time for which a worker has been running it."""
    swept_ms: int
    """The value of `clock_ms` when the last complete sweep for idle sessions began."""
    commands_applied: dict[InputPartition, int] | None = None
    """For each partition of the control topic, the offset of the next command to apply."""
    commands_in_progress: dict[InputPartition, int] = {}
    """While a batch of commands is being applied, the offsets at which that batch ends."""
    has_misrouted: bool = False
    """Whether any owner has read a record that was not on its session's owner partition."""
    clean_handover: bool = False
    """Whether the owner has left with every published verdict included in the stored state."""


_session_decoder = msgspec.msgpack.Decoder(StoredSession)
_metadata_decoder = msgspec.msgpack.Decoder(PartitionMetadata)
encode_stored = msgspec.msgpack.Encoder().encode


def decode_session(raw: bytes) -> StoredSession:
    return _decode(_session_decoder, raw, "the session's stored state")


def decode_metadata(raw: bytes) -> PartitionMetadata:
    return _decode(_metadata_decoder, raw, "a partition's metadata in the changelog")


def _decode(decoder: msgspec.msgpack.Decoder[T], raw: bytes, what: str) -> T:
    try:
        return decoder.decode(raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StateError(f"{what} cannot be read: {error}") from None


class TableFormat(Struct, Generic[V], frozen=True):
    """How a table's keys and entries are written, in RocksDB and in its changelog."""

    key_prefix: bytes
    """Keeps a key from colliding with Faust's offset key, or with a partition's metadata."""
    encode_state: Callable[[V], bytes]
    decode_state: Callable[[bytes], V]

    def dump(self, entry: Entry[V]) -> bytes:
        state = None if entry.state is None else self.encode_state(entry.state)
        return encode_stored(StoredSession(1, state, entry.last_offsets, entry.active_ms))

    def load(self, raw: bytes) -> Entry[V]:
        """Raises `StateError` if the entry is damaged."""
        stored = decode_session(raw)
        state = None if stored.state is None else self.decode_state(stored.state)
        return Entry(state, stored.last_offsets, stored.active_ms)


SESSIONS = TableFormat(SESSION_PREFIX, encode_state, decode_state)
FLEET = TableFormat[FleetRecord](b"fleet:", encode_record, decode_record)
