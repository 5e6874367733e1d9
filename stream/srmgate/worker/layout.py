"""The topics as a worker found them, and the partition that each session lives on."""

import asyncio
from functools import lru_cache
from typing import NoReturn

from aiokafka import AIOKafkaClient
from aiokafka.errors import KafkaError, UnknownTopicOrPartitionError
from aiokafka.partitioner import murmur2
from msgspec import Struct

from srmgate.sdk.kafka.cluster import TopicInfo, describe
from srmgate.sdk.topics import StreamError, Topics

HOW_TO_GROW = (
    "Another partition count would part sessions from their memory. "
    "To grow, start workers on a new --topic-prefix and send new sessions there."
)
_MAX_ABSENCES = 5


class Layout(Struct, frozen=True):
    topics: Topics
    found: dict[str, TopicInfo]

    @property
    def partitions(self) -> int:
        """The count that the actions, forwarded and changelog topics share."""
        return self.found[self.topics.changelog].partitions

    def partition_for(self, topic: str, session_id: str) -> int:
        """Where Java's and aiokafka's default partitioners put this session's key."""
        return _hash(session_id) % self.found[topic].partitions

    def home_of(self, session_id: str) -> int:
        """The partition whose owner holds this session's memory."""
        return self.partition_for(self.topics.changelog, session_id)

    async def verify(self, client: AIOKafkaClient) -> None:
        """Raise if a topic has been replaced or resized in a way that the worker cannot bear."""
        topics = (self.topics.actions, self.topics.forwarded, self.topics.changelog)
        now, control = await describe(client, self.found), self.topics.control
        if now.get(control, self.found[control]) != self.found[control]:
            raise StreamError(f"{control} was replaced or resized. Restart the worker.")
        for name, info in ((name, now[name]) for name in topics if name in now):
            if info.id != self.found[name].id:
                raise StreamError(f"{name} was deleted and created again. Restart the worker.")
            if info.partitions > self.partitions:
                raise StreamError(
                    f"{name} grew from {self.partitions} partitions to {info.partitions}. "
                    + HOW_TO_GROW
                )
        # Records for a partition that is gone would be sent again for ever.
        if shrunk := [name for name in now if now[name].partitions < self.found[name].partitions]:
            raise StreamError(f"{shrunk[0]} now has fewer partitions. Restart the worker.")
        if absent := [name for name in self.found if name not in now]:
            raise UnknownTopicOrPartitionError(absent[0])

    async def watch(self, client: AIOKafkaClient) -> NoReturn:
        """`verify` each second. A broker may be away, or for a moment not know of a new topic."""
        absences = 0
        while True:
            await asyncio.sleep(1)
            try:
                await self.verify(client)
                absences = 0
            except UnknownTopicOrPartitionError as error:
                if (absences := absences + 1) == _MAX_ABSENCES:
                    raise StreamError(f"{error.args[0]} was deleted. Restart the worker.") from None
            except KafkaError:
                continue


@lru_cache(maxsize=16_384)
def _hash(session_id: str) -> int:
    return int(murmur2(session_id.encode())) & 0x7FFFFFFF
