"""The gate as middleware of a LangChain agent."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from srmgate.model.errors import SrmgateError
from srmgate.sdk.client import Client
from srmgate.sdk.json_values import arguments_as_json, optional_id, result_as_json
from srmgate.sdk.resume import SUMMARY, valid_events
from srmgate.sdk.session import Approver, RefusedError, Session, calling_session_id

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ToolCallRequest
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
    from langgraph.config import get_config
    from langgraph.errors import GraphBubbleUp
    from langgraph.types import Command
except ImportError as error:
    raise ImportError('this adapter needs LangChain: pip install "srmgate[langchain]"') from error

Reply = ToolMessage | Command[Any]


class GateMiddleware(AgentMiddleware):
    """Judges each tool call in the session that the run's `thread_id` names, for its `user_id`.

    `role`, `approve` and `gate` are as in `Session`. `agent_id` marks a sub-agent, whose input is
    never taken for the user's words.
    """

    def __init__(
        self,
        *,
        role: str | None = None,
        agent_id: str | None = None,
        approve: Approver | None = None,
        gate: Client | None = None,
    ) -> None:
        self._role, self._agent_id, self._approve, self._gate = role, agent_id, approve, gate

    def before_agent(self, state: AgentState[Any], runtime: object) -> None:
        session = self._session(state["messages"])
        if self._input_is_from_user():
            for message in _new_from_user(state["messages"]):
                session.user(str(message.text), event_id=message.id)

    async def abefore_agent(self, state: AgentState[Any], runtime: object) -> None:
        await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Reply]
    ) -> Reply:
        session = self._session(request.state["messages"])
        try:
            call_id = session.check(**_call_of(request))
        except RefusedError as refused:
            return _refusal(request, refused)
        try:
            with session.calling():
                reply = handler(request)
        except GraphBubbleUp:
            raise  # An interrupt pauses the tool, so there is no result yet.
        except Exception as error:
            session.result(call_id, f"Error: {error}")
            raise
        session.result(call_id, _content(reply))
        return reply

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Reply]]
    ) -> Reply:
        session = self._session(request.state["messages"])
        try:
            call_id = await session.acheck(**_call_of(request))
        except RefusedError as refused:
            return _refusal(request, refused)
        try:
            with session.calling():
                reply = await handler(request)
        except GraphBubbleUp:
            raise
        except Exception as error:
            await session.aresult(call_id, f"Error: {error}")
            raise
        await session.aresult(call_id, _content(reply))
        return reply

    def _input_is_from_user(self) -> bool:
        """False for a sub-agent, whose human messages were written by another agent."""
        # The checkpoint namespace lists the enclosing nodes, and last the current one. So it
        # reveals that this is a sub-agent even when the parent agent has no gate.
        nodes = get_config().get("configurable", {}).get("checkpoint_ns", "").split("|")
        is_in_a_tool = any(node.startswith("tools:") for node in nodes[:-1])
        return self._agent_id is None and calling_session_id.get() is None and not is_in_a_tool

    def _session(self, messages: Sequence[BaseMessage]) -> Session:
        configurable = get_config().get("configurable", {})
        id = calling_session_id.get() or configurable.get("thread_id")
        # A missing id is an error. If we made one up instead, it would differ at each turn, and the
        # gate would forget the conversation.
        if id is None or id == "":
            raise SrmgateError(
                "the gate cannot tell which conversation this is: "
                'run the agent with config={"configurable": {"thread_id": ...}}'
            )
        return Session(
            str(id),
            user_id=optional_id(configurable.get("user_id")),
            role=self._role,
            agent_id=self._agent_id,
            approve=self._approve,
            gate=self._gate,
            history=lambda: valid_events(_history(messages, self._input_is_from_user())),
        )


def _history(messages: Sequence[BaseMessage], input_is_from_user: bool) -> Iterator[dict[str, Any]]:
    """The fields of the events that the gate would have been sent for these messages."""
    asking, follows_a_tool = None, False
    for message in messages:
        match message:
            case AIMessage():
                asking, follows_a_tool = message, False
                for call in message.tool_calls:
                    yield {
                        "type": "action",
                        "call_id": _call_id(message, call["id"]),
                        "tool": call["name"],
                        "arguments": arguments_as_json(call["args"]),
                        "tool_spec": {},
                    }
            case ToolMessage():
                follows_a_tool = True
                yield _result(_call_id(asking, message.tool_call_id), message)
            case HumanMessage() if "lc_source" in message.additional_kwargs:
                yield _result(SUMMARY, message)
            # A tool can add human messages after its own.
            case HumanMessage() if follows_a_tool:
                yield _result("message", message)
            case HumanMessage() if input_is_from_user and not message.name:
                yield {"type": "user_message", "text": str(message.text)}


def _result(call_id: str | None, message: BaseMessage) -> dict[str, Any]:
    return {"type": "result", "call_id": call_id, "text": result_as_json(message.content)}


def _new_from_user(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The human messages that end a run's input. Earlier ones were sent in their own turn."""
    new = list(takewhile(lambda each: isinstance(each, HumanMessage), reversed(messages)))[::-1]
    if len(new) < len(messages) and isinstance(messages[-len(new) - 1], ToolMessage):
        # The previous run ended with a tool, which may have added human messages of its own.
        new = new[-1:]
    # By convention a message that an agent wrote has a `name`, and a summary has an `lc_source`.
    return [each for each in new if not each.name and "lc_source" not in each.additional_kwargs]


def _call_of(request: ToolCallRequest) -> dict[str, Any]:
    """The arguments for `Session.check`."""
    call, tool = request.tool_call, request.tool
    # LangChain's own MCP tools nest their annotations. `langchain-mcp-adapters` does not.
    match metadata := tool and tool.metadata:
        case {"mcp": {"tool": {"annotations": annotations}}}:
            pass
        case _:
            annotations = metadata
    messages = reversed(request.state["messages"])
    asking = next((each for each in messages if isinstance(each, AIMessage)), None)
    return {
        "tool": call["name"],
        "arguments": call["args"],
        "call_id": _call_id(asking, call["id"]),
        "tool_spec": {"description": tool and tool.description, "annotations": annotations},
    }


def _call_id(asking: AIMessage | None, tool_call_id: str | None) -> str:
    """Some models number their calls from zero in each message, so the message's id is added."""
    return f"{asking and asking.id}:{tool_call_id}"


def _refusal(request: ToolCallRequest, refused: RefusedError) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(str(refused), tool_call_id=call["id"], name=call["name"], status="error")


def _content(reply: object) -> object:
    """What a tool's reply gives the model to read."""
    match reply:
        case BaseMessage():
            return reply.content
        case Command(update={"messages": messages}):
            return _content(messages)
        case Command():
            return reply.update or ""
        case [only]:
            return _content(only)
        case [*several]:
            return [_content(each) for each in several]
    return reply
