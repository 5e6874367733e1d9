"""Real worker processes on topics of their own, and the clients that talk to them."""

import asyncio
import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
)

from srmgate.model.fleet import decode_record
from srmgate.sdk.kafka import Security
from srmgate.sdk.kafka.cluster import connection_to
from srmgate.sdk.kafka.reading import LATEST, reading
from srmgate.sdk.topics import MAX_MESSAGE_BYTES, StreamError, Topics
from srmgate.worker.stored import SESSION_PREFIX, decode_session

PATIENCE_SECONDS = 120
ROOT = Path(__file__).parents[2]


def eventually(condition: Callable[[], object], explain: Callable[[], str]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)


def session_key(session_id: str) -> bytes:
    return SESSION_PREFIX + session_id.encode()


def keyed(events: Iterable[dict]) -> list[tuple[bytes, bytes]]:
    return [(event["session_id"].encode(), json.dumps(event).encode()) for event in events]


class Worker:
    def __init__(
        self, arguments: list[str], log: Path, module: str = "srmgate", **variables: str
    ) -> None:
        self._log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", module, "worker", *arguments],
                cwd=ROOT,
                env=os.environ | variables,
                stdout=output,
                stderr=output,
            )

    def log(self) -> str:
        return self._log.read_text()

    def await_ready(self, times: int = 1) -> "Worker":
        """A worker says that it is ready after each rebalance."""

        def ready() -> bool:
            assert self.process.poll() is None, self.log()
            return self.log().count("Ready") >= times

        eventually(ready, self.log)
        return self

    def await_failure(self) -> str:
        assert self.process.wait(PATIENCE_SECONDS) == 1, self.log()
        assert "Traceback" not in self.log(), self.log()
        return self.log()

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait(PATIENCE_SECONDS) == 0, self.log()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Deployment:
    def __init__(self, brokers: str, folder: Path) -> None:
        self.brokers = brokers
        self.workers_brokers = brokers
        self.folder = folder
        self.prefix = f"test-{uuid.uuid4().hex[:12]}"
        self.topics = Topics.under(self.prefix)
        self._client = {
            "bootstrap.servers": brokers,
            "log_level": 0,
            "reconnect.backoff.max.ms": 500,
        }
        self.admin = AdminClient(self._client)
        self.workers: list[Worker] = []
        self._readers: dict[str, tuple[Consumer, list]] = {}

    def __enter__(self) -> "Deployment":
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            worker.kill()
        self.delete(*(t for t in self.admin.list_topics().topics if t.startswith(self.prefix)))

    def start_worker(self, *options: str, disk: str = "disk", **launch: str) -> Worker:
        arguments = ["--brokers", self.workers_brokers, "--topic-prefix", self.prefix]
        arguments += ["--data-dir", str(self.folder / disk), *options]
        log = self.folder / f"worker-{len(self.workers)}.log"
        self.workers.append(Worker(arguments, log, **launch))
        return self.workers[-1]

    def logs(self) -> str:
        return "\n".join(worker.log() for worker in self.workers)

    def librdkafka(self, **config: object) -> Producer:
        defaults = {"enable.idempotence": True, "message.max.bytes": MAX_MESSAGE_BYTES}
        return Producer(self._client | defaults | config)

    def send_with_librdkafka(self, records: Iterable[tuple], **options: object) -> None:
        producer = self.librdkafka()
        for key, value in records:
            producer.produce(self.topics.actions, value, key, **options)
        assert producer.flush(PATIENCE_SECONDS) == 0

    def send_with_aiokafka(self, records: Iterable[tuple]) -> None:
        async def send() -> None:
            async with AIOKafkaProducer(bootstrap_servers=self.brokers) as producer:
                topic = self.topics.actions
                await asyncio.gather(*[await producer.send(topic, v, k) for k, v in records])

        asyncio.run(send())

    def records(self, topic: str) -> list:
        """Every committed record that the topic holds now."""
        partitions = [
            TopicPartition(topic, number, OFFSET_BEGINNING)
            for number in self.admin.list_topics(topic).topics[topic].partitions
        ]
        if topic not in self._readers:
            consumer = Consumer(
                self._client
                | {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 10}
            )
            consumer.assign(partitions)
            self._readers[topic] = consumer, []
        consumer, records = self._readers[topic]
        ends = self._with_retries(partial(self._ends, topic))
        deadline = time.monotonic() + PATIENCE_SECONDS
        # Positions also pass the markers of transactions, which are no records.
        while any(max(at.offset, 0) < ends[at.partition] for at in consumer.position(partitions)):
            assert time.monotonic() < deadline, f"{topic} cannot be read to its end"
            records += consumer.consume(10_000, timeout=0.01)
        return records

    def values(self, topic: str, session_id: str | None = None) -> list[dict]:
        return [
            json.loads(record.value())
            for record in self.records(topic)
            if session_id is None or record.key() == session_id.encode()
        ]

    def await_values(self, topic: str, count: int, session_id: str | None = None) -> list[dict]:
        eventually(lambda: len(self.values(topic, session_id)) >= count, self.logs)
        return self.values(topic, session_id)

    def await_verdicts(self, expected: list[dict]) -> list[dict]:
        """Wait for a verdict on each expected action. Returns them all, including repeats."""
        wanted = {(verdict["session_id"], verdict["event_id"]) for verdict in expected}
        sessions = {session_id for session_id, _ in wanted}

        def verdicts() -> list[dict]:
            return [v for v in self.values(self.topics.verdicts) if v["session_id"] in sessions]

        eventually(
            lambda: wanted <= {(v["session_id"], v["event_id"]) for v in verdicts()}, self.logs
        )
        return verdicts()

    def committed(self) -> int:
        """How many records of the actions topic the workers have committed."""
        return sum(self._with_retries(partial(self._commits, self.topics.actions)).values())

    def await_judged(self, meanwhile: Callable[[], object] = lambda: None) -> None:
        """Wait until the workers have committed all that has been sent so far."""
        for topic in (self.topics.actions, self.topics.forwarded):
            ends = self._with_retries(partial(self._ends, topic))

            def judged(topic: str = topic, ends: dict[int, int] = ends) -> bool:
                meanwhile()
                done = self._with_retries(partial(self._commits, topic))
                if not (reached := all(done.get(n, 0) >= end for n, end in ends.items())):
                    time.sleep(0.25)
                return reached

            eventually(judged, self.logs)

    def fleet_records(self) -> dict:
        """The memory across sessions, as its changelog has it. An erased key has None."""
        latest = {each.key(): each.value() for each in self.records(self.topics.fleet_changelog)}
        records = {key: raw and decode_session(raw).state for key, raw in latest.items()}
        return {
            key.decode().removeprefix("fleet:"): raw and decode_record(raw)
            for key, raw in records.items()
        }

    def sessions(self) -> dict[bytes, bytes]:
        """The latest value in the changelog of each session that has not been erased."""
        latest = {record.key(): record.value() for record in self.records(self.topics.changelog)}
        return {key: raw for key, raw in latest.items() if raw and key.startswith(SESSION_PREFIX)}

    async def _ends(self, topic: str) -> dict[int, int]:
        async with reading(connection_to(self.brokers, Security())) as reader:
            ends = await reader.offsets_of([topic], LATEST)
        return {place.partition: end for place, end in ends.items()}

    async def _commits(self, topic: str) -> dict[int, int]:
        admin = AIOKafkaAdminClient(bootstrap_servers=self.brokers)
        try:
            await admin.start()
            found = await admin.list_consumer_group_offsets(f"{self.prefix}.worker")
        finally:
            await admin.close()
        return {place.partition: at.offset for place, at in found.items() if place.topic == topic}

    def _with_retries(self, ask: Callable[[], Awaitable[dict[int, int]]]) -> dict[int, int]:
        """Retry through leader elections.

        Callers use aiokafka, since librdkafka's admin client can crash when a broker dies.
        """
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                # In a thread, since the caller may be in an event loop of its own.
                with ThreadPoolExecutor(1) as pool:
                    return pool.submit(asyncio.run, asyncio.wait_for(ask(), 10)).result()
            except (KafkaError, StreamError, OSError):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def forget_commits(self) -> None:
        group = f"{self.prefix}.worker"
        self.admin.delete_consumer_groups([group])[group].result()

    def config(self, topic: str) -> dict[str, str]:
        resource = ConfigResource("topic", topic)
        entries = self.admin.describe_configs([resource])[resource].result()
        return {name: entry.value for name, entry in entries.items()}

    def configure(self, topic: str, name: str, value: object) -> None:
        entry = ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result()
        eventually(lambda: self.config(topic)[name] == str(value), lambda: f"{name} is not set")

    def delete(self, *topics: str) -> None:
        while self._readers:
            self._readers.popitem()[1][0].close()
        for deletion in self.admin.delete_topics(list(topics)).values() if topics else ():
            deletion.result()
        eventually(lambda: not self.admin.list_topics().topics.keys() & topics, lambda: "not gone")
