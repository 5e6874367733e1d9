"""Read the partitions of one assignment. Everything here runs on the consumer's event loop."""

from collections.abc import Collection, Mapping

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from srmgate.worker.arrival import Arrival
from srmgate.worker.layout import Layout
from srmgate.worker.lenient_fetch import fetch_leniently
from srmgate.worker.merge import Chunk, Merge

_IDLE_WAIT_MS = 500
# Transaction markers move a position without waking the reader, so look again soon.
_HOLDING_WAIT_MS = 20


class Feed:
    """`probe` has its own connections, since on `consumer`'s a request queues behind a fetch."""

    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        probe: AIOKafkaConsumer,
        layout: Layout,
        partitions: Collection[int],
    ) -> None:
        self._consumer = consumer
        self._probe = probe
        self._layout = layout
        topics = layout.topics
        actions = [TopicPartition(topics.actions, number) for number in partitions]
        forwarded = [TopicPartition(topics.forwarded, number) for number in partitions]
        self._changelogs = [TopicPartition(topics.changelog, number) for number in partitions]
        self._inputs = actions + forwarded
        self._merge = Merge(actions, forwarded)
        self._unrestored: dict[TopicPartition, int] = {}

    async def rewind_changelog(self, starts: Mapping[int, int]) -> dict[int, int]:
        """Read each changelog partition from its start, and say where each ends."""
        ends: dict[TopicPartition, int] = await self._probe.end_offsets(self._changelogs)
        for changelog in self._changelogs:
            self._consumer.seek(changelog, starts[changelog.partition])
        self._unrestored = dict(ends)
        return {changelog.partition: end for changelog, end in ends.items()}

    async def next_changes(self) -> dict[int, list[ConsumerRecord]] | None:
        """The next changelog records of each partition, or None once all have been read."""
        for changelog, end in list(self._unrestored.items()):
            if await self._consumer.position(changelog) >= end:
                del self._unrestored[changelog]
                # Or the consumer would go on fetching what this worker itself writes.
                self._consumer.pause(changelog)
        if not self._unrestored:
            return None
        fetched = await self._consumer.getmany(*self._unrestored, timeout_ms=_IDLE_WAIT_MS)
        return {changelog.partition: records for changelog, records in fetched.items()}

    async def next_chunk(self) -> Chunk | None:
        """The next records to judge, or None if there are none yet."""
        if not self._inputs:
            # A spare worker must poll too, or aiokafka takes it out of the group.
            await self._consumer.getmany(timeout_ms=_IDLE_WAIT_MS)
            return None
        merge = self._merge
        if wanted := merge.with_room():
            await self._fetch(wanted)
        if merge.needs_ends():
            merge.begin_round(await self._probe.end_offsets(self._inputs))
        return merge.release({p: await self._consumer.position(p) for p in self._inputs})

    async def _fetch(self, partitions: list[TopicPartition]) -> None:
        merge = self._merge
        wait_ms = _HOLDING_WAIT_MS if merge.is_holding() else _IDLE_WAIT_MS
        fetched = await self._records(partitions, 0 if merge.needs_ends() else wait_ms)
        for partition, records in fetched.items():
            topic_id = self._layout.found[partition.topic].id
            is_forwarded = partition.topic == self._layout.topics.forwarded
            read = Arrival.of_forwarded if is_forwarded else Arrival.of
            offsets = [record.offset for record in records]
            merge.add(partition, offsets, [read(record, topic_id) for record in records])

    async def _records(
        self, partitions: list[TopicPartition], wait_ms: int
    ) -> dict[TopicPartition, list[ConsumerRecord]]:
        starts = {partition: await self._consumer.position(partition) for partition in partitions}
        fetched: dict[TopicPartition, list[ConsumerRecord]] = {}
        try:
            fetched = await self._consumer.getmany(*partitions, timeout_ms=wait_ms)
        except UnicodeDecodeError:
            # aiokafka has also dropped what it had read of the other partitions.
            for partition, start in starts.items():
                fetched[partition], end = await fetch_leniently(self._probe, partition, start)
                self._consumer.seek(partition, end)
        return fetched
