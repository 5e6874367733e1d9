"""The order in which verdicts and session state become durable.

A worker may die between any two steps. The next owner of its partitions then reads the input
again from the last committed offsets. Every chunk goes through these steps:

1. The agent judges the chunk, skipping each record that its session's stored state already
   includes. A large event, and whatever follows it in its session, goes to the backlog instead.
   It joins a later chunk, once a helper process has judged it.
2. Confirm that this worker still owned the partitions when it read the chunk. If so, the next
   owner will judge the same records from the same state. Whatever this worker publishes, however
   late, is then at worst a duplicate.
3. Publish verdicts, alerts, rejections and forwarded records, and wait for the broker.
   This comes before storing the state: a crash here repeats them, where the other order would
   lose them.

A checkpoint follows once a second, or sooner if many sessions have changed:

4. Commit the tables' changes to their changelogs, in one transaction for each partition. Kafka
   refuses it if the partition has a newer owner. From here on, step 1 skips these records. The
   same transaction has what those sessions add to the memory across sessions.
5. Write the same changes to RocksDB, in one batch with the changelog's offset. The disk is thus
   never ahead of the changelog.
6. Let the lease commit the input's offsets, but not past an event in the backlog.

Any error ends the assignment, and nothing more is committed.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable
from functools import partial
from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from msgspec.structs import replace

from srmgate.model.alert import Alert
from srmgate.model.codec import encode_json
from srmgate.model.fleet import FleetUpdate, UserUpdate, encode_record, key_of
from srmgate.model.verdict import Verdict
from srmgate.sdk.idle_clock import IdleClock
from srmgate.sdk.kafka.reading import Offsets
from srmgate.worker.context import WorkerContext
from srmgate.worker.inputs import InputRecord
from srmgate.worker.producer import OutputRecord, OutputRecords, Place, Producers
from srmgate.worker.stored import METADATA_KEY, PartitionMetadata, encode_stored
from srmgate.worker.table import CachedTable
from srmgate.worker.topics import TopicLayout

SESSION_TIMEOUT_SECONDS = 8.0
_TRUSTED_SECONDS = SESSION_TIMEOUT_SECONDS / 2
_RETRY_SECONDS = 0.1
_PAUSE_SECONDS, _SPREAD_SECONDS = 0.025, 0.25

_Transactions = defaultdict[int, defaultdict[Place, list[OutputRecord]]]
"""The records of each owner partition's transaction."""


class Outbox:
    """The records that one chunk, or one batch of commands, is to publish."""

    def __init__(self, context: WorkerContext) -> None:
        self._layout, self._metrics = context.layout, context.metrics
        self.records: defaultdict[Place, list[OutputRecord]] = defaultdict(list)
        self.updates: list[tuple[str, FleetUpdate]] = []
        """For the memory across sessions, each with the id of the session that it comes from."""
        self._verdicts_by_received_ms: defaultdict[int, int] = defaultdict(int)

    def add(self, topic: str, key: str | None, body: object, cause: InputRecord) -> None:
        """Add `body` as JSON. With no key, its partition follows that of the record `cause`."""
        if key is None:
            raw_key, partition = None, cause.source[1] % self._layout.info[topic].partitions
        else:
            raw_key, partition = key.encode(), self._layout.partition_for(topic, key)
        self.records[topic, partition].append(OutputRecord(raw_key, encode_json(body)))

    def add_verdict(self, verdict: Verdict, action: InputRecord) -> None:
        self._metrics.note_verdict(verdict)
        self._verdicts_by_received_ms[action.received_ms] += 1
        self.add(self._layout.topics.verdicts, verdict.session_id, verdict, action)

    def add_alerts(self, alerts: Iterable[Alert], cause: InputRecord) -> None:
        for alert in alerts:
            self._metrics.note_alert(alert)
            self.add(self._layout.topics.alerts, alert.unmapped.session_id, alert, cause)

    def add_updates(self, session_id: str, updates: Iterable[FleetUpdate]) -> None:
        self.updates += [(session_id, each) for each in updates]

    def record_latency(self) -> None:
        """Call this once the broker has acknowledged the records."""
        now = time.time()
        for received_ms, verdicts in self._verdicts_by_received_ms.items():
            self._metrics.note_latency(max(0.0, now - received_ms / 1000), verdicts)


class Lease:
    """Checks that this worker still owns its partitions, by committing their offsets.

    Kafka refuses a commit from a worker that has lost its partitions. After it accepts a commit, it
    does not take them from that worker by force for a whole session timeout.
    """

    def __init__(self, starts: Offsets, commit: Callable[[Offsets], Awaitable[None]]) -> None:
        self._commit = commit
        self.durable = dict(starts)
        """The offsets to commit. All input before them is stored."""
        self._renewed_at = self._renewed_by_wall = float("-inf")

    async def renew(self) -> None:
        """Waits for an absent broker. Raises `CommitFailedError` if the group has moved on."""
        while True:
            asked_at, asked_by_wall = time.monotonic(), time.time()
            try:
                await self._commit(dict(self.durable))
            except KafkaError as error:
                if not error.retriable:
                    raise
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._renewed_at, self._renewed_by_wall = asked_at, asked_by_wall
                return

    async def confirm(self) -> None:
        """`renew`, unless Kafka has accepted a commit recently enough."""
        # Check both clocks: the monotonic one stops while a machine is suspended, and the wall
        # clock can be set back.
        age = max(time.monotonic() - self._renewed_at, time.time() - self._renewed_by_wall)
        if age > _TRUSTED_SECONDS:
            await self.renew()


class Committer:
    """Takes the results of one assignment through the steps above."""

    def __init__(
        self,
        layout: TopicLayout,
        tables: Collection[CachedTable[Any]],
        metadata: dict[int, PartitionMetadata],
        producers: Producers,
        lease: Lease,
        held_back: Callable[[], Offsets],
        tasks: asyncio.TaskGroup,
    ) -> None:
        self.metadata = metadata
        """By partition. The next checkpoint stores each entry that is replaced."""
        self.lease = lease
        self.published: dict[TopicPartition, int] = dict(lease.durable)
        """The input offsets up to which step 3 is done, but for the events in the backlog."""
        self._layout, self._tables = layout, {table.changelog: table for table in tables}
        self._producers, self._held_back, self._tasks = producers, held_back, tasks
        self._stored_metadata: dict[int, PartitionMetadata] = {}
        self._last_checkpoint: asyncio.Task[None] | None = None
        self._next: _Transactions = defaultdict(partial(defaultdict, list))
        self.is_urgent = asyncio.Event()
        """Set when others should not wait for the next regular checkpoint."""
        self._elapsed = IdleClock()
        self._clocks_at_start = {number: each.clock_ms for number, each in metadata.items()}

    async def publish(self, outbox: Outbox) -> None:
        """Steps 2 and 3."""
        await self.lease.confirm()
        await self._producers.publish(outbox.records)
        outbox.record_latency()
        if outbox.updates:
            self._queue(outbox.updates)

    def _queue(self, updates: list[tuple[str, FleetUpdate]]) -> None:
        topic, partition_of = self._layout.topics.fleet_updates, self._layout.owner_partition
        for session_id, update in updates:
            key = key_of(update)
            record = OutputRecord(key.encode(), encode_record(update))
            self._next[partition_of(session_id)][topic, partition_of(key)].append(record)
        if any(isinstance(each, UserUpdate) and each.is_urgent for _, each in updates):
            self.is_urgent.set()

    def checkpoint(self, *, spread: bool = False) -> asyncio.Task[None]:
        """Steps 4 to 6, for all that has changed until now. All of that must be published.

        Judging may go on while the returned task runs. With `spread` there is a pause between the
        partitions' transactions, since all of them at once would hold up the verdicts.
        """
        transactions, self._next = self._next, defaultdict(self._next.default_factory)
        for table in self._tables.values():
            for number, records in table.take_changes().items():
                transactions[number][table.changelog, number] = records
        for number, metadata in self.metadata.items():
            if metadata != self._stored_metadata.get(number):
                record = OutputRecord(METADATA_KEY, encode_stored(metadata))
                transactions[number][self._layout.topics.changelog, number].append(record)
        self._stored_metadata = dict(self.metadata)
        offsets = {**self.published, **self._held_back()}
        storing = self._store(self._last_checkpoint, transactions, offsets, spread)
        self.is_urgent.clear()
        self._last_checkpoint = self._tasks.create_task(storing)
        return self._last_checkpoint

    async def _store(
        self,
        previous: asyncio.Task[None] | None,
        transactions: _Transactions,
        offsets: Offsets,
        spread: bool,
    ) -> None:
        if previous:
            await previous
        this = asyncio.current_task()
        async with asyncio.TaskGroup() as tasks:
            for count, (number, records) in enumerate(transactions.items()):
                # Stop pausing once a later checkpoint waits, since that may hold up the agents.
                if count and spread and self._last_checkpoint is this:
                    await asyncio.sleep(min(_PAUSE_SECONDS, _SPREAD_SECONDS / len(transactions)))
                tasks.create_task(self._store_partition(number, records))
        self.lease.durable.update(offsets)
        if self._last_checkpoint is this:
            for table in self._tables.values():
                table.mark_saved()

    async def _store_partition(self, number: int, records: OutputRecords) -> None:
        last_offsets = await self._producers.commit(number, records)
        for changelog, table in self._tables.items():
            if changes := records.get((changelog, number)):
                table.store.write(number, changes, last_offsets[changelog, number])

    def update_metadata(self, partitions: Iterable[int] | None = None, **fields: object) -> None:
        """Set these fields for the given partitions, or for all."""
        for number in self.metadata if partitions is None else partitions:
            self.metadata[number] = replace(self.metadata[number], **fields)

    def clocks(self) -> dict[int, int]:
        """Each partition's idle clock in milliseconds, which goes on from its last owner's.

        Record timestamps, the wall clock and time without an owner do not move it.
        """
        elapsed_ms = self._elapsed.now_ms()
        return {number: start + elapsed_ms for number, start in self._clocks_at_start.items()}

    def save_clocks(self) -> None:
        for number, clock_ms in self.clocks().items():
            self.update_metadata([number], clock_ms=clock_ms)
