"""The commit order. This is the only place that makes anything durable.

A worker may die between any two steps. Its successor reads the input again from the last commit:

1. Judge the chunk, skipping each record that its session's stored state already includes.
2. Wait for the broker to acknowledge verdicts, alerts, rejections and forwarded records.
   A death here repeats them, where the other order would lose them.
3. Wait for it to acknowledge the changelog, but write only while the partitions are ours.
   From here on, step 1 skips these records.
4. Write RocksDB, with the changelog's offset in the same batch: the disk is never ahead.
5. Let the input's offsets be committed.

Any error ends the process, with nothing more committed.
"""

from aiokafka import AIOKafkaProducer

from srmgate.policy import Policy
from srmgate.worker.faust_parts.table import SessionStore
from srmgate.worker.judge import Judgement
from srmgate.worker.layout import Layout
from srmgate.worker.lease import Lease
from srmgate.worker.merge import Chunk
from srmgate.worker.outbox import Record
from srmgate.worker.stored import PARTITIONS_KEY


async def commit_chunk(
    chunk: Chunk,
    lease: Lease,
    policy: Policy,
    layout: Layout,
    store: SessionStore,
    producer: AIOKafkaProducer,
) -> None:
    lease.advance(chunk.starts)

    judgement = Judgement(policy, layout, store.read)
    judgement.judge(chunk.arrivals, lease.partitions)
    changes = judgement.changes
    for (_, partition), records in changes.records.items():
        if store.read(partition, PARTITIONS_KEY) is None:
            records.insert(0, Record(PARTITIONS_KEY, b"%d" % layout.partitions))

    await judgement.output.send(producer)

    if changes.records:
        last_offsets = await lease.while_held(lambda: changes.send(producer))

        for (topic, partition), records in changes.records.items():
            store.write(partition, records, last_offsets[topic, partition])

    lease.advance(chunk.ends)
