"""Clients of the workers: they write events to Kafka and wait for each action's verdict."""

import asyncio
import os
from collections.abc import Coroutine, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from threading import Thread
from typing import Any, Self, TypeVar

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError

from srmgate.model.codec import encode_json, oversized_event
from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Event
from srmgate.model.verdict import Verdict
from srmgate.sdk.kafka.cluster import (
    Client,
    TopicInfo,
    connected,
    connection_to,
    describe,
    stop_consumer,
)
from srmgate.sdk.kafka.producing import start_producer, stop_producer, store_alone
from srmgate.sdk.kafka.security import Security
from srmgate.sdk.outgoing import Outgoing, outgoing
from srmgate.sdk.session_order import SessionOrder
from srmgate.sdk.topics import DEFAULT_PREFIX, StreamError, Topics
from srmgate.sdk.waiting import ReviewWaiters

_OPEN_SECONDS = 10
_WATCH_SECONDS = 2
# An event of this size is sent apart from the others. Every service takes a smaller one.
_SEPARATE_BYTES = 900_000

_decode_verdict = msgspec.json.Decoder(Verdict).decode


class NoVerdictError(StreamError):
    """An action got no verdict, so it must not run. Submitting it again, with its id, is safe."""


@dataclass(eq=False)
class _PendingAction:
    """An action that has been sent and has no verdict yet."""

    action: Outgoing
    verdict: asyncio.Future[Verdict]
    saw_other_action: bool = False

    def offer(self, verdict: Verdict) -> None:
        if not self.action.is_answered_by(verdict):
            self.saw_other_action = True
        elif not self.verdict.done():
            self.verdict.set_result(verdict)


class KafkaGate:
    """A client of `srmgate worker`, for any number of tasks on one event loop.

        async with KafkaGate("localhost:9092") as gate:
            verdict = await gate.submit(event)

    With no `security`, TLS and SASL are configured from the `SRMGATE_*` environment variables.
    """

    def __init__(
        self,
        brokers: str,
        *,
        topic_prefix: str = DEFAULT_PREFIX,
        timeout: float = 30.0,
        security: Security | None = None,
    ) -> None:
        self._connection = connection_to(brokers, security)
        self._topics = Topics.under(topic_prefix)
        self._timeout = timeout
        self._pending: dict[tuple[str | None, str | None], list[_PendingAction]] = {}
        self._send_lock = asyncio.Lock()
        self._large_slots = asyncio.Semaphore(2)
        self._order = SessionOrder()
        self._refused_producer: AIOKafkaProducer | None = None
        self.waiters = ReviewWaiters()
        self.unusable: str | None = "the gate is not open: use `async with KafkaGate(...)`"
        """Why events cannot be submitted at present, or None if they can."""

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            try:
                found = await self._wait_for_topics()
                async with asyncio.timeout(max(self._timeout, _OPEN_SECONDS)):
                    consumer = await self._start_consumer(found, stack)
                    self._producer = await start_producer(self._connection, self._topics.actions)
                    stack.push_async_callback(lambda: stop_producer(self._producer))
            except (KafkaError, TimeoutError) as error:
                raise StreamError(f"the gate cannot be opened: {error!r}") from error
            for job in (self._read_verdicts(consumer), self._follow_topic_changes(consumer, found)):
                task = asyncio.create_task(job)
                task.add_done_callback(self._on_reader_exit)
                stack.callback(task.cancel)
            self._stack = stack.pop_all()
        self.unusable = None
        return self

    async def __aexit__(self, *_: object) -> None:
        self._fail_pending("the gate is closed")
        await self._stack.aclose()

    async def submit(self, event: Event | Mapping[str, Any], *, wait: float = 0) -> Verdict | None:
        """The verdict on an action. For any other event, None once Kafka has stored it.

        If the verdict is `review`, waits up to `wait` seconds for an operator's answer.
        An invalid action with a readable `event_id` is blocked, unless it is too large to send.
        Any other invalid event raises `InvalidEventError`, as does one that is too large for the
        topic. A Kafka failure raises `StreamError`. If this raises, the tool must not run.
        """
        try:
            encoded = outgoing(event)
        except InvalidEventError as error:
            if error.stand_in:
                await self.submit(error.stand_in)
            raise
        return await self.send(encoded, wait)

    async def send(self, event: Outgoing, wait: float = 0) -> Verdict | None:
        """`submit` for an event that is already encoded."""
        if event.digest is not None:
            return await self.ask(event, wait)
        await self._store(event.session_id, event.value)
        return None

    async def ask(self, action: Outgoing, wait: float = 0) -> Verdict:
        """`send` for an action."""
        if not wait:
            return await self._first_verdict(action)
        with self.waiters.register(action.session_id, action.event_id) as waiter:
            first = await self._first_verdict(action)
            verdict = await waiter.wait_async(first, wait)
        # An operator may have set a stop switch during the wait, which only a worker can tell.
        is_newly_approved = verdict is not first and verdict.decision == "allow"
        return await self._first_verdict(action) if is_newly_approved else verdict

    async def _first_verdict(self, action: Outgoing) -> Verdict:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._timeout
        ids = (action.session_id, action.event_id)
        pending = _PendingAction(action, loop.create_future())
        self._pending.setdefault(ids, []).append(pending)
        try:
            await self._store(action.session_id, action.value)
            async with asyncio.timeout_at(deadline):
                return await pending.verdict
        except TimeoutError:
            cause = (
                "the only verdict with its ids was for another tool or other arguments"
                if pending.saw_other_action
                else f"none came in {self._timeout:g} s. Is a worker on {self._topics.actions}?"
            )
        except StreamError as error:
            cause = str(error)
        finally:
            self._pending[ids].remove(pending)
            if not self._pending[ids]:
                del self._pending[ids]
        raise NoVerdictError(f"action {action.event_id!r} has no verdict and must not run: {cause}")

    async def _store(self, session_id: str | None, value: bytes) -> None:
        if self.unusable:
            raise StreamError(self.unusable)
        key = session_id.encode() if session_id else None
        try:
            async with asyncio.timeout(self._timeout):
                if len(value) >= _SEPARATE_BYTES:
                    async with self._order.lock_async(session_id):
                        await self._store_large(key, value)
                else:
                    await self._order.let_earlier_go(session_id)
                    await self._store_small(key, value)
        except TimeoutError:
            raise StreamError(f"Kafka did not store the event in {self._timeout:g} s") from None
        except KafkaError as error:
            raise StreamError(f"Kafka did not store the event: {error}") from error

    async def _store_small(self, key: bytes | None, value: bytes) -> None:
        # While one send waits for room in a batch, aiokafka lets a later one overtake it.
        async with self._send_lock:
            if self._refused_producer is self._producer:
                self._producer = await start_producer(self._connection, self._topics.actions)
                await stop_producer(self._refused_producer)
            producer = self._producer
            stored = await producer.send(self._topics.actions, value, key)
        try:
            await stored
        except KafkaError:
            # A refused batch leaves a gap in the producer's sequence numbers, and Kafka would
            # refuse every later batch for that partition.
            if producer is self._producer:
                self._refused_producer = producer
            raise

    async def _store_large(self, key: bytes | None, value: bytes) -> None:
        """Raises `InvalidEventError` if Kafka refuses the size. A result then counts as unread."""
        # The session's earlier events must be stored first, even one that still waits for a batch.
        async with self._send_lock:
            pass
        await self._producer.flush()
        async with self._large_slots:
            if await store_alone(self._connection, self._topics.actions, key, value, self._timeout):
                return
        error = oversized_event(value, f"{self._topics.actions} takes, even when compressed")
        if error.stand_in:
            await self._store_small(key, encode_json(error.stand_in))
            error.stand_in = None
        # An action that Kafka cannot carry must not be sent again, to ask the workers for a block.
        error.is_action = False
        raise error

    async def _wait_for_topics(self) -> TopicInfo:
        """The verdicts topic. A client may start before the worker that creates the topics."""
        actions, verdicts = self._topics.actions, self._topics.verdicts
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._timeout
        async with connected(self._connection) as client:
            while len(found := await describe(client, (actions, verdicts))) < 2:
                if loop.time() > deadline:
                    raise StreamError(
                        f"the topic {verdicts if actions in found else actions} does not exist. "
                        "Start `srmgate worker`, which creates it, or check the topic prefix."
                    )
                await asyncio.sleep(0.1)
        return found[verdicts]

    def _partitions_of(self, found: TopicInfo) -> list[TopicPartition]:
        return [TopicPartition(self._topics.verdicts, n) for n in range(found.partitions)]

    async def _start_consumer(self, found: TopicInfo, stack: AsyncExitStack) -> AIOKafkaConsumer:
        consumer = AIOKafkaConsumer(**self._connection, auto_offset_reset="earliest")
        consumer._client = Client(**self._connection)
        stack.push_async_callback(stop_consumer, consumer)
        await consumer.start()
        consumer.assign(self._partitions_of(found))
        # `seek_to_end` is lazy. Resolve the offsets before sending, or a quick verdict is missed.
        await consumer.seek_to_end()
        for partition in self._partitions_of(found):
            await consumer.position(partition)
        return consumer

    async def _read_verdicts(self, consumer: AIOKafkaConsumer) -> None:
        while True:
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                for record in records:
                    self._deliver(record.value or b"")

    async def _follow_topic_changes(self, consumer: AIOKafkaConsumer, known: TopicInfo) -> None:
        """Reassign the consumer if the topic grows or is recreated. aiokafka does not."""
        topic = self._topics.verdicts
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            found = known
            # A lasting failure also stops `_read_verdicts`, which reports it.
            with suppress(KafkaError, StreamError):
                found = (await describe(self._producer.client, [topic])).get(topic, known)
            if found.id != known.id or found.partitions > known.partitions:
                unchanged = self._partitions_of(known) if found.id == known.id else []
                positions = {
                    partition: await consumer.position(partition) for partition in unchanged
                }
                consumer.assign(self._partitions_of(known := found))
                for partition, position in positions.items():
                    consumer.seek(partition, position)

    def _on_reader_exit(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            self._fail_pending(f"{self._topics.verdicts} cannot be read: {task.exception()}")

    def _deliver(self, value: bytes) -> None:
        try:
            verdict = _decode_verdict(value)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return  # Skipping a record is safe: an action with no verdict does not run.
        self.waiters.deliver(verdict)
        for pending in self._pending.get((verdict.session_id, verdict.event_id), ()):
            pending.offer(verdict)

    def _fail_pending(self, cause: str) -> None:
        self.unusable = cause
        for same_ids in self._pending.values():
            for pending in same_ids:
                if not pending.verdict.done():
                    pending.verdict.set_exception(StreamError(cause))


Answer = TypeVar("Answer")


class BlockingKafkaGate:
    """`KafkaGate` for callers with no event loop. It runs a loop of its own in a thread."""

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
