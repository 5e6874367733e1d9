"""Reaching a Kafka cluster, and asking what topics it has."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer
from aiokafka.errors import KafkaError, UnknownTopicOrPartitionError, for_code
from msgspec import Struct

from srmgate.sdk.kafka.metadata import TopicMetadataRequest
from srmgate.sdk.topics import StreamError

Connection = Mapping[str, Any]
"""The keyword arguments that every aiokafka client takes: the brokers, and any TLS or SASL."""

_CONNECT_SECONDS = 10


class TopicInfo(Struct, frozen=True):
    """A topic that is deleted and created again keeps its name, but gets a new `id`."""

    id: bytes
    partitions: int


def connection_to(brokers: str, **security: Any) -> Connection:
    """`brokers` is `HOST:PORT`, or several with commas between them."""
    servers = [server.strip().removeprefix("kafka://") for server in brokers.split(",")]
    for server in servers:
        host, _, port = server.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 65536):
            raise StreamError(f"{server!r} is not a broker's address: write it as HOST:PORT")
    return {"bootstrap_servers": servers, "client_id": "srmgate", **security}


@asynccontextmanager
async def connected(connection: Connection) -> AsyncIterator[AIOKafkaClient]:
    client = AIOKafkaClient(**connection)
    try:
        try:
            await asyncio.wait_for(client.bootstrap(), _CONNECT_SECONDS)
        except (KafkaError, OSError):
            brokers = ",".join(connection["bootstrap_servers"])
            raise StreamError(
                f"no Kafka broker answers at {brokers}. Check the address, and that Kafka runs."
            ) from None
        yield client
    finally:
        await client.close()


async def stop_consumer(consumer: AIOKafkaConsumer) -> None:
    """With the broker away, aiokafka's `stop` raises the cancellation of one of its own tasks."""
    stopping = asyncio.create_task(consumer.stop())
    await asyncio.wait([stopping])
    if stopping.cancelled():
        await consumer._client.close()
    else:
        stopping.result()


async def describe(client: AIOKafkaClient, topics: Iterable[str]) -> dict[str, TopicInfo]:
    """Those of `topics` that exist."""
    response = await client.send(client.get_random_node(), TopicMetadataRequest(topics))
    found = {}
    for code, name, topic_id, _, partitions, *_ in response.topics:
        if code == 0:
            found[name] = TopicInfo(topic_id, len(partitions))
        elif code != UnknownTopicOrPartitionError.errno:
            raise for_code(code)(name)
    return found
