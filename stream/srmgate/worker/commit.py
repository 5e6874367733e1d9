"""The commit order. Verdicts and sessions become durable here and nowhere else.

A worker may die between any two steps. Its successor reads the input again from the last commit:

1. Judge the chunk, skipping each record that its session's stored state already includes.
2. Confirm that the partitions were still ours when the chunk was read. A successor then meets the
   same records in the same state, so whatever we publish, however late, it publishes too.
3. Wait for the broker to acknowledge verdicts, alerts, rejections and forwarded records.
   A death here repeats them, where the other order would lose them.

Chunk after chunk takes those steps. Once a second, or sooner if many sessions have changed:

4. Wait for the broker to acknowledge the changelog, which it refuses to a former owner.
   From here on, step 1 skips these records.
5. Write RocksDB, with the changelog's offset in the same batch: the disk is never ahead.
6. Let the input's offsets be committed.

Any error ends the shift, with nothing more committed.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from srmgate.sdk.kafka.wire.reader import Offsets
from srmgate.worker.faust_parts.table import SessionStore
from srmgate.worker.fence import Changes, FencedWriter
from srmgate.worker.judge import Judgement
from srmgate.worker.lease import Lease
from srmgate.worker.merge import Chunk
from srmgate.worker.sessions import Sessions
from srmgate.worker.site import Site
from srmgate.worker.stored import Claim
from srmgate.worker.takeover import claim_records
from srmgate.worker.work import Work


class Tenure:
    """The right to write some partitions, from their takeover on."""

    def __init__(
        self,
        site: Site,
        store: SessionStore,
        lease: Lease,
        changelog: FencedWriter,
        claims: dict[int, Claim],
    ) -> None:
        self.site, self.store, self.lease, self.claims = site, store, lease, claims
        self.sessions = Sessions(store.read)
        self.has_strays = any(claim.has_strays for claim in claims.values())
        self._changelog = changelog
        self.published: Offsets = dict(lease.done)

    async def judge(self, chunk: Chunk, clocks: Mapping[int, int]) -> None:
        if chunk.arrivals:
            judgement = Judgement(self.site, self.sessions, chunk.arrivals)
            if self.sessions.is_full or judgement.follows_other_sources():
                await self.store_changes()
            judgement.judge(clocks)
            if judgement.has_strays and not self.has_strays:
                # First, or a successor would not know to wait for what other workers forward.
                self.has_strays = True
                await self.note(has_strays=True)
            await self.publish(judgement)
        self.published = chunk.ends

    async def publish(self, work: Work) -> None:
        await self.lease.confirm()
        await work.output.send(self.site.client)
        work.note_published()

    async def store_changes(self, others: Changes | None = None) -> None:
        """Every session that has changed, and in each partition the other records after them."""
        changes = self.sessions.take_changes()
        for partition, records in (others or {}).items():
            changes[partition] += records
        await self._write(changes)
        self.lease.advance(self.published)

    async def note(self, **fields: object) -> None:
        """Change every claim, and store nothing else."""
        self.claims |= {n: replace(claim, **fields) for n, claim in self.claims.items()}
        await self._write(claim_records(self.claims))

    async def _write(self, changes: Changes) -> None:
        for partition, last_offset in (await self._changelog.append(changes)).items():
            self.store.write(partition, changes[partition], last_offset)
