"""A record of the actions topic, which keeps its place and time when it is forwarded."""

import struct
from collections.abc import Sequence

from msgspec import Struct

from srmgate.sdk.kafka.wire.batches import Fetched

Headers = Sequence[tuple[str, bytes]]

# Another layout needs another header name: forwarded records outlive the release that wrote them.
_ORIGIN_HEADER = "srmgate-origin"
_ORIGIN = struct.Struct(">16siqq")
# A count of one header, and its name and value each after its length. Varints double a number.
_ON_THE_WIRE = b"\2%c%s%c" % (2 * len(_ORIGIN_HEADER), _ORIGIN_HEADER.encode(), 2 * _ORIGIN.size)


class Arrival(Struct, frozen=True, gc=False):
    """`topic_id`, `partition` and `offset` are where the producer put it, wherever it is now."""

    record: Fetched
    topic_id: bytes
    partition: int
    offset: int
    received_ms: int

    @classmethod
    def of(cls, record: Fetched, topic_id: bytes, partition: int) -> "Arrival":
        return cls(record, topic_id, partition, record.offset, record.timestamp)

    @classmethod
    def of_forwarded(cls, record: Fetched, topic_id: bytes, partition: int) -> "Arrival":
        """A record that no worker forwarded has no origin, and so stands for itself."""
        if record.headers[: -_ORIGIN.size] == _ON_THE_WIRE:
            return cls(record, *_ORIGIN.unpack(record.headers[-_ORIGIN.size :]))
        return cls.of(record, topic_id, partition)

    def origin_headers(self) -> Headers:
        origin = _ORIGIN.pack(self.topic_id, self.partition, self.offset, self.received_ms)
        return [(_ORIGIN_HEADER, origin)]
