"""Checks of the brokers, their transactions and the workers' group."""

import asyncio

from aiokafka import AIOKafkaClient
from aiokafka.client import CoordinationType
from aiokafka.errors import (
    ConcurrentTransactions,
    InvalidProducerEpoch,
    KafkaError,
    TransactionalIdAuthorizationFailed,
    for_code,
)
from aiokafka.protocol.transaction import EndTxnRequest, InitProducerIdRequest

from srmgate.doctor.results import CheckResult, failed, ok, warning
from srmgate.sdk.kafka.cluster import Connection, describe_group, why_unreachable
from srmgate.sdk.topics import FEW_BROKERS_ADVICE, WORKER_ASSIGNOR, Topics

TRANSACTION_SECONDS = 20
_TRANSACTION_TIMEOUT_MS = 60_000
_PRODUCER_FENCED = 90
_NO_WORKER_HERE = "No worker can run here: choose a service or tier that has Kafka's transactions."


async def check_brokers(client: AIOKafkaClient, connection: Connection) -> list[CheckResult]:
    """The first connection has worked. All others go to the addresses that brokers advertise."""
    login = connection.get("sasl_mechanism", "no SASL")
    results = [ok("connection", f"Connected with TLS and {login}.")]
    if "ssl_context" not in connection:
        message = "Connected in plain text, with no login. Set SRMGATE_TLS, if Kafka has it."
        results = [warning("connection", message)]
    brokers = sorted(client.cluster.brokers())
    causes = await asyncio.gather(*(why_unreachable(connection, b.host, b.port) for b in brokers))
    if unreachable := [cause for cause in causes if cause]:
        advice = "The cluster itself gave that address, so check its advertised.listeners."
        return [*results, failed("brokers", " ".join([*unreachable, advice]))]
    return [*results, ok("brokers", f"{len(brokers)} of {len(brokers)} let this client in.")]


async def check_transactions(client: AIOKafkaClient, topics: Topics) -> CheckResult:
    """Uses an id that the workers' ACL covers and that no worker has, so it fences none of them."""
    prefix = f"{topics.worker_group}."
    try:
        async with asyncio.timeout(TRANSACTION_SECONDS):
            is_fenced = await _fences_former_producer(client, f"{prefix}doctor")
    except TransactionalIdAuthorizationFailed:
        return failed(
            "transactions", f"Allow Write on the transactional ids with the prefix {prefix!r}."
        )
    except TimeoutError:
        return failed(
            "transactions",
            f"No transaction coordinator answered in {TRANSACTION_SECONDS} s. {FEW_BROKERS_ADVICE}",
        )
    except (KafkaError, NotImplementedError) as error:
        return failed("transactions", f"Kafka refuses them ({error}). {_NO_WORKER_HERE}")
    if not is_fenced:
        return failed("transactions", f"A former producer is not fenced. {_NO_WORKER_HERE}")
    return ok("transactions", "The coordinator fences a former producer.")


async def _fences_former_producer(client: AIOKafkaClient, transactional_id: str) -> bool:
    coordinator, *former = await _init_producer(client, transactional_id)
    await _init_producer(client, transactional_id)
    response = await client.send(coordinator, EndTxnRequest(transactional_id, *former, True))
    return response.error_code in (InvalidProducerEpoch.errno, _PRODUCER_FENCED)


async def _init_producer(client: AIOKafkaClient, transactional_id: str) -> tuple[int, int, int]:
    """The coordinator, and a producer's id and epoch. A cluster's first request takes a while."""
    request = InitProducerIdRequest(transactional_id, _TRANSACTION_TIMEOUT_MS)
    while True:
        try:
            node = await client.coordinator_lookup(CoordinationType.TRANSACTION, transactional_id)
            response = await client.send(node, request)
            if response.error_code:
                raise for_code(response.error_code)
        except KafkaError as error:
            if not (error.retriable or isinstance(error, ConcurrentTransactions)):
                raise
            await asyncio.sleep(0.1)
        else:
            return node, response.producer_id, response.producer_epoch


async def check_workers(client: AIOKafkaClient, topics: Topics) -> CheckResult | None:
    """None if this user may not see the workers' group."""
    if (group := await describe_group(client, topics.worker_group)) is None:
        return None
    if not group.members:
        return warning("workers", "None is running, so no action gets a verdict. Start one.")
    running = f"{group.members} in the group {topics.worker_group}"
    if group.assignor not in ("", WORKER_ASSIGNOR):
        return warning(
            "workers",
            f"{running}, of an earlier release. Stop them all before you start this one. They "
            "block every session that this release has already stored.",
        )
    return ok("workers", f"{running}.")
