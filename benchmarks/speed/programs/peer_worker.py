"""What the workers that ours is compared with share: their options, and the call to our engine."""

import argparse

from srmgate.core import decide, user_of
from srmgate.model.codec import decode_event, encode_json
from srmgate.model.state import decode_state, encode_state
from srmgate.policy import Policy
from srmgate.sdk.local_fleet import LocalFleet

# The peers keep the memory across sessions in their process and never store it, which favours them.
_FLEET = LocalFleet()


def worker_options() -> argparse.Namespace:
    """The options of `srmgate worker` that the benchmark passes to every worker."""
    parser = argparse.ArgumentParser()
    for flag in ("--brokers", "--policy"):
        parser.add_argument(flag)
    parser.add_argument("--topic-prefix", dest="prefix")
    parser.add_argument("--partitions", type=int)
    return parser.parse_args()


def step(
    policy: Policy, stored: bytes | None, value: bytes, received_ms: int
) -> tuple[bytes | None, list[tuple[str, bytes]]]:
    """Judge one event. Returns the state if it changed, and (topic suffix, value) pairs to send."""
    state = decode_state(stored) if stored else None
    event = decode_event(value)
    recalled = _FLEET.view(user_of(state, event.user_id), received_ms)
    outcome = decide(policy, state, event, received_ms, recalled)
    for update in outcome.updates:
        _FLEET.apply(policy, update, received_ms)
    records = [("verdicts", encode_json(outcome.verdict))] if outcome.verdict else []
    for alert in outcome.alerts:
        records.append(("alerts", encode_json(alert)))
    return None if outcome.state is state else encode_state(outcome.state), records
