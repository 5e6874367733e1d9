"""The verdicts topic is replaced or resized, under a running worker and a running client."""

import asyncio

import pytest
from confluent_kafka.admin import NewPartitions, NewTopic

from srmgate import Gate, KafkaGate
from srmgate.model.codec import encode_json
from tests.worker.traffic import session


def create(deployment, topic, partitions):
    deployment.admin.create_topics([NewTopic(topic, partitions)])[topic].result()


def replace(deployment, topic, partitions):
    # Not `Deployment.delete`, whose questions give others the time to create it again.
    deployment.admin.delete_topics([topic])[topic].result()
    create(deployment, topic, partitions)


def grow(deployment, topic, partitions):
    deployment.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()


def test_a_worker_stops_rather_than_wait_for_a_partition_that_is_gone(deployment):
    worker = deployment.start_worker("--partitions=2").await_ready()
    replace(deployment, deployment.topics.verdicts, 1)
    assert f"{deployment.topics.verdicts} now has fewer partitions" in worker.await_failure()


@pytest.mark.parametrize(("change", "partitions"), [(grow, 3), (replace, 2), (replace, 1)])
def test_a_client_misses_no_verdict_on_a_changed_topic(deployment, change, partitions):
    verdicts = deployment.topics.verdicts
    create(deployment, deployment.topics.actions, 1)
    create(deployment, verdicts, 2)

    def answer(event, partition):
        producer = deployment.librdkafka()
        producer.produce(verdicts, encode_json(Gate().submit(event)), partition=partition)
        producer.flush()

    async def converse():
        [first], [second] = session(1), session(1)
        async with KafkaGate(deployment.brokers, topic_prefix=deployment.prefix) as gate:
            asked = [asyncio.create_task(gate.submit(event)) for event in (first, second)]
            await asyncio.to_thread(answer, first, 0)
            await asked[0]
            # The client is kept from looking until the new topic is as long as the old one was.
            change(deployment, verdicts, partitions)
            answer(second, partitions - 1 if change is grow else 0)
            return await asked[1]

    assert asyncio.run(converse()).decision == "allow"
