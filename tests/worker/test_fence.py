"""The broker itself refuses a former owner's writes to the changelog."""

import asyncio

import pytest
from confluent_kafka.admin import NewTopic

from srmgate.sdk.kafka.cluster import connected, connection_to
from srmgate.worker.fence import TERMS_PER_ID, FencedWriter
from srmgate.worker.lease import DeposedError
from srmgate.worker.outbox import BATCH_BYTES, Record


@pytest.fixture
def with_writers(deployment):
    """Runs a scene that is given a way to make a writer for a term, and gives what was stored."""
    topic = deployment.topics.changelog
    deployment.admin.create_topics([NewTopic(topic, 1)])[topic].result()

    def run(scene):
        async def play():
            async with connected(connection_to(deployment.brokers)) as client:
                await scene(lambda term: FencedWriter(client, topic, {0: term}))

        asyncio.run(play())
        return [record.value() for record in deployment.records(topic) if record.value()]

    return run


def saying(*values):
    return {0: [Record(b"key", value) for value in values]}


@pytest.mark.parametrize("term", [0, TERMS_PER_ID - 1], ids=["first", "last of its producer id"])
def test_a_write_lands_until_a_later_term_opens_and_never_after(with_writers, term):
    async def scene(writer):
        former, later = writer(term), writer(term + 1)
        await former.open(saying(b"claim"))
        await former.append(saying(b"in time"))
        await later.open(saying(b"later claim"))
        with pytest.raises(DeposedError):
            await former.append(saying(b"too late"))
        await later.append(saying(b"state"))

    assert with_writers(scene) == [b"claim", b"in time", b"later claim", b"state"]


def test_of_two_claims_of_one_term_only_the_first_is_stored(with_writers):
    async def scene(writer):
        assert await writer(3).open(saying(b"first")) == await writer(3).open(saying(b"second"))

    assert with_writers(scene) == [b"first"]


def test_more_than_one_batch_is_stored_in_order(with_writers):
    values = [bytes([number]) * (BATCH_BYTES // 3) for number in range(7)]

    async def scene(writer):
        assert await writer(0).open(saying(*values)) == {0: 6}

    assert with_writers(scene) == values
