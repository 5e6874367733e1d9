"""A record of the actions topic, which keeps its place and time when it is forwarded."""

import struct
from collections.abc import Sequence

from aiokafka import ConsumerRecord
from msgspec import Struct

Headers = Sequence[tuple[str, bytes]]

# Another layout needs another header name: forwarded records outlive the release that wrote them.
_ORIGIN_HEADER = "srmgate-origin"
_ORIGIN = struct.Struct(">16siqq")


class Arrival(Struct, frozen=True, gc=False):
    """`topic_id`, `partition` and `offset` are where the producer put it, wherever it is now."""

    value: bytes | None
    topic_id: bytes
    partition: int
    offset: int
    received_ms: int

    @classmethod
    def of(cls, record: ConsumerRecord, topic_id: bytes) -> "Arrival":
        return cls(record.value, topic_id, record.partition, record.offset, record.timestamp)

    @classmethod
    def of_forwarded(cls, record: ConsumerRecord, topic_id: bytes) -> "Arrival":
        """A record that no worker forwarded has no origin, and so stands for itself."""
        for name, origin in record.headers:
            if name == _ORIGIN_HEADER and origin and len(origin) == _ORIGIN.size:
                return cls(record.value, *_ORIGIN.unpack(origin))
        return cls.of(record, topic_id)

    def origin_headers(self) -> Headers:
        origin = _ORIGIN.pack(self.topic_id, self.partition, self.offset, self.received_ms)
        return [(_ORIGIN_HEADER, origin)]
