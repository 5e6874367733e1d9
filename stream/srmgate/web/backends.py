"""Where the server gets its verdicts: from a gate of its own, or from the workers."""

import asyncio
from typing import Protocol

from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Event
from srmgate.model.verdict import Verdict
from srmgate.sdk.embedded import Gate

# A hop to a thread costs more than judging a usual event, and a large one would stall the loop.
_INLINE_BYTES = 16 * 1024


class Backend(Protocol):
    async def judge(self, event: Event, size: int) -> Verdict | None: ...

    async def refuse(self, error: InvalidEventError, raw: bytes) -> Verdict:
        """The block for an invalid action that shows its id. Raises the error for any other."""


class OwnGate:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._turn = asyncio.Lock()

    async def judge(self, event: Event, size: int) -> Verdict | None:
        async with self._turn:
            if size <= _INLINE_BYTES:
                return self._gate.judge(event)
            return await asyncio.to_thread(self._gate.judge, event)

    async def refuse(self, error: InvalidEventError, raw: bytes) -> Verdict:
        return self._gate.refuse(error)
