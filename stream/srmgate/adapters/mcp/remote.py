"""An MCP server that is reached over streamable HTTP."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress

import aiohttp

from srmgate.adapters.mcp import messages
from srmgate.adapters.mcp.headers import Headers
from srmgate.adapters.mcp.lines import CHUNK, read_lines
from srmgate.adapters.mcp.messages import Message, RequestId, UnreadableError
from srmgate.adapters.mcp.server import PATIENCE, Deliver
from srmgate.model.codec import MAX_EVENT_BYTES

_log = logging.getLogger(__name__)

_STREAM = "text/event-stream"
_FAILURES = (aiohttp.ClientError, OSError, ValueError, UnreadableError)


class RemoteServer:
    """It follows no redirect, uses no proxy, and never sends a call twice."""

    def __init__(self, url: str, authorization: str | None = None) -> None:
        self._url = url
        self._always = {"Accept": f"application/json, {_STREAM}"}
        if authorization:
            self._always["Authorization"] = authorization
        self._headers = Headers()
        self._asking: dict[RequestId, asyncio.Task[None]] = {}
        self._listening: asyncio.Task[None] | None = None

    async def start(self, deliver: Deliver) -> None:
        self._deliver = deliver
        # No overall limit: how long a tool may take is the client's to say.
        self._http = aiohttp.ClientSession(
            headers=self._always,
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=30),
            connector=aiohttp.TCPConnector(limit=0),
        )

    async def send(self, line: bytes, message: Message) -> None:
        method = message.get("method")
        if method is not None and message.get("id") is not None:
            self._asking = {key: task for key, task in self._asking.items() if not task.done()}
            self._asking[message["id"]] = asyncio.create_task(self._ask(line, message))
            return
        if method == messages.CANCELLED:
            cancelled = messages.part(message, "params").get("requestId", "")
            if messages.is_id(cancelled) and cancelled in self._asking:
                self._asking[cancelled].cancel()
            if not self._headers.agreed_version:
                return  # Since 2026-07-28, closing the answer's stream is the cancellation.
        await self._tell(line, message)
        if method == "notifications/initialized" and not self._listening:
            self._listening = asyncio.create_task(self._listen())

    async def finish(self) -> None:
        if self._asking:
            await asyncio.wait(self._asking.values(), timeout=PATIENCE)

    async def ended(self) -> None:
        await asyncio.Event().wait()  # A server that is down may come back.

    async def stop(self) -> int:
        for task in filter(None, (*self._asking.values(), self._listening)):
            task.cancel()
        if self._headers.session_id:
            with suppress(*_FAILURES):
                async with asyncio.timeout(1), await self._request("DELETE", {}):
                    pass
        await self._http.close()
        return 0

    async def _ask(self, line: bytes, request: Message) -> None:
        try:
            async with await self._request("POST", request, line) as response:
                if request["method"] == "initialize":
                    self._headers.session_id = response.headers.get("Mcp-Session-Id")
                answer = await self._answer(request, response)
        except _FAILURES as error:
            text = f"the server gave no answer: {_cause(error)}"
            _log.warning("%s", text)
            answer = messages.failure(request["id"], messages.INTERNAL_ERROR, text)
        await self._deliver(answer)

    async def _answer(self, request: Message, response: aiohttp.ClientResponse) -> bytes:
        """The answer to `request`. What the server says before it is delivered on the way."""
        async for body in _bodies(response):
            message = messages.decode(body)
            if "method" not in message and message.get("id") == request["id"]:
                self._headers.learn(request, message)
                return body
            if "error" in message and not response.ok:
                # A request that was turned away unread is answered without its id.
                return messages.encode(message | {"id": request["id"]})
            await self._deliver(body)
        raise UnreadableError(f"status {response.status}, with no answer in it")

    async def _tell(self, line: bytes, message: Message) -> None:
        try:
            async with asyncio.timeout(30), await self._request("POST", message, line) as response:
                if not response.ok:
                    _log.warning("the server turned a message away: status %d", response.status)
        except _FAILURES as error:
            _log.warning("a message did not reach the server: %s", _cause(error))

    async def _listen(self) -> None:
        """Up to 2025-11-25, what a server says unasked comes on a stream of its own."""
        while True:
            with suppress(*_FAILURES):
                async with await self._request("GET", {}) as response:
                    if response.content_type != _STREAM:
                        return
                    async for body in _bodies(response):
                        await self._deliver(body)
            await asyncio.sleep(3)

    async def _request(
        self, verb: str, message: Message, body: bytes | None = None
    ) -> aiohttp.ClientResponse:
        headers = self._headers.of(message) | {"Content-Type": "application/json"}
        return await self._http.request(
            verb, self._url, data=body, headers=headers, allow_redirects=False
        )


async def _bodies(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Each message of a response. One that is too long is cut, and is still too long."""
    body = bytearray()
    if response.content_type == _STREAM:
        async for line in read_lines(response.content.read):
            if line.startswith(b"data:") and len(body) <= MAX_EVENT_BYTES:
                body += line[5:] + b"\n"
            elif not line:
                if body.strip():
                    yield bytes(body)
                body.clear()
    elif response.content_type == "application/json" and response.status not in (401, 403):
        while len(body) <= MAX_EVENT_BYTES and (chunk := await response.content.read(CHUNK)):
            body += chunk
        if body:
            yield bytes(body)


def _cause(error: Exception) -> str:
    # The text of aiohttp's errors can quote the URL, which may hold a key.
    is_safe = isinstance(error, UnreadableError | aiohttp.ClientConnectorError)
    return str(error) if is_safe else type(error).__name__
