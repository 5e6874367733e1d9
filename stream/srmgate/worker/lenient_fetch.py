"""One slow fetch that reads past a header name that is not UTF-8.

The broker stores such a record, and aiokafka raises on it at every attempt, so without this one
record would stop its partition for good.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.errors import for_code
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.record.default_records import _DefaultRecordBatchPy

_FETCH_BYTES = 256 * 1024
_BATCH_PREFIX = 12  # The base offset, and then four bytes for the length of the rest.


class _LenientBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _LenientBytes(item) if isinstance(index, slice) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytearray

    def __iter__(self) -> Iterator[Any]:
        super().__iter__()
        self._buffer = _LenientBytes(self._buffer)
        return self


class _LenientBatches:
    """The whole batches of a fetch, which may end in part of one."""

    def __init__(self, raw: bytes) -> None:
        self._rest = memoryview(raw)

    def has_next(self) -> bool:
        return self._next_size() <= len(self._rest)

    def next_batch(self) -> _LenientBatch:
        size = self._next_size()
        batch, self._rest = self._rest[:size], self._rest[size:]
        return _LenientBatch(batch)

    def _next_size(self) -> int:
        return _BATCH_PREFIX + int.from_bytes(self._rest[_BATCH_PREFIX - 4 : _BATCH_PREFIX])


async def fetch_leniently(
    probe: AIOKafkaConsumer, partition: TopicPartition, offset: int
) -> tuple[list[ConsumerRecord], int]:
    """Committed records from `offset` on, and the offset to read next."""
    client = probe._client
    await client.add_topic(partition.topic)
    wanted = [(partition.topic, [(partition.partition, offset, _FETCH_BYTES)])]
    request = FetchRequest(0, 0, _FETCH_BYTES, READ_COMMITTED, wanted)
    response = await client.send(client.cluster.leader_for_partition(partition), request)
    [(_, [(_, error_code, *_, aborted, _, raw)])] = response.topics
    if error_code:
        raise for_code(error_code)(partition)
    batches = _LenientBatches(raw or b"")
    records = PartitionRecords(
        partition, batches, aborted, offset, None, None, True, READ_COMMITTED
    )
    return list(records), records.next_fetch_offset
