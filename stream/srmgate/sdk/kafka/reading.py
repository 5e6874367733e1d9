"""Reading whole topics with no consumer group, so that a reader needs only Read on them."""

from collections.abc import AsyncGenerator, Collection
from contextlib import closing

from aiokafka import AIOKafkaClient, TopicPartition

from srmgate.sdk.kafka.cluster import describe
from srmgate.sdk.kafka.wire.batches import Fetched
from srmgate.sdk.kafka.wire.leaders import LATEST, offsets_at
from srmgate.sdk.kafka.wire.reader import Offsets, Reader
from srmgate.sdk.topics import StreamError


async def offsets_of(
    client: AIOKafkaClient, topics: Collection[str], when: int
) -> dict[TopicPartition, int]:
    """Each partition's offset at `EARLIEST`, at `LATEST`, or at a time in epoch milliseconds."""
    found = await describe(client, topics)
    if absent := [name for name in topics if name not in found]:
        raise StreamError(
            f"the topic {absent[0]} does not exist. "
            "Start `srmgate worker`, which creates it, or check the topic prefix."
        )
    for name in topics:
        await client.add_topic(name)
    places = [TopicPartition(name, n) for name in topics for n in range(found[name].partitions)]
    offsets = await offsets_at(client, places, when)
    # Kafka answers -1 for a partition that holds nothing as late as that.
    return offsets | await offsets_at(client, [p for p in places if offsets[p] < 0], LATEST)


async def follow(
    client: AIOKafkaClient, starts: Offsets, ends: Offsets | None = None
) -> AsyncGenerator[tuple[TopicPartition, list[Fetched]], None]:
    """Each partition's records in order, up to `ends` or for ever. `client` must be idle."""
    stops = ends or dict.fromkeys(starts, 2**63)
    with closing(Reader(client, starts)) as reader:
        while unread := [place for place in starts if reader.positions[place] < stops[place]]:
            for place, records in (await reader.read(unread, wait=True)).items():
                if wanted := [each for each in records if each.offset < stops[place]]:
                    yield place, wanted
