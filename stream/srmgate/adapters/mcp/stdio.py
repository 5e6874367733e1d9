"""The client's side: this process's standard input and output.

Threads do the waiting. The event loop would make both non-blocking for every process that shares
them, and cannot watch a file.
"""

import asyncio
import os
from concurrent.futures import CancelledError
from contextlib import suppress
from threading import Thread

from srmgate.adapters.mcp.lines import CHUNK


class Stdio:
    def __init__(self) -> None:
        self.deaf = asyncio.Event()
        """Set once the client has stopped reading."""
        self._chunks: asyncio.Queue[bytes] = asyncio.Queue(1)
        self._writing = asyncio.Lock()
        Thread(target=self._pump, args=[asyncio.get_running_loop()], daemon=True).start()

    async def read(self, _size: int) -> bytes:
        return await self._chunks.get()

    async def write(self, line: bytes) -> None:
        # Shielded, or a cancelled writer would free the lock in the middle of its line.
        await asyncio.shield(self._write(line + b"\n"))

    async def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        async with self._writing:
            try:
                while rest:
                    rest = rest[await asyncio.to_thread(os.write, 1, rest) :]
            except OSError:
                self.deaf.set()

    def _pump(self, loop: asyncio.AbstractEventLoop) -> None:
        chunk = None
        with suppress(RuntimeError, CancelledError):  # The loop has ended.
            while chunk != b"":
                try:
                    chunk = os.read(0, CHUNK)
                except OSError:
                    chunk = b""
                asyncio.run_coroutine_threadsafe(self._chunks.put(chunk), loop).result()
