"""A record of the actions topic, which keeps its place and time when it is forwarded."""

import struct

from msgspec import Struct

from srmgate.sdk.kafka.wire.batches import Fetched

# Another layout needs another header name: forwarded records outlive the release that wrote them.
_ORIGIN_HEADER = "srmgate-origin"
_ORIGIN = struct.Struct(">16siqq")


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
        name, origin = record.header or ("", b"")
        if name == _ORIGIN_HEADER and len(origin) == _ORIGIN.size:
            return cls(record, *_ORIGIN.unpack(origin))
        return cls.of(record, topic_id, partition)

    def origin_header(self) -> tuple[str, bytes]:
        origin = _ORIGIN.pack(self.topic_id, self.partition, self.offset, self.received_ms)
        return _ORIGIN_HEADER, origin
