"""A Faust table on RocksDB, whose changes wait in memory until `commit` has logged them.

Faust's own table writes to disk before its changelog is acknowledged, and only logs a failed send.
It also takes the partition from the current event, but a chunk spans several partitions.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import faust
import rocksdict
from aiokafka import TopicPartition
from faust.stores import rocksdb
from faust.tables import TableManager
from faust.types import TP

from srmgate.model.errors import SrmgateError
from srmgate.sdk.kafka.reading import Offsets, Reader
from srmgate.sdk.kafka.record import Fetched
from srmgate.sdk.persistence import MIB, Page, read_page, rocksdb_options
from srmgate.sdk.topics import StreamError
from srmgate.worker.producer import OutputRecord
from srmgate.worker.stored import Entry, TableFormat
from srmgate.worker.topics import TopicLayout

V = TypeVar("V")

WRITE_BUFFER_BYTES = 64 * MIB
"""For all partitions of a table. By default Faust takes 192 MiB for each, and 2 GiB of cache."""

MAX_CACHED_KEYS = 4096


class CachedTable(faust.Table[str, Entry[V]]):
    """Supports `table[key]`, `table[key] = value` and `del table[key]`, for keys that it owns.

    A key that is not in the table gives an entry with no state.
    A table that `is_shared` is restored whole, so any worker can read any of its keys.

    The changelog must have `layout.partitions` partitions.
    """

    def __init__(
        self,
        app: faust.App,
        name: str,
        changelog: str,
        format: TableFormat[V],
        layout: TopicLayout,
        *,
        is_shared: bool = False,
    ) -> None:
        super().__init__(
            app,
            name=name,
            key_type=bytes,
            value_type=bytes,
            partitions=layout.partitions,
            changelog_topic=app.topic(changelog, acks=False),
            beacon=app.tables.beacon,
        )
        self.changelog, self.format, self._partition_of = changelog, format, layout.owner_partition
        # The name includes the changelog's id, so a recreated changelog starts with an empty disk.
        self.folder = app.conf.tabledir / f"{changelog}-{layout.info[changelog].id.hex()}"
        self.is_shared = is_shared
        self._cache: dict[str, Entry[V]] = {}
        self._changed: dict[str, Entry[V] | None] = {}
        self._saving: set[str] = set()

    @property
    def store(self) -> "PartitionedStore":
        return cast(PartitionedStore, self.data)

    @property
    def is_full(self) -> bool:
        """Whether a checkpoint is needed now, to make room in the cache."""
        return len(self._cache) >= MAX_CACHED_KEYS

    def __getitem__(self, key: str) -> Entry[V]:
        if (value := self._cache.get(key)) is None:
            raw = self.store.read(self._partition_of(key), self.format.key_prefix + key.encode())
            value = self._cache[key] = Entry(None, {}) if raw is None else self.format.load(raw)
        return value

    def __setitem__(self, key: str, value: Entry[V]) -> None:
        self._cache[key] = self._changed[key] = value

    def __delitem__(self, key: str) -> None:
        self._cache[key], self._changed[key] = Entry(None, {}), None

    def is_unsaved(self, key: str) -> bool:
        """Whether the key has a change that is not yet on the disk."""
        return key in self._changed or key in self._saving

    def read_page(self, partition: int, start: bytes, count: int) -> tuple[Page, bytes | None]:
        """Up to `count` items on the disk, and where the next page starts, if there is one.

        The first page starts at `b""`. The keys come without their prefix.
        """
        prefix = self.format.key_prefix
        page, cursor = self.store.read_page(partition, start or prefix, count)
        return [(key[len(prefix) :], raw) for key, raw in page if key.startswith(prefix)], cursor

    def take_changes(self) -> dict[int, list[OutputRecord]]:
        """By partition, a changelog record for each key that has changed since the last call."""
        changes, prefix, encode = defaultdict(list), self.format.key_prefix, self.format.dump
        for key, value in self._changed.items():
            record = OutputRecord(prefix + key.encode(), None if value is None else encode(value))
            changes[self._partition_of(key)].append(record)
        self._saving.update(self._changed)
        self._changed = {}
        return changes

    def mark_saved(self) -> None:
        """Call this once all that `take_changes` has returned is on the disk."""
        self._saving = set()
        if len(self._cache) >= MAX_CACHED_KEYS // 2:
            self._cache = {key: self._cache[key] for key in self._changed}

    def drop_cache(self) -> None:
        self._cache, self._changed, self._saving = {}, {}, set()

    def missing_records(self, ends: Mapping[TopicPartition, int]) -> int:
        """How many offsets the disk lacks, of changelog partitions that end at `ends`."""
        missing = {each: end - self.store.next_offset(each.partition) for each, end in ends.items()}
        if ahead := [each for each, count in missing.items() if count < 0]:
            raise StreamError(
                f"{self.folder} holds more than partition {ahead[0].partition} of "
                f"{self.changelog}, so Kafka has lost records. To go on from what Kafka still has, "
                "move that directory away."
            )
        return sum(missing.values())

    async def restore(
        self, reader: Reader, partitions: Iterable[TopicPartition], ends: Offsets | None = None
    ) -> None:
        """Copy to the disk the committed records that it lacks, up to `ends` or for ever."""
        starts = {each: self.store.next_offset(each.partition) for each in partitions}
        async for (_, number), records in reader.follow(starts, ends):
            # Skipping a record that cannot be decoded would silently reset its key.
            if error := next(filter(None, [each.decode_error for each in records]), None):
                raise StreamError(f"partition {number} of {self.changelog}: {error}")
            self.store.write(number, records, records[-1].offset)
            for each in records if self._cache else ():
                key = (each.key or b"").removeprefix(self.format.key_prefix)
                self._cache.pop(key.decode(errors="replace"), None)

    def _new_store(self) -> "PartitionedStore":
        store = PartitionedStore("rocksdb://", self.app, self, table_name=self.name, loop=self.loop)
        store.rocksdb_options = _BoundedOptions(self.partitions or 1)
        return store


class _BoundedOptions(rocksdb.RocksDBOptions):
    def __init__(self, partitions: int) -> None:
        super().__init__(use_rocksdict=True)
        self._options = rocksdb_options(WRITE_BUFFER_BYTES // (2 * partitions))

    def as_options(self) -> Any:
        return self._options


class PartitionedStore(rocksdb.Store):
    """Faust's store, which has one database for each partition, addressed by partition."""

    table: CachedTable[Any]

    @property
    def path(self) -> Path:
        return self.table.folder

    def read(self, partition: int, key: bytes) -> bytes | None:
        database: Any = self._db_for_partition(partition)
        try:  # A context manager would take longer than the read.
            return cast("bytes | None", database.get(key))
        except Exception as error:
            raise self._disk_error(error) from None

    def read_page(self, partition: int, start: bytes, count: int) -> tuple[Page, bytes | None]:
        database: Any = self._db_for_partition(partition)
        with self._reporting_disk_errors():
            return read_page(database, start, count)

    def write(
        self, partition: int, changes: Iterable[OutputRecord | Fetched], last_offset: int
    ) -> None:
        """Atomically apply changelog records, and remember `last_offset` as the last applied."""
        batch = rocksdict.WriteBatch(raw_mode=True)
        for change in changes:
            if change.key is None:
                continue
            if change.value is None:
                batch.delete(change.key)
            else:
                batch.put(change.key, change.value)
        batch.put(self.offset_key, b"%d" % last_offset)
        database: Any = self._db_for_partition(partition)
        with self._reporting_disk_errors():
            database.write(batch)

    def next_offset(self, partition: int) -> int:
        """The first changelog offset that the disk lacks."""
        last = self.persisted_offset(TP(self.table.changelog, partition))
        return 0 if last is None else last + 1

    def _open_for_partition(self, partition: int) -> Any:
        with self._reporting_disk_errors():
            return super()._open_for_partition(partition)

    @contextmanager
    def _reporting_disk_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict raises plain `Exception`.
            raise self._disk_error(error) from None

    def _disk_error(self, error: Exception) -> SrmgateError:
        advice = "Free some space, or empty it: Kafka can rebuild it."
        return SrmgateError(f"{self.path}: {error}. {advice}")


class NoRecoveryTableManager(TableManager):
    """Opens and closes the partitions' databases, and leaves restoring them to the assignment.

    Faust's own recovery handles one message at a time, and reads aborted transactions too.
    """

    async def on_start(self) -> None:
        await self._update_channels()

    async def on_rebalance(
        self, assigned: set[TP], revoked: set[TP], newly_assigned: set[TP], generation_id: int = 0
    ) -> None:
        for table in self.values():
            await table.on_rebalance(assigned, revoked, newly_assigned, generation_id)
