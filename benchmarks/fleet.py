"""What the memory across sessions costs on Kafka, and how soon it reaches every worker.

python scripts/local_kafka.py -- python -m benchmarks.fleet CORPUS [--users 1000000]
"""

import argparse
import asyncio
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from random import Random

import psutil
from aiokafka.partitioner import murmur2

from benchmarks.soak import Gauge
from benchmarks.speed.corpus import Corpus, joined
from srmgate import KafkaGate
from srmgate.fleet.users import updated
from srmgate.model.fleet import PastAction, UserMemory, UserUpdate, encode_record
from srmgate.model.operator_command import to_command
from srmgate.model.verdict import Verdict
from srmgate.sdk.kafka.cluster import connection_to
from srmgate.sdk.kafka.control import send_command
from srmgate.sdk.persistence import StoredSession
from srmgate.worker.stored import encode_stored
from tests.worker.deployment import PATIENCE_SECONDS, Deployment, keyed

ROUNDS, TRIALS, PROBES = 3, 20, 8
_EXPORT = {"tool": "export_customers", "arguments": {"output_file": "venues.csv"}}
_LOOK = {"tool": "read_file", "arguments": {"path": "venues.csv"}}


@contextmanager
def deployed() -> Iterator[Deployment]:
    with (
        tempfile.TemporaryDirectory(prefix="srmgate-fleet-") as folder,
        Deployment(os.environ["SRMGATE_BROKERS"], Path(folder)) as deployment,
    ):
        yield deployment


def cpu_per_event(events: list[dict]) -> float:
    """Microseconds of one worker's CPU, with its helpers', until all of the events are stored."""
    with deployed() as deployment:
        process = psutil.Process(deployment.start_worker().await_ready().process.pid)

        def used() -> float:
            return sum(sum(each.cpu_times()[:2]) for each in [process, *process.children()])

        before = used()
        deployment.send_with_aiokafka(keyed(events))
        deployment.await_judged()
        time.sleep(2)  # The last updates are applied and stored after the last commit.
        return 1e6 * (used() - before) / len(events)


def print_cpu(corpus: Corpus) -> None:
    with_users = list(joined(corpus.mixed))
    plain = [event | {"user_id": None} for event in with_users]
    for _ in range(ROUNDS):
        without, within = cpu_per_event(plain), cpu_per_event(with_users)
        rise = f"{within / without - 1:+.1%}"
        print(f"CPU for each of {len(plain):,} events: {without:.0f} µs; {within:.0f} µs ({rise})")


async def delays(deployment: Deployment) -> dict[str, list[float]]:
    """Seconds until new sessions on both workers all meet a staged file, or a stop switch."""
    numbers, found = count(), {"a staged file": [], "a stop switch": []}
    async with KafkaGate(deployment.brokers, topic_prefix=deployment.prefix) as gate:

        async def act(session_id: str, user_id: str, call: dict) -> Verdict:
            ids = {"session_id": session_id, "event_id": f"e{next(numbers)}", "user_id": user_id}
            return await gate.submit({"type": "action", **ids, **call})

        async def until(user_id: str, holds: Callable[[Verdict], object]) -> None:
            probes = [f"{user_id}-{number}" for number in range(PROBES)]
            while not all(
                map(holds, await asyncio.gather(*[act(s, user_id, _LOOK) for s in probes]))
            ):
                await asyncio.sleep(0.02)

        for user_id in (f"user{trial}" for trial in range(TRIALS)):
            await act(user_id, user_id, _EXPORT)
            began = time.monotonic()
            await until(user_id, lambda verdict: verdict.user_memory.copied)
            found["a staged file"].append(time.monotonic() - began)
            stop = {
                "type": "stop",
                "target": f"user:{user_id}",
                "operator": "kim",
                "reason": "Test",
            }
            began = time.monotonic()
            await send_command(
                connection_to(deployment.brokers), deployment.topics, to_command(stop)
            )
            await until(user_id, lambda verdict: verdict.stop)
            found["a stop switch"].append(time.monotonic() - began)
    return found


def print_delays() -> None:
    with deployed() as deployment:
        first = deployment.start_worker().await_ready()
        deployment.start_worker(disk="second").await_ready()
        first.await_ready(2)
        for what, seconds in asyncio.run(delays(deployment)).items():
            spread = f"median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s"
            print(f"Until both workers know of {what}: {spread}")


def busy_users_memory(random: Random) -> bytes:
    """After twenty pieces of work, each with a file and a payee, and some with a refusal."""
    memory, mark = UserMemory(), lambda: random.randbytes(6)
    for work in range(20):
        past = None if work % 5 else PastAction(mark(), 1, (), mark(), mark() * 6, True, True)
        copy, transfers = random.randbytes(9), ((mark(), 100.0),)
        memory = updated(memory, UserUpdate("u", mark(), b"", 1, copy, (), past, transfers))
    return encode_stored(StoredSession(1, encode_record(memory), {}, 0))


def print_memory(users: int) -> None:
    random = Random(0)
    values = [busy_users_memory(random) for _ in range(500)]
    with deployed() as deployment:
        deployment.start_worker().await_ready().stop()
        topic, producer = deployment.topics.fleet_changelog, deployment.librdkafka()
        partitions = len(deployment.admin.list_topics(topic).topics[topic].partitions)
        for number in range(users):
            key = b"user:u%d" % number
            partition = (murmur2(key) & 0x7FFFFFFF) % partitions
            producer.produce(topic, values[number % 500], b"fleet:" + key, partition=partition)
            if number % 10_000 == 0 or number == users - 1:
                producer.flush(PATIENCE_SECONDS)
        print(f"\n{users:,} users of {len(values[0]):,} bytes\n")
        print("| | actions | peak resident MB |\n|---|---|---|")
        worker = deployment.start_worker()
        gauge = Gauge(worker)
        worker.await_ready()
        gauge.show("restoring", 0)
        actions = min(users, 100_000)
        deployment.send_with_aiokafka(
            keyed(
                {"type": "action", "session_id": f"s{n}", "user_id": f"u{n}", **_LOOK}
                for n in random.sample(range(users), actions)
            )
        )
        deployment.await_judged()
        gauge.show("a session for each of many users", actions)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--users", type=int, default=1_000_000)
    options = parser.parse_args()
    print_cpu(Corpus(options.corpus))
    print_delays()
    print_memory(options.users)
