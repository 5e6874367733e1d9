"""A client of `srmgate serve`."""

import os
from collections import defaultdict, deque
from collections.abc import Mapping
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from ssl import SSLEOFError, SSLZeroReturnError
from typing import Any
from urllib.parse import urlsplit

import msgspec

from srmgate.model.errors import ServerError
from srmgate.model.events import Event
from srmgate.model.verdict import Verdict
from srmgate.sdk.outgoing import outgoing

_decode_answer = msgspec.json.Decoder(Verdict | None).decode


class HttpGate:
    """Safe to share between threads. It follows no redirect and uses no proxy."""

    def __init__(self, url: str, *, token: str | None = None, timeout: float = 60.0) -> None:
        parts = urlsplit(url)
        self._connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._address = parts.netloc.rpartition("@")[2]
        self._path = parts.path.rstrip("/") + "/v1/events"
        self._timeout = timeout
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = "Bearer " + "".join(token.split())
        self._idle_by_process: defaultdict[int, deque[HTTPConnection]] = defaultdict(deque)

    def submit(self, event: Event | Mapping[str, Any]) -> Verdict | None:
        """As `Gate.submit`. Raises `ServerError` if there is no answer that fits the event."""
        sent = outgoing(event)
        try:
            status, body = self._post(sent.value)
            if status != 200:
                raise self._failure(f"status {status}: {body[:300].decode(errors='replace')}")
            verdict: Verdict | None = _decode_answer(body)
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            raise self._failure(error) from error
        if sent.digest is None:
            return None
        if verdict is None or not sent.is_answered_by(verdict):
            raise self._failure("what came is no verdict on this action")
        return verdict

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @property
    def _idle(self) -> deque[HTTPConnection]:
        """A forked process that used its parent's connection would read another's answers."""
        return self._idle_by_process[os.getpid()]

    def _post(self, body: bytes) -> tuple[int, bytes]:
        try:
            return self._exchange(self._idle.pop(), body)
        except (IndexError, ConnectionError, SSLEOFError, SSLZeroReturnError):
            # Servers close idle connections. The event has an id, so it counts only once.
            return self._exchange(self._connect(self._address, timeout=self._timeout), body)

    def _exchange(self, connection: HTTPConnection, body: bytes) -> tuple[int, bytes]:
        try:
            connection.request("POST", self._path, body, self._headers)
            response = connection.getresponse()
            answer = response.status, response.read()
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        return answer

    def _failure(self, cause: object) -> ServerError:
        return ServerError(f"the gate at {self._address} gave no answer, so run nothing: {cause}")
