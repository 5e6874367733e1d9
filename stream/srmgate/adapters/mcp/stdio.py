"""Running the proxy on this process's standard input and output, where the client is."""

import asyncio
import os
import select
import signal
from collections.abc import Callable

from srmgate.adapters.mcp.messages import read_lines
from srmgate.adapters.mcp.questions import Questions
from srmgate.adapters.mcp.relay import Relay
from srmgate.adapters.mcp.server import McpServer
from srmgate.sdk.session import Session

_INPUT, _OUTPUT = 0, 1


async def run_proxy(session: Session, questions: Questions, server: McpServer) -> int:
    """Relay until the client or the server ends, or a signal comes. Returns an exit status."""
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    client = _StdioClient()
    relay = Relay(session, questions, server, client.write)

    async def listen() -> None:
        async for line in read_lines(client.read):
            await relay.from_client(line)
        await server.finish()

    await server.start(relay.from_server)
    signalled = asyncio.create_task(signals.get())
    others = map(
        asyncio.create_task, (listen(), server.wait_for_exit(), client.output_closed.wait())
    )
    done, running = await asyncio.wait([signalled, *others], return_when=asyncio.FIRST_COMPLETED)
    for task in running - {signalled}:
        task.cancel()
    status = await server.stop()
    failing = asyncio.create_task(relay.fail_pending_requests())
    await asyncio.wait([signalled, failing], return_when=asyncio.FIRST_COMPLETED)
    if signalled.done():
        # Exit by the signal. A normal exit would wait for a thread that is stuck on the gate.
        signal.signal(signalled.result(), signal.SIG_DFL)
        signal.raise_signal(signalled.result())
    for task in done:
        task.result()
    return status


class _StdioClient:
    """Reads and writes only when a stream is ready, so that neither blocks the event loop.

    The event loop's own pipes would make both streams non-blocking for every process that shares
    them, and do not work when a stream is a file.
    """

    def __init__(self) -> None:
        self.output_closed = asyncio.Event()
        self._writing = asyncio.Lock()

    async def read(self, size: int) -> bytes:
        await asyncio.sleep(0)  # A client that never pauses must not keep other tasks waiting.
        loop = asyncio.get_running_loop()
        try:
            if not select.select([_INPUT], [], [], 0)[0]:
                await _until_ready(_INPUT, loop.add_reader, loop.remove_reader)
            return os.read(_INPUT, size)
        except OSError:
            return b""

    async def write(self, line: bytes) -> None:
        # Shielded, because a cancelled writer would release the lock with half a line written.
        await asyncio.shield(self._write(line + b"\n"))

    async def _write(self, data: bytes) -> None:
        rest, loop = memoryview(data), asyncio.get_running_loop()
        async with self._writing:
            try:
                while rest:
                    if not select.select([], [_OUTPUT], [], 0)[1]:
                        await _until_ready(_OUTPUT, loop.add_writer, loop.remove_writer)
                    # A pipe that is ready takes this much without blocking.
                    rest = rest[os.write(_OUTPUT, rest[: select.PIPE_BUF]) :]
            except OSError:
                self.output_closed.set()


async def _until_ready(
    stream: int, watch: Callable[[int, Callable[[], None]], None], unwatch: Callable[[int], bool]
) -> None:
    ready = asyncio.Event()
    watch(stream, ready.set)
    try:
        await ready.wait()
    finally:
        unwatch(stream)
