"""A Faust table on RocksDB that is read and written by partition, in bounded memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, takewhile
from typing import Any, Protocol, cast

import faust
import rocksdict
from faust.stores import rocksdb
from faust.tables import TableManager
from faust.types import TP

from srmgate.worker.data_dir import DataDirError
from srmgate.worker.stored import SESSION_PREFIX

MIB = 1024 * 1024
CACHE_BYTES = 64 * MIB
WRITE_BUFFER_BYTES = 64 * MIB
"""For all partitions together. Faust's defaults are 2 GiB and 192 MiB for each."""


class Change(Protocol):
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...


class _BoundedOptions(rocksdb.RocksDBOptions):
    def __init__(self, partitions: int) -> None:
        super().__init__(use_rocksdict=True)
        self._partitions = partitions
        self._cache = rocksdict.Cache(CACHE_BYTES)

    def as_options(self) -> Any:
        blocks = rocksdict.BlockBasedOptions()
        blocks.set_block_cache(self._cache)
        blocks.set_bloom_filter(10, False)
        blocks.set_cache_index_and_filter_blocks(True)
        options = rocksdict.Options(raw_mode=True)
        options.create_if_missing(True)
        options.set_block_based_table_factory(blocks)
        options.set_max_write_buffer_number(2)
        options.set_write_buffer_size(WRITE_BUFFER_BYTES // (2 * self._partitions))
        options.set_max_open_files(64)
        options.set_keep_log_file_num(2)
        return options


class SessionStore(rocksdb.Store):
    """Faust's own reads and writes take the partition from the current event, which a chunk of
    several partitions does not have, and write the disk before the changelog is acknowledged."""

    def read(self, partition: int, key: bytes) -> bytes | None:
        rocks = self._rocks(partition)
        with self._explained():
            value: bytes | None = rocks.get(key)
        return value

    def sessions(self, partition: int, first_key: bytes, count: int) -> list[tuple[bytes, bytes]]:
        """The next `count` sessions, in the order of their keys."""
        rocks = self._rocks(partition)
        with self._explained():
            items = islice(rocks.items(from_key=first_key), count)
            return list(takewhile(lambda item: item[0].startswith(SESSION_PREFIX), items))

    def write(self, partition: int, changes: Iterable[Change], last_offset: int) -> None:
        """Apply changelog records up to `last_offset`, all or none."""
        batch = rocksdict.WriteBatch(raw_mode=True)
        for change in changes:
            if change.key is None:
                continue
            if change.value is None:
                batch.delete(change.key)
            else:
                batch.put(change.key, change.value)
        batch.put(self.offset_key, b"%d" % last_offset)
        rocks = self._rocks(partition)
        with self._explained():
            rocks.write(batch)

    def next_offset(self, partition: int) -> int:
        """The first changelog offset that the disk lacks."""
        last = self.persisted_offset(TP(self.table.changelog_topic.get_topic_name(), partition))
        return 0 if last is None else last + 1

    def _open_for_partition(self, partition: int) -> Any:
        with self._explained():
            return super()._open_for_partition(partition)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict has no class of its own.
            raise DataDirError(
                f"{self.path}: {error}. Free some space, or empty it: Kafka can rebuild it."
            ) from None

    def _rocks(self, partition: int) -> Any:
        return self._db_for_partition(partition)


class SessionTable(faust.Table[bytes, bytes]):
    @property
    def store(self) -> SessionStore:
        return cast(SessionStore, self.data)

    def _new_store(self) -> SessionStore:
        store = SessionStore("rocksdb://", self.app, self, table_name=self.name, loop=self.loop)
        store.rocksdb_options = _BoundedOptions(self.partitions or 1)
        return store


class ShiftRestoredTables(TableManager):
    """Opens and closes partitions, and leaves their recovery to `Shift`.

    Faust's own recovery takes one message at a time, and only logs a write that fails.
    """

    async def on_start(self) -> None:
        await self._update_channels()

    async def on_rebalance(
        self, assigned: set[TP], revoked: set[TP], newly_assigned: set[TP], generation_id: int = 0
    ) -> None:
        for table in self.values():
            await table.on_rebalance(assigned, revoked, newly_assigned, generation_id)
