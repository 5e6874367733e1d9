"""The gate in the caller's own process."""

import os
import time
from collections.abc import Callable, Mapping
from threading import Lock
from typing import Any, Self

from srmgate.engine import IDLE_DAYS, Outcome, decide, refuse
from srmgate.model.alert import Alert
from srmgate.model.codec import to_event
from srmgate.model.errors import InvalidEventError, StateError
from srmgate.model.events import Action, Event
from srmgate.model.verdict import Verdict
from srmgate.policy import Policy, load_policy
from srmgate.sdk.stores import DiskStore, MemoryStore, Store

_DAY = 24 * 60 * 60


class Gate:
    """Judges events with no broker. One gate may be shared between threads and tasks.

    `policy` is a file, `default`, `paper`, or a dict with a file's keys. Sessions live in memory,
    or in `data_dir`, where they outlive the process. One that is idle for `idle_days` is
    forgotten, unless it is blocked.
    """

    def __init__(
        self,
        policy: Policy | str | os.PathLike[str] | Mapping[str, Any] | None = None,
        *,
        data_dir: str | os.PathLike[str] | None = None,
        idle_days: float = IDLE_DAYS,
        on_alert: Callable[[Alert], object] | None = None,
    ) -> None:
        if not idle_days > 0:
            raise ValueError("idle_days must be more than 0, or no session would be remembered")
        self.policy = policy if isinstance(policy, Policy) else load_policy(policy)
        if data_dir is not None:
            self.policy = self.policy.protecting(data_dir)
        idle = idle_days * _DAY
        self._store: Store = MemoryStore(idle) if data_dir is None else DiskStore(data_dir, idle)
        self._on_alert = on_alert
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release `data_dir` for another gate."""
        with self._lock:
            self._store.close()

    def submit(self, event: Event | Mapping[str, Any]) -> Verdict | None:
        """The verdict on an action, or None for any other event.

        An invalid action that shows its `event_id` is blocked, with the cause as the reason.
        Any other invalid event raises `InvalidEventError`.
        """
        try:
            checked = to_event(event)
        except InvalidEventError as error:
            return self.refuse(error)
        return self.judge(checked)

    def judge(self, event: Event) -> Verdict | None:
        """`submit` for an event that `decode_event` has already checked."""
        try:
            outcome = self._decide(event)
        except StateError as error:
            ids = {"session_id": event.session_id, "event_id": event.event_id}
            return self.refuse(
                InvalidEventError(str(error), **ids, is_action=type(event) is Action)
            )
        if self._on_alert:
            for alert in outcome.alerts:
                self._on_alert(alert)
        return outcome.verdict

    def _decide(self, event: Event) -> Outcome:
        session_id = event.session_id
        with self._lock:
            now = time.time()
            state = self._store.get(session_id, now) if session_id else None
            outcome = decide(self.policy, state, event, int(now * 1000))
            if session_id and outcome.state:
                self._store.put(session_id, outcome.state, now)
        return outcome

    def refuse(self, error: InvalidEventError) -> Verdict:
        """The block for an invalid action that shows its id. Raises the error for any other."""
        verdict = refuse(self.policy, error)
        if verdict is None:
            raise error
        return verdict
