"""Checks that a user's topics exist, have leaders, and are set up so that they lose nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from aiokafka import AIOKafkaClient
from aiokafka.errors import for_code
from aiokafka.protocol.admin import CreateTopicsRequest
from msgspec.structs import astuple

from srmgate.doctor.acls import topics_for
from srmgate.doctor.results import CheckResult, failed, ok, warning
from srmgate.sdk.kafka.cluster import topic_configs, topic_metadata
from srmgate.sdk.kafka.metadata import TopicMetadata
from srmgate.sdk.topics import MAX_MESSAGE_BYTES, Topics

_CREATE_TIMEOUT_MS = 10_000
_LEAST_MESSAGE_BYTES = 1_000_000

_Config = Mapping[str, str]


async def read_topics(client: AIOKafkaClient, topics: Topics) -> dict[str, TopicMetadata]:
    """Every topic of the prefix, in the order of `Topics`. One may be absent or hidden."""
    found = await topic_metadata(client, astuple(topics), with_operations=True)
    return {name: found[name] for name in astuple(topics)}


async def check_topics(
    client: AIOKafkaClient, topics: Topics, found: Mapping[str, TopicMetadata], user: str
) -> list[CheckResult]:
    needed = topics_for(user, topics, "Read", "Write")
    existing = {name: found[name] for name in needed if not found[name].error_code}
    configs = await topic_configs(client, existing)
    results = []
    if absent := [name for name in needed if found[name].is_absent]:
        results.append(await _check_absent(client, absent, user))
    # Most mistakes are made on several topics at once, and are reported once.
    names_by_result = defaultdict(list)
    brokers = len(client.cluster.brokers())
    for name, topic in existing.items():
        config = configs.get(name, {})
        for result in (*_replicas(topic, config, brokers), *_settings(name, config, topics)):
            names_by_result[result].append(name)
    for result, names in names_by_result.items():
        results.append(
            CheckResult(result.status, "topics", f"{', '.join(names)}: {result.message}")
        )
    results += _partition_counts(topics, existing)
    if user == "worker" and (unread := [name for name in existing if name not in configs]):
        message = f"To have their settings checked, allow DescribeConfigs on {', '.join(unread)}."
        results.append(warning("topics", message))
    if existing and not results:
        checked = "have leaders" if len(configs) < len(existing) else "are set up well"
        results.append(ok("topics", f"{', '.join(existing)} {checked}."))
    return results


async def _check_absent(client: AIOKafkaClient, names: list[str], user: str) -> CheckResult:
    missing = f"Missing: {', '.join(names)}."
    if user != "worker":
        return failed("topics", f"{missing} Start a worker first, or check --topic-prefix.")
    copies = min(len(client.cluster.brokers()), 3)
    request = CreateTopicsRequest(
        [(name, 1, copies, [], []) for name in names], _CREATE_TIMEOUT_MS, validate_only=True
    )
    controller = client.cluster.controller
    response = await client.send(
        controller.nodeId if controller else client.get_random_node(), request
    )
    for _, code, message in response.topic_errors:
        if code:
            cause = message or for_code(code).__name__
            advice = "Allow Create on them, or create them yourself."
            return failed("topics", f"{missing} A worker cannot create them ({cause}). {advice}")
    return ok("topics", f"{missing} The first worker will create them.")


def _replicas(topic: TopicMetadata, config: _Config, brokers: int) -> Iterator[CheckResult]:
    copies = min(len(each.replicas) for each in topic.partitions)
    in_sync = min(len(each.in_sync) for each in topic.partitions)
    required = int(config.get("min.insync.replicas", 1))
    if any(each.leader < 0 for each in topic.partitions):
        yield failed("topics", "a partition has no leader. Bring its brokers back.")
    elif required > copies:
        yield warning(
            "topics",
            f"min.insync.replicas={required} is more than the {copies} replica(s), so Kafka "
            "before version 4 refuses every write. Lower it.",
        )
    elif in_sync < required:
        yield failed("topics", "too few replicas are in sync for a write. Bring brokers back.")
    elif copies < min(brokers, 3):
        yield warning("topics", f"{copies} replica(s) on {brokers} brokers. Add replicas.")
    elif copies >= 3 and config.get("min.insync.replicas") == "1":
        yield warning("topics", "one broker's loss can lose records. Set min.insync.replicas=2.")


def _settings(name: str, config: _Config, topics: Topics) -> Iterator[CheckResult]:
    policy = config.get("cleanup.policy")
    is_changelog = name in topics.changelogs
    if policy and is_changelog and policy != "compact":
        yield failed(
            "topics", "Kafka would in time erase stored state. Set cleanup.policy=compact."
        )
    if policy and not is_changelog and "compact" in policy:
        yield failed(
            "topics",
            "Kafka would keep only each session's last record. Set cleanup.policy=delete.",
        )
    limit = int(config.get("max.message.bytes", MAX_MESSAGE_BYTES))
    if limit < _LEAST_MESSAGE_BYTES:
        yield failed("topics", f"set max.message.bytes to {_LEAST_MESSAGE_BYTES} or more.")
    elif limit < MAX_MESSAGE_BYTES and name == topics.actions:
        yield warning(
            "topics",
            f"an event that does not compress to {limit} bytes is not judged. "
            f"If the cluster allows it, set max.message.bytes={MAX_MESSAGE_BYTES}.",
        )
    if config.get("unclean.leader.election.enable") == "true":
        yield warning(
            "topics", "an election can lose records. Set unclean.leader.election.enable=false."
        )


def _partition_counts(topics: Topics, found: Mapping[str, TopicMetadata]) -> Iterator[CheckResult]:
    counts = {name: len(topic.partitions) for name, topic in found.items()}
    if not (owners := counts.get(topics.changelog)):
        return
    for name in topics.partitioned_like_changelog:
        if counts.get(name, owners) < owners:
            message = f"give it at least the {owners} partitions of {topics.changelog}."
            yield failed("topics", f"{name}: {message}")
    if counts.get(topics.actions, owners) % owners:
        message = f"most events must be forwarded. Give it a multiple of {owners} partitions."
        yield warning("topics", f"{topics.actions}: {message}")
