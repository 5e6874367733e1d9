"""Run a chunk's events through `core`, and collect the records to publish.

A large event is judged in a helper process. It waits in the backlog meanwhile, with the later
events of its session, and the worker goes on with the other sessions.
"""

import asyncio
import logging
import traceback
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING, NoReturn, Self

from aiokafka import TopicPartition
from msgspec import Struct

from srmgate.core import FleetView, Outcome, decide, refuse, unjudged, user_of
from srmgate.fleet import view_of
from srmgate.model.errors import InvalidEventError, StateError
from srmgate.model.events import Event
from srmgate.model.fleet import FleetRecord
from srmgate.model.order import RecordPosition, in_order_sent
from srmgate.model.state import SessionState
from srmgate.policy import Policy
from srmgate.sdk.helper_processes import helper_pool
from srmgate.sdk.large_events import LargeEvent, decide_large, read_event, unjudged_event
from srmgate.worker.commit import Outbox
from srmgate.worker.fleet import active_stops
from srmgate.worker.inputs import InputRecord
from srmgate.worker.stored import Entry, Session

if TYPE_CHECKING:
    from srmgate.worker.assignment import Assignment

log = logging.getLogger(__name__)

MAX_QUOTED_BYTES = 64 * 1024
MAX_BACKLOG_BYTES = 64 * 1024 * 1024
"""Past this the worker reads no more input, and so all of its sessions wait."""

_OVERHEAD_BYTES = 1024

DecodedEvent = tuple[InputRecord, Event | LargeEvent | InvalidEventError]


class Rejection(Struct, frozen=True):
    """A message on the rejected topic. It says why a record could not be judged, and where it is.

    `value` is only the start of the record's value.
    """

    cause: str
    topic: str
    partition: int
    offset: int
    timestamp: int
    session_id: str | None
    event_id: str | None
    size: int
    value: str | None

    @classmethod
    def of(cls, topic: str, item: InputRecord, error: InvalidEventError) -> Self:
        raw = item.record.value
        return cls(
            # A parser's message may repeat a field name, which can be of any length.
            cause=str(error)[:1024],
            topic=topic,
            partition=item.source[1],
            offset=item.offset,
            timestamp=item.received_ms,
            session_id=error.session_id,
            event_id=error.event_id,
            size=item.record.size,
            value=None if raw is None else raw[:MAX_QUOTED_BYTES].decode(errors="backslashreplace"),
        )


class Judge:
    """Judges one chunk. It changes sessions and fills the outbox, and writes nothing."""

    def __init__(self, assignment: "Assignment", outbox: Outbox) -> None:
        context = assignment.context
        self._assignment, self._backlog, self._outbox = assignment, assignment.backlog, outbox
        self._policy, self._metrics = context.policy_watch.policy, context.metrics
        self._layout, self._topics = context.layout, context.layout.topics
        self._clocks = assignment.committer.clocks()
        self._stops = active_stops(assignment.fleet)
        self._found_misrouted = False
        self._session_id = ""
        self._sessionless: list[DecodedEvent] = []

    def route(self, records: Iterable[InputRecord]) -> dict[str, list[DecodedEvent]]:
        """The events to judge now for each of this worker's sessions, in the order sent.

        They include those of the backlog that can go on. Events of another worker's session are
        forwarded.
        """
        by_session: defaultdict[str, list[DecodedEvent]] = defaultdict(list)
        for item in records:
            event = item.record.read_with(read_event)
            if event.session_id is not None:
                by_session[event.session_id].append((item, event))
            else:
                self._sessionless.append((item, event))
        ours, actions_id = {}, self._layout.info[self._topics.actions].id
        for session_id, events in by_session.items():
            partition = self._layout.owner_partition(session_id)
            # A chunk keeps each partition's records together, so it is enough to check both ends.
            if not events[0][0].source == events[-1][0].source == (actions_id, partition):
                self._found_misrouted, events = True, in_order_sent(events, _position)
            if partition not in self._clocks:
                copies = [item.to_forward(session_id) for item, _ in events]
                self._outbox.records[self._topics.forwarded, partition] += copies
            elif session_id in self._backlog.sessions:
                self._backlog.add(session_id, events)
            else:
                ours[session_id] = events
        ready = self._backlog.ready()
        return ours | {each: events for each, events in ready.items() if each is not None}

    def needs_checkpoint(self, by_session: Mapping[str, list[DecodedEvent]]) -> bool:
        """Whether a crash could change these events' verdicts, unless all else is stored first."""
        assignment, sessions = self._assignment, self._assignment.sessions
        if self._found_misrouted and not assignment.has_misrouted:
            # This tells the next owner that other workers may still forward events for its
            # sessions, which commands must wait for.
            assignment.has_misrouted = True
            assignment.committer.update_metadata(has_misrouted=True)
            return True
        # After a crash, a session's unsaved events from one partition and these from another would
        # all be read again, perhaps in a different order.
        return assignment.has_misrouted and any(
            sessions[session_id].sources != {item.source}
            for session_id, events in by_session.items()
            if sessions.is_unsaved(session_id)
            for item, _ in events
        )

    def advance(self, session_id: str, session: Session, events: list[DecodedEvent]) -> Session:
        """The session after its events, as far as they can be judged without waiting."""
        self._session_id = session_id
        session.active_ms = self._clocks[self._layout.owner_partition(session_id)]
        if self._assignment.has_misrouted:
            session.sources = frozenset([item.source for item, _ in events])
        self._judge_until_large(session_id, session, events)
        return session

    def judge_sessionless(self) -> None:
        """Judge the events that `route` found to have no session."""
        for item, event in self._sessionless:
            if isinstance(event, LargeEvent):
                self._backlog.add(None, [(item, event)])
            else:
                self._judge_event(None, item, event)
        if None in self._backlog.sessions and (events := self._backlog.ready().get(None)):
            self._judge_until_large(None, Entry(None, {}), events)

    def refuse_all(self, session_id: str, events: list[DecodedEvent], error: StateError) -> None:
        """For a damaged session. It is kept, since starting afresh would lift any block on it."""
        log.error("Holding session %r: %s", session_id, error)
        for item, event in events:
            self._reject(item, unjudged_event(event, error))
        self._backlog.remove(session_id, len(events))

    def _judge_until_large(
        self, session_id: str | None, session: Session, events: list[DecodedEvent]
    ) -> None:
        """Stops before an event that needs a helper, and leaves the rest in the backlog."""
        backlog, last_offsets = self._backlog, session.last_offsets
        was_waiting = session_id in backlog.sessions
        for count, (item, event) in enumerate(events):
            if item.offset <= last_offsets.get(item.source, -1):
                continue
            if not isinstance(event, LargeEvent):
                session.state = self._judge_event(session.state, item, event)
            elif job := backlog.finished_job(session_id, item, session.state):
                self._metrics.note_event(event)
                session.state = self._take_outcome(session.state, item, job)
            elif isinstance(fleet := self._view_or_error(session.state, event), InvalidEventError):
                self._reject(item, fleet)
            else:
                if not was_waiting:
                    backlog.add(session_id, events)
                backlog.remove(session_id, count)
                backlog.start(session_id, self._policy, session.state, fleet)
                return
            last_offsets[item.source] = item.offset
        if was_waiting:
            backlog.remove(session_id, len(events))

    def _judge_event(
        self, state: SessionState | None, item: InputRecord, event: Event | InvalidEventError
    ) -> SessionState | None:
        """Returns the session's state after the event."""
        if isinstance(event, InvalidEventError):
            self._reject(item, event)
            return self._judge_event(state, item, event.stand_in) if event.stand_in else state
        self._metrics.note_event(event)
        try:
            outcome = decide(self._policy, state, event, item.received_ms, self._view(state, event))
        except MemoryError:
            raise
        except Exception as error:
            # `decide` is deterministic. If the worker exited, it would crash on this event again
            # after every restart, so it rejects the event and goes on.
            failure = unjudged(event, error)
            log_failure(failure, item, stack_of(error))
            return self._judge_event(state, item, failure)
        return self._add_outcome(item, outcome)

    def _view(self, state: SessionState | None, event: Event | LargeEvent) -> FleetView:
        """Raises `StateError` if the user's memory is damaged."""
        return view_of(user_of(state, event.user_id), self._stops, self._fleet_record)

    def _fleet_record(self, key: str) -> FleetRecord | None:
        return self._assignment.fleet[key].state

    def _view_or_error(
        self, state: SessionState | None, event: LargeEvent
    ) -> FleetView | InvalidEventError:
        try:
            return self._view(state, event)
        except StateError as error:
            return unjudged_event(event, error)

    def _take_outcome(
        self, state: SessionState | None, item: InputRecord, job: asyncio.Future[Outcome]
    ) -> SessionState | None:
        """`_judge_event` for an event that a helper has judged.

        A `HelperError` ends the worker, as its own lack of memory would. Rejecting the event
        instead would make its verdict depend on the machine.
        """
        try:
            return self._add_outcome(item, job.result())
        except InvalidEventError as error:
            for stack in getattr(error, "__notes__", ()):
                log_failure(error, item, stack)
            return self._judge_event(state, item, error)

    def _add_outcome(self, item: InputRecord, outcome: Outcome) -> SessionState | None:
        if outcome.verdict is not None:
            self._outbox.add_verdict(outcome.verdict, item)
        if outcome.alerts:
            self._outbox.add_alerts(outcome.alerts, item)
        if outcome.updates:
            self._outbox.add_updates(self._session_id, outcome.updates)
        return outcome.state

    def _reject(self, item: InputRecord, error: InvalidEventError) -> None:
        began_on_forwarded = item.source[0] == self._layout.info[self._topics.forwarded].id
        topic = self._topics.forwarded if began_on_forwarded else self._topics.actions
        self._metrics.note_rejection(error)
        rejection = Rejection.of(topic, item, error)
        self._outbox.add(self._topics.rejected, error.session_id, rejection, item)
        if verdict := refuse(self._policy, error):
            self._outbox.add_verdict(verdict, item)


def _position(decoded: DecodedEvent) -> RecordPosition:
    item, event = decoded
    return item.source, item.offset, item.received_ms, event.event_id


def stack_of(error: Exception) -> str:
    """The stack without the exception's message, which could quote a secret in the event."""
    return "".join(traceback.format_tb(error.__traceback__, limit=-20))


def log_failure(cause: object, item: InputRecord, stack: str) -> None:
    log.error("%s, at offset %d:%d\n%s", cause, item.source[1], item.offset, stack)


@dataclass
class _WaitingSession:
    events: deque[DecodedEvent] = field(default_factory=deque)
    job: asyncio.Future[Outcome] | None = None
    """The judging of the first event, which began with the session in `state`."""
    state: SessionState | None = None


class Backlog:
    """The events that wait for a helper. Those with no session wait together, under None.

    Nothing here is stored. No offset is committed past a waiting event, so the next owner reads it
    again, and skips what the other sessions' stored states already include.
    """

    def __init__(self) -> None:
        self.sessions: dict[str | None, _WaitingSession] = {}
        self.has_room, self.may_be_ready = asyncio.Event(), asyncio.Event()
        self._bytes = 0
        self.has_room.set()

    def first_offsets(self) -> dict[TopicPartition, int]:
        """The offset of the oldest waiting event, in each partition that has one."""
        first: dict[TopicPartition, int] = {}
        for waiting in self.sessions.values():
            for item, _ in waiting.events:
                offset = item.record.offset
                first[item.read_from] = min(offset, first.get(item.read_from, offset))
        return first

    def add(self, session_id: str | None, events: list[DecodedEvent]) -> None:
        self.sessions.setdefault(session_id, _WaitingSession()).events += events
        self._resize(events, 1)

    def remove(self, session_id: str | None, count: int) -> None:
        """Drop a session's first events, which have been judged, if it is waiting."""
        if waiting := self.sessions.get(session_id):
            self._resize([waiting.events.popleft() for _ in range(count)], -1)
            waiting.job = None
            self.may_be_ready.set()
            if not waiting.events:
                del self.sessions[session_id]

    def start(
        self, session_id: str | None, policy: Policy, state: SessionState | None, fleet: FleetView
    ) -> None:
        """Hand the session's first event, which is large, to a helper."""
        waiting = self.sessions[session_id]
        item, event = waiting.events[0]
        assert isinstance(event, LargeEvent)
        waiting.state = state
        waiting.job = asyncio.get_running_loop().run_in_executor(
            helper_pool().threads, decide_large, policy, state, event, item.received_ms, fleet
        )
        waiting.job.add_done_callback(self._note_finished)

    def finished_job(
        self, session_id: str | None, item: InputRecord, state: SessionState | None
    ) -> asyncio.Future[Outcome] | None:
        """The job for this event, unless a command or expiry has changed its session since."""
        waiting = self.sessions.get(session_id)
        is_current = waiting and waiting.events[0][0] is item and waiting.state == state
        return waiting.job if waiting and is_current else None

    def ready(self) -> dict[str | None, list[DecodedEvent]]:
        """For each session that no helper is working on, the events to go on with.

        They come from one input partition at a time: see `Judge.needs_checkpoint`.
        """
        return {
            session_id: _from_first_partition(waiting.events)
            for session_id, waiting in self.sessions.items()
            if waiting.job is None or waiting.job.done()
        }

    def cancel_jobs(self) -> None:
        for waiting in self.sessions.values():
            if waiting.job:
                waiting.job.cancel()

    def _note_finished(self, job: asyncio.Future[Outcome]) -> None:
        if not job.cancelled():
            job.exception()  # Otherwise asyncio would log the error of an outdated job.
        self.may_be_ready.set()

    def _resize(self, events: list[DecodedEvent], sign: int) -> None:
        self._bytes += sign * sum(item.record.size + _OVERHEAD_BYTES for item, _ in events)
        (self.has_room.set if self._bytes < MAX_BACKLOG_BYTES else self.has_room.clear)()


def _from_first_partition(events: deque[DecodedEvent]) -> list[DecodedEvent]:
    return list(takewhile(lambda each: each[0].source == events[0][0].source, events))


async def resume_backlog(assignment: "Assignment") -> NoReturn:
    """Give the agent an empty chunk whenever a session in the backlog can go on."""
    backlog = assignment.backlog
    while True:
        await backlog.may_be_ready.wait()
        backlog.may_be_ready.clear()
        if backlog.ready():
            await assignment.process(assignment.context.layout.topics.forwarded, [], {})
