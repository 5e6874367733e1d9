"""Judges a recorded session again, applying each operator's ruling after the turn it followed."""

from collections import deque
from collections.abc import Iterable

from srmgate.core import (
    NO_FLEET,
    CommandOutcome,
    FleetView,
    Outcome,
    apply_command,
    decide,
    refuse,
    unjudged,
    user_of,
)
from srmgate.importers.messages import EventOrError
from srmgate.model.errors import InvalidEventError
from srmgate.model.fleet import FleetUpdate
from srmgate.model.operator_command import Ruling
from srmgate.model.state import SessionState
from srmgate.model.verdict import Verdict
from srmgate.policy import Policy
from srmgate.sdk.local_fleet import LocalFleet


def fleet_view_of(verdict: Verdict) -> FleetView:
    """What a verdict has recorded of the memory across sessions."""
    return FleetView(None, frozenset(filter(None, [verdict.stop])), verdict.user_memory)


class SessionRerun:
    """With `fleet`, the session meets and adds to the memory of those that were rerun before it."""

    def __init__(
        self, policy: Policy, rulings: Iterable[Ruling] = (), fleet: LocalFleet | None = None
    ) -> None:
        self._fleet = fleet
        self.state = SessionState(key_id=policy.keyring.current_id)
        self.command_outcomes: list[CommandOutcome] = []
        self.is_erased = False
        self.is_retry = False
        """Whether the last event was an action that had been counted before."""
        self._pending_rulings = deque(rulings)
        self._states_before_rulings: list[SessionState] = []
        self._apply_due_rulings(policy)

    def process(
        self, policy: Policy, event: EventOrError, fleet: FleetView = NO_FLEET
    ) -> Verdict | None:
        return self.outcome_of(policy, event, fleet).verdict

    def outcome_of(
        self, policy: Policy, event: EventOrError, fleet: FleetView = NO_FLEET
    ) -> Outcome:
        """Judges the next event, and updates the session's state."""
        turn = self.state.turn
        if self._fleet and not isinstance(event, InvalidEventError):
            fleet = self._fleet.view(user_of(self.state, event.user_id), 0)
        outcome = _decide_or_refuse(policy, self.state, event, fleet)
        self.state, verdict = outcome.state or self.state, outcome.verdict
        self._apply_updates(policy, outcome.updates)
        self.is_retry = verdict is not None and 0 < verdict.turn <= turn
        if self.state.turn > turn:
            self._states_before_rulings.clear()
            self._apply_due_rulings(policy)
        return outcome

    def preview(self, policy: Policy, event: EventOrError, fleet: FleetView) -> Verdict | None:
        """The verdict that `event` would get now. The session's state does not change."""
        return _decide_or_refuse(policy, self.state, event, fleet).verdict

    def verdicts_before_rulings(self, policy: Policy, retry: EventOrError) -> list[Verdict]:
        """The verdicts that a retry would have got before each ruling on the current turn.

        A ruling records only the turn that it followed, and a retry does not advance the turn. So
        the recording does not show which of the two came first.
        """
        verdicts = (
            _decide_or_refuse(policy, state, retry).verdict for state in self._states_before_rulings
        )
        return [verdict for verdict in verdicts if verdict]

    def _apply_due_rulings(self, policy: Policy) -> None:
        while self._pending_rulings and self._pending_rulings[0].after_turn <= self.state.turn:
            ruling = self._pending_rulings.popleft()
            assert ruling.command is not None
            self._states_before_rulings.append(self.state)
            outcome = apply_command(policy, self.state, ruling.command, ruling.time)
            self.state = outcome.state or self.state
            self._apply_updates(policy, outcome.updates)
            self.is_erased |= ruling.command.type == "erase"
            self.command_outcomes.append(CommandOutcome(None, outcome.ruling, outcome.verdicts))

    def _apply_updates(self, policy: Policy, updates: Iterable[FleetUpdate]) -> None:
        if self._fleet:
            for update in updates:
                self._fleet.apply(policy, update, 0)


def _decide_or_refuse(
    policy: Policy, state: SessionState, event: EventOrError, fleet: FleetView = NO_FLEET
) -> Outcome:
    if isinstance(event, InvalidEventError):
        if event.stand_in:
            return _decide_or_refuse(policy, state, event.stand_in)
        return Outcome(None, refuse(policy, event))
    try:
        return decide(policy, state, event, 0, fleet)
    except MemoryError:
        raise
    except Exception as error:
        # A worker blocks an action that the gate fails on, and carries on. Doing the same here
        # reproduces its verdict.
        return _decide_or_refuse(policy, state, unjudged(event, error))
