"""Stopping a producer."""

import asyncio
import uuid

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import ProducerClosed

from srmgate.sdk.kafka.producing import discard_producer, start_producer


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


def test_a_producer_is_discarded_quietly_while_a_batch_awaits_its_retry(brokers, deployment):
    deployment.start_worker().await_ready().stop()
    topic, errors = deployment.topics.verdicts, []

    async def discard_in_a_retry():
        asyncio.get_running_loop().set_exception_handler(lambda _, error: errors.append(error))
        producer = await start_producer({"bootstrap_servers": brokers}, topic)
        sent = await producer.send(topic, b"event", partition=0)
        batches = producer._message_accumulator
        batches.reenqueue(batches._pop_batch(TopicPartition(topic, 0)))
        await discard_producer(producer)
        return sent.exception()

    assert isinstance(asyncio.run(discard_in_a_retry()), ProducerClosed)
    assert {type(each["exception"]) for each in errors} <= {ProducerClosed}
