"""Run our worker or a peer's on temporary topics, send it events and read its verdicts."""

import asyncio
import logging
import signal
import time
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

import orjson
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2
from aiokafka.producer.message_accumulator import BatchBuilder

from benchmarks.speed.bench import Bench
from benchmarks.speed.corpus import Event, actions_in, with_gate_output
from benchmarks.speed.processes import SRMGATE, Command, Service, running
from srmgate.sdk.large_events import LARGE_BYTES

Batches = list[tuple[int, BatchBuilder]]

# Every worker's command takes the options that `deployed` passes, and joins PREFIX.worker.
OUR_WORKER = (*SRMGATE, "worker")

# A new partition refuses its first requests, and aiokafka logs each retry.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Setup:
    command: Command
    policy: str
    partitions: int = 8
    workers: int = 1


def warm_up_actions(sessions: int) -> list[Event]:
    """The first is large, so that a worker starts its child processes before it is timed."""
    action = {"type": "action", "event_id": "e1", "tool": "Bash"}
    commands = ["ls" + " " * LARGE_BYTES, *["ls"] * (sessions - 1)]
    return with_gate_output(
        action | {"session_id": f"hello-{number}", "arguments": {"command": command}}
        for number, command in enumerate(commands)
    )


class Pipeline:
    def __init__(self, brokers: str, partitions: int) -> None:
        self.prefix = f"speed-{uuid.uuid4().hex[:12]}"
        self.actions, self.verdicts = f"{self.prefix}.actions", f"{self.prefix}.verdicts"
        self.services: list[Service] = []
        self.producer = AIOKafkaProducer(
            bootstrap_servers=brokers, enable_idempotence=True, max_batch_size=256 * 1024
        )
        self.consumer = AIOKafkaConsumer(bootstrap_servers=brokers, auto_offset_reset="earliest")
        self.partitions = partitions

    def cpu(self) -> float:
        return sum(service.cpu() for service in self.services)

    def pack(self, events: Iterable[Event]) -> Batches:
        """Build the batches in advance, so that sending them takes little CPU from the workers."""
        held: dict[int, list[BatchBuilder]] = defaultdict(lambda: [self.producer.create_batch()])
        for event in events:
            key = event["session_id"].encode()
            batches = held[(murmur2(key) & 0x7FFFFFFF) % self.partitions]
            while not batches[-1].append(key=key, value=orjson.dumps(event), timestamp=None):
                batches.append(self.producer.create_batch())
        return [(partition, batch) for partition, batches in held.items() for batch in batches]

    async def send(self, batches: Batches) -> None:
        send = self.producer.send_batch
        await asyncio.gather(*[await send(b, self.actions, partition=p) for p, b in batches])

    async def send_as_backlog(self, batches: Batches) -> None:
        """The workers are paused meanwhile, so that the producer does not set their pace."""
        for service in self.services:
            service.process.send_signal(signal.SIGSTOP)
        await self.send(batches)
        for service in self.services:
            service.process.send_signal(signal.SIGCONT)

    async def send_paced(self, bursts: Iterable[Batches], seconds_apart: float) -> None:
        started = time.monotonic()
        for number, burst in enumerate(bursts):
            await asyncio.sleep(started + number * seconds_apart - time.monotonic())
            await self.send(burst)

    async def read_verdicts(self, events: list[Event]) -> list[bytes]:
        values: list[bytes] = []
        count, heard = len(actions_in(events)), time.monotonic()
        while len(values) < count:
            if fetched := await self.consumer.getmany(timeout_ms=200):
                values += (record.value for records in fetched.values() for record in records)
                heard = time.monotonic()
            self.check(heard)
        return values

    def check(self, waiting_since: float) -> None:
        for service in self.services:
            service.check(waiting_since)


@asynccontextmanager
async def deployed(bench: Bench, setup: Setup) -> AsyncIterator[Pipeline]:
    """Yields once the consumer group is stable and the warm-up actions have their verdicts."""
    pipeline = Pipeline(bench.brokers, setup.partitions)
    admin = AIOKafkaAdminClient(bootstrap_servers=bench.brokers)
    command = [*setup.command, "--brokers", bench.brokers, "--topic-prefix", pipeline.prefix]
    command += ["--policy", setup.policy, "--partitions", str(setup.partitions)]
    async with AsyncExitStack() as stack:
        await admin.start()
        stack.push_async_callback(admin.close)
        stack.push_async_callback(_delete_topics, admin, pipeline.prefix)
        if setup.command[-1] != "worker":  # srmgate creates them, with its own settings.
            names = (pipeline.actions, pipeline.verdicts, f"{pipeline.prefix}.alerts")
            await admin.create_topics([NewTopic(name, setup.partitions, 1) for name in names])
        for _ in range(setup.workers):
            pipeline.services.append(stack.enter_context(running(bench, command)))
        started = time.monotonic()
        while await _members(admin, f"{pipeline.prefix}.worker") != setup.workers:
            pipeline.check(started)
            await asyncio.sleep(0.1)
        await stack.enter_async_context(pipeline.producer)
        await stack.enter_async_context(pipeline.consumer)
        places = [TopicPartition(pipeline.verdicts, n) for n in range(setup.partitions)]
        pipeline.consumer.assign(places)
        await pipeline.producer.partitions_for(pipeline.actions)
        warm_up = warm_up_actions(10 * setup.partitions)
        await pipeline.send(pipeline.pack(warm_up))
        await pipeline.read_verdicts(warm_up)
        yield pipeline


async def _members(admin: AIOKafkaAdminClient, group: str) -> int:
    with suppress(KafkaError):  # A new broker has no coordinator yet.
        [response] = await admin.describe_consumer_groups([group])
        [described] = response.to_object()["groups"]
        return len(described["members"]) if described["state"] == "Stable" else 0
    return 0


async def _delete_topics(admin: AIOKafkaAdminClient, prefix: str) -> None:
    await admin.delete_topics([name for name in await admin.list_topics() if prefix in name])
