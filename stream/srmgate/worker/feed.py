"""The input of one assignment, as chunks."""

from aiokafka import AIOKafkaClient

from srmgate.sdk.kafka.wire.leaders import LATEST, offsets_at
from srmgate.sdk.kafka.wire.reader import Reader
from srmgate.worker.arrival import Arrival
from srmgate.worker.layout import Layout
from srmgate.worker.merge import Chunk, Merge


class Feed:
    def __init__(self, reader: Reader, client: AIOKafkaClient, layout: Layout) -> None:
        self._reader = reader
        self._client = client
        self._layout = layout
        inputs = reader.positions.keys()
        self._forwarded = {each for each in inputs if each.topic == layout.topics.forwarded}
        self._merge = Merge(inputs - self._forwarded, self._forwarded)

    async def next_chunk(self, *, wait: bool, strays: bool) -> Chunk:
        """The next records to judge, which may be none.

        The order between partitions matters only to a session that strays from its own. Until one
        has, the ends that came with the fetch will do, which saves a round trip.
        """
        merge, reader = self._merge, self._reader
        fetched = await reader.read(merge.with_room(), wait=wait and not merge.needs_ends())
        for partition, records in fetched.items():
            source = (self._layout.found[partition.topic].id, partition.partition)
            read = Arrival.of_forwarded if partition in self._forwarded else Arrival.of
            merge.add(partition, [read(record, *source) for record in records])
        if merge.needs_ends():
            ends = await offsets_at(self._client, reader.ends, LATEST) if strays else reader.ends
            merge.begin_round(dict(ends))
        return merge.release(reader.positions)
