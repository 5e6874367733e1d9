"""Turn a chunk into the records to send and the sessions to store."""

import heapq
import logging
import traceback
from collections import defaultdict
from collections.abc import Iterable, Mapping

from srmgate.engine import decide, refuse
from srmgate.model.codec import MAX_EVENT_BYTES, decode_event
from srmgate.model.errors import InvalidEventError, StateError
from srmgate.model.events import Action, Event
from srmgate.model.state import SessionState
from srmgate.worker.arrival import Arrival
from srmgate.worker.outbox import Record
from srmgate.worker.rejection import Rejection
from srmgate.worker.stored import Source
from srmgate.worker.work import Work

log = logging.getLogger(__name__)

Decoded = tuple[Arrival, Event | InvalidEventError]


class Judgement(Work):
    def judge(self, arrivals: Iterable[Arrival], clocks: Mapping[int, int]) -> None:
        """`clocks` has the time of each partition whose sessions this worker holds."""
        sessions: defaultdict[str, list[Decoded]] = defaultdict(list)
        for arrival in arrivals:
            event = _decode(arrival)
            # An oversized record was not kept whole, so it cannot be forwarded.
            if event.session_id is None or arrival.record.size > MAX_EVENT_BYTES:
                self._judge_event(None, arrival, event)
            else:
                sessions[event.session_id].append((arrival, event))
        for session_id, events in sessions.items():
            home = self._layout.home_of(session_id)
            if home in clocks:
                self._judge_session(session_id, home, clocks[home], _in_order_sent(events))
                continue
            for arrival, _ in _in_order_sent(events):
                record = Record(session_id.encode(), arrival.record.value, arrival.origin_headers())
                self.output.add(self._topics.forwarded, home, record)

    def _judge_session(
        self, session_id: str, home: int, now_ms: int, events: list[Decoded]
    ) -> None:
        try:
            state, before = self._load(home, session_id)
        except StateError as error:
            # Left as it is: starting the session afresh would lift any block that it holds.
            log.error("Holding session %r: %s", session_id, error)
            for arrival, event in events:
                self._reject(arrival, _unjudged(event, str(error)))
            return
        counted = dict(before)
        for arrival, event in events:
            source = (arrival.topic_id, arrival.partition)
            if arrival.offset > counted.get(source, -1):
                state = self._judge_event(state, arrival, event)
                counted[source] = arrival.offset
        if counted != before:
            self._store(home, session_id, state, counted, now_ms)

    def _judge_event(
        self, state: SessionState | None, arrival: Arrival, event: Event | InvalidEventError
    ) -> SessionState | None:
        if isinstance(event, InvalidEventError):
            self._reject(arrival, event)
            return state
        try:
            outcome = decide(self._policy, state, event, arrival.received_ms)
        except MemoryError:
            raise
        except Exception as error:
            # `decide` is pure, so a restart would only meet the same fault, for ever. The
            # exception's own text stays out of the log, as it may quote the event.
            cause = f"srmgate failed on this event with {type(error).__name__}"
            frames = "".join(traceback.format_tb(error.__traceback__, limit=-20))
            log.error("%s, at offset %d:%d\n%s", cause, arrival.partition, arrival.offset, frames)
            self._reject(arrival, _unjudged(event, cause))
            return state
        if outcome.verdict is not None:
            self._publish_verdict(arrival, outcome.verdict)
            self._publish_alerts(arrival, outcome)
        return outcome.state

    def _reject(self, arrival: Arrival, error: InvalidEventError) -> None:
        strayed = arrival.topic_id == self._layout.found[self._topics.forwarded].id
        topic = self._topics.forwarded if strayed else self._topics.actions
        self._metrics.rejected += 1
        rejection = Rejection.of(topic, arrival, error)
        self._publish(self._topics.rejected, error.session_id, arrival, rejection)
        if verdict := refuse(self._policy, error):
            self._publish_verdict(arrival, verdict)


def _decode(arrival: Arrival) -> Event | InvalidEventError:
    if arrival.record.value is None:
        return InvalidEventError(arrival.record.flaw or "the record has no value")
    try:
        return decode_event(arrival.record.value)
    except InvalidEventError as error:
        return error
    except (ValueError, RecursionError) as error:
        return InvalidEventError(f"the event cannot be decoded: {type(error).__name__}")


def _unjudged(event: Event | InvalidEventError, cause: str) -> InvalidEventError:
    if isinstance(event, InvalidEventError):
        return event
    return InvalidEventError(
        cause,
        session_id=event.session_id,
        event_id=event.event_id,
        is_action=isinstance(event, Action),
    )


def _in_order_sent(events: list[Decoded]) -> list[Decoded]:
    """One session's events: by offset within a partition, and by timestamp between partitions."""
    if len(events) == 1:
        return events
    runs: defaultdict[Source, list[Decoded]] = defaultdict(list)
    for decoded in sorted(events, key=lambda decoded: decoded[0].offset):
        runs[decoded[0].topic_id, decoded[0].partition].append(decoded)
    return list(heapq.merge(*(runs[source] for source in sorted(runs)), key=_time_sent))


def _time_sent(decoded: Decoded) -> tuple[int, int, str]:
    """Within one millisecond, only ids that count up (e9, e10) can still tell the order."""
    arrival, event = decoded
    event_id = event.event_id or ""
    return arrival.received_ms, len(event_id), event_id
