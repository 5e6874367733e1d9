"""Our worker beside the baseline's, and beside our engine in Quix Streams and textbook Faust."""

from collections.abc import Iterator
from functools import cache, partial

from benchmarks.speed import peers
from benchmarks.speed.bench import Bench
from benchmarks.speed.corpus import interleaved, live_sessions
from benchmarks.speed.pipeline import OUR_WORKER
from benchmarks.speed.processes import SRMGATE, Command, program
from benchmarks.speed.report import Sample, at_least
from benchmarks.speed.throughput import BURST, Workload

UNIT = "events a CPU-s"


def measure(bench: Bench) -> Iterator[Sample]:
    baseline = (*peers.baseline_python(bench), "-m", "srmgate")
    ours, before, faust = bench.run_each(
        partial(_recorded(bench, SRMGATE).worker_rate, OUR_WORKER),
        partial(_recorded(bench, baseline).worker_rate, (*baseline, "worker")),
        partial(_recorded(bench, SRMGATE).worker_rate, program("faust_worker")),
    )
    yield Sample("worker, `default`", UNIT, ours, "the baseline", before, at_least(2))
    yield Sample("worker, `default`", UNIT, ours, "textbook Faust", faust, at_least(4))

    quix = program("quix_worker", python=peers.python_with(bench, peers.QUIX))
    for sessions, count, paced, target in (
        (1000, 40_000, False, at_least(2)),
        (bench.scaled(100_000), 200_000, False, at_least(1.5)),
        (1000, 4000, True, at_least(1)),
    ):
        rate = partial(_live(bench, sessions, bench.scaled(count)).worker_rate, paced=paced)
        ours, theirs = bench.run_each(partial(rate, OUR_WORKER), partial(rate, quix))
        shape = f"bursts of {BURST}" if paced else f"{sessions:,} live sessions"
        yield Sample(f"worker, `paper`, {shape}", UNIT, ours, "Quix Streams", theirs, target)


# Workloads are cached, so that each is replayed once and not in every round.
@cache
def _recorded(bench: Bench, srmgate: Command) -> Workload:
    return Workload(bench, interleaved(bench.corpus.mixed, bench.scaled(4000)), "default", srmgate)


@cache
def _live(bench: Bench, sessions: int, count: int) -> Workload:
    return Workload(bench, live_sessions(bench.corpus.business, sessions, count), bench.paper)
