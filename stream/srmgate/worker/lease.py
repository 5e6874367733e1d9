"""A worker's hold on its partitions, which it proves by committing their offsets.

Kafka refuses a former owner's commits, and after accepting one it moves no partition for a whole
session timeout without the worker's consent.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn

from aiokafka.errors import CommitFailedError, KafkaError

from srmgate.sdk.kafka.wire.leaders import RETRY_SECONDS
from srmgate.sdk.kafka.wire.reader import Offsets
from srmgate.sdk.topics import StreamError

SESSION_TIMEOUT_SECONDS = 8.0
RENEWAL_SECONDS = 1.0
_TRUSTED_SECONDS = SESSION_TIMEOUT_SECONDS / 2


class DeposedError(StreamError):
    """The partitions may have another owner. Nothing is lost by dropping the work in hand."""


class Lease:
    def __init__(self, starts: Offsets, commit: Callable[[Offsets], Awaitable[None]]) -> None:
        self._commit = commit
        self.done = dict(starts)
        self._renewed_at = self._renewed_by_wall = float("-inf")
        self._advanced_at = time.monotonic()

    @property
    def is_working(self) -> bool:
        """Renewals go on while the judging waits for a broker, so they alone do not show it."""
        return time.monotonic() - min(self._renewed_at, self._advanced_at) < SESSION_TIMEOUT_SECONDS

    def advance(self, offsets: Offsets) -> None:
        """Everything before these offsets is durable."""
        self.done.update(offsets)
        self._advanced_at = time.monotonic()

    async def renew(self) -> None:
        """Commit what is durable. Waits for as long as the broker is away."""
        while True:
            asked_at, asked_by_wall = time.monotonic(), time.time()
            try:
                await self._commit(dict(self.done))
            except CommitFailedError:
                raise DeposedError("the group has moved on") from None
            except KafkaError as error:
                if not error.retriable:
                    raise
                await asyncio.sleep(RETRY_SECONDS)
            else:
                self._renewed_at, self._renewed_by_wall = asked_at, asked_by_wall
                return

    async def keep(self) -> NoReturn:
        """Renew beside the judging, so that no verdict waits for it."""
        while True:
            await asyncio.sleep(RENEWAL_SECONDS / 2)
            await self.renew()

    async def confirm(self) -> None:
        """Returns only if all that was read so far was read before any successor began."""
        # The monotonic clock stands still while a machine is suspended.
        age = max(time.monotonic() - self._renewed_at, time.time() - self._renewed_by_wall)
        if age > _TRUSTED_SECONDS:
            await self.renew()
