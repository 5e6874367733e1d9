"""Closing the connections of clients that stall. uvicorn itself would wait for them for ever."""

import asyncio
from collections.abc import Collection
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

GRACE_SECONDS = 10
MIN_BYTES_PER_SECOND = 16 * 1024
MAX_HEADER_BYTES = 32 * 1024


class LimitedConnection(HttpToolsProtocol):
    """A connection that is closed once its client is `GRACE_SECONDS` behind the minimum speed.

    The time counts only while the server waits for the client, to send a request or to read an
    answer. Any honest upload keeps up, and a request that trickles in does not.
    """

    def __init__(self, max_connections: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._max_connections = max_connections
        self._seconds_left: float = GRACE_SECONDS
        self._has_whole_request = False
        self._header_bytes: int | None = 0
        """The size of a request's unfinished headers. None while its body is being read."""
        self._unsent_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        if len(self.connections) >= self._max_connections:
            # Make room instead of refusing, because the new client may be a probe or an operator.
            stalled = filter(LimitedConnection._waits_for_client, _limited(self.connections))
            if slowest := min(stalled, key=lambda each: each._seconds_left, default=None):
                slowest._abort()
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        self._note_progress(len(data))
        if self._header_bytes is not None:
            self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes and self._header_bytes > MAX_HEADER_BYTES:
            self._abort()

    def on_headers_complete(self) -> None:
        self._has_whole_request, self._header_bytes = False, None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._has_whole_request, self._header_bytes = True, 0
        self._seconds_left = GRACE_SECONDS
        super().on_message_complete()

    def note_second(self) -> None:
        """Call this once a second. That is cheaper than a timer for each request."""
        unsent_before, self._unsent_bytes = (
            self._unsent_bytes,
            self.transport.get_write_buffer_size(),
        )
        self._note_progress(max(0, unsent_before - self._unsent_bytes))
        if self._waits_for_client():
            self._seconds_left -= 1
            if self._seconds_left < 0:
                self._abort()

    def _note_progress(self, size: int) -> None:
        self._seconds_left = min(self._seconds_left + size / MIN_BYTES_PER_SECOND, GRACE_SECONDS)

    def _waits_for_client(self) -> bool:
        return not self._has_whole_request or self.cycle.response_complete or self.flow.write_paused

    def _abort(self) -> None:
        self.connections.discard(self)
        self.transport.abort()


async def close_stalled(connections: Collection[object]) -> None:
    """Runs for as long as the server does. `connections` is uvicorn's own, changing set."""
    while True:
        await asyncio.sleep(1)
        for connection in _limited(connections):
            connection.note_second()


def _limited(connections: Collection[object]) -> list[LimitedConnection]:
    return [each for each in connections if isinstance(each, LimitedConnection)]
