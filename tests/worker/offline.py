"""The real agent and table, with no broker."""

import asyncio
import json

from aiokafka import TopicPartition
from msgspec.structs import astuple

from srmgate.policy import load_policy
from srmgate.sdk.kafka.cluster import TopicInfo, connection_to
from srmgate.sdk.kafka.record import Fetched
from srmgate.sdk.metrics import Metrics
from srmgate.sdk.policy_watch import PolicyWatch
from srmgate.sdk.topics import Topics
from srmgate.worker.app import build_app
from srmgate.worker.assignment import Assignment, Chunk
from srmgate.worker.commit import Committer, Lease
from srmgate.worker.context import WorkerContext, WorkerSettings
from srmgate.worker.inputs import InputRecord
from srmgate.worker.stored import PartitionMetadata
from srmgate.worker.topics import TopicLayout

TOPICS = Topics.under("t")


def offline_app(folder, partitions=1):
    """The application, its consumer and its context: built, but not connected."""
    info = {name: TopicInfo(name.encode(), partitions) for name in astuple(TOPICS)}
    settings = WorkerSettings(brokers="unused:1", data_dir=folder, topic_prefix="t")
    watch, connection = PolicyWatch(load_policy()), connection_to(settings.brokers)
    layout = TopicLayout(TOPICS, info)
    context = WorkerContext(settings, watch, Metrics(), layout, connection, None)
    return *build_app(context), context


def input_record(event, partition, offset, received_ms):
    value = json.dumps(event).encode()
    record = Fetched(offset, received_ms, value=value, size=len(value))
    at = TopicPartition(TOPICS.actions, partition)
    return InputRecord.all_of([record], at, TOPICS.actions.encode())[0]


class OfflineWorker:
    """Owns the only partition. It stands in for the producers, and counts their transactions."""

    def __init__(self, folder, tasks):
        app, consumer, context = offline_app(folder)
        self._agent, _ = app.agents.values()
        self.transactions = 0
        self.assignment = Assignment(context, consumer, [TopicPartition(TOPICS.changelog, 0)])
        self.backlog, self.sessions = self.assignment.backlog, self.assignment.sessions
        metadata, lease = {0: PartitionMetadata(1, 1, 0, b"", 0, 0)}, Lease({}, None)
        self.committer = self.assignment.committer = Committer(
            *(context.layout, [self.sessions], metadata, self, lease),
            *(self.backlog.first_offsets, tasks),
        )

    async def commit(self, _partition, records):
        self.transactions += 1
        return dict.fromkeys(records, self.transactions)

    async def judge(self, inputs):
        """The verdicts that one chunk gives."""

        async def stream():
            yield chunk

        chunk = Chunk(self.assignment, inputs)
        await self._agent.fun(stream())
        await chunk.handled
        return [json.loads(each.value) for each in chunk.outbox.records[TOPICS.verdicts, 0]]

    async def drain(self):
        """The verdicts on the backlog."""
        verdicts = []
        while self.backlog.sessions:
            await asyncio.sleep(0.01)
            verdicts += await self.judge([])
        return verdicts


def run_offline(folder, steps):
    """Give an `OfflineWorker` to the coroutine function `steps`, and return its result."""

    async def run():
        async with asyncio.TaskGroup() as tasks:
            return await steps(OfflineWorker(folder, tasks))

    return asyncio.run(run())
