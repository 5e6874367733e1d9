"""The gate in the caller's own process."""

import os
import time
from collections.abc import Callable, Mapping
from threading import Lock
from typing import Any

from srmgate.engine import decide, refuse
from srmgate.model.alert import Alert
from srmgate.model.codec import to_event
from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Event
from srmgate.model.state import SessionState
from srmgate.model.verdict import Verdict
from srmgate.policy import Policy, load_policy


class Gate:
    """Judges events with no broker, and keeps each session's memory in this process.

    `policy` is a file, `default`, `paper`, or a dict with a file's keys. One gate may be shared
    between threads.
    """

    def __init__(
        self,
        policy: Policy | str | os.PathLike[str] | Mapping[str, Any] | None = None,
        *,
        on_alert: Callable[[Alert], object] | None = None,
    ) -> None:
        self.policy = policy if isinstance(policy, Policy) else load_policy(policy)
        self._on_alert = on_alert
        self._sessions: dict[str | None, SessionState] = {}
        self._lock = Lock()

    def submit(self, event: Event | Mapping[str, Any]) -> Verdict | None:
        """The verdict on an action, or None for any other event.

        An invalid action that shows its `event_id` is blocked, with the cause as the reason.
        Any other invalid event raises `InvalidEventError`.
        """
        try:
            checked = to_event(event)
        except InvalidEventError as error:
            if verdict := refuse(self.policy, error):
                return verdict
            raise
        return self.judge(checked)

    def judge(self, event: Event) -> Verdict | None:
        """`submit` for an event that `decode_event` has already checked."""
        received_ms = time.time_ns() // 1_000_000
        with self._lock:
            outcome = decide(self.policy, self._sessions.get(event.session_id), event, received_ms)
            if outcome.state is not None:
                self._sessions[event.session_id] = outcome.state
        if self._on_alert:
            for alert in outcome.alerts:
                self._on_alert(alert)
        return outcome.verdict
