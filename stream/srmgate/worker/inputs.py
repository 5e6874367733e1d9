"""Read the actions and forwarded topics as chunks of records, in the order in which they were sent.

Kafka keeps order only within a partition, but a session's events may be spread over several, and
one partition can be fetched well ahead of another. So a fetched record is held back until nothing
older can still be unread. The guarantee is this: if record B was sent after record A was
acknowledged, B is never in an earlier chunk than A. `judge` orders the records within a chunk.
"""

import struct
import sys
from bisect import bisect_right
from collections.abc import AsyncGenerator, Collection, Mapping
from math import inf
from typing import Self

from aiokafka import TopicPartition
from msgspec import Struct
from msgspec.structs import replace

from srmgate.sdk.kafka.reading import EARLIEST, LATEST, LONG_WAIT_MS, Offsets, Reader
from srmgate.sdk.kafka.record import Fetched
from srmgate.sdk.persistence import InputPartition
from srmgate.worker.context import WorkerContext
from srmgate.worker.producer import BATCH_BYTES, OutputRecord

MAX_BUFFERED_RECORDS = 2000
MAX_BUFFERED_BYTES = 1024 * 1024

# Forwarded records stay in Kafka across upgrades, so a new encoding needs a new header name.
_ORIGIN_HEADER = "srmgate-origin"
_ORIGIN = struct.Struct(">16siqq")


class InputRecord(Struct, frozen=True, gc=False):
    """A Kafka record, with its origin: where and when its producer first wrote it.

    Forwarding preserves the origin, so a record that is forwarded twice is still counted once.
    """

    record: Fetched
    read_from: TopicPartition
    source: InputPartition
    offset: int
    received_ms: int

    @classmethod
    def all_of(
        cls, records: list[Fetched], read_from: TopicPartition, topic_id: bytes
    ) -> list[Self]:
        source = topic_id, read_from.partition
        return [cls(each, read_from, source, each.offset, each.timestamp) for each in records]

    def with_origin_of_header(self) -> "InputRecord":
        """For a record of the forwarded topic. Without the header it is its own origin."""
        name, origin = self.record.header or ("", b"")
        if name != _ORIGIN_HEADER or len(origin) != _ORIGIN.size:
            return self
        topic_id, partition, offset, received_ms = _ORIGIN.unpack(origin)
        return InputRecord(self.record, self.read_from, (topic_id, partition), offset, received_ms)

    def to_forward(self, session_id: str) -> OutputRecord:
        """A value that a topic might refuse is left out, and its new owner reads the original."""
        value = self.record.value if self.record.size <= BATCH_BYTES else None
        origin = _ORIGIN.pack(*self.source, self.offset, self.received_ms)
        return OutputRecord(session_id.encode(), value, [(_ORIGIN_HEADER, origin)])


async def follow_broadcast(
    context: WorkerContext,
    topic: str,
    starts: Mapping[InputPartition, int],
    ends: Mapping[InputPartition, int] | None = None,
) -> AsyncGenerator[list[InputRecord], None]:
    """The records of all partitions of a topic that every worker reads, up to `ends` or for ever.

    Offsets are given by topic id, so that they can be stored. One that is not given is 0.
    """
    info = context.layout.info[topic]
    sources = {TopicPartition(topic, n): (info.id, n) for n in range(info.partitions)}
    stops = {p: sys.maxsize if ends is None else ends.get(each, 0) for p, each in sources.items()}
    async with Reader(context.connection, LONG_WAIT_MS) as reader:
        reader.assign({partition: starts.get(source, 0) for partition, source in sources.items()})
        while unread := [each for each in sources if reader.positions[each] < stops[each]]:
            inputs = [
                each
                for partition, records in (await reader.read(unread)).items()
                for each in InputRecord.all_of(records, partition, info.id)
                if each.offset < stops[partition]
            ]
            if inputs:
                yield inputs


class ChunkReader:
    """`ends` says where the reader's partitions ended when it began."""

    def __init__(self, context: WorkerContext, reader: Reader, ends: Offsets) -> None:
        self._context, self._layout, self._reader = context, context.layout, reader
        self._ends = dict(ends)
        self._forwarded = {each for each in ends if each.topic == self._layout.topics.forwarded}
        self._merger = PartitionMerger(ends.keys() - self._forwarded, self._forwarded)
        # No session has its state in such a partition, so each of their records is misrouted.
        added = {each for each in ends if each.partition >= self._layout.partitions}
        self._misrouted = added | self._forwarded

    async def next_chunk(self, *, has_misrouted: bool) -> tuple[list[InputRecord], Offsets]:
        """The next records to judge, if any, and the offsets to commit once they are stored.

        Exact order between partitions costs a request for their current end offsets, and matters
        only to a session with misrouted records. Until there is one, the end offsets that came
        with the fetch are used instead.
        """
        merger, reader = self._merger, self._reader
        fetched = await reader.read(merger.with_room(), wait=not merger.needs_round())
        for partition, records in fetched.items():
            inputs = InputRecord.all_of(records, partition, self._layout.info[partition.topic].id)
            if partition in self._forwarded:
                inputs = await self._as_first_sent(inputs)
            merger.add(partition, inputs)
        if merger.needs_round():
            if has_misrouted or not self._misrouted.isdisjoint(fetched):
                self._ends = await self._context.cluster.offsets_at(self._ends, LATEST)
            else:
                self._ends |= reader.ends
            merger.begin_round(dict(self._ends))
        return merger.release(reader.positions)

    async def _as_first_sent(self, forwarded: list[InputRecord]) -> list[InputRecord]:
        """Restore the origins. To bound memory, stop after a record that has to be fetched."""
        inputs = []
        for count, copy in enumerate(forwarded, 1):
            inputs.append(each := copy.with_origin_of_header())
            if each is not copy and each.record.value is None:
                self._reader.put_back(each.read_from, [rest.record for rest in forwarded[count:]])
                original = replace(await self._original_of(each), offset=each.record.offset)
                inputs[-1] = replace(each, record=original)
                break
        return inputs

    async def _original_of(self, copy: InputRecord) -> Fetched:
        cluster, (topic_id, number), offset = self._context.cluster, copy.source, copy.offset
        for topic in (name for name, info in self._layout.info.items() if info.id == topic_id):
            at = TopicPartition(topic, number)
            first, end = [(await cluster.offsets_at([at], edge))[at] for edge in (EARLIEST, LATEST)]
            if first <= offset < end:
                async with Reader(self._context.connection) as reader:
                    async for _, records in reader.follow({at: offset}, {at: offset + 1}):
                        return records[0]
        return Fetched(offset, 0, decode_error="Kafka deleted it while it was being forwarded")


class _PartitionBuffer:
    """The records that have been fetched from one partition and not yet put in a chunk."""

    def __init__(self) -> None:
        self.inputs: list[InputRecord] = []
        # Running totals, one for each record. Unlike timestamps, their running maximum is sorted.
        self.times: list[int] = []
        self._sizes: list[int] = []
        self._size_taken = 0

    @property
    def is_full(self) -> bool:
        size = self._sizes[-1] - self._size_taken
        return len(self.inputs) >= MAX_BUFFERED_RECORDS or size >= MAX_BUFFERED_BYTES

    def extend(self, inputs: list[InputRecord]) -> None:
        time, size = (self.times[-1], self._sizes[-1]) if self.inputs else (0, 0)
        self.inputs += inputs
        for each in inputs:
            if each.received_ms > time:
                time = each.received_ms
            size += each.record.size + len(each.record.key or b"")
            self.times.append(time)
            self._sizes.append(size)

    def take(self, count: int) -> list[InputRecord]:
        """Remove the first records, which must not be all."""
        taken, self._size_taken = self.inputs[:count], self._sizes[count - 1]
        del self.inputs[:count], self.times[:count], self._sizes[:count]
        return taken


class PartitionMerger:
    """Buffers fetched records, and releases them in rounds.

    A round begins by noting the newest buffered timestamp and each partition's end offset. A record
    is released once every partition has been read either to that end offset, or past the record's
    timestamp. A round thus waits only for records that already existed, so a false timestamp cannot
    hold a partition back for ever.
    """

    def __init__(
        self, actions: Collection[TopicPartition], forwarded: Collection[TopicPartition]
    ) -> None:
        self._partitions = (*actions, *forwarded)
        self._buffers: dict[TopicPartition, _PartitionBuffer] = {}
        self._drain_first = set(forwarded)
        self._round: tuple[int, Offsets] | None = None

    def add(self, partition: TopicPartition, inputs: list[InputRecord]) -> None:
        if inputs:
            if partition not in self._buffers:
                self._buffers[partition] = _PartitionBuffer()
            self._buffers[partition].extend(inputs)

    def with_room(self) -> list[TopicPartition]:
        """The partitions whose buffers can take another fetch."""
        full = [partition for partition, buffer in self._buffers.items() if buffer.is_full]
        return [partition for partition in self._partitions if partition not in full]

    def needs_round(self) -> bool:
        return self._round is None and bool(self._buffers)

    def begin_round(self, ends: Offsets) -> None:
        """For the order to be exact, `ends` must come from the broker after the last `add`."""
        self._round = max([buffer.times[-1] for buffer in self._buffers.values()]), ends

    def release(self, positions: Offsets) -> tuple[list[InputRecord], Offsets]:
        """The records that are safe to judge, given how far each partition has been read."""
        if self._round is None:
            return self._take({}, positions)
        newest, ends = self._round
        unread = [each for each in self._partitions if positions[each] < ends[each]]
        # After a rebalance, drain the forwarded topic first. It may contain records that a previous
        # owner took from an actions partition that is now ours. They have lower offsets than what
        # is left there, so if they were judged later they would be skipped as duplicates.
        counts = dict.fromkeys(self._drain_first, sys.maxsize)
        if self._drain_first.isdisjoint(unread):
            safe_time = min([newest, *map(self._time_read_through, unread)])
            if safe_time == newest:
                self._round = None
            safe = {p: bisect_right(buffer.times, safe_time) for p, buffer in self._buffers.items()}
            counts = safe | counts
            self._drain_first = set()
        return self._take(counts, positions)

    def _time_read_through(self, partition: TopicPartition) -> float:
        """The timestamp up to which a partition has been read, if it still has unread records."""
        if not (buffer := self._buffers.get(partition)):
            return -inf
        # Unread records may share the last timestamp, so it does not count as fully read. A full
        # buffer is the exception: nothing more can be fetched until some of it is released.
        return buffer.times[-1] if buffer.is_full else buffer.times[-1] - 1

    def _take(
        self, counts: Mapping[TopicPartition, int], positions: Offsets
    ) -> tuple[list[InputRecord], Offsets]:
        """Move the given number of records from the front of each buffer into a chunk."""
        inputs: list[InputRecord] = []
        ends = dict(positions)
        for partition, buffer in list(self._buffers.items()):
            if (count := counts.get(partition, 0)) >= len(buffer.inputs):
                inputs += self._buffers.pop(partition).inputs
            else:
                inputs += buffer.take(count) if count else []
                ends[partition] = buffer.inputs[0].record.offset
        return inputs, ends
