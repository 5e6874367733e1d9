"""The commit order. Verdicts and sessions become durable here and nowhere else.

A worker may die between any two steps. Its successor reads the input again from the last commit:

1. Judge the chunk, skipping each record that its session's stored state already includes.
2. Confirm that the partitions were still ours when the chunk was read. A successor then meets the
   same records in the same state, so whatever we publish, however late, it publishes too.
3. Wait for the broker to acknowledge verdicts, alerts, rejections and forwarded records.
   A death here repeats them, where the other order would lose them.
4. Wait for it to acknowledge the changelog, which it refuses to a former owner.
   From here on, step 1 skips these records.
5. Write RocksDB, with the changelog's offset in the same batch: the disk is never ahead.
6. Let the input's offsets be committed.

Any error ends the shift, with nothing more committed.
"""

from collections.abc import Mapping

from msgspec import Struct

from srmgate.worker.faust_parts.table import SessionStore
from srmgate.worker.fence import Changes, FencedWriter
from srmgate.worker.judge import Judgement
from srmgate.worker.lease import Lease
from srmgate.worker.merge import Chunk
from srmgate.worker.site import Site
from srmgate.worker.work import Work


class Tenure(Struct, frozen=True):
    """The right to write some partitions, from their takeover on."""

    site: Site
    store: SessionStore
    lease: Lease
    changelog: FencedWriter

    async def commit_chunk(self, chunk: Chunk, clocks: Mapping[int, int]) -> None:
        judgement = Judgement(self.site, self.store.read)
        judgement.judge(chunk.arrivals, clocks)
        await self.commit(judgement)
        self.lease.advance(chunk.ends)

    async def commit(self, work: Work) -> None:
        await self.lease.confirm()
        await work.output.send(self.site.producer)
        work.note_published()
        await self.commit_changes(work.changes)

    async def commit_changes(self, changes: Changes) -> None:
        for partition, last_offset in (await self.changelog.append(changes)).items():
            self.store.write(partition, changes[partition], last_offset)
