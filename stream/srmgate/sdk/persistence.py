"""Storing and expiring a session: the parts that the embedded gate and the Kafka worker share.

Each has its own byte encoding of a `StoredSession` (`sdk/stores.py` and `worker/stored.py`), and
its own schedule for sweeping. A sweep is a scan of the store that erases expired sessions.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from srmgate.core import may_expire
from srmgate.model.errors import StateError
from srmgate.model.fleet import FleetRecord
from srmgate.model.state import SessionState, decode_state

if TYPE_CHECKING:
    from rocksdict import Options, Rdict

MIB = 1024 * 1024
SWEEPS_PER_IDLE_TIME = 20
KEYS_PER_SEARCH_STEP = 1000

_CACHE_BYTES = 64 * MIB

InputPartition = tuple[bytes, int]
"""A Kafka topic's id and a partition number. A topic that is recreated gets a new id."""

Page = list[tuple[bytes, bytes]]
"""Consecutive keys of a database, with their values."""


class StoredSession(Struct, frozen=True, array_like=True):
    """The worker stores these fields by position, so only add new ones last, with defaults."""

    version: Literal[1]
    state: bytes | None
    """The result of `encode_state`, which carries a version of its own."""
    last_offsets: dict[InputPartition, int]
    """The last Kafka record that `state` includes, by partition. Empty in the embedded gate."""
    active_ms: int
    """The reading of the store's `IdleClock` when the session's last event was judged."""


def has_expired(state: SessionState | FleetRecord | None, active_ms: int, cutoff_ms: float) -> bool:
    """Whether a session is over: it has had no event since `cutoff_ms`, and is not blocked."""
    return active_ms <= cutoff_ms and (state is None or may_expire(state))


def expired_keys(
    page: Page,
    decode: Callable[[bytes], StoredSession],
    cutoff_ms: float,
    decode_value: Callable[[bytes], SessionState | FleetRecord] = decode_state,
) -> Iterator[bytes]:
    """The keys of the stored sessions that a sweep may erase."""
    for key, raw in page:
        try:
            stored = decode(raw)
            if stored.active_ms > cutoff_ms:
                continue  # Most sessions are in use, and decoding their states would be slow.
            state = None if stored.state is None else decode_value(stored.state)
        except StateError:
            continue  # A session that cannot be read might be a blocked one.
        if has_expired(state, stored.active_ms, cutoff_ms):
            yield key


def keys_containing(
    read: Callable[[bytes, int], tuple[Page, bytes | None]], wanted: bytes, prefix: str
) -> Iterator[list[str]]:
    """For each page, the keys with that prefix whose values contain `wanted`.

    `read` gives pages as `read_page` does. No key may sort before those with the prefix.
    """
    cursor: bytes | None = b""
    start = prefix.encode()
    while cursor is not None:
        page, cursor = read(cursor, KEYS_PER_SEARCH_STEP)
        found = (key for key, raw in page if wanted in raw and key.startswith(start))
        yield [key.decode(errors="replace") for key in found]
        if page and not page[-1][0].startswith(start):
            return


def rocksdb_options(write_buffer_bytes: int) -> "Options":
    """Databases that are opened with the same returned object share one block cache.

    Each database has up to two write buffers of the given size.
    """
    import rocksdict  # Imported here so that a gate with no `data_dir` never loads it.

    blocks = rocksdict.BlockBasedOptions()
    blocks.set_block_cache(rocksdict.Cache(_CACHE_BYTES))
    blocks.set_bloom_filter(10, False)
    blocks.set_cache_index_and_filter_blocks(True)
    options = rocksdict.Options(raw_mode=True)
    options.create_if_missing(True)
    options.set_block_based_table_factory(blocks)
    options.set_max_write_buffer_number(2)
    options.set_write_buffer_size(write_buffer_bytes)
    options.set_max_open_files(64)
    options.set_keep_log_file_num(2)
    return options


def read_page(database: "Rdict", start: bytes, count: int) -> tuple[Page, bytes | None]:
    """Up to `count` items in key order, and where the next page starts, or None at the end."""
    items: list[Any] = list(islice(database.items(from_key=start), count))
    return items, items[-1][0] + b"\0" if len(items) == count else None
