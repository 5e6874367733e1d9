"""One conversation of an agent, as its host sees it."""

import asyncio
import inspect
import threading
import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, Self

from srmgate.model.errors import InvalidEventError, SrmgateError
from srmgate.model.events import Action, Result, UserMessage
from srmgate.model.verdict import Verdict
from srmgate.sdk import reviews
from srmgate.sdk.client import Client, connect
from srmgate.sdk.plain import plain_arguments, plain_result

Approver = Callable[[Action, Verdict], bool | Awaitable[bool]]

calling_session_id: ContextVar[str | None] = ContextVar("srmgate_caller", default=None)
"""Set by an adapter while a tool runs: an agent that starts there is that session's sub-agent."""

_entered: ContextVar[tuple[tuple["Session", object], ...]] = ContextVar(
    "srmgate_sessions", default=()
)
_connect_once = cache(connect)
_connecting = threading.Lock()


def main_reasons(verdict: Verdict) -> str:
    """The first few reasons, as sentences for a person or a model."""
    return " ".join(f"{reason.message}." for reason in verdict.reasons[:3])


class RefusedError(SrmgateError):
    """A tool call that must not run. The message is worded for the model."""

    def __init__(self, verdict: Verdict) -> None:
        is_review = verdict.decision == "review"
        held = "needs a person's approval" if is_review else "is blocked"
        until = " until you are told that it is approved" if is_review else ""
        super().__init__(
            f"This call did not run: it {held}. {main_reasons(verdict)} Do not retry it{until}. "
            "Do not seek the same end another way. Tell the user what you were about to do, "
            "and why."
        )
        self.verdict = verdict


class Session:
    """Sends a conversation's events to the gate, and in `with` those of `@guarded` tools.

    `id` resumes a conversation, or joins a parent's from a sub-agent with its own `agent_id`.
    `approve` is asked about each `review`, and only `True` lets the call run. With no `approve`, a
    call waits `wait` seconds for an operator. With no `gate`, all sessions share the one that
    `connect()` gives.
    """

    def __init__(
        self,
        id: str | None = None,
        *,
        role: str | None = None,
        agent_id: str | None = None,
        approve: Approver | None = None,
        wait: float | None = None,
        gate: Client | None = None,
    ) -> None:
        self.id = uuid.uuid4().hex if id is None else id
        self._role, self._agent_id, self._approve = role, agent_id, approve
        self._wait = 0 if approve else reviews.default_wait() if wait is None else wait
        with _connecting:
            self._gate = gate or _connect_once()

    def __enter__(self) -> Self:
        runner = _runner()
        # Generators share their caller's context, so all would be judged in the last session.
        if any(by == runner and each.id != self.id for each, by in _entered.get()):
            raise SrmgateError(
                "another session is still open in this thread or task. "
                "Leave `with session:` before a `yield`, and give a sub-agent its parent's id"
            )
        _entered.set((*_entered.get(), (self, runner)))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])

    def user(self, text: str, *, event_id: str | None = None) -> None:
        """Tell the gate what the user said. Never pass it the agent's words, or a tool's.

        With the host's own id for the message as `event_id`, a repeat counts once.
        """
        self._gate.submit(UserMessage(text=text, **self._ids(event_id)))

    def check(
        self, tool: str, arguments: Mapping[str, Any] | str, *, call_id: str | None = None
    ) -> str:
        """Raises `RefusedError` unless the call may run. Returns its id, for `result`."""
        action, verdict = self._judge(tool, arguments, call_id)
        if self._wait:
            verdict = reviews.await_ruling(self._gate, action, verdict, self._wait)
        if inspect.iscoroutine(approval := self._approval(action, verdict)):
            approval.close()
            raise TypeError("an async `approve` can only be asked about an async tool")
        return self._permitted(action, verdict, approval)

    async def acheck(
        self, tool: str, arguments: Mapping[str, Any] | str, *, call_id: str | None = None
    ) -> str:
        """`check` for an event loop, where `approve` may be a coroutine function."""
        action, verdict = await asyncio.to_thread(self._judge, tool, arguments, call_id)
        if self._wait:
            verdict = await reviews.aawait_ruling(self._gate, action, verdict, self._wait)
        approval = self._approval(action, verdict)
        if inspect.isawaitable(approval):
            approval = await approval
        return self._permitted(action, verdict, approval)

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Around a tool's run, so that an agent which it starts joins this session."""
        token = calling_session_id.set(self.id)
        try:
            yield
        finally:
            calling_session_id.reset(token)

    def result(self, call_id: str, value: object) -> None:
        """Tell the gate what a call returned, before the model sees it."""
        try:
            self._gate.submit(Result(call_id=call_id, text=plain_result(value), **self._ids()))
        except (InvalidEventError, TypeError, RecursionError) as error:
            raise SrmgateError(f"the tool ran, but its result is withheld: {error}") from error

    async def aresult(self, call_id: str, value: object) -> None:
        await asyncio.to_thread(self.result, call_id, value)

    def _judge(
        self, tool: str, arguments: Mapping[str, Any] | str, call_id: str | None = None
    ) -> tuple[Action, Verdict]:
        # A model may reuse a call id, so it is never the event's: that would replay an `allow`.
        ids = self._ids()
        call_id = call_id or ids["event_id"]
        action = Action(
            tool=tool, arguments=plain_arguments(arguments), role=self._role, call_id=call_id, **ids
        )
        if approved := reviews.late_approval(self._gate, action):
            return approved
        verdict = self._gate.submit(action)
        assert verdict is not None
        return action, verdict

    def _approval(self, action: Action, verdict: Verdict) -> object:
        return verdict.decision == "review" and self._approve and self._approve(action, verdict)

    def _permitted(self, action: Action, verdict: Verdict, approval: object) -> str:
        # Not truthiness: an answer of "no" is true.
        if verdict.decision != "allow" and approval is not True:
            if verdict.awaits_review:
                reviews.note_refusal(self._gate, action, verdict)
            raise RefusedError(verdict)
        return str(action.call_id)

    def _ids(self, event_id: str | None = None) -> dict[str, Any]:
        event_id = event_id or uuid.uuid4().hex
        return {"session_id": self.id, "event_id": event_id, "agent_id": self._agent_id}


def current_session() -> Session:
    if not (sessions := _entered.get()):
        raise SrmgateError("a guarded tool runs only inside `with Session(...):`, in that thread")
    return sessions[-1][0]


def _runner() -> object:
    try:
        return asyncio.current_task()
    except RuntimeError:
        return threading.current_thread()
