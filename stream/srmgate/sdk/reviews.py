"""A host's side of a review: waiting for an operator, and finding an approval that came late."""

import asyncio
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

from srmgate.model.errors import InvalidEventError, SrmgateError
from srmgate.model.events import Action
from srmgate.model.verdict import Verdict
from srmgate.sdk.client import Client
from srmgate.sdk.outgoing import outgoing

Judged = tuple[Action, Verdict]

# Asking again now and then outlasts a proxy's time limit, and lets a cancelled task's thread end.
_ASK_SECONDS = 10.0
_MAX_SESSIONS, _MAX_REFUSED = 1024, 8
# Apart from the loop's own few threads, which the sessions that are not waiting need.
_waiting = ThreadPoolExecutor(1024, "srmgate-review")
# Of the process, and not of a `Session`: adapters make one of those for each call.
_refused: dict[str | None, list[Judged]] = {}
_lock = Lock()


def default_wait() -> float:
    try:
        return float(os.environ.get("SRMGATE_WAIT") or 0)
    except ValueError:
        raise SrmgateError("SRMGATE_WAIT must be a number of seconds") from None


def await_ruling(gate: Client, action: Action, verdict: Verdict, seconds: float) -> Verdict:
    for wait in _stretches(seconds):
        if not verdict.awaits_review:
            break
        verdict = gate.submit(action, wait=wait) or verdict
    return verdict


async def aawait_ruling(gate: Client, action: Action, verdict: Verdict, seconds: float) -> Verdict:
    for wait in _stretches(seconds):
        if not verdict.awaits_review:
            break
        ruled = await asyncio.wrap_future(_waiting.submit(gate.submit, action, wait=wait))
        verdict = ruled or verdict
    return verdict


def note_refusal(action: Action, verdict: Verdict) -> None:
    with _lock:
        refused = [*_refused.pop(action.session_id, ()), (action, verdict)]
        _refused[action.session_id] = refused[-_MAX_REFUSED:]
        if len(_refused) > _MAX_SESSIONS:
            del _refused[next(iter(_refused))]


def late_approval(gate: Client, action: Action) -> Judged | None:
    """This very call, as it was refused before, if it has been approved since. Only once."""
    for earlier in _taken_like(action) if action.session_id in _refused else ():
        held, first = earlier
        verdict = gate.submit(held) or first
        # With another turn, the gate had forgotten it, and has judged the call afresh.
        if verdict.decision == "allow" or verdict.turn != first.turn:
            return held, verdict
        if verdict.awaits_review:
            note_refusal(held, verdict)
    return None


def _taken_like(action: Action) -> list[Judged]:
    try:
        call = action.role, outgoing(action).digest
    except InvalidEventError:
        return []

    def is_alike(judged: Judged) -> bool:
        return (judged[0].role, judged[1].action_digest) == call

    with _lock:
        refused = _refused.get(action.session_id, [])
        taken = list(filter(is_alike, refused))
        refused[:] = [each for each in refused if not is_alike(each)]
    return taken


def _stretches(seconds: float) -> Iterator[float]:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        yield min(left, _ASK_SECONDS)
