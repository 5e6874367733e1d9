"""Queues alerts for each receiver, and sends them with a bounded number of tries."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import aiohttp

from srmgate.model.alert import SEVERITIES, Alert
from srmgate.notify.channels import Channel

log = logging.getLogger(__name__)

MAX_QUEUED = 1000
RETRY_SECONDS: Sequence[float] = (1, 5, 15, 60, 180)
"""The pause before each further try."""

_TIMEOUT_SECONDS = 10
_LONGEST_RETRY_AFTER = 180
_STOP_SECONDS = 2
_TRY_AGAIN = (408, 425, 429)


class Notifier:
    """Each receiver has its own queue, so one that is slow or down delays no other."""

    def __init__(self, min_severity: str) -> None:
        self._min_severity = {name: level for level, name in SEVERITIES.items()}[min_severity]
        self._outboxes: list[_Outbox] = []

    @asynccontextmanager
    async def sending_to(self, channels: list[Channel]) -> AsyncIterator[None]:
        timeout = aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS)
        # `trust_env` honours HTTPS_PROXY and NO_PROXY.
        async with aiohttp.ClientSession(timeout=timeout, trust_env=True) as client:
            self._outboxes = [_Outbox(channel, client) for channel in channels]
            senders = [asyncio.create_task(each.run()) for each in self._outboxes]
            try:
                yield
            finally:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.until_sent(), _STOP_SECONDS)
                for sender in senders:
                    sender.cancel()
                await asyncio.gather(*senders, return_exceptions=True)

    def offer(self, alert: Alert) -> None:
        """Never waits. Rulings are not sent, since an operator has seen to those already."""
        if alert.is_alert and alert.severity_id >= self._min_severity:
            for outbox in self._outboxes:
                outbox.put(alert)

    async def until_sent(self) -> None:
        """Returns once every alert so far has been delivered, or given up."""
        for outbox in self._outboxes:
            await outbox.is_idle.wait()


class _Outbox:
    """The gravest alert goes first, and the mildest is dropped first, so a flood buries nothing."""

    def __init__(self, channel: Channel, client: aiohttp.ClientSession) -> None:
        self.is_idle, self._has_work = asyncio.Event(), asyncio.Event()
        self.is_idle.set()
        self._channel, self._client = channel, client
        self._by_severity: dict[int, deque[Alert]] = {}
        self._dropped = 0

    def put(self, alert: Alert) -> None:
        self._by_severity.setdefault(alert.severity_id, deque()).append(alert)
        if self._count() > MAX_QUEUED:
            self._take(min(self._by_severity))
            self._dropped += 1
        self.is_idle.clear()
        self._has_work.set()

    async def run(self) -> None:
        try:
            while await self._has_work.wait():
                while self._by_severity:
                    await self._deliver(self._take(max(self._by_severity)))
                    self._log_dropped()
                self._has_work.clear()
                self.is_idle.set()
        finally:
            if not self.is_idle.is_set():
                self._dropped += self._count() + 1
                self._log_dropped()

    async def _deliver(self, alert: Alert) -> None:
        for pause in (*RETRY_SECONDS, None):
            failure, retry_after = await self._post(alert)
            if failure is None:
                return
            if pause is None or retry_after is None:
                name, uid = self._channel.name, alert.metadata.uid
                log.error("Alert %r was not delivered to %s: %s", uid, name, failure)
                return
            await asyncio.sleep(max(pause, retry_after))

    async def _post(self, alert: Alert) -> tuple[str | None, float | None]:
        """Returns the failure, if any, and the least wait before a retry, or None for no retry."""
        body, headers = self._channel.request(alert)
        headers |= {"Content-Type": "application/json"}
        try:
            async with self._client.post(
                self._channel.url, data=body, headers=headers, allow_redirects=False
            ) as response:
                status, asked = response.status, response.headers.get("Retry-After", "")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return type(error).__name__, 0  # Its message may quote the URL.
        if 200 <= status < 300:
            return None, None
        if status < 500 and status not in _TRY_AGAIN:
            return f"status {status}", None
        retry_after = float(asked) if asked.isdecimal() else 0
        return f"status {status}", min(retry_after, _LONGEST_RETRY_AFTER)

    def _count(self) -> int:
        return sum(map(len, self._by_severity.values()))

    def _take(self, severity: int) -> Alert:
        alert = self._by_severity[severity].popleft()
        if not self._by_severity[severity]:
            del self._by_severity[severity]
        return alert

    def _log_dropped(self) -> None:
        if self._dropped:
            log.error("%d alerts were not sent to %s in time", self._dropped, self._channel.name)
            self._dropped = 0
