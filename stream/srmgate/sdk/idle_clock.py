"""The clock by which the gates and the console's index expire sessions."""

import time

MAX_CLOCK_STEP_MS = 120_000


class IdleClock:
    """The time by which sessions expire. It runs only while the process does.

    An expired session loses its risk, so a wrong clock must not be able to expire one. This clock
    therefore follows monotonic time, and moves at most `max_step_ms` between two readings, however
    long the process was frozen or its machine was paused.
    """

    def __init__(self, start_ms: int = 0, max_step_ms: float = MAX_CLOCK_STEP_MS) -> None:
        self._now_ms: float = start_ms
        self._max_step_ms = max_step_ms
        self._read_at = time.monotonic()

    def now_ms(self) -> int:
        previous, self._read_at = self._read_at, time.monotonic()
        step_ms = (self._read_at - previous) * 1000
        self._now_ms += step_ms if step_ms < self._max_step_ms else self._max_step_ms
        return int(self._now_ms)
