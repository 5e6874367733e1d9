"""How many requests the server takes on at once. Past these limits it answers "try again" at once.

Only events count. Probes, operators' commands and the console are always served.
"""

import sys
from dataclasses import dataclass
from typing import Self

from starlette.exceptions import HTTPException

from srmgate.sdk.helper_processes import HUGE_BYTES
from srmgate.sdk.metrics import Metrics

MAX_CONNECTIONS = 8192

_MIB = 1024 * 1024
_FILES_FOR_OTHER_USES = 256
_RETRY_AFTER = {"Retry-After": "1"}


def connection_limit() -> int:
    """The connections that this process can keep open. It lifts its limit on open files."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource  # Windows has no such module.

    wanted = MAX_CONNECTIONS + _FILES_FOR_OTHER_USES
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (
        wanted if each == resource.RLIM_INFINITY else min(each, wanted) for each in limits
    )
    if soft < hard:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, limits[1]))
    return max(hard - _FILES_FOR_OTHER_USES, hard // 2)


@dataclass
class _Quota:
    """The room that is left for one kind of request."""

    requests: int
    body_bytes: int
    status: int
    what: str


class Capacity:
    """Each kind of request has its own quota, so that a flood of one leaves room for the others.

    Together they take less than all connections, which leaves some for probes and operators.
    """

    def __init__(self, connections: int, metrics: Metrics) -> None:
        ordinary, waiting = "events are in progress", "requests are waiting for an operator"
        self._metrics = metrics
        self._by_kind = {
            (False, False): _Quota(connections // 4, 32 * _MIB, 503, ordinary),
            (True, False): _Quota(connections // 16, 40 * _MIB, 503, f"large {ordinary}"),
            (False, True): _Quota(connections // 2, 32 * _MIB, 429, waiting),
            (True, True): _Quota(connections // 16, 32 * _MIB, 429, f"large {waiting}"),
        }

    def take(self, size: int, waits: bool) -> _Quota:
        """Takes room for one request, or raises the answer that turns it away."""
        quota = self._by_kind[size >= HUGE_BYTES, waits]
        if not quota.requests or size > quota.body_bytes:
            self._metrics.shed += 1
            raise HTTPException(quota.status, f"too many {quota.what}. Try again", _RETRY_AFTER)
        quota.requests -= 1
        quota.body_bytes -= size
        return quota


class Reservation:
    """One request's share of the capacity, for the length of a `with` block."""

    def __init__(self, capacity: Capacity, *, waits: bool) -> None:
        self._capacity, self._waits = capacity, waits
        self._quota: _Quota | None = None
        self._size = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._release()

    def grow_to(self, size: int) -> None:
        """Make room for a body of `size` bytes, or raise the answer that turns the request away."""
        if size > self._size:
            self._release()
            self._quota, self._size = self._capacity.take(size, self._waits), size

    def _release(self) -> None:
        if self._quota:
            self._quota.requests += 1
            self._quota.body_bytes += self._size
            self._quota = None
