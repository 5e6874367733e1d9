"""Removing entries from the tables: those that are idle, and those that an operator erases."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, TypeVar

from msgspec.structs import replace

from srmgate.core import DAY_MS
from srmgate.fleet.erasure import erased_user, for_session, stored_name, without_sightings
from srmgate.model.errors import StateError
from srmgate.model.fleet import CAMPAIGN_PREFIX
from srmgate.model.operator_command import Command
from srmgate.sdk.persistence import SWEEPS_PER_IDLE_TIME, expired_keys, keys_containing
from srmgate.worker.assignment import Assignment
from srmgate.worker.stored import Entry, decode_session
from srmgate.worker.table import CachedTable

_ENTRIES_PER_STEP = 1000

V = TypeVar("V")


async def expire_sessions(assignment: Assignment) -> NoReturn:
    """Sweep the partitions for idle sessions and users from time to time, and erase them.

    A sweep first waits until every event that was sent before it began is judged and stored.
    Otherwise it could erase a session whose next event has not been read yet, or whose verdicts a
    dead worker had published without storing the state.
    """
    committer, idle_ms = assignment.committer, assignment.context.settings.idle_days * DAY_MS
    while True:
        await asyncio.sleep(1)
        clocks = committer.clocks()
        since_sweeps = [clock - committer.metadata[n].swept_ms for n, clock in clocks.items()]
        if max(since_sweeps, default=-1) >= idle_ms / SWEEPS_PER_IDLE_TIME:
            await assignment.catch_up(all_workers=True)
            for partition, began_ms in clocks.items():
                for table in (assignment.sessions, assignment.fleet):
                    await _sweep(assignment, table, partition, began_ms - idle_ms)
                committer.update_metadata([partition], swept_ms=began_ms)
            committer.save_clocks()


async def _sweep(
    assignment: Assignment, table: CachedTable[Any], partition: int, cutoff_ms: float
) -> None:
    cursor: bytes | None = b""
    while cursor is not None:
        await asyncio.sleep(0)
        async with assignment.lock:
            page, cursor = table.read_page(partition, cursor, _ENTRIES_PER_STEP)
            idle = expired_keys(page, decode_session, cutoff_ms, table.format.decode_state)
            expired = [each for each in map(bytes.decode, idle) if not table.is_unsaved(each)]
            for key in expired:
                del table[key]
            # Store this before the next event is judged. Otherwise that event could get a
            # different verdict when it is judged again after a crash.
            if expired:
                await assignment.committer.checkpoint()


async def erase_in_partition(
    assignment: Assignment, command: Command, partition: int
) -> list[Command]:
    """Removes the sightings, and returns a command for each of the user's sessions.

    These can be in any partition, so every worker searches its own.
    It searches the disk, so the caller must have held the lock since the last checkpoint.
    """
    fleet = assignment.fleet
    async for key, entry in _search(fleet, partition, command, CAMPAIGN_PREFIX):
        if campaign := without_sightings(entry.state, command):
            fleet[key] = replace(entry, state=campaign)
    if not command.target:
        return []
    return [
        for_session(command, session_id)
        async for session_id, session in _search(assignment.sessions, partition, command, "")
        if session.state and session.state.user_id == erased_user(command)
    ]


async def _search(
    table: CachedTable[V], partition: int, command: Command, prefix: str
) -> AsyncIterator[tuple[str, Entry[V]]]:
    for keys in keys_containing(partial(table.read_page, partition), stored_name(command), prefix):
        for key in keys:
            with suppress(StateError):  # A damaged value does not say whose it is.
                yield key, table[key]
        await asyncio.sleep(0)
