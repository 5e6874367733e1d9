"""Writing to Kafka: plain records for consumers, and transactions for the changelogs.

Each owner partition has its own transactional id. When a new owner starts a producer with that id,
Kafka aborts the former owner's open transaction, and refuses whatever it writes afterwards.

Verdicts stay outside the transactions, or a consumer of committed records would get each one only
at the next checkpoint.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any, Self

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import (
    InvalidTxnState,
    KafkaError,
    MessageSizeTooLargeError,
    ProducerFenced,
    RecordListTooLargeError,
)
from msgspec import Struct

from srmgate.sdk.kafka.cluster import Connection
from srmgate.sdk.kafka.producing import discard_producer, new_producer
from srmgate.sdk.topics import FEW_BROKERS_ADVICE, StreamError

log = logging.getLogger(__name__)

BATCH_BYTES = 512 * 1024
"""Every topic is expected to take this much. Kafka's default limit is 1 MB."""

PROOF_SECONDS = 60
_WARNING_SECONDS = 5


class OutputRecord(Struct, frozen=True, gc=False):
    key: bytes | None
    value: bytes | None
    """In a changelog, None deletes the key."""
    headers: Sequence[tuple[str, bytes]] = ()


Place = tuple[str, int]
"""A topic and a partition number."""

OutputRecords = Mapping[Place, Sequence[OutputRecord]]


class Producers:
    """The producers of one assignment. Closing them gives up whatever they have not sent."""

    def __init__(self, connection: Connection, group: str) -> None:
        self._connection, self._group = connection, group
        self._started: list[AIOKafkaProducer] = []
        self._transactional: dict[int, AIOKafkaProducer] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*map(discard_producer, self._started))

    async def fence(self, partitions: Collection[int]) -> None:
        """Start the producers, which fences off every earlier owner of these partitions."""
        async with asyncio.TaskGroup() as tasks:
            plain = tasks.create_task(self._start(enable_idempotence=True))
            owners = {number: tasks.create_task(self._start_owner(number)) for number in partitions}
        self._plain = plain.result()
        self._transactional = {number: task.result() for number, task in owners.items()}

    async def prove_fence(self, changelog: TopicPartition) -> None:
        """Raise unless the broker stops a former owner of this partition in mid-transaction."""
        # Deleting a key that is never set does no harm, even if the broker lets it through.
        harmless = {changelog: [OutputRecord(b"fence", None)]}
        try:
            async with asyncio.timeout(PROOF_SECONDS):
                former = await self._start_owner(changelog.partition)
                await former.begin_transaction()
                await _send(former, harmless)
                await self._start_owner(changelog.partition)
                is_fenced = await _is_refused(lambda: _send(former, harmless))
                is_fenced = is_fenced and await _is_refused(former.commit_transaction)
        except TimeoutError:
            raise StreamError(
                f"Kafka completed no transaction in {PROOF_SECONDS} s, and a worker needs them. "
                + FEW_BROKERS_ADVICE
            ) from None
        if not is_fenced:
            raise StreamError(
                "this broker accepts a write from a fenced transactional producer, so a stalled "
                "worker could overwrite newer sessions. srmgate does not run on it."
            )

    async def publish(self, records: OutputRecords) -> None:
        """Wait for all in-sync replicas to have every record."""
        await _send(self._plain, records)

    async def commit(self, partition: int, records: OutputRecords) -> dict[Place, int]:
        """Write in one transaction, as the partition's owner. Returns the last records' offsets."""
        producer = self._transactional[partition]
        await producer.begin_transaction()
        offsets = await _send(producer, records)
        await producer.commit_transaction()
        return offsets

    async def _start_owner(self, partition: int) -> AIOKafkaProducer:
        return await self._start(transactional_id=f"{self._group}.{partition}")

    async def _start(self, **options: Any) -> AIOKafkaProducer:
        producer = new_producer(self._connection, max_batch_size=BATCH_BYTES, **options)
        self._started.append(producer)
        await producer.start()
        return producer


async def _is_refused(write: Callable[[], Awaitable[object]]) -> bool:
    try:
        await write()
    except (ProducerFenced, InvalidTxnState):
        return True
    return False


async def _send(producer: AIOKafkaProducer, records: OutputRecords) -> dict[Place, int]:
    """Each partition has one batch in flight at a time, so that a failure leaves no gap."""
    offsets = {}
    for next_of_each in zip_longest(*[_batches(producer, each) for each in records.values()]):
        sent = [
            (place, batch, await producer.send_batch(batch, place[0], partition=place[1]))
            for place, batch in zip(records, next_of_each, strict=True)
            if batch
        ]
        for place, batch, stored in sent:
            if not stored.done():
                await _wait_with_warning(stored, place)
            if isinstance(stored.exception(), MessageSizeTooLargeError | RecordListTooLargeError):
                raise StreamError(
                    f"cannot write to {place[0]}: its max.message.bytes must be 1 MB or more"
                )
            offsets[place] = stored.result().offset + batch.record_count() - 1
    return offsets


async def _wait_with_warning(stored: asyncio.Future[Any], place: Place) -> None:
    message = "Waiting for partition %d of %s. Has it a leader, and enough replicas in sync?"
    warning = stored.get_loop().call_later(_WARNING_SECONDS, log.warning, message, *place[::-1])
    try:
        with suppress(KafkaError):  # The caller reads the error from the future.
            await stored
    finally:
        warning.cancel()


def _batches(producer: AIOKafkaProducer, records: Sequence[OutputRecord]) -> Iterator[Any]:
    batch = producer.create_batch()
    for each in records:
        # An empty batch accepts a record of any size, so this loop repeats at most once.
        while not batch.append(
            timestamp=None, key=each.key, value=each.value, headers=[*each.headers]
        ):
            yield batch
            batch = producer.create_batch()
    if records:
        yield batch
