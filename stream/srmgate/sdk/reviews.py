"""A host's side of a review: waiting for an operator, and finding an approval that came late."""

import asyncio
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from weakref import ref

from srmgate.model.errors import InvalidEventError, ServerError, SrmgateError
from srmgate.model.events import Action
from srmgate.model.verdict import Verdict
from srmgate.sdk.client import Client
from srmgate.sdk.outgoing import outgoing

Judged = tuple[Action, Verdict]
_Key = tuple[int, ref[Client], str | None]

# Asking again now and then outlasts a proxy's time limit, and lets a cancelled task's thread end.
_ASK_SECONDS = 10.0
_PAUSE_SECONDS = 0.5
_MAX_SESSIONS, _MAX_REFUSED = 1024, 8
# Apart from the loop's own few threads, which the sessions that are not waiting need.
_waiting = ThreadPoolExecutor(1024, "srmgate-review")
# Of the process, and not of a `Session`: adapters make one of those for each call.
_refused: dict[_Key, list[Judged]] = {}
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
        verdict = _ask_again(gate, action, verdict, wait)
    return verdict


async def aawait_ruling(gate: Client, action: Action, verdict: Verdict, seconds: float) -> Verdict:
    for wait in _stretches(seconds):
        if not verdict.awaits_review:
            break
        asked = _waiting.submit(_ask_again, gate, action, verdict, wait)
        verdict = await asyncio.wrap_future(asked)
    return verdict


def note_refusal(gate: Client, action: Action, verdict: Verdict) -> None:
    with _lock:
        refused = [*_refused.pop(_key(gate, action), ()), (action, verdict)]
        _refused[_key(gate, action)] = refused[-_MAX_REFUSED:]
        if len(_refused) > _MAX_SESSIONS:
            del _refused[next(iter(_refused))]


def late_approval(gate: Client, action: Action) -> Judged | None:
    """This very call, as it was refused before, if it has been approved since. Only once."""
    if _key(gate, action) not in _refused:
        return None
    still_held = _taken_like(gate, action)
    try:
        for held, first in tuple(still_held):
            verdict = gate.submit(held) or first
            if verdict.turn != first.turn:
                # The gate has forgotten them, and would count each as a new call, as it did this.
                still_held.clear()
                return held, verdict
            if not verdict.awaits_review:
                still_held.remove((held, first))
            if verdict.decision == "allow":
                return held, verdict
        return None
    finally:
        for each in still_held:
            note_refusal(gate, *each)


def _ask_again(gate: Client, action: Action, held: Verdict, wait: float) -> Verdict:
    """The ruling, or else `held`. A server that restarts keeps its reviews, so the wait goes on."""
    began = time.monotonic()
    try:
        verdict = gate.submit(action, wait=wait) or held
    except ServerError:
        verdict = held
    except SrmgateError:
        note_refusal(gate, action, held)
        raise
    # An `allow` that no operator gave is from a gate that has lost the session.
    if verdict.supersedes or verdict.decision == "block":
        return verdict
    time.sleep(max(0, began + min(wait, _PAUSE_SECONDS) - time.monotonic()))
    return held


def _key(gate: Client, action: Action) -> _Key:
    """Each fork would run the approved call once, and another gate would take it for a new one."""
    return os.getpid(), ref(gate), action.session_id


def _taken_like(gate: Client, action: Action) -> list[Judged]:
    try:
        call = action.role, action.agent_id, outgoing(action).digest
    except InvalidEventError:
        return []

    def is_alike(judged: Judged) -> bool:
        return (judged[0].role, judged[0].agent_id, judged[1].action_digest) == call

    with _lock:
        refused = _refused.get(_key(gate, action), [])
        taken = list(filter(is_alike, refused))
        refused[:] = [each for each in refused if not is_alike(each)]
    return taken


def _stretches(seconds: float) -> Iterator[float]:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        yield min(left, _ASK_SECONDS)
