"""The gate as a capability of a Pydantic AI agent."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from srmgate.model.errors import SrmgateError
from srmgate.model.events import Action
from srmgate.model.verdict import Verdict
from srmgate.sdk.client import Client
from srmgate.sdk.resume import valid_events
from srmgate.sdk.session import Approver, RefusedError, Session, calling_session_id, main_reasons

try:
    from pydantic_ai import ApprovalRequired, CallDeferred, RunContext, ToolDefinition, ToolFailed
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.exceptions import SkipToolExecution
    from pydantic_ai.messages import (
        ModelMessage,
        TextContent,
        ToolCallPart,
        ToolReturn,
        ToolReturnPart,
        UserContent,
        UserPromptPart,
    )
except ImportError as error:
    raise ImportError(
        'this adapter needs Pydantic AI: pip install "srmgate[pydantic-ai]"'
    ) from error


@dataclass(kw_only=True)
class GateCapability(AbstractCapability[Any]):
    """Judges each tool call in the session of the run's `conversation_id`, for its `user_id`.

    `role`, `approve` and `gate` are as in `Session`. `agent_id` marks a sub-agent, whose prompt is
    never taken for the user's words. With `ask_user`, a `review` pauses the run for approval.
    """

    role: str | None = None
    agent_id: str | None = None
    approve: Approver | None = None
    ask_user: bool = False
    gate: Client | None = None

    def get_ordering(self) -> CapabilityOrdering:
        # Other capabilities may rewrite a call's arguments, and the gate must see the final ones.
        return CapabilityOrdering(position="innermost")

    async def before_run(self, ctx: RunContext[Any]) -> None:
        if not self._input_is_from_user():
            return
        # A chat UI passes no prompt, and ends the history with the user's message instead.
        texts = [_text(ctx.prompt)] if ctx.prompt else _user_texts(ctx.messages[-1:])
        for text in texts:
            await asyncio.to_thread(self._session(ctx).user, text)

    async def before_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
    ) -> dict[str, Any]:
        annotations = (tool_def.metadata or {}).get("annotations")
        spec = {"description": tool_def.description, "annotations": annotations}
        session = self._session(ctx)
        await session.acheck(call.tool_name, args, call_id=call.tool_call_id, tool_spec=spec)
        calling_session_id.set(session.id)  # `wrap_tool_execute` restores it.
        return args

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        """`handler` runs `before_tool_execute` and then the tool."""
        session, caller = self._session(ctx), calling_session_id.get()
        try:
            value = await handler(args)
        except RefusedError as refused:
            raise ToolFailed(str(refused)) from refused
        except (ApprovalRequired, CallDeferred, SkipToolExecution, SrmgateError):
            raise  # The tool has not run, so there is no result.
        except Exception as error:
            await session.aresult(call.tool_call_id, f"Error: {error}")
            raise
        finally:
            calling_session_id.set(caller)
        shown = [value.return_value, value.content] if isinstance(value, ToolReturn) else value
        await session.aresult(call.tool_call_id, shown)
        return value

    def _input_is_from_user(self) -> bool:
        """False for a sub-agent, whose prompt was written by another agent."""
        return self.agent_id is None and calling_session_id.get() is None

    def _session(self, ctx: RunContext[Any]) -> Session:
        return Session(
            calling_session_id.get() or ctx.conversation_id,
            user_id=ctx.user_id or None,
            role=self.role,
            agent_id=self.agent_id,
            approve=partial(_ask_user, ctx) if self.ask_user else self.approve,
            gate=self.gate,
            history=lambda: valid_events(_history(ctx.messages, self._input_is_from_user())),
        )


def _ask_user(ctx: RunContext[Any], action: Action, verdict: Verdict) -> bool:
    if not ctx.tool_call_approved:
        raise ApprovalRequired(metadata={"reason": main_reasons(verdict)})
    return True


def _history(messages: Sequence[ModelMessage], is_from_user: bool) -> Iterator[dict[str, Any]]:
    """The fields of the events that the gate would have been sent for these messages."""
    for message in messages:
        for part in message.parts:
            match part:
                case ToolCallPart():
                    call = {"call_id": part.tool_call_id, "tool": part.tool_name, "tool_spec": {}}
                    yield {"type": "action", "arguments": part.args, **call}
                case ToolReturnPart():
                    text = part.model_response_str(wrap_if_error=False)
                    yield {"type": "result", "call_id": part.tool_call_id, "text": text}
                case UserPromptPart() if _answers_a_call(message):
                    yield {"type": "result", "call_id": "message", "text": _text(part.content)}
                case UserPromptPart() if is_from_user:
                    yield {"type": "user_message", "text": _text(part.content)}


def _answers_a_call(message: ModelMessage) -> bool:
    """In such a message, a user prompt may be the `content` of a tool's `ToolReturn`."""
    return any(isinstance(part, ToolReturnPart) for part in message.parts)


def _user_texts(messages: Sequence[ModelMessage]) -> list[str]:
    return [each["text"] for each in _history(messages, True) if each["type"] == "user_message"]


def _text(content: str | Sequence[UserContent]) -> str:
    if isinstance(content, str):
        return content
    parts = (each.content if isinstance(each, TextContent) else each for each in content)
    return "\n".join(each for each in parts if isinstance(each, str))
