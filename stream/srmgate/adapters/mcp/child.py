"""An MCP server that runs as a child process, on its standard input and output."""

import asyncio
import os
import signal
from collections.abc import Sequence
from contextlib import suppress

from srmgate.adapters.mcp.lines import read_lines
from srmgate.adapters.mcp.messages import Message
from srmgate.adapters.mcp.server import PATIENCE, Deliver
from srmgate.model.errors import SrmgateError

# Clients kill the relay about two seconds after they signal it, and the child must go first.
_GRACE = 1.0


class ChildServer:
    def __init__(self, command: Sequence[str]) -> None:
        self._command = command

    async def start(self, deliver: Deliver) -> None:
        # With the gate's token, a server could speak as the user.
        environment = {k: v for k, v in os.environ.items() if not k.upper().startswith("SRMGATE_")}
        try:
            self._process = await asyncio.create_subprocess_exec(
                *self._command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env=environment,
                # A group of its own, since launchers such as `npx` leave the work to a grandchild.
                process_group=0,
            )
        except OSError as error:
            raise SrmgateError(f"cannot start {self._command[0]}: {error.strerror}") from None
        assert self._process.stdin
        self._input = self._process.stdin
        self._reading = asyncio.create_task(self._read(deliver))

    async def send(self, line: bytes, message: Message) -> None:
        with suppress(ConnectionError):
            self._input.write(line + b"\n")
            await self._input.drain()

    async def finish(self) -> None:
        self._input.close()
        await self._exit_within(PATIENCE)

    async def ended(self) -> None:
        # `Process.wait` also waits for the pipes, which a grandchild may hold open.
        while self._process.returncode is None and not self._reading.done():
            await asyncio.wait([self._reading], timeout=0.2)
        await self._exit_within(_GRACE)
        self._signal(signal.SIGTERM)
        await asyncio.wait([self._reading], timeout=PATIENCE)

    async def stop(self) -> int:
        status = self._process.returncode or 0
        self._input.close()
        for number in (signal.SIGTERM, signal.SIGKILL):
            self._signal(number)
            await self._exit_within(_GRACE)
        await asyncio.wait([self._reading], timeout=_GRACE)
        self._reading.cancel()
        return status if status >= 0 else 128 - status

    async def _read(self, deliver: Deliver) -> None:
        assert self._process.stdout
        async for line in read_lines(self._process.stdout.read):
            await deliver(line)

    async def _exit_within(self, seconds: float) -> None:
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        while self._process.returncode is None and clock() < deadline:
            await asyncio.sleep(0.01)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)
