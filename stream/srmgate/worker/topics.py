"""Creating the missing topics, checking the others, and finding where each session belongs."""

import asyncio
import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NoReturn

from aiokafka import AIOKafkaClient
from aiokafka.errors import (
    InvalidConfigurationError,
    InvalidRequestError,
    KafkaError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)
from aiokafka.partitioner import murmur2
from aiokafka.protocol.admin import CreateTopicsRequest
from msgspec import Struct
from msgspec.structs import astuple

from srmgate.core import DAY_MS
from srmgate.sdk.kafka.cluster import TopicInfo, describe, topic_configs
from srmgate.sdk.persistence import MIB
from srmgate.sdk.topics import MAX_MESSAGE_BYTES, StreamError, Topics
from srmgate.worker.context import DEFAULT_PARTITIONS, WorkerSettings

log = logging.getLogger(__name__)

HOW_TO_GROW = (
    "A different partition count would separate sessions from their stored state. "
    "For more workers, start them on a new --topic-prefix and send new sessions there."
)
_WATCH_SECONDS, _MAX_CHECKS_MISSING = 2, 3
_CREATE_SECONDS = 30
_SETTING_REFUSED = (InvalidConfigurationError, InvalidRequestError, PolicyViolationError)
# Kafka never compacts the newest segment, which by default holds up to 1 GiB of old states.
# Confluent Cloud takes no less than 50 MiB.
_CHANGELOG_SEGMENT_BYTES = 64 * MIB
# How long Kafka keeps the deletion of an expired session. A worker that is away for longer and
# keeps its disk misses the deletion, and has the session until its own next sweep.
_TOMBSTONE_MS = 7 * DAY_MS

_Config = Mapping[str, object]


class TopicLayout(Struct, frozen=True):
    """The topics' ids and partition counts at the worker's start."""

    topics: Topics
    info: dict[str, TopicInfo]
    """By topic name."""

    @property
    def partitions(self) -> int:
        """The changelog's partition count. Input partition `n` goes with its `n % partitions`."""
        return self.info[self.topics.changelog].partitions

    def partition_for(self, topic: str, key: str) -> int:
        """Where Java's and aiokafka's default partitioners put this key."""
        return _hash(key) % self.info[topic].partitions

    def owner_partition(self, key: str) -> int:
        """The changelog partition that stores this key. Its owner judges the session."""
        return _hash(key) % self.info[self.topics.changelog].partitions

    async def verify(self, client: AIOKafkaClient, names: Collection[str]) -> None:
        """Raise if a named topic was deleted, recreated or resized, and the worker must stop."""
        topics, current = self.topics, await describe(client, names)
        outputs = (topics.verdicts, topics.alerts, topics.rulings, topics.rejected)
        for name, now in current.items():
            before = self.info[name]
            if now.id != before.id and name not in outputs:
                raise StreamError(f"{name} was deleted and created again. Restart the worker.")
            # A write to a partition that no longer exists would be retried for ever.
            if now.partitions < before.partitions:
                raise StreamError(f"{name} now has fewer partitions. Restart the worker.")
            may_grow = name in (topics.actions, topics.forwarded, *outputs)
            if now.partitions > before.partitions and not may_grow:
                advice = HOW_TO_GROW if name == topics.changelog else "Restart the worker."
                raise StreamError(
                    f"{name} grew from {before.partitions} partitions to {now.partitions}. {advice}"
                )
        if missing := [name for name in names if name not in current]:
            raise UnknownTopicOrPartitionError(missing[0])

    async def watch(self, client: AIOKafkaClient) -> NoReturn:
        """Run `verify` on all topics, again and again.

        This tolerates an unavailable broker. It also tolerates a topic that is missing for a few
        seconds, because a broker may not have heard of a new topic yet.
        """
        misses = 0
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            try:
                await self.verify(client, self.info)
                misses = 0
            except UnknownTopicOrPartitionError as error:
                if (misses := misses + 1) == _MAX_CHECKS_MISSING:
                    raise StreamError(f"{error.args[0]} was deleted. Restart the worker.") from None
            except KafkaError:
                continue


@lru_cache(maxsize=16_384)
def _hash(key: str) -> int:
    return int(murmur2(key.encode())) & 0x7FFFFFFF


async def provision(client: AIOKafkaClient, settings: WorkerSettings) -> TopicLayout:
    """Create the missing topics, and refuse existing ones that would lose data."""
    topics = Topics.under(settings.topic_prefix)
    names = astuple(topics)
    found = await describe(client, names)
    partitions = _partition_count(topics, found, settings.partitions)
    if missing := [name for name in names if name not in found]:
        copies, in_sync = replication_for(len(client.cluster.brokers()), settings)
        creator = _TopicCreator(client, partitions, copies)
        await creator.create({name: _topic_config(name, settings, in_sync) for name in missing})
        found = await _await_topics(client, names)
        # Another worker, or a producer, may have created some of them first.
        _partition_count(topics, found, settings.partitions)
    for changelog in topics.changelogs:
        await _check_compaction(client, changelog)
    return TopicLayout(topics, found)


def replication_for(brokers: int, settings: WorkerSettings) -> tuple[int, int]:
    """The replication factor and `min.insync.replicas` for new topics."""
    copies = settings.replication or min(brokers, 3)
    # Require a majority. With only two copies require one, so that either broker can restart.
    in_sync = settings.min_in_sync or (copies // 2 + 1 if copies > 2 else 1)
    if copies > brokers:
        raise StreamError(f"--replication is {copies}, but the cluster has {brokers} broker(s)")
    if in_sync > copies:
        raise StreamError(f"--min-in-sync is {in_sync}, but each record has only {copies} copies")
    return copies, in_sync


def _partition_count(topics: Topics, found: Mapping[str, TopicInfo], wanted: int | None) -> int:
    """The changelog's partition count, or the one that it is to have."""
    changelog, forwarded = found.get(topics.changelog), found.get(topics.forwarded)
    if changelog and wanted and wanted != changelog.partitions:
        raise StreamError(
            f"--partitions is {wanted}, but {topics.changelog} has {changelog.partitions}. "
            + HOW_TO_GROW
        )
    model = changelog or forwarded or found.get(topics.actions)
    count = wanted or (model.partitions if model else DEFAULT_PARTITIONS)
    for name in topics.partitioned_like_changelog:
        if name in found and found[name].partitions < count:
            raise StreamError(
                f"{name} has {found[name].partitions} partitions, and needs one for each of "
                f"the {count} of {topics.changelog}. Add the others."
            )
    return count


def _topic_config(name: str, settings: WorkerSettings, in_sync: int) -> _Config:
    topics = Topics.under(settings.topic_prefix)
    config: dict[str, object] = {
        "cleanup.policy": "delete",
        "max.message.bytes": MAX_MESSAGE_BYTES,
        "min.insync.replicas": in_sync,
    }
    if name in topics.changelogs:
        config |= {"cleanup.policy": "compact", "segment.bytes": _CHANGELOG_SEGMENT_BYTES}
        # Without these, an expired session could stay in a quiet partition's log for months.
        config |= {"max.compaction.lag.ms": DAY_MS, "delete.retention.ms": _TOMBSTONE_MS}
    elif name in (topics.actions, topics.forwarded, topics.rejected, topics.fleet_updates):
        retention_ms = round(settings.retention_days * DAY_MS)
        # Kafka deletes whole segments, so raw content outlives its retention by one segment's age.
        config |= {"retention.ms": retention_ms, "segment.ms": min(retention_ms, DAY_MS)}
    elif name == topics.rulings:
        config["retention.ms"] = -1  # The operators' audit trail is small, so keep it for ever.
    return config


class _TopicCreator:
    """Creates topics with as many of their settings as the cluster allows."""

    def __init__(self, client: AIOKafkaClient, partitions: int, copies: int) -> None:
        self._client, self._shape = client, (partitions, copies, ())

    async def create(self, configs: Mapping[str, _Config]) -> None:
        failures = await self._request(configs)
        refused = [name for name, error in failures.items() if isinstance(error, _SETTING_REFUSED)]
        if refused:
            allowed = {name: await self._allowed(name, configs[name]) for name in refused}
            others = {name: error for name, error in failures.items() if name not in refused}
            failures = others | await self._request(allowed)
        for name, error in failures.items():
            raise StreamError(f"cannot create {name}: {error}")

    async def _allowed(self, name: str, config: _Config) -> _Config:
        """Ask about each setting in turn. Only the cleanup policy is indispensable."""
        allowed = {"cleanup.policy": config["cleanup.policy"]}
        for setting in sorted(config.keys() - allowed.keys()):
            # Several managed services take messages of 8 MiB and no more.
            smaller = [8 * MIB] if setting == "max.message.bytes" else []
            for value in (config[setting], *smaller):
                trial = allowed | {setting: value}
                if not await self._request({name: trial}, validate_only=True):
                    allowed = trial
                    break
            if allowed.get(setting) != config[setting]:
                log.warning(
                    "Kafka refuses %s=%s for %s, which gets %s instead",
                    *(setting, config[setting], name, allowed.get(setting, "the default")),
                )
        return allowed

    async def _request(
        self, configs: Mapping[str, _Config], *, validate_only: bool = False
    ) -> dict[str, KafkaError]:
        """Returns the error of each topic that was refused. One that exists already has none."""
        topics = [
            (name, *self._shape, [(setting, str(value)) for setting, value in config.items()])
            for name, config in configs.items()
        ]
        request = CreateTopicsRequest(topics, _CREATE_SECONDS * 1000, validate_only)
        for _ in range(_CREATE_SECONDS * 5):
            # Under ZooKeeper only the controller takes this request, and the controller can move.
            controller = self._client.cluster.controller
            try:
                response = await self._client.send(controller and controller.nodeId, request)
                failures = {
                    name: for_code(code)(*filter(None, [message]))
                    for name, code, message in response.topic_errors
                    if code not in (0, TopicAlreadyExistsError.errno)
                }
            except KafkaError as error:
                failures = dict.fromkeys(configs, error)
            if not any(error.retriable for error in failures.values()):
                break
            await asyncio.sleep(0.2)
            await self._client.force_metadata_update()
        return failures


async def _await_topics(client: AIOKafkaClient, names: tuple[str, ...]) -> dict[str, TopicInfo]:
    """Brokers hear of a new topic a moment after the controller has accepted it."""
    for _ in range(_CREATE_SECONDS * 20):
        with suppress(KafkaError):  # Its partitions may have no leaders yet.
            if len(found := await describe(client, names)) == len(names):
                return found
        await asyncio.sleep(0.05)
    raise StreamError(f"Kafka accepted the new topics, but shows none in {_CREATE_SECONDS} s")


async def _check_compaction(client: AIOKafkaClient, topic: str) -> None:
    """If the worker's ACLs do not let it read the setting, this passes."""
    config = (await topic_configs(client, [topic])).get(topic, {})
    if (policy := config.get("cleanup.policy", "compact")) != "compact":
        raise StreamError(
            f"{topic} has cleanup.policy={policy}, so Kafka would in time erase "
            "every idle session, blocked or not. Set it to compact."
        )
