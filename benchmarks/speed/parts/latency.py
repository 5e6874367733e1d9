"""From an action to its verdict over Kafka, beside a bare aiokafka client and echo.

Half load is half of the rate at which our worker drains a backlog. The echo gets the same events
at the same rate.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from itertools import count
from statistics import quantiles

import orjson
import uvloop

from benchmarks.speed.bench import Bench
from benchmarks.speed.corpus import Event, actions_in, interleaved, joined
from benchmarks.speed.pipeline import OUR_WORKER, Batches, Pipeline, Setup, deployed
from benchmarks.speed.processes import TIMEOUT_SECONDS, Command, program
from benchmarks.speed.report import Sample, at_most
from benchmarks.speed.throughput import Workload
from srmgate import KafkaGate

Ask = Callable[[Event], Awaitable[object]]

WARM_UP = 30
TICK_SECONDS = 0.005
# A time limit, because if a worker falls behind its load, each action waits longer than the last.
LOADED_SECONDS = 10
# Without a pause, each action would reach a worker that is still awake from the previous one.
PAUSE_SECONDS = 0.002


def measure(bench: Bench) -> Iterator[Sample]:
    sessions = bench.corpus.business
    timed_actions = actions_in(joined(sessions[: len(sessions) // 5]))
    timed_actions = timed_actions[: WARM_UP + 2 * max(100, bench.scaled(500))]
    load = list(joined(sessions[len(sessions) // 5 :]))
    backlog = interleaved(sessions, bench.scaled(2000))
    rate = Workload(bench, backlog, "default").worker_rate(OUR_WORKER) / 2

    def run(command: Command) -> dict[str, list[float]]:
        return uvloop.run(_millis(bench, Setup(command, "default"), timed_actions, load, rate))

    ours, echo = bench.run_each(partial(run, OUR_WORKER), partial(run, program("echo_worker")))
    for state in ours:
        for percentile, target in ((50, at_most(1.5)), (99, at_most(2))):
            figure, bare = (
                quantiles(each[state], n=100, method="inclusive")[percentile - 1]
                for each in (ours, echo)
            )
            what = f"action to verdict over Kafka, `default`, {state}, p{percentile}"
            goal = None if state == "idle" else target
            yield Sample(what, "ms", figure, "a bare aiokafka echo", bare, goal)
    yield Sample("that half load", "events a second", rate)


async def _millis(
    bench: Bench, setup: Setup, timed_actions: list[Event], load: list[Event], rate: float
) -> dict[str, list[float]]:
    half = (WARM_UP + len(timed_actions)) // 2
    async with deployed(bench, setup) as pipeline, _client(bench, setup, pipeline) as ask:
        idle = [await _timed(ask, action) for action in timed_actions[:half]][WARM_UP:]
        burst = max(1, round(rate * TICK_SECONDS))
        bursts = _endless(pipeline, load, burst)
        loading = asyncio.create_task(pipeline.send_paced(bursts, burst / rate))
        deadline = time.monotonic() + LOADED_SECONDS
        loaded = [
            await _timed(ask, each) for each in timed_actions[half:] if time.monotonic() < deadline
        ]
        if not loading.cancel():
            loading.result()
    return {"idle": idle, "half load": loaded}


def _endless(pipeline: Pipeline, events: list[Event], burst: int) -> Iterator[Batches]:
    for lap in count():
        for at in range(0, len(events), burst):
            chosen = events[at : at + burst]
            yield pipeline.pack(
                each | {id: f"{each[id]}-{lap}" for id in ("session_id", "user_id")}
                for each in chosen
            )


async def _timed(ask: Ask, action: Event) -> float:
    await asyncio.sleep(PAUSE_SECONDS)
    async with asyncio.timeout(TIMEOUT_SECONDS):
        started = time.perf_counter()
        await ask(action)
        return (time.perf_counter() - started) * 1000


@asynccontextmanager
async def _client(bench: Bench, setup: Setup, pipeline: Pipeline) -> AsyncIterator[Ask]:
    if setup.command == OUR_WORKER:
        await pipeline.consumer.stop()  # Each side has one reader of verdicts.
        async with KafkaGate(bench.brokers, topic_prefix=pipeline.prefix) as gate:
            yield gate.submit
        return
    waiting: dict[bytes, asyncio.Future[None]] = {}

    async def read() -> None:
        while True:
            for records in (await pipeline.consumer.getmany(timeout_ms=1000)).values():
                for record in records:
                    if echoed := waiting.pop(record.key, None):
                        echoed.set_result(None)

    async def ask(action: Event) -> None:
        key = action["session_id"].encode()
        waiting[key] = echoed = asyncio.get_running_loop().create_future()
        await pipeline.producer.send(pipeline.actions, orjson.dumps(action), key)
        await echoed

    reading = asyncio.create_task(read())
    try:
        yield ask
    finally:
        reading.cancel()
