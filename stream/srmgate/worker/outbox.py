"""Records that are waiting to be sent, and the sending of them."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError
from aiokafka.producer.message_accumulator import BatchBuilder
from msgspec import Struct

from srmgate.sdk.kafka.cluster import Connection
from srmgate.sdk.topics import MAX_MESSAGE_BYTES, StreamError
from srmgate.worker.arrival import Headers

# Under Kafka's default limit of 1 MB, which a topic that the operator created may have.
BATCH_BYTES = 512 * 1024


class Record(Struct, frozen=True, gc=False):
    key: bytes | None
    value: bytes | None
    headers: Headers = ()


def new_producer(connection: Connection) -> AIOKafkaProducer:
    return AIOKafkaProducer(
        **connection,
        enable_idempotence=True,
        max_batch_size=BATCH_BYTES,
        max_request_size=MAX_MESSAGE_BYTES,
    )


class Outbox:
    def __init__(self) -> None:
        self.records: defaultdict[tuple[str, int], list[Record]] = defaultdict(list)

    def add(self, topic: str, partition: int, record: Record) -> None:
        self.records[topic, partition].append(record)

    async def send(self, producer: AIOKafkaProducer) -> None:
        """Wait for the broker to acknowledge every record.

        A partition's next batch waits for its last, so that a failure never leaves a gap.
        """
        for wave in zip_longest(*(_batches(producer, held) for held in self.records.values())):
            batches = {
                place: batch for place, batch in zip(self.records, wave, strict=True) if batch
            }
            await asyncio.gather(
                *(_send(producer, TopicPartition(*place), batches[place]) for place in batches)
            )


def _batches(producer: AIOKafkaProducer, records: list[Record]) -> Iterator[BatchBuilder]:
    batch = producer.create_batch()
    for record in records:
        # An empty batch takes a record of any size.
        while not batch.append(
            timestamp=None, key=record.key, value=record.value, headers=list(record.headers)
        ):
            yield batch
            batch = producer.create_batch()
    yield batch


async def _send(producer: AIOKafkaProducer, place: TopicPartition, batch: BatchBuilder) -> None:
    try:
        acknowledged = await producer.send_batch(batch, place.topic, partition=place.partition)
        await acknowledged
    except KafkaError as error:
        raise StreamError(f"cannot write to {place.topic}: {error}") from error
