"""Fill a changelog with many sessions, sooner than judging their events would."""

from itertools import cycle
from random import Random

from aiokafka.partitioner import murmur2

from srmgate.core import decide
from srmgate.model.codec import to_event
from srmgate.model.state import encode_state
from srmgate.policy import Policy, load_policy
from srmgate.sdk.persistence import StoredSession
from srmgate.worker.stored import encode_stored
from tests.worker.chaos.load import random_session
from tests.worker.deployment import PATIENCE_SECONDS, Deployment, session_key

# Far more than one RocksDB block holds, so that repeats do not flatter its compression.
_DISTINCT_STATES = 500


def seed_sessions(deployment: Deployment, count: int) -> float:
    """Sessions s0, s1, ... get states that the default policy made. Gives their mean size."""
    policy = load_policy(None)
    values = [_stored(policy, number) for number in range(_DISTINCT_STATES)]
    changelog = deployment.topics.changelog
    partitions = len(deployment.admin.list_topics(changelog).topics[changelog].partitions)
    producer = deployment.librdkafka()
    for number, value in zip(range(count), cycle(values)):
        partition = (murmur2(b"s%d" % number) & 0x7FFFFFFF) % partitions
        producer.produce(changelog, value, session_key(f"s{number}"), partition=partition)
        if number % 10_000 == 0:
            producer.flush(PATIENCE_SECONDS)
    assert producer.flush(PATIENCE_SECONDS) == 0
    return sum(map(len, values)) / len(values)


def _stored(policy: Policy, seed: int) -> bytes:
    state = None
    for number, event in enumerate(random_session(Random(seed), f"sample{seed}")):
        state = decide(policy, state, to_event(event | {"event_id": f"e{number}"}), 0).state
    return encode_stored(StoredSession(1, encode_state(state), {(bytes(16), 0): 0}, 0))
