"""State is written only while the broker still takes the worker's commits."""

import asyncio

import pytest
from aiokafka.errors import CommitFailedError

from srmgate.sdk.topics import StreamError
from srmgate.worker.lease import Lease


def test_a_worker_whose_commit_is_refused_writes_nothing():
    written = []

    async def refused(_offsets):
        raise CommitFailedError

    async def write():
        written.append(True)

    with pytest.raises(StreamError, match="another may own its partitions"):
        asyncio.run(Lease(frozenset({0}), refused).while_held(write))
    assert written == []


def test_a_slow_write_is_given_up_once_the_partitions_are_lost():
    commits = []

    async def accepted_once(offsets):
        if commits:
            raise CommitFailedError
        commits.append(offsets)

    with pytest.raises(StreamError, match="stalled or cut off"):
        asyncio.run(Lease(frozenset({0}), accepted_once).while_held(lambda: asyncio.sleep(30)))
