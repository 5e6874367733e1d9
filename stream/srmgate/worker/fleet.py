"""The table of memory across sessions: users, campaigns and the stop switches.

An action never waits for it. Judging a session yields updates, which go to a topic keyed by user.
They are written in the same transaction as the session's state, and so exactly once. The second
agent applies them to this table, and every worker follows the table's whole changelog.
"""

import logging
import time
from typing import TYPE_CHECKING

from aiokafka import TopicPartition

from srmgate.fleet import FleetOutcome, apply_update
from srmgate.model.errors import StateError
from srmgate.model.fleet import (
    STOPS_KEY,
    FleetRecord,
    FleetUpdate,
    StopSwitches,
    UserMemory,
    decode_update,
    key_of,
)
from srmgate.model.operator_command import Command, Ruling
from srmgate.policy import Policy
from srmgate.sdk.kafka.reading import LONG_WAIT_MS, Reader
from srmgate.worker.inputs import InputRecord
from srmgate.worker.stored import Entry
from srmgate.worker.table import CachedTable

if TYPE_CHECKING:
    from srmgate.worker.assignment import Assignment

log = logging.getLogger(__name__)


def active_stops(table: CachedTable[FleetRecord]) -> frozenset[str]:
    """By the worker's clock, because a producer could give its record any timestamp."""
    stops = table[STOPS_KEY].state
    now_ms = int(time.time() * 1000)
    return stops.targets(now_ms) if isinstance(stops, StopSwitches) else frozenset()


def update_in(item: InputRecord) -> FleetUpdate | None:
    """Only workers write to the topic of updates, so a record that is not one is only logged."""
    try:
        return decode_update(item.record.value or b"")
    except StateError as error:
        log.error("Skipping offset %d:%d: %s", item.source[1], item.offset, error)
        return None


def apply_once(
    table: CachedTable[FleetRecord],
    policy: Policy,
    update: FleetUpdate | Command,
    item: InputRecord,
    clock_ms: int,
) -> FleetOutcome | None:
    """Returns None, and changes nothing, if the stored record already includes `item`."""
    key = key_of(update)
    try:
        entry = table[key]
    except StateError:
        # A damaged record must not keep an operator from resetting it.
        entry = Entry(UserMemory(), {})
    if item.offset <= entry.last_offsets.get(item.source, -1):
        return None
    try:
        outcome = apply_update(policy, entry.state, update, item.received_ms)
    except MemoryError:
        raise
    except Exception as error:
        # If the worker exited, every later owner would fail on the same record.
        cause = f"srmgate failed on this with {type(error).__name__}"
        log.error("%s, at offset %d:%d", cause, item.source[1], item.offset)
        command = update if isinstance(update, Command) else None
        return FleetOutcome(entry.state, ruling=Ruling(command, item.received_ms, refused=cause))
    if outcome.record is not None or entry.state is not None:
        offsets = entry.last_offsets | {item.source: item.offset}
        table[key] = Entry(outcome.record, offsets, clock_ms)
    return outcome


async def follow_other_owners(assignment: "Assignment") -> None:
    """Keep this worker's copy of the other workers' partitions up to date."""
    table, context = assignment.fleet, assignment.context
    others = set(range(context.layout.partitions)).difference(assignment.partitions)
    if not others:
        return
    async with Reader(context.connection, LONG_WAIT_MS) as reader:
        await table.restore(reader, [TopicPartition(table.changelog, each) for each in others])
