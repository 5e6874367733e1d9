"""Memory across sessions with no broker, for the embedded gate and for replay."""

from collections.abc import Callable

from srmgate.core import DAY_MS, IDLE_DAYS, NO_FLEET, FleetView
from srmgate.fleet import FleetOutcome, apply_update, view_of
from srmgate.fleet.erasure import stored_name, without_sightings
from srmgate.model.alert import Alert
from srmgate.model.errors import StateError
from srmgate.model.fleet import (
    CAMPAIGN_PREFIX,
    STOPS_KEY,
    FleetRecord,
    FleetUpdate,
    StopSwitches,
    UserMemory,
    key_of,
)
from srmgate.model.operator_command import Command
from srmgate.policy import Policy
from srmgate.sdk.stores import MemoryStore, Store, get_unless_damaged


class LocalFleet:
    """Each update applies at once. The caller must hold a lock around every call."""

    def __init__(self, store: Store[FleetRecord] | None = None) -> None:
        self._store: Store[FleetRecord] = store or MemoryStore(IDLE_DAYS * DAY_MS)
        stops = self._store.get(STOPS_KEY)
        self.stops = stops if isinstance(stops, StopSwitches) else StopSwitches()

    def view(self, user_id: str | None, now_ms: int) -> FleetView:
        stops = self.stops.targets(now_ms) if self.stops.switches else NO_FLEET.stops
        return view_of(user_id, stops, self._store.get)

    def apply(
        self,
        policy: Policy,
        update: FleetUpdate | Command,
        now_ms: int,
        publish: Callable[[tuple[Alert, ...]], object] = lambda _: None,
    ) -> FleetOutcome:
        """`publish` gets the alerts before the record is stored, so that a crash loses none."""
        key = key_of(update)
        try:
            record = self._store.get(key)
        except StateError:
            record = UserMemory()  # A damaged record must not keep an operator from resetting it.
        outcome = apply_update(policy, record, update, now_ms)
        publish(outcome.alerts)
        if outcome.record is not None:
            self._store.put(key, outcome.record)
        elif record is not None:
            self._store.delete(key)
        if isinstance(outcome.record, StopSwitches):
            self.stops = outcome.record
        return outcome

    def erase_sightings(self, command: Command) -> None:
        for keys in self._store.search(stored_name(command), CAMPAIGN_PREFIX):
            for key in keys:
                if campaign := without_sightings(get_unless_damaged(self._store, key), command):
                    self._store.put(key, campaign)
