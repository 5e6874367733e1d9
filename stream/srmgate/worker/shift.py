"""A worker's time with one set of partitions: restore their sessions, then judge their input."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from aiokafka import AIOKafkaClient
from aiokafka.errors import KafkaError
from msgspec import Struct

from srmgate.sdk.topics import StreamError
from srmgate.worker.faust_parts.table import SessionStore
from srmgate.worker.faust_parts.thread import GroupThread
from srmgate.worker.feed import Feed
from srmgate.worker.layout import HOW_TO_GROW, Layout
from srmgate.worker.lease import RENEWAL_SECONDS, Lease
from srmgate.worker.merge import Chunk, Offsets
from srmgate.worker.stored import PARTITIONS_KEY

log = logging.getLogger(__name__)

T = TypeVar("T")

_COMMIT_SECONDS = 2


class Delivery(Struct, frozen=True):
    """What the agent receives. Faust acknowledges even a failed event, so `done` says instead."""

    chunk: Chunk
    lease: Lease
    done: asyncio.Future[None]


class Shift:
    def __init__(
        self,
        partitions: frozenset[int],
        layout: Layout,
        store: SessionStore,
        client: AIOKafkaClient,
        thread: GroupThread,
    ) -> None:
        self._layout = layout
        self._store = store
        self._client = client
        self._thread = thread
        self._generation = thread.generation()
        self._feed = Feed(thread.group_consumer, thread.probe, layout, partitions)
        self._lease = Lease(partitions, self._commit)
        self._ending = False
        self._reading: asyncio.Future[Any] | None = None

    async def run(self, deliver: Callable[[Delivery], Awaitable[None]]) -> None:
        """Returns after `end`, with the chunk in hand finished and committed."""
        await self._restore()
        if not self._ending:
            numbers = ", ".join(map(str, sorted(self._lease.partitions))) or "(none)"
            log.info("Ready: judging partitions %s of %s", numbers, self._layout.topics.actions)
        committed_at = time.monotonic()
        while not self._ending:
            if chunk := await self._read(self._feed.next_chunk()):
                done = asyncio.get_running_loop().create_future()
                await deliver(Delivery(chunk, self._lease, done))
                await done
            if time.monotonic() - committed_at > RENEWAL_SECONDS:
                committed_at = time.monotonic()
                await self._checkpoint()
        await self._checkpoint()

    def end(self) -> None:
        self._ending = True
        if self._reading:
            self._reading.cancel()

    async def _read(self, reading: Coroutine[Any, Any, T]) -> T | None:
        """None if the shift ends first. What was fetched is dropped, as it was not committed."""
        self._reading = future = self._thread.run(reading)
        if self._ending:
            future.cancel()
        await asyncio.wait([future])
        return None if future.cancelled() else future.result()

    async def _restore(self) -> None:
        changelog = self._layout.topics.changelog
        starts = {number: self._store.next_offset(number) for number in self._lease.partitions}
        ends = await self._read(self._feed.rewind_changelog(starts)) or {}
        if ahead := [number for number, end in ends.items() if starts[number] > end]:
            raise StreamError(
                f"{self._store.path} holds more than partition {ahead[0]} of {changelog}, so Kafka "
                "has lost records. To go on from what Kafka still has, move that directory away."
            )
        if missing := sum(end - starts[number] for number, end in ends.items()):
            log.info("Restoring up to %d records from %s", missing, changelog)
        while (changes := await self._read(self._feed.next_changes())) is not None:
            for number, records in changes.items():
                self._store.write(number, records, records[-1].offset)
        for number in self._lease.partitions:
            placed_by = self._store.read(number, PARTITIONS_KEY)
            if placed_by and int(placed_by) != self._layout.partitions:
                raise StreamError(
                    f"{changelog} grew from {int(placed_by)} partitions to "
                    f"{self._layout.partitions}. {HOW_TO_GROW}"
                )

    async def _checkpoint(self) -> None:
        # A missed commit costs only a longer re-read, which the stored offsets make harmless.
        with suppress(KafkaError, TimeoutError):
            await asyncio.wait_for(self._lease.commit(), _COMMIT_SECONDS)

    async def _commit(self, offsets: Offsets) -> None:
        # The records of a recreated topic may have been skipped as repeats of the old one's.
        await self._layout.verify(self._client)
        await self._thread.run(self._thread.commit_as(self._generation, offsets))
