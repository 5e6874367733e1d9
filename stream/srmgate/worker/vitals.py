"""The gauges of a worker that is judging."""

import asyncio
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from srmgate.sdk.kafka.wire.leaders import LATEST, offsets_at
from srmgate.worker.commit import Tenure

_EVERY_SECONDS = 2


async def report_vitals(tenure: Tenure, partitions: Collection[int]) -> None:
    site, lease, metrics = tenure.site, tenure.lease, tenure.site.metrics
    sessions = 0
    metrics.count_sessions = lambda: sessions
    try:
        while True:
            metrics.is_ready = lease.is_held
            # Each partition also holds its claim and its offset.
            sessions = sum(max(0, tenure.store.count(n) - 2) for n in partitions)
            with suppress(TimeoutError):
                async with asyncio.timeout(_EVERY_SECONDS):
                    ends = await offsets_at(site.client, lease.done, LATEST)
                lag: Counter[int] = Counter()
                for place, end in ends.items():
                    lag[place.partition] += max(0, end - lease.done[place])
                metrics.lag = lag
            await asyncio.sleep(_EVERY_SECONDS)
    finally:
        metrics.is_ready, sessions, metrics.lag = False, 0, {}
