"""A worker's life from one rebalance to the next: take partitions over, feed the agents, leave."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Coroutine, Iterable, Mapping
from contextlib import aclosing, suppress
from itertools import count
from typing import TYPE_CHECKING, Any, NoReturn

from aiokafka import TopicPartition
from msgspec.structs import replace

from srmgate.model.fleet import FleetRecord
from srmgate.model.state import SessionState
from srmgate.sdk.kafka.reading import EARLIEST, LATEST, LONG_WAIT_MS, WAIT_MS, Offsets, Reader
from srmgate.sdk.topics import StreamError
from srmgate.worker.commit import SESSION_TIMEOUT_SECONDS, Committer, Lease, Outbox
from srmgate.worker.context import WorkerContext
from srmgate.worker.inputs import ChunkReader, InputRecord
from srmgate.worker.judge import Backlog
from srmgate.worker.producer import Producers
from srmgate.worker.stored import METADATA_KEY, PartitionMetadata, decode_metadata
from srmgate.worker.table import CachedTable
from srmgate.worker.topics import HOW_TO_GROW

if TYPE_CHECKING:
    from srmgate.worker.consumer import ChunkConsumer

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 1.0
_SOONEST_CHECKPOINT_SECONDS = 0.2
_BUSY_RECORDS_A_SECOND = 200
_CHECKPOINTS_PER_CLOCK_SAVE = 60
_LAST_COMMIT_SECONDS = 2

Job = Callable[["Assignment"], Coroutine[Any, Any, None]]


class Chunk:
    """Records that an agent gets as one event. It must handle them in a `with chunk:` block.

    Faust acknowledges an event even if its agent fails on it, so the block reports the outcome.
    """

    def __init__(self, assignment: "Assignment", records: list[InputRecord]) -> None:
        self.assignment, self.records = assignment, records
        self.outbox = Outbox(assignment.context)
        self.handled: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if self.handled.cancelled():
            pass  # The assignment has failed, and has its own error.
        elif error:
            self.handled.set_exception(error)
        else:
            self.handled.set_result(None)
        return True


class _EndedError(Exception):
    """Raised inside the task group, to cancel its tasks."""


class Assignment:
    """Runs the agents and the jobs on a set of partitions. The failure of one ends them all."""

    def __init__(
        self,
        context: WorkerContext,
        consumer: "ChunkConsumer",
        assigned: Collection[TopicPartition],
    ) -> None:
        self.context, self._consumer, self._assigned = context, consumer, assigned
        self._topics = context.layout.topics
        self._tables = consumer.tables
        self.sessions: CachedTable[SessionState] = self._tables[self._topics.changelog]
        self.fleet: CachedTable[FleetRecord] = self._tables[self._topics.fleet_changelog]
        self.partitions = sorted(each.partition for each in self._of([self._topics.changelog]))
        """The numbers of the changelog partitions that this worker owns."""
        self.lock = asyncio.Lock()
        """Held from a change of a table until its results are published."""
        self.backlog = Backlog()
        self.has_misrouted = False
        self.is_caught_up = False
        """Whether the stored state includes every verdict that previous owners published."""
        self._checkpointed_at: float | None = None

    @property
    def is_working(self) -> bool:
        """Whether Kafka has lately accepted all that this worker has written."""
        last = self._checkpointed_at
        return last is not None and time.monotonic() - last < SESSION_TIMEOUT_SECONDS

    async def run(self, jobs: Iterable[Job], ending: asyncio.Event) -> None:
        """Runs until `ending` is set, and then finishes and commits the current chunk."""
        try:
            async with (
                Producers(self.context.connection, self.context.group) as producers,
                asyncio.TaskGroup() as tasks,
            ):
                tasks.create_task(self._start(jobs, producers, tasks))
                await ending.wait()
                if self._checkpointed_at is not None:
                    await self._hand_over()
                raise _EndedError
        except* _EndedError:
            pass
        finally:
            self.backlog.cancel_jobs()

    async def process(self, topic: str, records: list[InputRecord], ends: Offsets) -> None:
        """Give a chunk to the agent of `topic`, and publish what it puts in the outbox."""
        chunk = Chunk(self, records)
        async with self.lock:
            await self._consumer.deliver(topic, chunk)
            await chunk.handled
            await self.committer.publish(chunk.outbox)
            self.committer.published.update(ends)
            if any(table.is_full for table in self._tables.values()):
                await self.committer.checkpoint()

    async def catch_up(self, *, all_workers: bool) -> None:
        """Wait until the events that were sent before this call are judged and committed.

        Other workers matter because they may have misrouted events to forward to this one.
        """
        cluster, topics = self.context.cluster, self._topics
        if all_workers:
            await self._await_commits(await cluster.offsets_of([topics.actions], LATEST))
        else:
            await self._await_commits(await cluster.offsets_at(self._of([topics.actions]), LATEST))
        await self._await_commits(await cluster.offsets_at(self._of([topics.forwarded]), LATEST))

    async def _await_commits(self, ends: Offsets) -> None:
        while True:
            committed = await self._consumer.committed(ends)
            if all(committed.get(partition, 0) >= end for partition, end in ends.items()):
                return
            await asyncio.sleep(CHECKPOINT_SECONDS / 4)

    def _of(self, topics: Collection[str]) -> list[TopicPartition]:
        return [each for each in self._assigned if each.topic in topics]

    async def _start(
        self, jobs: Iterable[Job], producers: Producers, tasks: asyncio.TaskGroup
    ) -> None:
        began = time.monotonic()
        await self._take_over(producers, tasks)
        self._checkpointed_at = time.monotonic()
        self.context.metrics.recovery_seconds = self._checkpointed_at - began
        # The jobs start first. So one that begins by taking the lock runs before any chunk.
        for job in jobs:
            tasks.create_task(job(self))
        for topics in self._consumer.agents_topics:
            if inputs := self._of(topics):
                tasks.create_task(self._feed(inputs))
        tasks.create_task(self._keep_checkpointing())
        numbers = sorted(each.partition for each in self._of([self._topics.actions]))
        listed = ", ".join(map(str, numbers)) or "(none)"
        log.info("Ready: judging partitions %s of %s", listed, self._topics.actions)

    async def _feed(self, inputs: list[TopicPartition]) -> NoReturn:
        published = self.committer.published
        has_actions = any(each.topic == self._topics.actions for each in inputs)
        wait_ms = WAIT_MS if has_actions else LONG_WAIT_MS
        async with Reader(self.context.connection, wait_ms) as reader:
            reader.assign({each: published[each] for each in inputs})
            first_ends = await self.context.cluster.offsets_at(inputs, LATEST)
            chunks = ChunkReader(self.context, reader, first_ends)
            while True:
                await self.backlog.has_room.wait()
                records, ends = await chunks.next_chunk(has_misrouted=self.has_misrouted)
                if records:
                    await self.process(inputs[0].topic, records, ends)
                else:
                    published.update(ends)

    async def _keep_checkpointing(self) -> None:
        began = time.monotonic()
        for number in count(1):
            is_early = await self._wait_for_checkpoint(began + CHECKPOINT_SECONDS)
            if number % _CHECKPOINTS_PER_CLOCK_SAVE == 0:
                self.committer.save_clocks()
            async with self.lock:
                began, checkpoint = time.monotonic(), self.committer.checkpoint(spread=not is_early)
            await checkpoint
            await self.committer.lease.renew()
            self._checkpointed_at = time.monotonic()
            self.context.policy_watch.refresh()

    async def _wait_for_checkpoint(self, due: float) -> bool:
        """Wait until `due`. Returns True if an urgent change has cut the wait short.

        A busy worker always has such a change, and early checkpoints would only slow it down.
        """
        published = self.committer.published.values()
        before = sum(published)
        await asyncio.sleep(_SOONEST_CHECKPOINT_SECONDS)
        if sum(published) - before > _BUSY_RECORDS_A_SECOND * _SOONEST_CHECKPOINT_SECONDS:
            await asyncio.sleep(due - time.monotonic())
            return False
        with suppress(TimeoutError):
            async with asyncio.timeout(due - time.monotonic()):
                return await self.committer.is_urgent.wait()
        return False

    async def _hand_over(self) -> None:
        await self.lock.acquire()
        self.committer.update_metadata(clean_handover=self.is_caught_up)
        await self.committer.checkpoint()
        # The state is safe by now. If this times out, the next owner only reads some records
        # again, and skips them.
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_COMMIT_SECONDS):
                await self.committer.lease.renew()

    async def _take_over(self, producers: Producers, tasks: asyncio.TaskGroup) -> None:
        """Fence off the partitions' former owners, and then restore all that they stored."""
        inputs = self._of([name for each in self._consumer.agents_topics for name in each])
        earliest = await self.context.cluster.offsets_at(inputs, EARLIEST)
        lease = Lease(earliest | await self._consumer.committed(inputs), self._commit_offsets)
        # A worker that has stalled may have lost the partitions. It would lose no data by going
        # on, but it would fence off their rightful owner, who would have to start again.
        await lease.confirm()
        if self.partitions and not self._consumer.has_proved_fence:
            await producers.prove_fence(self._of([self._topics.changelog])[0])
            self._consumer.has_proved_fence = True
        await producers.fence(self.partitions)
        for table in self._tables.values():
            await self._restore(table)
        self.committer = Committer(
            self.context.layout,
            self._tables.values(),
            await self._next_metadata(),
            producers,
            lease,
            self.backlog.first_offsets,
            tasks,
        )
        await self.committer.checkpoint()

    async def _commit_offsets(self, offsets: Offsets) -> None:
        # A recreated topic starts again at offset 0, so its records may have been skipped as
        # duplicates. Committing would lose them for good.
        await self.context.layout.verify(self.context.cluster.client, {p.topic for p in offsets})
        await self._consumer.commit_offsets(offsets)

    async def _restore(self, table: CachedTable[Any]) -> None:
        table.drop_cache()
        # Committed records end where the oldest open transaction begins. Stopping there would
        # miss newer states, so find the very end.
        async with Reader(self.context.connection, isolation="read_uncommitted") as reader:
            owned = [TopicPartition(table.changelog, number) for number in self.partitions]
            ends = await reader.offsets_at(owned, LATEST)
        if table.is_shared:
            # Another owner's open transaction is no reason to wait.
            committed = await self.context.cluster.offsets_of([table.changelog], LATEST)
            for each, end in committed.items():
                ends.setdefault(each, max(end, table.store.next_offset(each.partition)))
        if missing := table.missing_records(ends):
            log.info("Restoring up to %d records from %s", missing, table.changelog)
            async with Reader(self.context.connection) as reader:
                await table.restore(reader, ends, ends)

    async def _next_metadata(self) -> dict[int, PartitionMetadata]:
        """The partitions' metadata under this owner. Takes note of how the last one left them."""
        stored = {n: self.sessions.store.read(n, METADATA_KEY) for n in self.partitions}
        previous = {number: decode_metadata(raw) for number, raw in stored.items() if raw}
        await self._check_partition_count(previous)
        self.has_misrouted = any(each.has_misrouted for each in previous.values())
        if len(previous) < len(stored):
            previous = dict.fromkeys(stored, await self._first_metadata()) | previous
        self.is_caught_up = all(each.clean_handover for each in previous.values())
        return {
            number: replace(
                each, owners=each.owners + 1, has_misrouted=self.has_misrouted, clean_handover=False
            )
            for number, each in previous.items()
        }

    async def _first_metadata(self) -> PartitionMetadata:
        """For a partition that never had an owner. It has no sessions for old commands."""
        layout, control = self.context.layout, self._topics.control
        ends = await self.context.cluster.offsets_of([control], LATEST)
        applied = {(layout.info[control].id, each.partition): end for each, end in ends.items()}
        return PartitionMetadata(1, layout.partitions, 0, b"", 0, 0, commands_applied=applied)

    async def _check_partition_count(self, metadata: Mapping[int, PartitionMetadata]) -> None:
        # A partition that was added to the topic has no metadata, so ask partition 0.
        if self.partitions and not metadata:
            metadata = await self._metadata_of_partition_zero()
        for each in metadata.values():
            if each.partitions != self.context.layout.partitions:
                raise StreamError(
                    f"{self._topics.changelog} grew from {each.partitions} partitions to "
                    f"{self.context.layout.partitions}. {HOW_TO_GROW}"
                )

    async def _metadata_of_partition_zero(self) -> dict[int, PartitionMetadata]:
        first = TopicPartition(self._topics.changelog, 0)
        ends = await self.context.cluster.offsets_at([first], LATEST)
        async with (
            Reader(self.context.connection) as reader,
            aclosing(reader.follow({first: 0}, ends)) as changes,
        ):
            async for _, records in changes:
                for record in records:
                    if record.key == METADATA_KEY and record.value:
                        return {0: decode_metadata(record.value)}
        return {}
