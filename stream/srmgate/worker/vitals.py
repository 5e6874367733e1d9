"""The gauges of a worker that is judging."""

import asyncio
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from srmgate.sdk.kafka.wire.leaders import LATEST, offsets_at
from srmgate.worker.commit import Tenure
from srmgate.worker.stored import SESSION_PREFIX

_EVERY_SECONDS = 2
_COUNTED_PER_STEP = 250
_COUNTED_PER_SECOND = 1000


async def report_vitals(tenure: Tenure, partitions: Collection[int]) -> None:
    if tenure.site.settings.metrics_port is None:
        return
    metrics = tenure.site.metrics
    try:
        await asyncio.gather(_report_progress(tenure), _report_sessions(tenure, partitions))
    finally:
        metrics.is_ready, metrics.count_sessions, metrics.lag = False, None, {}


async def _report_progress(tenure: Tenure) -> None:
    site, lease = tenure.site, tenure.lease
    while True:
        site.metrics.is_ready = lease.is_working
        with suppress(TimeoutError):
            async with asyncio.timeout(_EVERY_SECONDS):
                ends = await offsets_at(site.client, lease.done, LATEST)
            lag: Counter[int] = Counter()
            for place, end in ends.items():
                lag[place.partition] += max(0, end - tenure.published[place])
            site.metrics.lag = lag
        await asyncio.sleep(_EVERY_SECONDS)


async def _report_sessions(tenure: Tenure, partitions: Collection[int]) -> None:
    """A slow count. RocksDB's own estimate takes each recent write for another session."""
    while True:
        counts = [await _count(tenure, number) for number in partitions]
        tenure.site.metrics.count_sessions = partial(sum, counts)
        await asyncio.sleep(_EVERY_SECONDS)


async def _count(tenure: Tenure, partition: int) -> int:
    count, cursor = 0, SESSION_PREFIX
    while sessions := tenure.store.sessions(partition, cursor, _COUNTED_PER_STEP):
        count, cursor = count + len(sessions), sessions[-1][0] + b"\0"
        await asyncio.sleep(len(sessions) / _COUNTED_PER_SECOND)
    return count
