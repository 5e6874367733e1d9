"""A Faust consumer that hands the agent one event for each shift, and commits nothing itself."""

import asyncio
from collections.abc import Callable
from typing import Any, NoReturn

import faust
from faust.transport.drivers.aiokafka import Consumer
from faust.types import TP
from faust.types.tuples import ConsumerMessage

from srmgate.sdk.kafka.cluster import Connection
from srmgate.worker.faust_parts.thread import GroupThread
from srmgate.worker.shift import Delivery, Shift


class ChunkConsumer(Consumer):
    """Runs a `Shift` from each assignment to its revocation, in place of Faust's fetcher."""

    _thread: GroupThread

    def __init__(
        self,
        app: faust.App,
        connection: Connection,
        actions_topic: str,
        new_shift: Callable[[frozenset[int], GroupThread], Shift],
    ) -> None:
        self._connection = connection
        self._actions_topic = actions_topic
        self._new_shift = new_shift
        self._working: tuple[Shift, asyncio.Task[None]] | None = None
        self._retired = False
        self.failure: asyncio.Future[BaseException] = app.loop.create_future()
        super().__init__(
            app.transport,
            callback=app.topics.on_message,
            on_partitions_revoked=app._on_partitions_revoked,
            on_partitions_assigned=app._on_partitions_assigned,
            loop=app.loop,
            beacon=app.beacon,
        )

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        if self._retired:
            return
        self._thread.stop_fetching()
        await super().on_partitions_assigned(assigned, generation_id)
        self.app.flow_control.resume()
        self.app.on_rebalance_end()
        partitions = frozenset(tp.partition for tp in assigned if tp.topic == self._actions_topic)
        if not self._retired:
            shift = self._new_shift(partitions, self._thread)
            self._working = shift, asyncio.create_task(self._work(shift))

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self._end_shift()
        # Faust answers a rebalance during its stop by closing without leaving the group.
        if not self._retired:
            await super().on_partitions_revoked(revoked)

    async def retire(self) -> None:
        """Finish and commit the chunk in hand, and take no other."""
        self._retired = True
        await self._end_shift()

    async def watch_group(self) -> NoReturn:
        await self._thread.watch()

    async def verify_all_partitions_active(self) -> None:
        """Faust's watchdog counts single messages, and would report every partition as stuck."""

    def _new_consumer_thread(self) -> GroupThread:
        thread = GroupThread(self, loop=self.loop, beacon=self.beacon)
        thread.connection = self._connection
        return thread

    async def _end_shift(self) -> None:
        if self._working:
            shift, task = self._working
            shift.end()
            await asyncio.wait([task])

    async def _work(self, shift: Shift) -> None:
        try:
            await shift.run(self._deliver)
        except Exception as error:
            self._retired = True
            self.failure.set_result(error)

    async def _deliver(self, delivery: Delivery) -> None:
        (topic, partition), offset = next(iter(delivery.starts.items()))
        value: Any = delivery  # Faust's raw serializer passes any object through.
        message = ConsumerMessage(
            topic,
            partition,
            offset,
            timestamp=0.0,
            timestamp_type=0,
            headers=None,
            key=None,
            value=value,
            checksum=None,
            serialized_value_size=0,
            generation_id=self.app.consumer_generation_id,
        )
        await self.callback(message)
