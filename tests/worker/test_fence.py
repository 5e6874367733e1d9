"""Kafka's transactions keep a former owner's writes out of the changelog."""

import asyncio
import uuid

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import ProducerFenced
from confluent_kafka.admin import NewTopic

from scripts.local_kafka import java_cluster
from srmgate.sdk.kafka.cluster import connection_to
from srmgate.sdk.topics import StreamError
from srmgate.worker import producer
from srmgate.worker.producer import BATCH_BYTES, OutputRecord, Producers
from tests.worker.deployment import Deployment


def run_owners(deployment, steps):
    """Give `steps` two workers' producers, and a changelog of two partitions."""
    changelog = deployment.topics.changelog
    deployment.admin.create_topics([NewTopic(changelog, 2)])[changelog].result()

    async def run():
        options = connection_to(deployment.brokers), deployment.prefix
        async with Producers(*options) as former, Producers(*options) as newer:
            return await steps(former, newer, changelog)

    return asyncio.run(run())


def stored(deployment):
    return sorted(record.value() for record in deployment.records(deployment.topics.changelog))


def test_a_former_owner_is_refused_in_the_partition_that_it_lost_and_in_no_other(deployment):
    async def steps(former, newer, changelog):
        await former.fence([0, 1])
        await former.commit(0, {(changelog, 0): [OutputRecord(b"k", b"before")]})
        await newer.fence([0])
        with pytest.raises(ProducerFenced):
            await former.commit(0, {(changelog, 0): [OutputRecord(b"k", b"stale")]})
        await former.commit(1, {(changelog, 1): [OutputRecord(b"k", b"kept")]})
        await newer.commit(0, {(changelog, 0): [OutputRecord(b"k", b"newer")]})

    run_owners(deployment, steps)
    assert stored(deployment) == [b"before", b"kept", b"newer"]


def test_changes_of_many_batches_give_the_offset_of_the_last_record(deployment):
    async def steps(owner, _, changelog):
        await owner.fence([0])
        records = [OutputRecord(b"k", bytes(BATCH_BYTES // 3))] * 7
        assert await owner.commit(0, {(changelog, 0): records}) == {(changelog, 0): 6}

    run_owners(deployment, steps)
    assert len(stored(deployment)) == 7


def prove(owner, _, changelog):
    return owner.prove_fence(TopicPartition(changelog, 0))


def test_the_proof_passes_on_kafka_and_leaves_no_record(deployment):
    run_owners(deployment, prove)
    assert stored(deployment) == []


def test_the_proof_fails_if_the_stale_write_is_accepted(deployment, monkeypatch):
    """With a new id for each producer, the broker fences none of them."""
    monkeypatch.setattr(
        Producers, "_start_owner", lambda self, _: self._start(transactional_id=uuid.uuid4().hex)
    )
    with pytest.raises(StreamError, match="accepts a write from a fenced"):
        run_owners(deployment, prove)


def test_a_broker_that_cannot_start_transactions_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(producer, "PROOF_SECONDS", 2)
    with (
        java_cluster(properties={"transaction.state.log.replication.factor": "3"}) as [broker],
        Deployment(broker.address, tmp_path) as deployment,
        pytest.raises(StreamError, match=r"lower transaction\.state\.log\.replication\.factor"),
    ):
        run_owners(deployment, prove)
