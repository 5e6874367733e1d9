"""Cut a worker's partitions into chunks, so that no record comes in a later chunk than one that
was sent after it was acknowledged.

Kafka orders one partition only, and a session may be spread over several. Fetches cannot be
trusted to keep those in step, so a record is held until every other partition has been read either
to where it ended after the record was fetched, or past the record's timestamp.
"""

import sys
from bisect import bisect_right
from collections.abc import Collection, Mapping
from itertools import accumulate
from math import inf

from aiokafka import TopicPartition
from msgspec import Struct

from srmgate.sdk.kafka.wire.reader import Offsets
from srmgate.worker.arrival import Arrival

MAX_HELD_RECORDS = 2000
MAX_HELD_BYTES = 1024 * 1024


class Chunk(Struct, frozen=True):
    """`ends` may be committed once the chunk is done. It passes transaction markers too."""

    arrivals: list[Arrival]
    ends: dict[TopicPartition, int]


class _Lane:
    """What has been fetched from one partition and not yet released."""

    def __init__(self, arrivals: list[Arrival]) -> None:
        self.arrivals = arrivals
        # For each record, the latest timestamp so far: unlike timestamps, these never go back.
        self.clocks = list(accumulate([arrival.received_ms for arrival in arrivals], max))
        size = sum([each.record.size + len(each.record.key or b"") for each in arrivals])
        self.is_full = len(arrivals) >= MAX_HELD_RECORDS or size >= MAX_HELD_BYTES


class Merge:
    """Works in rounds. A round releases what was held when it began, and all that came before.

    It waits only for records that existed when it began, so no timestamp, however false, can
    starve a partition.
    """

    def __init__(
        self, actions: Collection[TopicPartition], forwarded: Collection[TopicPartition]
    ) -> None:
        self._partitions = (*actions, *forwarded)
        self._lanes: dict[TopicPartition, _Lane] = {}
        self._inherited = set(forwarded)
        self._round: tuple[int, Offsets] | None = None

    def add(self, partition: TopicPartition, arrivals: list[Arrival]) -> None:
        if lane := self._lanes.get(partition):
            arrivals = lane.arrivals + arrivals
        if arrivals:
            self._lanes[partition] = _Lane(arrivals)

    def with_room(self) -> list[TopicPartition]:
        full = [partition for partition, lane in self._lanes.items() if lane.is_full]
        return [partition for partition in self._partitions if partition not in full]

    def is_holding(self) -> bool:
        return bool(self._lanes)

    def needs_ends(self) -> bool:
        return self._round is None and self.is_holding()

    def begin_round(self, ends: Offsets) -> None:
        """`ends` must have been asked of the broker after the last `add`."""
        self._round = max([lane.clocks[-1] for lane in self._lanes.values()]), ends

    def release(self, positions: Offsets) -> Chunk:
        """What can be judged, now that each partition has been read up to its position."""
        if self._round is None:
            return self._take({}, positions)
        latest, ends = self._round
        unread = [each for each in self._partitions if positions[each] < ends[each]]
        # What a former owner forwarded precedes all that is left in its partition. It must be
        # judged first, or its lower offsets would be taken for repeats.
        counts = dict.fromkeys(self._inherited, sys.maxsize)
        if self._inherited.isdisjoint(unread):
            horizon = min([latest, *map(self._read_through, unread)])
            if horizon == latest:
                self._round = None
            counts = {p: bisect_right(v.clocks, horizon) for p, v in self._lanes.items()} | counts
            self._inherited = set()
        return self._take(counts, positions)

    def _read_through(self, partition: TopicPartition) -> float:
        """The time up to which a partition with unread records has been read."""
        if not (lane := self._lanes.get(partition)):
            return -inf
        # More records of its last millisecond may follow, but a full lane cannot wait for them.
        return lane.clocks[-1] if lane.is_full else lane.clocks[-1] - 1

    def _take(self, counts: Mapping[TopicPartition, int], positions: Offsets) -> Chunk:
        chunk = Chunk([], dict(positions))
        for partition, lane in list(self._lanes.items()):
            if count := counts.get(partition, 0):
                chunk.arrivals.extend(self._lanes.pop(partition).arrivals[:count])
                self.add(partition, lane.arrivals[count:])
            if count < len(lane.arrivals):
                chunk.ends[partition] = lane.arrivals[count].record.offset
        return chunk
