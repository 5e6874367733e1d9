"""Starting and stopping producers, and storing a large record."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import (
    BrokerResponseError,
    MessageSizeTooLargeError,
    ProducerClosed,
    RecordListTooLargeError,
)

from srmgate.sdk.kafka.cluster import Connection, close_at_once
from srmgate.sdk.topics import MAX_MESSAGE_BYTES

_FLUSH_SECONDS = 2
# Each attempt's codec, and the errors that mean "does not fit". Of Kafka's codecs most services
# take gzip. Those that take none refuse it with various errors.
_ATTEMPTS = (
    (None, (MessageSizeTooLargeError, RecordListTooLargeError)),
    ("gzip", (BrokerResponseError,)),
)


class _PendingBatches(set[object]):
    """When aiokafka fails a batch that is being retried, it removes it from this set twice."""

    remove = set.discard


def new_producer(connection: Connection, **options: Any) -> AIOKafkaProducer:
    producer = AIOKafkaProducer(**connection, **options)
    producer._message_accumulator._pending_batches = _PendingBatches()
    return producer


async def start_producer(
    connection: Connection, topic: str, compression: str | None = None
) -> AIOKafkaProducer:
    producer = new_producer(
        connection,
        enable_idempotence=True,
        max_request_size=MAX_MESSAGE_BYTES,
        compression_type=compression,
    )
    try:
        await producer.start()
        # Fetch the topic's metadata now, so that the first sends do not each wait for it.
        await producer.partitions_for(topic)
    except BaseException:
        await stop_producer(producer)
        raise
    return producer


async def stop_producer(producer: AIOKafkaProducer) -> None:
    """Give the producer a moment to send what it still has, and then discard it."""
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(producer.flush(), _FLUSH_SECONDS)
    finally:
        await discard_producer(producer)


async def discard_producer(producer: AIOKafkaProducer) -> None:
    """Stop a producer at once. Its own `stop` first flushes, for ever if the broker is away."""
    producer._message_accumulator.fail_all(ProducerClosed())
    # A cancelled sender waits for its requests, and does not cancel them. One that was left running
    # would connect again.
    while [task for task in _tasks_of(producer._sender) if task.cancel()]:
        await asyncio.sleep(0)
    await close_at_once(producer.client)
    await producer.stop()


def _tasks_of(owner: object) -> Iterator[asyncio.Task[object]]:
    """The running tasks that were made from a method of `owner`."""
    for task in asyncio.all_tasks():
        frame = getattr(task.get_coro(), "cr_frame", None)
        if frame and frame.f_locals.get("self") is owner:
            yield task


async def store_alone(
    connection: Connection, topic: str, key: bytes | None, value: bytes, timeout: float
) -> bool:
    """Store one large record, compressed if need be. False if it is too large even then.

    Each attempt has a producer of its own, so other records neither queue behind this one nor
    suffer from its refusal. It runs in a thread, because aiokafka compresses on its event loop.
    """

    async def attempt() -> bool:
        async with asyncio.timeout(timeout):
            for compression, refusals in _ATTEMPTS:
                producer = await start_producer(connection, topic, compression)
                try:
                    with suppress(*refusals):
                        await producer.send_and_wait(topic, value, key)
                        return True
                finally:
                    await stop_producer(producer)
        return False

    return await asyncio.to_thread(lambda: asyncio.run(attempt()))
