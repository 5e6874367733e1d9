"""`KafkaGate` for callers that have no event loop."""

import asyncio
import os
from collections.abc import Coroutine, Mapping
from threading import Thread
from typing import Any, TypeVar

from srmgate.model.events import Event
from srmgate.model.verdict import Verdict
from srmgate.sdk.kafka.client import KafkaGate
from srmgate.sdk.topics import DEFAULT_PREFIX, StreamError

Answer = TypeVar("Answer")


class BlockingKafkaGate:
    def __init__(self, brokers: str, topic_prefix: str | None = None) -> None:
        self._gate = KafkaGate(brokers, topic_prefix=topic_prefix or DEFAULT_PREFIX)
        self._process = os.getpid()
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, name="srmgate-kafka", daemon=True)
        self._thread.start()
        try:
            self._run(self._gate.__aenter__())
        except BaseException:
            self._stop()
            raise

    def submit(self, event: Event | Mapping[str, Any], *, wait: float = 0) -> Verdict | None:
        if self._loop.is_closed():
            raise StreamError("the gate is closed")
        if self._process != os.getpid():
            raise StreamError("a Kafka client does not survive a fork: connect after it")
        return self._run(self._gate.submit(event, wait=wait))

    def close(self) -> None:
        if not self._loop.is_closed() and self._process == os.getpid():
            self._run(self._gate.__aexit__())
            self._stop()

    def _run(self, work: Coroutine[Any, Any, Answer]) -> Answer:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _stop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
