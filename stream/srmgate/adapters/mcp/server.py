"""One interface to an MCP server, wherever it runs."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from srmgate.adapters.mcp.messages import Message

Deliver = Callable[[bytes], Awaitable[None]]

PATIENCE = 5.0
"""Seconds that a server has to finish, once the client has no more to say."""


class Server(Protocol):
    async def start(self, deliver: Deliver) -> None:
        """Pass whatever the server says to `deliver`, from now on."""

    async def send(self, line: bytes, message: Message) -> None:
        """Send `line`, which decodes to `message`, and do not wait for an answer."""

    async def finish(self) -> None:
        """Send no more, and wait up to `PATIENCE` for the last answers."""

    async def ended(self) -> None:
        """Returns if the server ends by itself."""

    async def stop(self) -> int:
        """End the server, or the use of it. Returns an exit status."""
