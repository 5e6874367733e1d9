"""The life of a relay: it ends with the client, with the server, or on a signal."""

import asyncio
import signal

from srmgate.adapters.mcp.lines import read_lines
from srmgate.adapters.mcp.relay import Relay
from srmgate.adapters.mcp.server import Server
from srmgate.adapters.mcp.stdio import Stdio
from srmgate.sdk.session import Session


async def run(session: Session, server: Server) -> int:
    """Relay between standard input and output and `server`. Returns an exit status."""
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    client = Stdio()
    relay = Relay(session, server, client.write)

    async def listen() -> None:
        async for line in read_lines(client.read):
            await relay.from_client(line)
        await server.finish()

    await server.start(relay.from_server)
    signalled = asyncio.create_task(signals.get())
    others = map(asyncio.create_task, (listen(), server.ended(), client.deaf.wait()))
    done, running = await asyncio.wait([signalled, *others], return_when=asyncio.FIRST_COMPLETED)
    for task in running - {signalled}:
        task.cancel()
    status = await server.stop()
    abandoned = asyncio.create_task(relay.abandon())
    await asyncio.wait([signalled, abandoned], return_when=asyncio.FIRST_COMPLETED)
    if signalled.done():
        # An ordinary exit would wait for any thread that is stuck on the gate or on the client.
        signal.signal(signalled.result(), signal.SIG_DFL)
        signal.raise_signal(signalled.result())
    for task in done:
        task.result()
    return status
