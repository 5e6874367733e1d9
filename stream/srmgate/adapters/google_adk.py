"""The gate as a plugin of a Google ADK app."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import Any

from srmgate.model.events import Action
from srmgate.model.verdict import Verdict
from srmgate.sdk.client import Client
from srmgate.sdk.json_values import result_as_json, scoped_id
from srmgate.sdk.resume import valid_events
from srmgate.sdk.session import Approver, RefusedError, Session, calling_session_id, main_reasons

try:
    from google.adk.agents import InvocationContext
    from google.adk.plugins import BasePlugin
    from google.adk.sessions import Session as Conversation
    from google.adk.tools.base_tool import BaseTool
    from google.adk.tools.tool_context import ToolContext
    from google.genai.types import Content
except ImportError as error:
    raise ImportError('this adapter needs Google ADK: pip install "srmgate[google-adk]"') from error

# ADK asks its client for a confirmation or a credential with calls that the model never sees.
_CLIENT_REQUESTS = ("adk_request_confirmation", "adk_request_credential")


class _Refusal(dict[str, Any]):
    """ADK passes a refusal to `after_tool_callback` as if the tool had returned it."""


class GatePlugin(BasePlugin):
    """Judges each tool call of each agent of the app, in ADK's session and for its user.

    `role`, `approve` and `gate` are as in `Session`. With `ask_user`, a `review` pauses the run
    with ADK's request for confirmation.
    """

    def __init__(
        self,
        *,
        role: str | None = None,
        approve: Approver | None = None,
        ask_user: bool = False,
        gate: Client | None = None,
    ) -> None:
        super().__init__("srmgate")
        self._role, self._approve, self._ask_user, self._gate = role, approve, ask_user, gate

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: Content
    ) -> None:
        session = self._session(invocation_context.session)
        for event in _events(user_message, is_from_user=calling_session_id.get() is None):
            if event["type"] == "user_message":
                await asyncio.to_thread(session.user, event["text"])
            elif event["type"] == "result":  # The client's answer to a long-running tool.
                await session.aresult(event["call_id"], event["text"])

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        session = self._session(tool_context.session, tool_context)
        annotations = getattr(getattr(tool, "raw_mcp_tool", None), "annotations", None)
        spec = {"description": tool.description, "annotations": annotations and dict(annotations)}
        try:
            await session.acheck(
                tool.name, tool_args, call_id=_call_id(tool_context), tool_spec=spec
            )
        except RefusedError as refused:
            return _Refusal(error=str(refused))
        # ADK runs each call in a task of its own, so this applies to that tool's run only.
        calling_session_id.set(session.id)
        return None

    async def after_tool_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        result: dict[str, Any],
    ) -> None:
        if not isinstance(result, _Refusal):
            await self._report(tool_context, _unwrapped(result))

    async def on_tool_error_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        error: Exception,
    ) -> None:
        await self._report(tool_context, f"Error: {error}")

    async def _report(self, call: ToolContext, value: object) -> None:
        await self._session(call.session, call).aresult(_call_id(call), value)

    def _session(self, conversation: Conversation, call: ToolContext | None = None) -> Session:
        # ADK's session ids are unique only among one user's sessions with one app.
        own_id = scoped_id(conversation.app_name, conversation.user_id, conversation.id)
        caller = calling_session_id.get()
        return Session(
            caller or own_id,
            user_id=conversation.user_id,
            role=self._role,
            agent_id=call.agent_name if call else None,
            approve=partial(_ask_user, call) if call and self._ask_user else self._approve,
            gate=self._gate,
            history=lambda: valid_events(_history(conversation, input_is_from_user=caller is None)),
        )


def _ask_user(call: ToolContext, action: Action, verdict: Verdict) -> bool:
    if call.tool_confirmation:
        return call.tool_confirmation.confirmed
    call.request_confirmation(hint=main_reasons(verdict))
    call.actions.skip_summarization = True  # Or the model would be asked to go on at once.
    return False


def _call_id(call: ToolContext) -> str:
    """A workflow's tool node may have no call id."""
    return call.function_call_id or call.invocation_id


def _history(conversation: Conversation, input_is_from_user: bool) -> Iterator[dict[str, Any]]:
    for event in conversation.events:
        if event.content:
            yield from _events(event.content, input_is_from_user and event.author == "user")


def _events(content: Content, is_from_user: bool) -> Iterator[dict[str, Any]]:
    """The fields of the gate's events for one message."""
    parts = content.parts or ()
    for part in parts:
        if (call := part.function_call) and call.name not in _CLIENT_REQUESTS:
            fields = {"call_id": call.id, "tool": call.name, "arguments": call.args}
            yield {"type": "action", "tool_spec": {}, **fields}
        if (reply := part.function_response) and reply.name not in _CLIENT_REQUESTS:
            text = result_as_json(_unwrapped(reply.response))
            yield {"type": "result", "call_id": reply.id, "text": text}
    if is_from_user and (texts := [part.text for part in parts if part.text]):
        yield {"type": "user_message", "text": "\n".join(texts)}


def _unwrapped(response: object) -> object:
    """A response must be a dict, so a plain value is stored under `result` or `error`."""
    match response:
        case {"result": value, **rest} | {"error": value, **rest} if not rest:
            return value
    return response
