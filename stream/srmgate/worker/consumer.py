"""Faust's consumer, changed to give its agents chunks and to commit only what is stored.

Faust still manages the group, from its own thread, so that no slow record delays a heartbeat.
Records are fetched on the main thread, where they are judged.
"""

import asyncio
import logging
from collections.abc import Collection, Coroutine, Iterable
from contextlib import suppress
from typing import Any, NoReturn, TypeVar, cast

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from faust.assignor import PartitionAssignor
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer
from faust.types import TP
from mode.threads import WorkerThread

from srmgate.sdk.kafka.cluster import Connection, stop_consumer
from srmgate.sdk.kafka.reading import Offsets
from srmgate.sdk.topics import WORKER_ASSIGNOR, StreamError
from srmgate.worker.assignment import Assignment, Chunk, Job
from srmgate.worker.commit import SESSION_TIMEOUT_SECONDS
from srmgate.worker.context import WorkerContext
from srmgate.worker.table import CachedTable

log = logging.getLogger(__name__)

T = TypeVar("T")

_RETRY_SECONDS = 1
# Only an operator can cure these. After any other error of Kafka's, the worker starts again from
# its last checkpoint. aiokafka knows too few of the codes to say which are retriable.
_LASTING_ERRORS = (
    errors.ClusterAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.TopicAuthorizationFailedError,
    errors.IncompatibleBrokerVersion,
    errors.InvalidTransactionTimeout,
    errors.UnsupportedForMessageFormatError,
    errors.UnsupportedVersionError,
)


class ChunkConsumer(Consumer):
    """Starts an `Assignment` when partitions are assigned, and ends it when they are revoked."""

    _thread: "GroupThread"

    def __init__(self, app: faust.App, context: WorkerContext, jobs: Iterable[Job]) -> None:
        self._context, self._jobs = context, jobs
        self.tables = {table.changelog: table for table in _tables_of(app)}
        agents: list[Any] = list(app.agents.values())
        self.agents_topics: list[list[str]] = [agent.channel.topics for agent in agents]
        self._agents = {topic: agent for agent in agents for topic in agent.channel.topics}
        self.has_proved_fence = False
        self.failure: asyncio.Future[BaseException] = app.loop.create_future()
        self._ending = asyncio.Event()
        self._running: asyncio.Task[None] | None = None
        self._is_finished = False
        app.assignor = OwnerAssignor(
            app, context.layout.topics.changelog, context.layout.partitions
        )
        super().__init__(
            app.transport,
            callback=app.topics.on_message,
            on_partitions_revoked=app._on_partitions_revoked,
            on_partitions_assigned=app._on_partitions_assigned,
            loop=app.loop,
            beacon=app.beacon,
        )

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        if self._is_finished:
            return
        self._thread.stop_fetching()
        await super().on_partitions_assigned(assigned, generation_id)
        self.app.flow_control.resume()
        self.app.on_rebalance_end()
        if not self._is_finished:
            self._generation, self._ending = generation_id, asyncio.Event()
            partitions = sorted(TopicPartition(*each) for each in assigned)
            self._running = asyncio.create_task(self._run(partitions))

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self._end_assignment()
        # If Faust hears of a rebalance while it is stopping, it closes without leaving the group.
        if not self._is_finished:
            await super().on_partitions_revoked(revoked)

    async def finish(self) -> None:
        """Finish and commit the current chunk, and accept no further assignment."""
        self._is_finished = True
        await self._end_assignment()

    async def deliver(self, topic: str, chunk: Chunk) -> None:
        """Put the chunk in the stream of the agent that reads `topic`."""
        [actor] = self._agents[topic]._actors
        await actor.stream.channel.put(chunk)

    async def commit_offsets(self, offsets: Offsets) -> None:
        await self._thread.commit_as(self._generation, offsets)

    async def committed(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        return await self._thread.committed(partitions)

    async def watch_group(self) -> NoReturn:
        await self._thread.watch()

    async def verify_all_partitions_active(self) -> None:
        """Disabled: this check expects single messages, and would report every partition stuck."""

    def _new_consumer_thread(self) -> "GroupThread":
        thread = GroupThread(self, loop=self.loop, beacon=self.beacon)
        thread.connection = self._context.connection
        return thread

    async def _end_assignment(self) -> None:
        self._ending.set()
        if self._running:
            await asyncio.wait([self._running])

    async def _run(self, partitions: list[TopicPartition]) -> None:
        while not self._ending.is_set():
            try:
                await Assignment(self._context, self, partitions).run(self._jobs, self._ending)
            except Exception as failures:
                error = first_error(failures)
                if isinstance(error, errors.CommitFailedError):
                    log.warning("This worker was stalled or cut off. Joining the group again")
                    self._thread.rejoin()
                    return
                if isinstance(error, errors.TransactionalIdAuthorizationFailed):
                    error = StreamError(
                        "Kafka's ACLs must let this user write to the transactional ids that begin "
                        f"with {self._context.group}."
                    )
                if isinstance(error, _LASTING_ERRORS) or not isinstance(error, errors.KafkaError):
                    self._is_finished = True
                    self.failure.set_result(error)
                    return
                log.warning("Starting again from the last checkpoint, after %s", error)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._ending.wait(), _RETRY_SECONDS)


def _tables_of(app: faust.App) -> list[CachedTable[Any]]:
    return cast("list[CachedTable[Any]]", list(app.tables.values()))


def first_error(error: BaseException) -> BaseException:
    """The failure that ended a task group. The others are its consequences."""
    return first_error(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


class OwnerAssignor(PartitionAssignor):
    """Gives partition `n` of every topic to the owner of the changelog's partition `n % count`.

    Faust keeps topics together only while they have the same number of partitions. So it is shown
    the changelog's partitions for each topic, and its shares are then widened to the real ones.
    """

    def __init__(self, app: faust.App, changelog: str, count: int) -> None:
        super().__init__(app)
        self._changelog, self._count = changelog, count

    @property
    def name(self) -> str:
        """Kafka keeps a worker that assigns by another rule out of the group."""
        return WORKER_ASSIGNOR

    def partitions_for_topic(self, _topic: str) -> set[int]:
        return set(range(self._count))

    def assign(self, cluster: Any, member_metadata: Any) -> Any:
        def real(topic: str, owned: list[int]) -> list[int]:
            if topic == self._changelog:
                return owned
            return [
                n for n in cluster.partitions_for_topic(topic) or () if n % self._count in owned
            ]

        shares = super().assign(self, member_metadata)
        for share in shares.values():
            share.assignment = [(topic, real(topic, owned)) for topic, owned in share.assignment]
        return shares

    def on_assignment(self, assignment: Any) -> None:
        owned = dict(assignment.assignment).get(self._changelog)
        narrowed = [(topic, owned) for topic, _ in assignment.assignment]
        version, user_data = assignment.version, assignment.user_data
        super().on_assignment(ConsumerProtocolMemberAssignment(version, narrowed, user_data))


class _DaemonThread(WorkerThread):
    """A consumer that is stuck on a lost broker must not keep the process alive."""

    def start(self) -> None:
        self.daemon = True
        super().start()


class GroupThread(AIOKafkaConsumerThread):
    """The public methods that this subclass adds are to be called from the main thread."""

    Worker = _DaemonThread
    connection: Connection

    async def commit_as(self, generation: int, offsets: Offsets) -> None:
        """Commit, or raise `CommitFailedError` if the group has rebalanced since `generation`."""
        # Once it is dropped from the group, aiokafka commits as a non-member. Kafka accepts that
        # if the group is empty, so a successful commit alone does not prove ownership.
        if offsets and self._coordinator.generation == generation:
            await self._run(self._ensure_consumer().commit(dict(offsets)))
        if self._coordinator.generation != generation:
            raise errors.CommitFailedError("the group has moved on")

    async def committed(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        found = await self._run(self._coordinator.fetch_committed_offsets(list(partitions)))
        return {partition: committed.offset for partition, committed in found.items()}

    def rejoin(self) -> None:
        self.thread_loop.call_soon_threadsafe(self._coordinator.request_rejoin)

    def stop_fetching(self) -> None:
        """Stop aiokafka from prefetching records, which nothing would ever poll."""
        consumer = self._ensure_consumer()
        self.thread_loop.call_soon_threadsafe(lambda: consumer.pause(*consumer.assignment()))

    async def watch(self) -> NoReturn:
        """Raise errors that aiokafka would only report on a poll, such as a missing group ACL."""

        async def check() -> NoReturn:
            while True:
                self._coordinator.check_errors()
                await asyncio.sleep(0.5)

        try:
            await self._run(check())
        except errors.InconsistentGroupProtocolError:
            raise StreamError(
                f"the group {self.app.conf.id} has workers of an earlier release, and the two "
                "releases cannot run together. Stop all of those workers, then start this one."
            ) from None

    async def on_thread_stop(self) -> None:
        await stop_consumer(self._ensure_consumer())
        await super().on_thread_stop()

    @property
    def _coordinator(self) -> Any:
        return self._ensure_consumer()._coordinator

    def _run(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
        """Run on the consumer thread. Unlike Faust's `call_thread`, this can be cancelled."""
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, self.thread_loop))

    def _create_worker_consumer(self, transport: object) -> AIOKafkaConsumer:
        return AIOKafkaConsumer(
            **self.connection,
            group_id=self.app.conf.id,
            partition_assignment_strategy=[self.app.assignor],
            enable_auto_commit=False,
            max_poll_interval_ms=2**31 - 1,
            session_timeout_ms=int(SESSION_TIMEOUT_SECONDS * 1000),
            heartbeat_interval_ms=500,
            # A rebalance waits this long for a live worker to finish its chunk.
            rebalance_timeout_ms=300_000,
            # The group's leader starts a rebalance when it sees that a topic has grown.
            metadata_max_age_ms=2000,
        )
