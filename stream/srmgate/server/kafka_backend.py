"""The backend of `srmgate serve --brokers`, which forwards events to the workers."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection

from aiokafka.errors import KafkaError

from srmgate.console.kafka_reader import events_at
from srmgate.console.records import EventLocation
from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Event
from srmgate.model.fleet import StopSwitch
from srmgate.model.operator_command import Command, Ruling
from srmgate.model.verdict import Verdict
from srmgate.policy import Policy
from srmgate.sdk.helper_processes import helper_pool
from srmgate.sdk.kafka import KafkaGate
from srmgate.sdk.kafka.cluster import Connection, connected, describe, describe_group
from srmgate.sdk.kafka.control import read_stop_switches, send_command
from srmgate.sdk.large_events import LargeEvent
from srmgate.sdk.metrics import Metrics
from srmgate.sdk.outgoing import outgoing, outgoing_invalid
from srmgate.sdk.policy_watch import PolicyWatch
from srmgate.sdk.session_order import SessionOrder
from srmgate.sdk.topics import StreamError, Topics

_PROBE_SECONDS = 2


class KafkaBackend:
    text_is_gone = "The text is not kept: Kafka no longer has this event."

    def __init__(
        self,
        gate: KafkaGate,
        connection: Connection,
        topics: Topics,
        policy: Policy,
        on_command_sent: Callable[[Command], object],
    ) -> None:
        self.metrics = Metrics()
        self.watch = PolicyWatch(policy)
        self._on_command_sent = on_command_sent
        self._gate, self._connection, self._topics = gate, connection, topics
        self._order = SessionOrder()
        self._probe: asyncio.Task[str | None] | None = None
        self._probed_at = 0.0

    async def judge(self, event: Event | LargeEvent, raw: bytes, wait: float) -> Verdict | None:
        if isinstance(event, LargeEvent):
            try:
                async with self._order.lock_async(event.session_id):
                    sent = await helper_pool().call_async(len(raw), event.to_outgoing)
            except InvalidEventError as error:
                if error.stand_in:
                    await self._gate.send(outgoing(error.stand_in))
                raise
        else:
            sent = outgoing(event)
            await self._order.let_earlier_go(event.session_id)
        # The gate sends events in the order of these calls, so the session's lock is not needed.
        return await self._gate.send(sent, wait)

    async def refuse(self, error: InvalidEventError, raw: bytes) -> Verdict:
        return await self._gate.ask(outgoing_invalid(error, raw))

    async def apply_command(self, command: Command) -> Ruling:
        await self._order.let_earlier_go(command.session_id)
        return await send_command(
            self._connection, self._topics, command, on_sent=self._on_command_sent
        )

    async def stop_switches(self) -> list[StopSwitch]:
        return await read_stop_switches(self._connection, self._topics)

    async def why_not_ready(self) -> str | None:
        # `/readyz` needs no token, so callers share one recent probe instead of each connecting.
        if not self._probe or time.monotonic() > self._probed_at + _PROBE_SECONDS:
            self._probe = asyncio.create_task(self._probe_kafka())
            self._probed_at = time.monotonic()
        return await asyncio.shield(self._probe)

    def texts(
        self, places: Collection[EventLocation]
    ) -> AsyncIterator[tuple[EventLocation, bytes]]:
        return events_at(self._connection, self._topics, places)

    def stop_waiting(self) -> None:
        self._gate.waiters.stop()

    async def _probe_kafka(self) -> str | None:
        needed = (self._topics.actions, self._topics.verdicts)
        try:
            async with asyncio.timeout(_PROBE_SECONDS), connected(self._connection) as client:
                if len(await describe(client, needed)) < len(needed):
                    return "a topic does not exist"
                # None if the ACLs hide the workers' group. The server then assumes that they run.
                group = await describe_group(client, self._topics.worker_group)
        except (StreamError, KafkaError, OSError):
            return "Kafka cannot be reached, or turns this server away"
        is_empty = group is not None and not group.members
        return self._gate.unusable or ("no worker is running" if is_empty else None)
