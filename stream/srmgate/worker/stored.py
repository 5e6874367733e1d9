"""A session as RocksDB and the changelog hold it. Every later release must read this format."""

from typing import Literal

import msgspec
from msgspec import Struct

from srmgate.model.errors import StateError

PARTITIONS_KEY = b"partitions"
"""In each partition of the table: the partition count that its sessions were placed by."""

Source = tuple[bytes, int]
"""An actions topic's id and a partition of it. A recreated topic is a new source."""


class StoredSession(Struct, frozen=True, array_like=True):
    """MessagePack. A later release may append fields that have defaults."""

    version: Literal[1]
    state: bytes | None
    """The engine's own encoding, which has its own version."""
    counted: dict[Source, int]
    """From each source, the offset of the last record that `state` includes."""
    last_received_ms: int


_decode = msgspec.msgpack.Decoder(StoredSession).decode
encode_stored = msgspec.msgpack.Encoder().encode


def decode_stored(raw: bytes | None) -> StoredSession:
    if raw is None:
        return StoredSession(1, None, {}, 0)
    try:
        return _decode(raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StateError(f"the session's stored state cannot be read: {error}") from None


def session_key(session_id: str) -> bytes:
    """Prefixed, so that no session id can name `PARTITIONS_KEY` or Faust's own offset key."""
    return b"session:" + session_id.encode()
