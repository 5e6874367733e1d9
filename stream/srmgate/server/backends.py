"""Where the server gets its verdicts: the `Backend` interface, and the embedded backend.

The Kafka backend has its own module, so that a server with no brokers never imports aiokafka.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection
from typing import Protocol

from srmgate.console.feed import IndexFeed
from srmgate.console.records import EventLocation
from srmgate.model.alert import Alert
from srmgate.model.codec import encode_json
from srmgate.model.errors import InvalidEventError, SrmgateError
from srmgate.model.events import Event
from srmgate.model.fleet import StopSwitch
from srmgate.model.operator_command import Command, Ruling
from srmgate.model.verdict import Verdict
from srmgate.sdk.embedded import Gate
from srmgate.sdk.helper_processes import HelperError, helper_pool
from srmgate.sdk.large_events import LargeEvent
from srmgate.sdk.metrics import Metrics
from srmgate.sdk.policy_watch import CHECK_SECONDS, PolicyWatch
from srmgate.sdk.session_order import SessionOrder


class Backend(Protocol):
    metrics: Metrics
    watch: PolicyWatch
    text_is_gone: str
    """What the console shows for an event that `texts` can no longer return."""

    async def judge(self, event: Event | LargeEvent, raw: bytes, wait: float) -> Verdict | None:
        """The verdict on an action. A `review` waits up to `wait` seconds for an operator.

        Raises `InvalidEventError` for a large event that turns out to be invalid, once the error's
        `stand_in` has taken that event's place in the session's order.
        """

    async def refuse(self, error: InvalidEventError, raw: bytes) -> Verdict:
        """A `block` for an invalid action with a readable id. Otherwise raises `error`."""

    async def apply_command(self, command: Command) -> Ruling: ...

    async def stop_switches(self) -> list[StopSwitch]: ...

    async def why_not_ready(self) -> str | None: ...

    def texts(
        self, places: Collection[EventLocation]
    ) -> AsyncIterator[tuple[EventLocation, bytes]]:
        """The original JSON of each event at these locations that is still available."""

    def stop_waiting(self) -> None:
        """Return its `review` to each caller that waits for an operator, before a shutdown."""


async def follow_policy(watch: PolicyWatch) -> None:
    """Reload the policy in a thread. `Gate(reload=True)` would do it on the event loop."""
    while True:
        await asyncio.sleep(CHECK_SECONDS)
        await asyncio.to_thread(watch.refresh)


# After a storage failure the server reports "not ready" for this long only. A load balancer sends
# no events to such a server, so no later success could ever clear the state.
_UNREADY_SECONDS = 10


class EmbeddedBackend:
    """Judges events with a `Gate` in the server's own process."""

    text_is_gone = "The text is not kept: the server holds only the latest, in memory."

    def __init__(
        self, open_gate: Callable[[Callable[[Alert], None]], Gate], feed: IndexFeed
    ) -> None:
        """`open_gate` builds the gate, given the callback to use as its `on_alert`."""
        gate = open_gate(self._note_alert)
        self.watch = gate.watch
        self.metrics = Metrics(gate.watch)
        self.metrics.count_sessions = gate.count_sessions
        self.alert_listeners: list[Callable[[Alert], None]] = [feed.note_alert]
        self._gate, self._feed = gate, feed
        self.recent_events, self.publish = feed.recent_events, gate.publish
        # The gate keeps order too, but by blocking the caller, which the event loop cannot afford.
        self._order = SessionOrder()
        self._loop = asyncio.get_running_loop()
        self._unready_until = 0.0

    async def judge(self, event: Event | LargeEvent, raw: bytes, wait: float) -> Verdict | None:
        if not wait:
            return await self._judge_in_order(event, raw)
        with self._gate.waiters.register(event.session_id, event.event_id) as waiter:
            verdict = await self._judge_in_order(event, raw)
            answer = verdict and await waiter.wait_async(verdict, wait)
        if self._gate.must_judge_again(verdict, answer):
            return await self._judge_in_order(event, raw)
        return answer

    async def _judge_in_order(self, event: Event | LargeEvent, raw: bytes) -> Verdict | None:
        if not isinstance(event, LargeEvent) and event.session_id not in self._order.busy:
            return await self._judge_now(event, raw)
        async with self._order.lock_async(event.session_id):
            return await self._judge_now(event, raw)

    async def _judge_now(self, event: Event | LargeEvent, raw: bytes) -> Verdict | None:
        try:
            if isinstance(event, LargeEvent):
                threads = helper_pool().threads
                verdict, raw = await self._loop.run_in_executor(threads, self._judge_large, event)
            else:
                verdict = self._gate.judge(event)
        except InvalidEventError as error:
            if error.stand_in:
                self._feed.note(encode_json(error.stand_in), None, event.session_id)
            raise
        except HelperError:
            raise
        except SrmgateError:
            self._unready_until = time.monotonic() + _UNREADY_SECONDS
            raise
        self._feed.note(raw, verdict, event.session_id)
        return verdict

    def _judge_large(self, event: LargeEvent) -> tuple[Verdict | None, bytes]:
        """The verdict, and the event as the console must show it: with the role that was used."""
        verdict = self._gate.judge(event)
        if event.is_action and event.role:
            return verdict, helper_pool().call(len(event.raw), event.to_json)
        return verdict, event.raw

    async def refuse(self, error: InvalidEventError, raw: bytes) -> Verdict:
        self._feed.note_rejection(error)
        verdict = self._gate.refuse(error)
        self._feed.note(None, verdict)
        return verdict

    async def apply_command(self, command: Command) -> Ruling:
        async with self._order.lock_async(command.session_id):
            if command.type == "erase":  # It searches the stores, which may take long.
                outcome = await asyncio.to_thread(self._gate.apply_command, command)
                erased = {alert.unmapped.session_id for alert in outcome.alerts}
                self._feed.recent_events.erase(erased - {None})
            else:
                outcome = self._gate.apply_command(command)
        for verdict in outcome.verdicts:
            self._feed.note(None, verdict)
        return outcome.ruling

    async def stop_switches(self) -> list[StopSwitch]:
        return self._gate.stop_switches()

    async def why_not_ready(self) -> str | None:
        is_failing = time.monotonic() < self._unready_until
        return "sessions or alerts cannot be stored" if is_failing else None

    async def texts(
        self, places: Collection[EventLocation]
    ) -> AsyncIterator[tuple[EventLocation, bytes]]:
        for place in places:
            if raw := self._feed.recent_events.get(place):
                yield place, raw

    def stop_waiting(self) -> None:
        self._gate.waiters.stop()

    def _note_alert(self, alert: Alert) -> None:
        self.metrics.note_alert(alert)
        # Large events are judged in another thread, and the listeners belong to the event loop.
        for listener in self.alert_listeners:
            self._loop.call_soon_threadsafe(listener, alert)
