"""The gate in the caller's own process."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Lock, active_count
from typing import Any, Self, TypeVar

from msgspec.structs import replace

from srmgate.core import (
    DAY_MS,
    IDLE_DAYS,
    CommandOutcome,
    Outcome,
    apply_command,
    decide,
    refuse,
    user_of,
)
from srmgate.fleet.erasure import erased_user, for_session, stored_name
from srmgate.model.alert import Alert
from srmgate.model.codec import decode_event, encode_event
from srmgate.model.errors import InvalidEventError, StateError
from srmgate.model.events import Event
from srmgate.model.fleet import StopSwitch, decode_record
from srmgate.model.operator_command import Command, Ruling, raise_if_refused, to_command
from srmgate.model.state import SessionState, decode_state
from srmgate.model.verdict import Reason, Verdict
from srmgate.policy import Policy, load_policy
from srmgate.sdk.alert_file import append_alerts
from srmgate.sdk.large_events import (
    LARGE_BYTES,
    LargeEvent,
    decide_large,
    read_event,
    unjudged_event,
)
from srmgate.sdk.local_fleet import LocalFleet
from srmgate.sdk.policy_watch import PolicyWatch
from srmgate.sdk.remains import remains_on_disk
from srmgate.sdk.session_order import SessionOrder
from srmgate.sdk.stores import DiskStore, MemoryStore, Store, Value, get_unless_damaged
from srmgate.sdk.waiting import ReviewWaiters

# In a frozen application, or a server that embeds Python, `sys.executable` is another program.
_CAN_START_PYTHON = Path(sys.executable or "").name.lower().startswith("python")

_Outcome = TypeVar("_Outcome", Outcome, CommandOutcome)


class Gate:
    """Judges events with no broker. One gate may be shared between threads and tasks.

    `policy` is a file, a built-in name, or a dict with a file's keys; with `reload`, edits to the
    file apply within a second. Sessions live in memory, or in `data_dir`, where they outlive the
    process. One that is idle for `idle_days` is forgotten, unless it is blocked. Alerts are
    appended to the file `alerts`, and passed to `on_alert`.

    In a program with several threads, a large event is judged in a child process, so that it delays
    only its own session. With `isolate=False` the gate starts no process.
    """

    def __init__(
        self,
        policy: Policy | str | os.PathLike[str] | Mapping[str, Any] | None = None,
        *,
        data_dir: str | os.PathLike[str] | None = None,
        idle_days: float = IDLE_DAYS,
        reload: bool = False,
        alerts: str | os.PathLike[str] | None = None,
        on_alert: Callable[[Alert], object] | None = None,
        isolate: bool = True,
    ) -> None:
        if not idle_days > 0:
            raise ValueError("idle_days must be more than 0, or no session would be remembered")
        loaded = policy if isinstance(policy, Policy) else load_policy(policy)
        for path in filter(None, (data_dir, alerts)):
            loaded = loaded.protecting(path)
        self.waiters = ReviewWaiters()
        self._reloads, self._data_dir = reload, data_dir
        self._alert_file = None if alerts is None else Path(alerts).absolute()
        if self._alert_file:
            # Writing nothing shows now, instead of at the first alert, that the file is writable.
            append_alerts(self._alert_file, ())
        with ExitStack() as opened:
            idle = idle_days * DAY_MS
            self._store = _open_store(opened, data_dir, "sessions", decode_state, idle)
            self._fleet = LocalFleet(_open_store(opened, data_dir, "fleet", decode_record, idle))
            if data_dir is not None:
                # The store has locked the directory by now, so two gates cannot each make a secret.
                loaded = loaded.with_keyring(loaded.keyring.with_secret_in(data_dir))
            self._stores = opened.pop_all()
        self.watch = PolicyWatch(loaded)
        self._on_alert = on_alert
        self._isolates = isolate and _CAN_START_PYTHON
        self._lock = Lock()
        self._order = SessionOrder()

    @property
    def policy(self) -> Policy:
        return self.watch.policy

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release `data_dir` for another gate."""
        with self._lock:
            self._stores.close()

    def count_sessions(self) -> int:
        with self._lock:
            return self._store.count()

    def reasons_at(self, session_id: str, turn: int) -> tuple[Reason, ...]:
        """Why a recent action was held."""
        with self._lock:
            state = self._store.get(session_id)
        return state.retries.reasons.get(turn, ()) if state else ()

    def stop_switches(self) -> list[StopSwitch]:
        """The stop switches that are on."""
        return self._fleet.stops.active(_now_ms())

    def submit(self, event: Event | Mapping[str, Any], *, wait: float = 0) -> Verdict | None:
        """The verdict on an action, or None for any other event.

        If the verdict is `review`, waits up to `wait` seconds for an operator's answer.
        An invalid action with a readable `event_id` is blocked, with the cause as the reason.
        Any other invalid event raises `InvalidEventError`. If it is a result, its session
        remembers that the agent may have seen something that the gate could not read.
        """
        try:
            raw = encode_event(event)
            # With only one thread there is nobody to delay, and so no need for another process.
            is_isolated = len(raw) > LARGE_BYTES and self._isolates and active_count() > 1
            checked = read_event(raw) if is_isolated else decode_event(raw)
        except InvalidEventError as error:
            if error.stand_in:
                self.judge(error.stand_in)
            return self.refuse(error)
        try:
            if not wait:
                return self.judge(checked)
            with self.waiters.register(checked.session_id, checked.event_id) as waiter:
                verdict = self.judge(checked)
                answer = verdict and waiter.wait(verdict, wait)
            return self.judge(checked) if self.must_judge_again(verdict, answer) else answer
        except InvalidEventError as error:
            return self.refuse(error)

    def must_judge_again(self, first: Verdict | None, after_wait: Verdict | None) -> bool:
        """A stop switch may have been set during a wait, and it outranks an approval.

        A denial is final: its session may be erased, and would judge the call afresh.
        """
        is_approved = after_wait and after_wait != first and after_wait.decision == "allow"
        return bool(is_approved and self.stop_switches())

    def judge(self, event: Event | LargeEvent) -> Verdict | None:
        """`submit` for the result of `decode_event` or `read_event`.

        Raises `InvalidEventError` for a large event that turns out to be invalid, once the error's
        `stand_in` has been judged.
        """
        try:
            if isinstance(event, LargeEvent):
                outcome = self._judge_in_helper(event)
            else:
                outcome = self._judge_here(event)
        except StateError as error:
            return self.refuse(unjudged_event(event, error))
        if outcome.alerts:
            self._call_on_alert(outcome.alerts)
        return outcome.verdict

    def refuse(self, error: InvalidEventError) -> Verdict:
        """A `block` for an invalid action with a readable id. Otherwise raises `error`."""
        verdict = refuse(self.policy, error)
        if verdict is None:
            raise error
        return verdict

    def command(self, command: Command | Mapping[str, Any]) -> Ruling:
        """Carry out an operator's command. Raises `CommandError` if it is refused."""
        return raise_if_refused(self.apply_command(to_command(command)).ruling)

    def apply_command(self, command: Command) -> CommandOutcome:
        """`command` for one that is already validated. A refusal is returned, not raised."""
        if command.type == "erase":
            outcome = self._erase(command)
        elif command.target:
            outcome = self._apply_to_fleet(command)
        else:
            with self._order.lock(command.session_id), self._lock:
                state = self._store.get(command.session_id)
                outcome = apply_command(self.policy, state, command, _now_ms())
                outcome = self._save(command.session_id, outcome)
        for verdict in outcome.verdicts:
            self.waiters.deliver(verdict)
        self._call_on_alert(outcome.alerts)
        return outcome

    def publish(self, alert: Alert) -> None:
        """Put an alert that the caller has made on the record, beside the gate's own."""
        with self._lock:
            self._write_alerts((alert,))
        self._call_on_alert((alert,))

    def _apply_to_fleet(self, command: Command) -> CommandOutcome:
        with self._lock:
            done = self._fleet.apply(self.policy, command, _now_ms(), self._write_alerts)
        assert done.ruling is not None
        return CommandOutcome(None, done.ruling, alerts=done.alerts)

    def _erase(self, command: Command) -> CommandOutcome:
        """A user's memory goes last, since erasing each of their sessions adds to it."""
        if command.target:
            sessions = self._sessions_of_user(command)
            parts = [self._erase_session(for_session(command, each)) for each in sessions]
            parts.append(self._apply_to_fleet(command))
        else:
            parts = [self._erase_session(command)]
        with self._lock:
            self._fleet.erase_sightings(command)
        return CommandOutcome(
            None,
            replace(parts[-1].ruling, remains=remains_on_disk(self._data_dir, self._alert_file)),
            tuple(verdict for each in parts for verdict in each.verdicts),
            tuple(alert for each in parts for alert in each.alerts),
        )

    def _sessions_of_user(self, command: Command) -> Iterator[str]:
        """Holds the lock for one page at a time, so that events are judged meanwhile."""
        pages, user_id = self._store.search(stored_name(command)), erased_user(command)
        while True:
            with self._lock:
                if (keys := next(pages, None)) is None:
                    return
                states = {key: get_unless_damaged(self._store, key) for key in keys}
            yield from (key for key, state in states.items() if state and state.user_id == user_id)

    def _erase_session(self, command: Command) -> CommandOutcome:
        session_id = command.session_id
        with self._order.lock(session_id), self._lock:
            state = get_unless_damaged(self._store, session_id)
            outcome = self._save(session_id, apply_command(self.policy, state, command, _now_ms()))
            self._store.delete(session_id)
        return outcome

    def _judge_here(self, event: Event) -> Outcome:
        with self._lock:
            if event.session_id not in self._order.busy:
                return self._decide_and_save(event)
        with self._order.lock(event.session_id), self._lock:
            return self._decide_and_save(event)

    def _decide_and_save(self, event: Event) -> Outcome:
        state, now_ms = self._load(event.session_id), _now_ms()
        fleet = self._fleet.view(user_of(state, event.user_id), now_ms)
        return self._save(event.session_id, decide(self.watch.policy, state, event, now_ms, fleet))

    def _judge_in_helper(self, event: LargeEvent) -> Outcome:
        """Holds the session's lock throughout, but the gate's only to read and write the store."""
        with self._order.lock(event.session_id):
            with self._lock:
                state, now_ms = self._load(event.session_id), _now_ms()
                fleet = self._fleet.view(user_of(state, event.user_id), now_ms)
            try:
                outcome = decide_large(self.watch.policy, state, event, now_ms, fleet)
            except InvalidEventError as error:
                # Before the session's lock is released, or a waiting action would be judged first.
                if error.stand_in:
                    with self._lock:
                        self._decide_and_save(error.stand_in)
                raise
            with self._lock:
                return self._save(event.session_id, outcome)

    def _load(self, session_id: str | None) -> SessionState | None:
        """A session's state. The policy to judge it by is brought up to date too."""
        if self._reloads:
            self.watch.refresh_if_due()
        return self._store.get(session_id) if session_id else None

    def _save(self, session_id: str | None, outcome: _Outcome) -> _Outcome:
        """Returns the outcome with the alerts that its updates have raised."""
        # Alerts go first: a crash here repeats one, where the other order would lose it.
        if outcome.alerts:
            self._write_alerts(outcome.alerts)
        for update in outcome.updates:
            if alerts := self._fleet.apply(
                self.policy, update, _now_ms(), self._write_alerts
            ).alerts:
                outcome = replace(outcome, alerts=outcome.alerts + alerts)
        if session_id and outcome.state:
            self._store.put(session_id, outcome.state)
        return outcome

    def _write_alerts(self, alerts: tuple[Alert, ...]) -> None:
        if alerts and self._alert_file:
            append_alerts(self._alert_file, alerts)

    def _call_on_alert(self, alerts: tuple[Alert, ...]) -> None:
        if self._on_alert:
            for alert in alerts:
                self._on_alert(alert)


def _now_ms() -> int:
    return int(time.time() * 1000)


def _open_store(
    opened: ExitStack,
    data_dir: str | os.PathLike[str] | None,
    name: str,
    decode: Callable[[bytes], Value],
    idle_ms: float,
) -> Store[Value]:
    if data_dir is None:
        return MemoryStore(idle_ms)
    return opened.enter_context(closing(DiskStore(data_dir, name, decode, idle_ms)))
