"""Reading topics from given offsets. With no consumer group, this needs only their Read ACL."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Iterator, Mapping
from contextlib import asynccontextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError
from aiokafka.protocol.fetch import FetchRequest

from srmgate.model.errors import SrmgateError
from srmgate.sdk.kafka.cluster import Client, Connection, connected, describe, stop_consumer
from srmgate.sdk.kafka.record import Fetched
from srmgate.sdk.kafka.wire.batches import unpack, wrap_batches
from srmgate.sdk.topics import StreamError

log = logging.getLogger(__name__)

Offsets = Mapping[TopicPartition, int]

EARLIEST, LATEST = -2, -1
WAIT_MS, LONG_WAIT_MS = 100, 1000
"""How long a fetch waits for records. A long wait costs less CPU, but drains a backlog slower."""

# The most that one read returns per partition. A shutdown or rebalance waits until it is judged.
_READ_RECORDS, _READ_BYTES = 250, 1024 * 1024
_FETCHES_AHEAD = 2


class _WrappingClient(Client):
    """Keeps aiokafka's consumer from opening the batches that it fetches. `wire` says why."""

    def __init__(self, **connection: Any) -> None:
        super().__init__(**connection)
        self.ends: dict[tuple[str, int], int] = {}

    async def send(self, node_id: int, request: object, **options: Any) -> Any:
        response = await super().send(node_id, request, **options)
        if isinstance(request, FetchRequest):
            for topic, answers in response.topics:
                # The consumer has nothing to do for a partition with no error and no records.
                kept = []
                for number, error_code, highwater, stable_end, *rest, batches in answers:
                    if not error_code:
                        self.ends[topic, number] = stable_end
                    if error_code or batches:
                        wrapped = wrap_batches(batches or b"")
                        kept.append((number, error_code, highwater, stable_end, *rest, wrapped))
                answers[:] = kept
        return response


class Reader:
    """An aiokafka consumer of committed records, which no record can stop or run out of memory.

    A fetch holds its connection for up to `wait_ms`, and a request for offsets queues behind it.
    """

    def __init__(
        self, connection: Connection, wait_ms: int = WAIT_MS, isolation: str = "read_committed"
    ) -> None:
        self._wait_ms = wait_ms
        self._consumer = AIOKafkaConsumer(
            **connection,
            isolation_level=isolation,
            auto_offset_reset="none",
            fetch_max_wait_ms=wait_ms,
            # Kafka still returns a batch that is larger than these, so reading never gets stuck.
            max_partition_fetch_bytes=512 * 1024,
            fetch_max_bytes=16 * 1024 * 1024,
            check_crcs=False,  # `unpack` checks the batch itself rather than its wrapper.
        )
        self.client = self._consumer._client = _WrappingClient(**connection)
        self.ends = self.client.ends
        """Where each partition's committed records ended at its last fetch, if it has had one."""
        self.positions: dict[TopicPartition, int] = {}
        """For each assigned partition, the offset up to which `read` has returned its records."""
        self._unread: dict[TopicPartition, deque[Iterator[Fetched]]] = {}

    async def __aenter__(self) -> Self:
        try:
            await self._consumer.start()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await stop_consumer(self._consumer)

    async def offsets_of(self, topics: Collection[str], when: int) -> dict[TopicPartition, int]:
        """`offsets_at` for every partition of the topics."""
        found = await describe(self.client, topics)
        if absent := [name for name in topics if name not in found]:
            raise StreamError(
                f"the topic {absent[0]} does not exist. "
                "Start `srmgate worker`, which creates it, or check the topic prefix."
            )
        counts = {name: found[name].partitions for name in topics}
        partitions = [TopicPartition(name, n) for name in topics for n in range(counts[name])]
        return await self.offsets_at(partitions, when)

    async def offsets_at(
        self, partitions: Collection[TopicPartition], when: int
    ) -> dict[TopicPartition, int]:
        """Each partition's offset at `EARLIEST`, at `LATEST`, or at a time in milliseconds."""
        if any(self.client.cluster.leader_for_partition(each) is None for each in partitions):
            for each in partitions:
                self.client.add_topic(each.topic)
            await self.client.force_metadata_update()
        if when == EARLIEST:
            return dict(await self._consumer.beginning_offsets(partitions))
        if when == LATEST:
            return dict(await self._consumer.end_offsets(partitions))
        found = await self._consumer.offsets_for_times(dict.fromkeys(partitions, when))
        # A partition that has no record at or after that time gives its end.
        offsets = await self.offsets_at([each for each in partitions if not found[each]], LATEST)
        return offsets | {each: first.offset for each, first in found.items() if first}

    async def follow(
        self, starts: Offsets, ends: Offsets | None = None
    ) -> AsyncGenerator[tuple[TopicPartition, list[Fetched]], None]:
        """Each partition's records in order, up to `ends` or for ever."""
        stops = ends or dict.fromkeys(starts, 2**63)
        self.assign({each: start for each, start in starts.items() if start < stops[each]})
        while unread := [each for each, at in self.positions.items() if at < stops[each]]:
            for partition, records in (await self.read(unread)).items():
                if wanted := [each for each in records if each.offset < stops[partition]]:
                    yield partition, wanted

    def assign(self, starts: Offsets) -> None:
        self.positions, self._unread = dict(starts), {}
        if starts:
            self._consumer.assign(list(starts))
        for partition, offset in starts.items():
            self._consumer.seek(partition, offset)

    async def read(
        self, partitions: Collection[TopicPartition], *, wait: bool = True
    ) -> dict[TopicPartition, list[Fetched]]:
        """The next few records of each of these partitions that has any. There may be none."""
        if wait and self._unread.keys().isdisjoint(partitions):
            await self._fetch(self._wait_ms)
        else:
            await asyncio.sleep(0)
            await self._fetch(0)
        records = {each: self._take(each) for each in partitions if each in self._unread}
        for partition, position in self.positions.items():
            # The consumer's position also passes transaction markers and aborted records.
            if position < self.ends.get(partition, 0) and partition not in self._unread:
                self.positions[partition] = max(position, await self._consumer.position(partition))
        return records

    def put_back(self, partition: TopicPartition, records: list[Fetched]) -> None:
        """Make `read` return again the last records that it returned."""
        if records:
            self.positions[partition] = records[0].offset
            self._unread.setdefault(partition, deque()).appendleft(iter(records))

    async def _fetch(self, wait_ms: int) -> None:
        try:
            fetched = await self._consumer.getmany(timeout_ms=wait_ms)
        except OffsetOutOfRangeError as error:
            await self._rewind(error.args[0])
            return
        for partition, batches in fetched.items():
            fetches = self._unread.setdefault(partition, deque())
            fetches.append(chain.from_iterable(map(unpack, [each.value for each in batches])))
            if len(fetches) >= _FETCHES_AHEAD:
                self._consumer.pause(partition)

    async def _rewind(self, lost: Offsets) -> None:
        for partition, earliest in (await self.offsets_at(lost, EARLIEST)).items():
            log.error(
                "Partition %d of %s has no offset %d any more: going on from %d",
                *(partition.partition, partition.topic, lost[partition], earliest),
            )
            self.positions[partition] = min(self.positions[partition], earliest)
            self._consumer.seek(partition, earliest)

    def _take(self, partition: TopicPartition) -> list[Fetched]:
        fetches, position = self._unread[partition], self.positions[partition]
        records: list[Fetched] = []
        size = 0
        for record in fetches[0]:
            # Kafka returns whole batches, so skip any records before the position.
            if record.offset >= position:
                records.append(record)
                size += record.size + len(record.key or b"")
                if len(records) == _READ_RECORDS or size >= _READ_BYTES:
                    break
        else:
            fetches.popleft()
            if len(fetches) == _FETCHES_AHEAD - 1:
                self._consumer.resume(partition)
            elif not fetches:
                del self._unread[partition]
        if records:
            self.positions[partition] = records[-1].offset + 1
        return records


@asynccontextmanager
async def reading(connection: Connection) -> AsyncIterator[Reader]:
    """A `Reader`, or else a `StreamError` that says why Kafka cannot be reached."""
    async with connected(connection), Reader(connection) as reader:
        yield reader


async def alert_lines(
    connection: Connection, topic: str, cursor: Path | None, *, for_ever: bool
) -> AsyncGenerator[list[bytes], None]:
    """Batches of alerts as JSON lines, resuming from the offsets saved in the file `cursor`.

    Offsets are saved only when the caller asks for the next batch, so a crash repeats alerts
    instead of losing them.
    """
    async with reading(connection) as reader:
        starts = await reader.offsets_of([topic], EARLIEST)
        ends = None if for_ever else await reader.offsets_of([topic], LATEST)
        # Offsets are saved by topic id, because a recreated topic starts again from offset 0.
        topic_id = (await describe(reader.client, [topic]))[topic].id.hex()
        saved = _read_cursor(cursor) if cursor else {}
        next_offsets = saved.setdefault(topic_id, {})
        starts = {
            partition: max(start, next_offsets.get(partition.partition, 0))
            for partition, start in starts.items()
        }
        async for partition, records in reader.follow(starts, ends):
            yield [record.value or b"" for record in records]
            next_offsets[partition.partition] = records[-1].offset + 1
            if cursor:
                draft = cursor.with_name(f"{cursor.name}.new")
                draft.write_bytes(msgspec.json.encode(saved))
                draft.replace(cursor)


def _read_cursor(cursor: Path) -> dict[str, dict[int, int]]:
    try:
        return msgspec.json.decode(cursor.read_bytes(), type=dict[str, dict[int, int]])
    except FileNotFoundError:
        return {}
    except (msgspec.DecodeError, UnicodeError):
        raise SrmgateError(f"{cursor}: is no cursor. Name a new file, to start afresh") from None
