"""A worker's hold on its partitions, which it proves by committing their offsets.

Kafka does not stop a former owner from writing old states over the changelog. It does refuse that
owner's commits, and after accepting one it moves no partition for a whole session timeout without
the worker's consent.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from srmgate.sdk.topics import StreamError
from srmgate.worker.merge import Offsets

SESSION_TIMEOUT_SECONDS = 8.0
RENEWAL_SECONDS = 1.0

T = TypeVar("T")


class Lease:
    def __init__(
        self, partitions: frozenset[int], commit: Callable[[Offsets], Awaitable[None]]
    ) -> None:
        self.partitions = partitions
        self._commit = commit
        self._done: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}
        self._renewed_at = float("-inf")

    def advance(self, offsets: Offsets) -> None:
        """Everything before these offsets is durable."""
        self._done.update(offsets)

    async def commit(self) -> None:
        """Commit what is durable. Raises `KafkaError` if the broker will not have it."""
        if self._done != self._committed:
            await self._renew()

    async def while_held(self, write: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run `write`, or raise as soon as the partitions may have another owner."""
        try:
            while self._age() > RENEWAL_SECONDS * 2:
                await self._renew()
            writing = asyncio.create_task(write())
            while not (await asyncio.wait([writing], timeout=RENEWAL_SECONDS))[0]:
                await asyncio.wait_for(self._renew(), SESSION_TIMEOUT_SECONDS - self._age())
        except (KafkaError, TimeoutError) as error:
            raise StreamError(
                "this worker was stalled or cut off, and another may own its partitions by now "
                f"({type(error).__name__}). Nothing is lost: start it again."
            ) from error
        return writing.result()

    def _age(self) -> float:
        return time.monotonic() - self._renewed_at

    async def _renew(self) -> None:
        asked_at, offsets = time.monotonic(), dict(self._done)
        await self._commit(offsets)
        self._renewed_at, self._committed = asked_at, offsets
