"""Stopping a producer."""

import asyncio
import uuid

from aiokafka import AIOKafkaProducer

from srmgate.sdk.kafka.producing import discard_producer


def test_a_discarded_producer_leaves_no_request_running(brokers, deployment):
    deployment.start_worker().await_ready().stop()
    topic = deployment.topics.verdicts

    async def tasks_left():
        producer = AIOKafkaProducer(bootstrap_servers=brokers, transactional_id=uuid.uuid4().hex)
        await producer.start()
        await producer.begin_transaction()
        await producer.send_and_wait(topic, b"first", partition=0)
        # One request writes to the first partition, and another adds the second to the transaction.
        sent = [await producer.send(topic, b"next", partition=number) for number in (0, 1)]
        while not producer._sender._in_flight:
            await asyncio.sleep(0)
        await discard_producer(producer)
        await asyncio.gather(*sent, return_exceptions=True)
        return asyncio.all_tasks() - {asyncio.current_task()}

    assert asyncio.run(tasks_left()) == set()
