"""Real worker processes on topics of their own, and the clients that talk to them."""

import asyncio
import json
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path

from aiokafka import AIOKafkaProducer
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from srmgate.sdk.topics import MAX_MESSAGE_BYTES, Topics

PATIENCE_SECONDS = 60


def eventually(condition: Callable[[], object], explain: Callable[[], str]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)


def keyed(events: Iterable[dict]) -> list[tuple[bytes, bytes]]:
    return [(event["session_id"].encode(), json.dumps(event).encode()) for event in events]


class Worker:
    def __init__(self, arguments: list[str], log: Path) -> None:
        self._log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "srmgate", "worker", *arguments],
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
        self.folder = folder
        self.prefix = f"test-{uuid.uuid4().hex[:12]}"
        self.topics = Topics.under(self.prefix)
        self._client = {"bootstrap.servers": brokers, "log_level": 0}
        self.admin = AdminClient(self._client)
        self._workers: list[Worker] = []
        self._readers: dict[str, tuple[Consumer, list]] = {}

    def __enter__(self) -> "Deployment":
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.kill()
        self.delete(*(t for t in self.admin.list_topics().topics if t.startswith(self.prefix)))

    def start_worker(self, *options: str, disk: str = "disk") -> Worker:
        arguments = ["--brokers", self.brokers, "--topic-prefix", self.prefix]
        arguments += ["--data-dir", str(self.folder / disk), *options]
        self._workers.append(Worker(arguments, self.folder / f"worker-{len(self._workers)}.log"))
        return self._workers[-1]

    def logs(self) -> str:
        return "\n".join(worker.log() for worker in self._workers)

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
        """Every record that the topic holds now."""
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
        total = sum(consumer.get_watermark_offsets(partition)[1] for partition in partitions)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while len(records) < total:
            assert time.monotonic() < deadline, f"{topic} cannot be read to its end"
            records += consumer.consume(total - len(records), timeout=0.1)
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
        """Every verdict of the expected sessions, repeats too, once each action has one."""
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
        consumer = Consumer(self._client | {"group.id": f"{self.prefix}.worker"})
        topic = self.topics.actions
        numbers = self.admin.list_topics(topic).topics[topic].partitions
        offsets = consumer.committed([TopicPartition(topic, number) for number in numbers])
        consumer.close()
        return sum(max(partition.offset, 0) for partition in offsets)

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
