"""The sessions that have changed since the changelog was last written."""

from collections import defaultdict
from collections.abc import Callable

from msgspec import Struct

from srmgate.model.state import SessionState, decode_state, encode_state
from srmgate.worker.outbox import Record
from srmgate.worker.stored import Source, StoredSession, decode_stored, encode_stored, session_key

_MAX_UNSTORED = 4096


class Live(Struct, gc=False):
    """A `StoredSession`, decoded."""

    home: int
    state: SessionState | None
    counted: dict[Source, int]
    active_ms: int
    sources: set[Source]
    """Where the records came from that it includes and the store does not."""


class Sessions:
    def __init__(self, read: Callable[[int, bytes], bytes | None]) -> None:
        self._read = read
        self.unstored: dict[str, Live] = {}

    @property
    def is_full(self) -> bool:
        return len(self.unstored) >= _MAX_UNSTORED

    def open(self, session_id: str, home: int) -> Live:
        """Raises `StateError`. What the caller changes in it is stored, if it adds a source."""
        stored = decode_stored(self._read(home, session_key(session_id)))
        state = None if stored.state is None else decode_state(stored.state)
        live = self.unstored[session_id] = Live(home, state, stored.counted, 0, set())
        return live

    def take_changes(self) -> defaultdict[int, list[Record]]:
        changes = defaultdict(list)
        for session_id, live in self.unstored.items():
            if live.sources:
                state = None if live.state is None else encode_state(live.state)
                value = encode_stored(StoredSession(1, state, live.counted, live.active_ms))
                changes[live.home].append(Record(session_key(session_id), value))
        self.unstored = {}
        return changes
