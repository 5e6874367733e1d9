"""What a worker is about to make durable: records to publish, and sessions to store."""

import time
from collections import defaultdict
from collections.abc import Callable

from srmgate.engine import Obeyed, Outcome
from srmgate.model.codec import encode_json
from srmgate.model.state import SessionState, decode_state, encode_state
from srmgate.model.verdict import Verdict
from srmgate.worker.arrival import Arrival
from srmgate.worker.outbox import Outbox, Record
from srmgate.worker.site import Site
from srmgate.worker.stored import Source, StoredSession, decode_stored, encode_stored, session_key


class Work:
    """Nothing is written here. `output` must reach the broker before `changes` does."""

    def __init__(self, site: Site, read: Callable[[int, bytes], bytes | None]) -> None:
        self._policy = site.watch.policy
        self._layout = site.layout
        self._topics = site.layout.topics
        self._metrics = site.metrics
        self._read = read
        self._answered: defaultdict[int, int] = defaultdict(int)
        self.output = Outbox()
        self.changes: defaultdict[int, list[Record]] = defaultdict(list)

    def note_published(self) -> None:
        now = time.time()
        for received_ms, actions in self._answered.items():
            self._metrics.note_latency(max(0.0, now - received_ms / 1000), actions)

    def _load(self, home: int, session_id: str) -> tuple[SessionState | None, dict[Source, int]]:
        """The state, and the last offset that it includes from each source. Or `StateError`."""
        stored = decode_stored(self._read(home, session_key(session_id)))
        return None if stored.state is None else decode_state(stored.state), stored.counted

    def _store(
        self,
        home: int,
        session_id: str,
        state: SessionState | None,
        counted: dict[Source, int],
        now_ms: int,
    ) -> None:
        stored = StoredSession(1, None if state is None else encode_state(state), counted, now_ms)
        self.changes[home].append(Record(session_key(session_id), encode_stored(stored)))

    def _publish_verdict(self, arrival: Arrival, verdict: Verdict) -> None:
        self._metrics.note_verdict(verdict)
        self._answered[arrival.received_ms] += 1
        self._publish(self._topics.verdicts, verdict.session_id, arrival, verdict)

    def _publish_alerts(self, arrival: Arrival, outcome: Outcome | Obeyed) -> None:
        for alert in outcome.alerts:
            self._metrics.note_alert(alert)
            self._publish(self._topics.alerts, alert.unmapped.session_id, arrival, alert)

    def _publish(self, topic: str, session_id: str | None, arrival: Arrival, body: object) -> None:
        if session_id is None:
            key, partition = None, arrival.partition % self._layout.found[topic].partitions
        else:
            key, partition = session_id.encode(), self._layout.partition_for(topic, session_id)
        self.output.add(topic, partition, Record(key, encode_json(body)))
