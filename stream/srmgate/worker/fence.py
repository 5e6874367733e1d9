"""Writes to a partition that the broker refuses once a later owner has written to it.

Every owner writes under the same producer id, with its term as the producer epoch. A partition's
leader refuses an epoch lower than one that it has seen, so a stale write never enters the log, and
compaction cannot keep it. That is the fence of Kafka's transactions, without their round trips.
"""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from aiokafka import AIOKafkaClient, TopicPartition
from aiokafka.errors import InvalidProducerEpoch, OutOfOrderSequenceNumber
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from srmgate.sdk.kafka.wire.leaders import RefusedError, ask
from srmgate.sdk.topics import StreamError
from srmgate.worker.lease import DeposedError
from srmgate.worker.outbox import BATCH_BYTES, Record

TERMS_PER_ID = 32_000
"""An epoch has 15 bits, so the producer id moves on after this many terms."""

# Kafka hands out ids from 0 upwards, and tracks each id separately in each partition.
_FIRST_ID = 1 << 62
_SEQUENCES = 1 << 31
_ALL_REPLICAS = -1
_REPLICATION_MS = 10_000
_FENCED = (InvalidProducerEpoch.errno, OutOfOrderSequenceNumber.errno)

Changes = Mapping[int, Sequence[Record]]
"""Records for the changelog, by partition."""


class FencedWriter:
    def __init__(self, client: AIOKafkaClient, topic: str, terms: Mapping[int, int]) -> None:
        self._client = client
        self._topic = topic
        self._epochs = {number: divmod(term, TERMS_PER_ID) for number, term in terms.items()}
        self._sequences = dict.fromkeys(terms, 0)

    async def open(self, claims: Changes) -> dict[int, int]:
        """The first `append` of the terms."""
        closings = {
            number: _pack([Record(b"fence", None)], series - 1, TERMS_PER_ID, 0)
            for number, (series, epoch) in self._epochs.items()
            if series and not epoch
        }
        await self._write(closings)
        return await self.append(claims)

    async def append(self, changes: Changes) -> dict[int, int]:
        """Each partition's last offset, once all replicas in sync hold its records."""
        last_offsets = {}
        for wave in zip_longest(*map(_batches, changes.values())):
            batches = {number: batch for number, batch in zip(changes, wave, strict=True) if batch}
            packed = {
                number: _pack(batch, *self._epochs[number], self._sequences[number])
                for number, batch in batches.items()
            }
            for number, first_offset in (await self._write(packed)).items():
                count = len(batches[number])
                self._sequences[number] = (self._sequences[number] + count) % _SEQUENCES
                last_offsets[number] = first_offset + count - 1
        return last_offsets

    async def _write(self, packed: Mapping[int, bytes]) -> dict[int, int]:
        """The broker knows a batch that is sent again by its sequence, and stores it once."""
        try:
            answers = await ask(
                self._client,
                {TopicPartition(self._topic, number): (raw,) for number, raw in packed.items()},
                lambda topics: ProduceRequest(None, _ALL_REPLICAS, _REPLICATION_MS, topics),
            )
        except RefusedError as error:
            if error.code in _FENCED:
                raise DeposedError(f"another worker has written to {self._topic}") from None
            raise StreamError(f"cannot write to {self._topic}: {error}") from None
        return {place.partition: answer[0] for place, answer in answers.items()}


def _batches(records: Sequence[Record]) -> list[list[Record]]:
    batches: list[list[Record]] = []
    room = 0
    for record in records:
        size = len(record.key or b"") + len(record.value or b"")
        if not batches or size > room:
            batches.append([])
            room = BATCH_BYTES
        batches[-1].append(record)
        room -= size
    return batches


def _pack(records: Sequence[Record], series: int, epoch: int, sequence: int) -> bytes:
    batch = DefaultRecordBatchBuilder(2, 0, False, _FIRST_ID + series, epoch, sequence, 1 << 30)
    for offset, record in enumerate(records):
        batch.append(offset, None, record.key, record.value, [])
    return bytes(batch.build())
