"""Judge labelled sessions through Kafka and a worker, and with replay: same verdicts, what speed?

    python scripts/local_kafka.py -- python benchmarks/stream.py CORPUS_DIR [--policy P]

The worker drains a backlog, so the producer does not set its pace. Each side's start-up, measured
on an empty input, is taken off its figures.
"""

import argparse
import asyncio
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import orjson
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from msgspec.structs import astuple

from srmgate.offline.labelled import read_sessions
from srmgate.sdk.kafka import KafkaGate
from srmgate.sdk.topics import MAX_MESSAGE_BYTES, Topics

SRMGATE = [sys.executable, "-m", "srmgate"]
SILENCE_SECONDS = 120
LONE_ACTIONS = 300


@dataclass
class Cost:
    wall: float = 0.0
    cpu: float = 0.0

    def row(self, name: str, actions: int) -> str:
        rates = [f"{actions / seconds:,.0f}" if seconds > 0 else "-" for seconds in self.times()]
        return f"| {name} | {self.wall:.1f} | {self.cpu:.1f} | {rates[0]} | {rates[1]} |"

    def times(self) -> tuple[float, float]:
        return self.wall, self.cpu


@contextmanager
def measured() -> Iterator[Cost]:
    """The time that passes, and the CPU time of the child processes that end in it."""

    def children_cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    cost, wall, cpu = Cost(), time.perf_counter(), children_cpu()
    yield cost
    cost.wall, cost.cpu = time.perf_counter() - wall, children_cpu() - cpu


def write_events(corpus: Path, events: Path) -> int:
    count = 0
    with events.open("wb") as output:
        for path in sorted([*corpus.glob("*.jsonl"), *corpus.glob("*.jsonl.gz")]):
            for session in read_sessions(path):
                count += 1
                for event in session.events_for(uuid.uuid4().hex):
                    output.write(orjson.dumps(event) + b"\n")
    return count


def replay(events: Path, policy: list[str]) -> tuple[list[bytes], Cost]:
    command = [*SRMGATE, "replay", "--json", *policy]
    with measured() as idle:
        subprocess.run([*command, "-"], input=b"", capture_output=True)
    with measured() as busy:
        result = subprocess.run([*command, str(events)], stdout=subprocess.PIPE, check=True)
    return result.stdout.splitlines(), Cost(busy.wall - idle.wall, busy.cpu - idle.cpu)


class Stream:
    def __init__(self, brokers: str, folder: Path, policy: list[str]) -> None:
        self._brokers = brokers
        self._prefix = f"benchmark-{uuid.uuid4().hex[:12]}"
        self._topics = Topics.under(self._prefix)
        self._command = [*SRMGATE, "worker", "--brokers", brokers, *policy]
        self._command += ["--topic-prefix", self._prefix, "--data-dir", str(folder / "data")]
        self._log = folder / "worker.log"

    async def drain(self, events: Path, actions: int) -> tuple[list[bytes], Cost]:
        with measured() as idle, self._worker():
            pass
        await self._produce(events)
        async with AIOKafkaConsumer(
            bootstrap_servers=self._brokers, auto_offset_reset="earliest"
        ) as consumer:
            await consumer.topics()
            consumer.subscribe([self._topics.verdicts])
            with measured() as busy, self._worker(), measured() as draining:
                verdicts = await _read(consumer, actions)
            partitions: set[TopicPartition] = consumer.assignment()
            if (total := sum((await consumer.end_offsets(partitions)).values())) != actions:
                sys.exit(f"The worker gave {total:,} verdicts for {actions:,} actions.")
        return verdicts, Cost(draining.wall, busy.cpu - idle.cpu)

    async def lone_action_seconds(self) -> list[float]:
        seconds = []
        with self._worker():
            async with KafkaGate(self._brokers, topic_prefix=self._prefix) as gate:
                for number in range(LONE_ACTIONS):
                    action = {"type": "action", "session_id": f"lone-{number // 20}"}
                    started = time.perf_counter()
                    await gate.submit(action | {"tool": "read_file", "arguments": {"path": "a"}})
                    seconds.append(time.perf_counter() - started)
        return seconds

    async def delete_topics(self) -> None:
        admin = AIOKafkaAdminClient(bootstrap_servers=self._brokers)
        await admin.start()
        await admin.delete_topics(list(astuple(self._topics)))
        await admin.close()

    @contextmanager
    def _worker(self) -> Iterator[None]:
        with self._log.open("wb") as log:
            worker = subprocess.Popen(self._command, stderr=log)
        try:
            while "Ready" not in self._log.read_text() and worker.poll() is None:
                time.sleep(0.01)
            if worker.poll() is None:
                yield
        finally:
            worker.terminate()
            if worker.wait():
                sys.exit(f"The worker failed:\n{self._log.read_text()}")

    async def _produce(self, events: Path) -> None:
        async with AIOKafkaProducer(
            bootstrap_servers=self._brokers,
            enable_idempotence=True,
            max_batch_size=256 * 1024,
            max_request_size=MAX_MESSAGE_BYTES,
        ) as producer:
            with events.open("rb") as lines:
                sent = [
                    await producer.send(
                        self._topics.actions, line, orjson.loads(line)["session_id"].encode()
                    )
                    for line in lines
                ]
            await asyncio.gather(*sent)


async def _read(consumer: AIOKafkaConsumer, count: int) -> list[bytes]:
    values: list[bytes] = []
    while len(values) < count:
        fetched = await consumer.getmany(timeout_ms=SILENCE_SECONDS * 1000)
        if not fetched:
            sys.exit(f"Verdicts stopped coming after {len(values):,} of {count:,}.")
        values += (record.value for records in fetched.values() for record in records)
    return values


def differing(streamed: list[bytes], replayed: list[bytes]) -> int:
    """The sort is stable, so each session's verdicts must also come in the same order."""
    ours, theirs = (
        sorted(map(orjson.loads, lines), key=lambda verdict: verdict["session_id"])
        for lines in (streamed, replayed)
    )
    return sum(one != other for one, other in zip(ours, theirs, strict=True))


async def main(corpus: Path, brokers: str, policy: list[str]) -> None:
    with tempfile.TemporaryDirectory(prefix="srmgate-benchmark-") as folder:
        events = Path(folder, "events.jsonl")
        if not (sessions := write_events(corpus, events)):
            sys.exit(f"{corpus} holds no sessions in .jsonl or .jsonl.gz files.")
        replayed, replay_cost = replay(events, policy)
        actions = len(replayed)
        print(f"{sessions:,} sessions, {actions:,} actions, {events.stat().st_size / 1e6:.0f} MB\n")
        stream = Stream(brokers, Path(folder), policy)
        try:
            streamed, stream_cost = await stream.drain(events, actions)
            percentiles = statistics.quantiles(await stream.lone_action_seconds(), n=100)
        finally:
            await stream.delete_topics()
    print("| | wall s | CPU s | actions a second | actions a CPU-second |\n|---|---|---|---|---|")
    print(replay_cost.row("replay", actions))
    print(stream_cost.row("worker", actions))
    median, slow = percentiles[49] * 1000, percentiles[98] * 1000
    print(f"\nA lone action, from submit to verdict: median {median:.1f} ms, p99 {slow:.1f} ms.")
    if wrong := differing(streamed, replayed):
        sys.exit(f"{wrong:,} of {actions:,} verdicts differ from replay's.")
    print(f"All {actions:,} verdicts equal replay's.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, metavar="CORPUS_DIR")
    parser.add_argument("--policy")
    arguments = parser.parse_args()
    if not (named := os.environ.get("SRMGATE_BROKERS")):
        parser.error("set SRMGATE_BROKERS, or run this under scripts/local_kafka.py")
    chosen = ["--policy", arguments.policy] if arguments.policy else []
    asyncio.run(main(arguments.corpus, named, chosen))
