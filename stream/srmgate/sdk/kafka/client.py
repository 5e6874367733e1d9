"""Submit events to the actions topic, and await each action's verdict."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Any, Self

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError

from srmgate.model.events import Event
from srmgate.model.verdict import Verdict
from srmgate.sdk.kafka.cluster import TopicInfo, connected, connection_to, describe, stop_consumer
from srmgate.sdk.kafka.security import Security
from srmgate.sdk.outgoing import Outgoing, outgoing
from srmgate.sdk.topics import DEFAULT_PREFIX, MAX_MESSAGE_BYTES, StreamError, Topics

_OPEN_SECONDS = 10
_WATCH_SECONDS = 2

_decode_verdict = msgspec.json.Decoder(Verdict).decode


class NoVerdictError(StreamError):
    """An action got no verdict, so it must not run. Submitting it again, with its id, is safe."""


@dataclass(eq=False)
class _Waiter:
    action: Outgoing
    verdict: asyncio.Future[Verdict]
    ruled: asyncio.Future[Verdict]
    saw_other_action: bool = False

    def offer(self, verdict: Verdict) -> None:
        if not self.action.is_answered_by(verdict):
            self.saw_other_action = True
        elif not self.verdict.done():
            self.verdict.set_result(verdict)
        elif verdict.supersedes and not self.ruled.done():
            self.ruled.set_result(verdict)


class KafkaGate:
    """A client of `srmgate worker`, for any number of tasks on one event loop.

        async with KafkaGate("localhost:9092") as gate:
            verdict = await gate.submit(event)

    With no `security`, TLS and SASL are as the `SRMGATE_*` variables say.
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
        self._waiters: dict[tuple[str | None, str | None], list[_Waiter]] = {}
        self._in_order = asyncio.Lock()
        self.unusable: str | None = "the gate is not open: use `async with KafkaGate(...)`"
        """Why no event can be submitted, while none can."""

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            try:
                found = await self._verdicts_topic()
                async with asyncio.timeout(max(self._timeout, _OPEN_SECONDS)):
                    consumer = await self._listen(found, stack)
                    await self._start_producer(stack)
            except (KafkaError, TimeoutError) as error:
                raise StreamError(f"the gate cannot be opened: {error!r}") from error
            for job in (self._read_verdicts(consumer), self._watch(consumer, found)):
                task = asyncio.create_task(job)
                task.add_done_callback(self._stopped_reading)
                stack.callback(task.cancel)
            self._stack = stack.pop_all()
        self.unusable = None
        return self

    async def __aexit__(self, *_: object) -> None:
        self._give_up("the gate is closed")
        await self._stack.aclose()

    async def submit(self, event: Event | Mapping[str, Any], *, wait: float = 0) -> Verdict | None:
        """An action's verdict; for any other event None, once Kafka has stored it.

        A `review` is given only after `wait` seconds in which no operator has ruled on it.
        An invalid action that shows its `event_id` is blocked, as by `Gate`, if Kafka can carry it.
        Any other invalid event raises `InvalidEventError`, and trouble with Kafka `StreamError`:
        run nothing.
        """
        sent = outgoing(event)
        if sent.digest is not None:
            return await self.ask(sent, wait)
        await self._send(sent.session_id, sent.value)
        return None

    async def ask(self, action: Outgoing, wait: float = 0) -> Verdict:
        """`submit` for an action that is ready to be sent."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._timeout
        ids = (action.session_id, action.event_id)
        waiter = _Waiter(action, loop.create_future(), loop.create_future())
        self._waiters.setdefault(ids, []).append(waiter)
        try:
            await self._send(action.session_id, action.value)
            async with asyncio.timeout_at(deadline):
                verdict = await waiter.verdict
            if wait and verdict.awaits_review:
                await asyncio.wait([waiter.ruled], timeout=wait)
                return waiter.ruled.result() if waiter.ruled.done() else verdict
            return verdict
        except TimeoutError:
            cause = (
                "the only verdict with its ids was for another tool or other arguments"
                if waiter.saw_other_action
                else f"none came in {self._timeout:g} s. Is a worker on {self._topics.actions}?"
            )
        except StreamError as error:
            cause = str(error)
        finally:
            self._waiters[ids].remove(waiter)
            if not self._waiters[ids]:
                del self._waiters[ids]
        raise NoVerdictError(f"action {action.event_id!r} has no verdict and must not run: {cause}")

    async def _send(self, session_id: str | None, value: bytes) -> None:
        if self.unusable:
            raise StreamError(self.unusable)
        key = session_id.encode() if session_id else None
        try:
            async with asyncio.timeout(self._timeout):
                # While one send waits for room in a batch, aiokafka lets a later one overtake it.
                async with self._in_order:
                    stored = await self._producer.send(self._topics.actions, value, key)
                await stored
        except TimeoutError:
            raise StreamError(f"Kafka did not store the event in {self._timeout:g} s") from None
        except KafkaError as error:
            raise StreamError(f"Kafka did not store the event: {error}") from error

    async def _verdicts_topic(self) -> TopicInfo:
        """Waits for the topics, since a client and its first worker often start together."""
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

    def _places(self, found: TopicInfo) -> list[TopicPartition]:
        return [TopicPartition(self._topics.verdicts, n) for n in range(found.partitions)]

    async def _listen(self, found: TopicInfo, stack: AsyncExitStack) -> AIOKafkaConsumer:
        consumer = AIOKafkaConsumer(**self._connection, auto_offset_reset="earliest")
        stack.push_async_callback(stop_consumer, consumer)
        await consumer.start()
        consumer.assign(self._places(found))
        # The end of the topic is fixed before anything is sent, or a quick verdict is missed.
        await consumer.seek_to_end()
        for place in self._places(found):
            await consumer.position(place)
        return consumer

    async def _read_verdicts(self, consumer: AIOKafkaConsumer) -> None:
        while True:
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                for record in records:
                    self._deliver(record.value or b"")

    async def _watch(self, consumer: AIOKafkaConsumer, known: TopicInfo) -> None:
        """aiokafka follows neither added partitions nor a topic that is created again."""
        topic = self._topics.verdicts
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            found = known
            with suppress(KafkaError, StreamError):  # The reading shows any trouble that lasts.
                found = (await describe(self._producer.client, [topic])).get(topic, known)
            if found.id != known.id or found.partitions > known.partitions:
                kept = self._places(known) if found.id == known.id else []
                positions = {place: await consumer.position(place) for place in kept}
                consumer.assign(self._places(known := found))
                for place, position in positions.items():
                    consumer.seek(place, position)

    def _stopped_reading(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            self._give_up(f"{self._topics.verdicts} cannot be read: {task.exception()}")

    def _deliver(self, value: bytes) -> None:
        try:
            verdict = _decode_verdict(value)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return  # What is not a verdict allows nothing.
        for waiter in self._waiters.get((verdict.session_id, verdict.event_id), ()):
            waiter.offer(verdict)

    def _give_up(self, cause: str) -> None:
        self.unusable = cause
        for waiters in self._waiters.values():
            for waiter in waiters:
                if not waiter.verdict.done():
                    waiter.verdict.set_exception(StreamError(cause))

    async def _start_producer(self, stack: AsyncExitStack) -> None:
        self._producer = AIOKafkaProducer(
            **self._connection, enable_idempotence=True, max_request_size=MAX_MESSAGE_BYTES
        )
        stack.push_async_callback(self._stop_producer)
        await self._producer.start()
        # Or the first sends would each wait for the topic's metadata.
        await self._producer.partitions_for(self._topics.actions)

    async def _stop_producer(self) -> None:
        # With the broker gone, an idempotent producer would try to flush for ever.
        stopping = asyncio.create_task(self._producer.stop())
        if not (await asyncio.wait([stopping], timeout=min(self._timeout, 5)))[0]:
            self._producer._sender.sender_task.cancel()
            await stopping
