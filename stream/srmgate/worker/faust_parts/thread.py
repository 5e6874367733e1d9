"""Faust's consumer thread, which keeps up the heartbeat while the main thread judges."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import CommitFailedError
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread
from mode.threads import WorkerThread

from srmgate.sdk.kafka.cluster import Connection, stop_consumer
from srmgate.worker.lease import SESSION_TIMEOUT_SECONDS
from srmgate.worker.merge import Offsets

T = TypeVar("T")


class _DaemonThread(WorkerThread):
    """A consumer that is stuck on a lost broker must not keep the process alive."""

    def start(self) -> None:
        self.daemon = True
        super().start()


class GroupThread(AIOKafkaConsumerThread):
    Worker = _DaemonThread
    connection: Connection
    probe: AIOKafkaConsumer

    @property
    def group_consumer(self) -> AIOKafkaConsumer:
        return self._ensure_consumer()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
        """Unlike with `call_thread`, cancelling the result cancels the work."""
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, self.thread_loop))

    def generation(self) -> int:
        return int(self.group_consumer._coordinator.generation)

    async def commit_as(self, generation: int, offsets: Offsets) -> None:
        # Once dropped from the group, aiokafka commits as an outsider, which an empty group allows.
        if self.generation() != generation:
            raise CommitFailedError("the group has moved on")
        await self.group_consumer.commit(dict(offsets))

    async def on_start(self) -> None:
        self.probe = AIOKafkaConsumer(**self.connection, isolation_level="read_committed")
        await self.probe.start()
        await super().on_start()

    async def on_thread_stop(self) -> None:
        await stop_consumer(self.group_consumer)
        await stop_consumer(self.probe)
        await super().on_thread_stop()

    def _create_worker_consumer(self, transport: object) -> AIOKafkaConsumer:
        """Faust's own reads uncommitted records, and has a fixed fetch wait of 1.5 s."""
        return AIOKafkaConsumer(
            **self.connection,
            group_id=self.app.conf.id,
            partition_assignment_strategy=[self.app.assignor],
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            # A partition that was left out of a fetch waits this long for the next one.
            fetch_max_wait_ms=100,
            # Bounds a chunk. A larger record still comes, alone.
            max_partition_fetch_bytes=512 * 1024,
            session_timeout_ms=int(SESSION_TIMEOUT_SECONDS * 1000),
            heartbeat_interval_ms=500,
            rebalance_timeout_ms=30_000,
        )
