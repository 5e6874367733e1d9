"""Cut a worker's partitions into chunks, so that no record comes in a later chunk than one that
was sent after it was acknowledged.

Kafka orders one partition only, and a session may be spread over several. Fetches cannot be
trusted to keep those in step, so a record is held until every other partition has been read either
to where it ended after the record was fetched, or past the record's timestamp.
"""

from bisect import bisect_right
from collections.abc import Collection, Mapping
from itertools import accumulate
from math import inf

from aiokafka import TopicPartition
from msgspec import Struct

from srmgate.worker.arrival import Arrival

Offsets = Mapping[TopicPartition, int]

MAX_HELD_RECORDS = 2000
MAX_HELD_BYTES = 1024 * 1024


class Chunk(Struct, frozen=True):
    """`ends` may be committed once the chunk is done. It passes transaction markers too."""

    arrivals: list[Arrival]
    ends: dict[TopicPartition, int]


class _Lane:
    """What has been fetched from one partition and not yet released."""

    def __init__(self) -> None:
        self.arrivals: list[Arrival] = []
        self.position = 0

    def clocks(self) -> list[int]:
        """For each record, the latest timestamp so far: unlike timestamps, these never go back."""
        return list(accumulate((arrival.received_ms for arrival in self.arrivals), max))

    def is_full(self) -> bool:
        return (
            len(self.arrivals) >= MAX_HELD_RECORDS
            or sum(arrival.record.size for arrival in self.arrivals) >= MAX_HELD_BYTES
        )


class Merge:
    """Works in rounds. A round releases what was held when it began, and all that came before.

    It waits only for records that existed when it began, so no timestamp, however false, can
    starve a partition.
    """

    def __init__(
        self, actions: Collection[TopicPartition], forwarded: Collection[TopicPartition]
    ) -> None:
        self._lanes = {partition: _Lane() for partition in (*actions, *forwarded)}
        self._inherited = set(forwarded)
        self._round: tuple[int, Offsets] | None = None

    def add(self, partition: TopicPartition, arrivals: list[Arrival]) -> None:
        self._lanes[partition].arrivals += arrivals

    def with_room(self) -> list[TopicPartition]:
        return [partition for partition, lane in self._lanes.items() if not lane.is_full()]

    def is_holding(self) -> bool:
        return any(lane.arrivals for lane in self._lanes.values())

    def needs_ends(self) -> bool:
        return self._round is None and self.is_holding()

    def begin_round(self, ends: Offsets) -> None:
        """`ends` must have been asked of the broker after the last `add`."""
        latest = max(lane.clocks()[-1] for lane in self._lanes.values() if lane.arrivals)
        self._round = latest, ends

    def release(self, positions: Offsets) -> Chunk:
        """What can be judged, now that each partition has been read up to its position."""
        for partition, lane in self._lanes.items():
            lane.position = positions[partition]
        if self._round is None:
            return self._take({})
        latest, ends = self._round
        unread = {partition for partition in self._lanes if positions[partition] < ends[partition]}
        if self._inherited & unread:
            # What a former owner forwarded precedes all that is left in its partition. It must
            # be judged first, or its lower offsets would be taken for repeats.
            return self._take({p: len(self._lanes[p].arrivals) for p in self._inherited})
        clocks = {partition: lane.clocks() for partition, lane in self._lanes.items()}
        horizon = min([latest, *(self._read_through(p, clocks[p]) for p in unread)])
        if horizon == latest:
            self._round = None
        counts = {partition: bisect_right(clocks[partition], horizon) for partition in clocks}
        counts |= {partition: len(clocks[partition]) for partition in self._inherited}
        self._inherited = set()
        return self._take(counts)

    def _read_through(self, partition: TopicPartition, clocks: list[int]) -> float:
        """The time up to which a partition with unread records has been read."""
        if not clocks:
            return -inf
        # More records of its last millisecond may follow, but a full lane cannot wait for them.
        return clocks[-1] if self._lanes[partition].is_full() else clocks[-1] - 1

    def _take(self, counts: Mapping[TopicPartition, int]) -> Chunk:
        chunk = Chunk([], {})
        for partition, lane in self._lanes.items():
            count = counts.get(partition, 0)
            chunk.arrivals.extend(lane.arrivals[:count])
            del lane.arrivals[:count]
            held = lane.arrivals
            chunk.ends[partition] = held[0].record.offset if held else lane.position
        return chunk
