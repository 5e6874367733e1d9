"""The server as a front for Kafka."""

from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Event
from srmgate.model.verdict import Verdict
from srmgate.sdk.kafka import KafkaGate
from srmgate.sdk.outgoing import outgoing_invalid


class Workers:
    def __init__(self, gate: KafkaGate) -> None:
        self._gate = gate

    async def judge(self, event: Event, size: int) -> Verdict | None:
        return await self._gate.submit(event)

    async def refuse(self, error: InvalidEventError, raw: bytes) -> Verdict:
        return await self._gate.ask(outgoing_invalid(error, raw))
