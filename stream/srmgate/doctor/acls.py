"""What each user of srmgate must be allowed, and checks that this one has that and no more.

Kafka tells any user what it may do with a topic that it can see, so no check needs an admin's ACL.
"""

from collections.abc import Iterator, Mapping

from aiokafka import AIOKafkaClient
from aiokafka.client import CoordinationType
from aiokafka.errors import CoordinatorNotAvailableError, GroupAuthorizationFailedError
from aiokafka.protocol.group import HeartbeatRequest

from srmgate.doctor.results import CheckResult, failed, ok, warning
from srmgate.sdk.kafka.cluster import describe_group
from srmgate.sdk.kafka.metadata import TopicMetadata
from srmgate.sdk.topics import Topics

_INTERNAL = ("forwarded", "changelog", "fleet_updates", "fleet_changelog")
TOPIC_ACLS: Mapping[str, Mapping[str, tuple[str, ...]]] = {
    "worker": {
        "Read": ("actions", "control", *_INTERNAL),
        "Write": ("verdicts", "alerts", "rulings", "rejected", *_INTERNAL),
    },
    "producer": {"Read": ("verdicts",), "Write": ("actions",)},
    "console": {
        "Read": ("actions", "verdicts", "alerts", "rulings"),
        "Write": ("actions", "control"),
    },
    "operator": {"Read": ("rulings",), "Write": ("control",)},
    "auditor": {"Read": ("actions", "verdicts", "alerts"), "Write": ()},
    "soc": {"Read": ("alerts",), "Write": ()},
    "consumer": {"Read": ("verdicts",), "Write": ()},
}
"""By user and operation, the fields of `Topics`."""

USERS = tuple(TOPIC_ACLS)

# Each operation's bit in a topic's authorized operations.
_BITS = {"Read": 1 << 3, "Write": 1 << 4}
_NOT_REPORTED = -(2**31)


def topics_for(user: str, topics: Topics, *operations: str) -> list[str]:
    """The topics on which `user` needs any of these operations."""
    fields = {field for operation in operations for field in TOPIC_ACLS[user][operation]}
    return [getattr(topics, field) for field in topics.__struct_fields__ if field in fields]


async def check_acls(
    client: AIOKafkaClient, topics: Topics, found: Mapping[str, TopicMetadata], user: str
) -> list[CheckResult]:
    results = list(_check_topic_acls(topics, found, user))
    group = topics.worker_group
    if user == "worker" and not await _may_join(client, group):
        results.append(failed("ACLs", f"Allow Read on the group {group}."))
    if user == "console" and await describe_group(client, group) is None:
        message = f"Allow Describe on the group {group}, or /readyz cannot tell if a worker runs."
        results.append(warning("ACLs", message))
    return results or [ok("ACLs", f"On the topics that exist, this login has the {user}'s.")]


def _check_topic_acls(
    topics: Topics, found: Mapping[str, TopicMetadata], user: str
) -> Iterator[CheckResult]:
    existing = {name: topic for name, topic in found.items() if not topic.error_code}
    if any(topic.operations == _NOT_REPORTED for topic in existing.values()):
        yield warning("ACLs", "This cluster does not report them. Compare them with the manual.")
        return
    for operation, bit in _BITS.items():
        needed = topics_for(user, topics, operation)
        allowed = [name for name, topic in existing.items() if topic.operations & bit]
        if lacking := [
            name for name in needed if name not in allowed and not found[name].is_absent
        ]:
            yield failed("ACLs", f"Allow {operation} on {', '.join(lacking)}.")
        if surplus := [name for name in allowed if name not in needed]:
            harm = "forge" if operation == "Write" else "read"
            yield warning(
                "ACLs",
                f"This login can {harm} the records of {', '.join(surplus)}, which the {user} "
                f"has no use for. Take away {operation} there.",
            )


async def _may_join(client: AIOKafkaClient, group: str) -> bool:
    """A heartbeat from no member needs the same ACL as joining, and disturbs no worker."""
    try:
        coordinator = await client.coordinator_lookup(CoordinationType.GROUP, group)
    except GroupAuthorizationFailedError:
        return False
    except CoordinatorNotAvailableError:
        # Any broker checks the ACL before it says that it is not the coordinator.
        coordinator = client.get_random_node()
    response = await client.send(coordinator, HeartbeatRequest(group, -1, "doctor"))
    return bool(response.error_code != GroupAuthorizationFailedError.errno)
