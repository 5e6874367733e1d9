"""Reaching a Kafka cluster, and asking what topics it has."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer
from aiokafka.client import CoordinationType
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import (
    BrokerResponseError,
    CoordinatorNotAvailableError,
    GroupAuthorizationFailedError,
    IllegalSaslStateError,
    KafkaConnectionError,
    KafkaError,
    TopicAuthorizationFailedError,
    UnsupportedSaslMechanismError,
    for_code,
)
from aiokafka.protocol.admin import DescribeConfigsRequest, DescribeGroupsRequest
from aiokafka.protocol.metadata import MetadataRequest
from msgspec import Struct

from srmgate.sdk.kafka.metadata import TopicMetadata, TopicMetadataRequest, topics_in
from srmgate.sdk.kafka.security import Security
from srmgate.sdk.kafka.tokens import NoTokenError
from srmgate.sdk.topics import StreamError

Connection = Mapping[str, Any]
"""The keyword arguments that every aiokafka client takes: the brokers, and any TLS or SASL."""

_CONNECT_SECONDS = 10
_TOPIC_RESOURCE = 2


class TopicInfo(Struct, frozen=True):
    """A topic that is deleted and created again keeps its name, but gets a new `id`."""

    id: bytes
    partitions: int


class GroupInfo(Struct, frozen=True):
    members: int
    assignor: str
    """The name of the rule by which they share the partitions. It is empty during a rebalance."""


def connection_to(brokers: str, security: Security | None = None) -> Connection:
    """`brokers` is `HOST:PORT`, or several with commas between them."""
    servers = [server.strip().removeprefix("kafka://") for server in brokers.split(",")]
    for server in servers:
        host, _, port = server.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 65536):
            raise StreamError(f"{server!r} is not a broker's address: write it as HOST:PORT")
    secured = (security or Security.from_environment()).for_aiokafka()
    return {"bootstrap_servers": servers, "client_id": "srmgate", **secured}


def silence_aiokafka() -> None:
    """Stop aiokafka printing errors. Each is also raised, and we report it more clearly."""
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())


async def close_at_once(client: AIOKafkaClient) -> None:
    """Drop the client's sockets, with whatever they have not sent.

    An orderly close waits for the broker: 30 s for its answer to TLS's closing message, and for
    ever if it reads no more.
    """
    for connection in client._conns.values():
        if connection._writer:
            connection._writer.transport.abort()
    await AIOKafkaClient.close(client)


class Client(AIOKafkaClient):  # type: ignore[misc]
    close = close_at_once


@asynccontextmanager
async def connected(connection: Connection) -> AsyncIterator[AIOKafkaClient]:
    client = Client(**connection)
    try:
        with suppress(KafkaError, OSError):
            await asyncio.wait_for(client.bootstrap(), _CONNECT_SECONDS)
        if not client.cluster.brokers():
            raise StreamError(await _diagnose_connection(connection))
        yield client
    finally:
        await client.close()


async def _diagnose_connection(connection: Connection) -> str:
    """Connect once more to learn why it fails, because `bootstrap` only logs the cause."""
    servers = connection["bootstrap_servers"]
    host, port, _ = collect_hosts(servers)[0]
    return await why_unreachable(connection, host, port) or _no_answer(",".join(servers))


async def why_unreachable(connection: Connection, host: str, port: int) -> str | None:
    """Why one broker cannot be used, and what to check. None if it lets this client in."""
    options = {name: value for name, value in connection.items() if name != "bootstrap_servers"}
    link = None
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            link = await create_conn(host, port, **options)
            # aiokafka takes the refusal of a token for a success. Only the next request fails.
            if not (await link.send(MetadataRequest([]))).brokers:
                raise KafkaConnectionError
    except (KafkaError, OSError) as error:
        if link and "sasl_oauth_token_provider" in options:
            return f"{host}:{port} refuses the token. Check its issuer, audience and scope."
        return _explain(error, f"{host}:{port}", connection)
    finally:
        if link:
            link.close()
    return None


def _explain(error: Exception, address: str, connection: Connection) -> str:
    match error:
        case NoTokenError():
            return str(error)
        case ssl.SSLCertVerificationError():
            return f"the certificate of {address} is not trusted: {error.verify_message}"
        case UnsupportedSaslMechanismError():
            mechanism = connection["sasl_mechanism"]
            return f"{address} does not offer {mechanism}. Set SRMGATE_SASL_MECHANISM to another."
        case IllegalSaslStateError():
            return f"{address} takes no SASL login. Check the port, or use a client certificate."
        case BrokerResponseError():
            user = connection.get("sasl_plain_username")
            who = repr(user) if user else "this client"
            return f"Kafka at {address} does not let {who} log in: {type(error).__name__}"
        case KafkaError() | ssl.SSLError() | ConnectionResetError() | BrokenPipeError():
            return (
                f"{address} hung up. Check that it is Kafka, and whether it wants TLS and SASL, "
                "or a client certificate from an authority that it trusts."
            )
    return _no_answer(address)


def _no_answer(address: str) -> str:
    return f"no Kafka broker answers at {address}. Check the address, and that Kafka runs."


async def stop_consumer(consumer: AIOKafkaConsumer) -> None:
    """Stop a consumer. If the broker is down, aiokafka's `stop` leaks a `CancelledError`."""
    stopping = asyncio.create_task(consumer.stop())
    await asyncio.wait([stopping])
    if stopping.cancelled():
        await consumer._client.close()
    else:
        stopping.result()


async def request_any_broker(client: AIOKafkaClient, request: object) -> Any:
    """The response to a request that is safe to repeat.

    A broker closes a connection at its first request after its token has expired. That can happen
    once for each broker, and the next request then opens a new connection.
    """
    for _ in client.cluster.brokers():
        with suppress(KafkaConnectionError):
            return await client.send(client.get_random_node(), request)
    return await client.send(client.get_random_node(), request)


async def topic_metadata(
    client: AIOKafkaClient, topics: Iterable[str], *, with_operations: bool = False
) -> dict[str, TopicMetadata]:
    request = TopicMetadataRequest(topics, with_operations)
    return topics_in(await request_any_broker(client, request))


async def describe(client: AIOKafkaClient, topics: Iterable[str]) -> dict[str, TopicInfo]:
    """The id and partition count of each topic. Topics that do not exist are left out."""
    found = {}
    for name, topic in (await topic_metadata(client, topics)).items():
        if topic.error_code == 0:
            found[name] = TopicInfo(topic.id, len(topic.partitions))
        elif topic.error_code == TopicAuthorizationFailedError.errno:
            raise StreamError(f"Kafka's ACLs do not let this user see {name}")
        elif not topic.is_absent:
            raise for_code(topic.error_code)(name)
    return found


async def topic_configs(client: AIOKafkaClient, topics: Iterable[str]) -> dict[str, dict[str, str]]:
    """The settings of each topic. Those that the ACLs do not let this user read are left out."""
    request = DescribeConfigsRequest([(_TOPIC_RESOURCE, name, None) for name in topics])
    return {
        name: {setting: value for setting, value, *_ in entries if value is not None}
        for code, _, _, name, entries in (await request_any_broker(client, request)).resources
        if not code
    }


async def describe_group(client: AIOKafkaClient, group: str) -> GroupInfo | None:
    """None if the ACLs do not let this user see the consumer group."""
    try:
        coordinator = await client.coordinator_lookup(CoordinationType.GROUP, group)
    except GroupAuthorizationFailedError:
        return None
    except CoordinatorNotAvailableError:
        # No group has been used on this cluster yet, or no member can work at present.
        return GroupInfo(0, "")
    response = await client.send(coordinator, DescribeGroupsRequest([group]))
    [(_, _, _, _, assignor, members, *_)] = response.groups
    return GroupInfo(len(members), assignor)
