"""What the rejected topic holds."""

from msgspec import Struct

from srmgate.model.errors import InvalidEventError
from srmgate.worker.arrival import Arrival

MAX_QUOTED_BYTES = 64 * 1024


class Rejection(Struct, frozen=True):
    """A record that could not be judged: why, where the whole of it is, and how it begins."""

    cause: str
    topic: str
    partition: int
    offset: int
    timestamp: int
    session_id: str | None
    event_id: str | None
    size: int
    value: str | None

    @classmethod
    def of(cls, topic: str, arrival: Arrival, error: InvalidEventError) -> "Rejection":
        raw = arrival.record.value
        return cls(
            # A parser's message may repeat a field name, which can be of any length.
            cause=str(error)[:1024],
            topic=topic,
            partition=arrival.partition,
            offset=arrival.offset,
            timestamp=arrival.received_ms,
            session_id=error.session_id,
            event_id=error.event_id,
            size=arrival.record.size,
            value=None if raw is None else raw[:MAX_QUOTED_BYTES].decode(errors="backslashreplace"),
        )
