"""CPU for each event as workers and partitions are added.

The cheap `paper` policy is used, so that the cost of judging does not hide the worker's overhead.
"""

from collections.abc import Iterator
from functools import partial

from benchmarks.speed.bench import Bench
from benchmarks.speed.corpus import live_sessions
from benchmarks.speed.pipeline import OUR_WORKER
from benchmarks.speed.report import Sample
from benchmarks.speed.throughput import Workload


def measure(bench: Bench) -> Iterator[Sample]:
    # One event for each session. Otherwise more partitions would mean fewer sessions in each
    # fetch, fewer writes of state, and a saving that hides what the partitions cost.
    count = bench.scaled(30_000)
    events = live_sessions(bench.corpus.business, count, count)
    rate = partial(Workload(bench, events, bench.paper).worker_rate, OUR_WORKER, partitions=4)
    rates = bench.run_each(partial(rate, workers=2), rate, partial(rate, partitions=64))
    two, base, many = (1e6 / each for each in rates)
    yield Sample("an event, `paper`, two workers", "CPU µs", two, "one worker", base)
    yield Sample("an event, `paper`, 64 partitions", "CPU µs", many, "4 partitions", base)
