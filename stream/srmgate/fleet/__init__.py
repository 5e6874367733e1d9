"""Memory across sessions. `apply_update` is a pure function, as `core.decide` is."""

from collections.abc import Callable

from msgspec import Struct

from srmgate.core import NO_FLEET, FleetView
from srmgate.fleet import campaigns, commands, users
from srmgate.model.alert import Alert
from srmgate.model.fleet import (
    Campaign,
    FleetRecord,
    FleetUpdate,
    Sighting,
    UserMemory,
    UserUpdate,
    user_key,
)
from srmgate.model.operator_command import Command, Ruling
from srmgate.policy import Policy


class FleetOutcome(Struct, frozen=True, gc=False):
    """`record` is the same object if nothing changed. Only a command has a `ruling`."""

    record: FleetRecord | None
    alerts: tuple[Alert, ...] = ()
    ruling: Ruling | None = None


def apply_update(
    policy: Policy, record: FleetRecord | None, update: FleetUpdate | Command, received_ms: int
) -> FleetOutcome:
    """`record` is the one that is stored under `key_of(update)`."""
    if isinstance(update, UserUpdate):
        memory = record if isinstance(record, UserMemory) else UserMemory()
        return FleetOutcome(users.updated(memory, update, received_ms))
    if isinstance(update, Sighting):
        campaign = record if isinstance(record, Campaign) else Campaign()
        return FleetOutcome(*campaigns.with_sighting(policy, campaign, update, received_ms))
    return FleetOutcome(*commands.carry_out(policy, record, update, received_ms))


def view_of(
    user_id: str | None, stops: frozenset[str], read: Callable[[str], FleetRecord | None]
) -> FleetView:
    """What an event of this user meets. `read` gives the record that is stored under a key."""
    if not (user_id or stops):
        return NO_FLEET
    memory = read(user_key(user_id)) if user_id else None
    return FleetView(memory if isinstance(memory, UserMemory) else None, stops)
