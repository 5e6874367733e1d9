"""The gate as guardrails of an agent of the OpenAI Agents SDK."""

import asyncio
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, TypeVar

from srmgate.model.errors import SrmgateError
from srmgate.sdk.client import Client
from srmgate.sdk.session import Approver, RefusedError, Session, calling_session_id

try:
    from agents import (
        Agent,
        FunctionTool,
        GuardrailFunctionOutput,
        InputGuardrail,
        RunContextWrapper,
        ToolGuardrailFunctionOutput,
        ToolInputGuardrail,
        ToolInputGuardrailData,
        ToolOutputGuardrail,
        ToolOutputGuardrailData,
    )
    from agents.mcp import MCPServer
    from agents.tool_context import ToolContext
except ImportError as error:
    raise ImportError(
        'this adapter needs the OpenAI Agents SDK: pip install "srmgate[openai-agents]"'
    ) from error

Context = TypeVar("Context")

_NAME = "srmgate"


def guard(
    agent: Agent[Context],
    *,
    role: str | None = None,
    agent_id: str | None = None,
    approve: Approver | None = None,
    gate: Client | None = None,
    unjudged: Collection[str] = (),
) -> Agent[Context]:
    """Puts `agent`, and the agents that it hands off to or calls, behind the gate. Returns it.

    A run's session is the `session_id` of its context. `role`, `approve` and `gate` are as in
    `Session`. `agent_id` marks a sub-agent, whose input is never taken for the user's words.
    A tool that takes no guardrail is an error, unless `unjudged` names it.
    """
    team = [agent]
    for member in team:
        for other in _delegates(member):
            if _guard_of(other) is None and not any(other is each for each in team):
                team.append(other)
    for tool in (tool for member in team for tool in member.tools):
        if not isinstance(tool, FunctionTool) and tool.name not in unjudged:
            raise SrmgateError(
                f'the tool "{tool.name}" takes no guardrail, so the gate would not see its calls: '
                f'make it a function tool, or accept that with unjudged=["{tool.name}"]'
            )
    for member in team:
        _Guard(role, agent_id, approve, gate).attach(member)
    return agent


@dataclass(frozen=True)
class _Guard:
    role: str | None
    agent_id: str | None
    approve: Approver | None
    gate: Client | None

    def attach(self, agent: Agent[Any]) -> None:
        # In parallel with the model, a call could be judged before the request that it serves.
        listener = InputGuardrail(self, _NAME, run_in_parallel=False)
        agent.input_guardrails = [*_others(agent.input_guardrails), listener]
        # Copies, since another agent may share the tools.
        agent.tools = [copy(t) if isinstance(t, FunctionTool) else t for t in agent.tools]
        for source in (*agent.tools, *agent.mcp_servers):
            if isinstance(source, FunctionTool | MCPServer):
                # Nearest to the tool: the guardrail that rejects ends the list.
                source.tool_input_guardrails = [
                    *_others(source.tool_input_guardrails),
                    ToolInputGuardrail(self._judge, _NAME),
                ]
                source.tool_output_guardrails = [
                    ToolOutputGuardrail(self._report, _NAME),
                    *_others(source.tool_output_guardrails),
                ]

    async def __call__(
        self, run: RunContextWrapper[Any], agent: Agent[Any], items: str | list[Any]
    ) -> GuardrailFunctionOutput:
        """Passes on the user's part of a run's input."""
        session = self._session(run, agent)
        # The run of an agent that is a tool has the context of that call.
        is_inside_a_tool = calling_session_id.get() is not None or isinstance(run, ToolContext)
        if self.agent_id is None and not is_inside_a_tool:
            for text in _new_from_user(items):
                await asyncio.to_thread(session.user, text)
        return GuardrailFunctionOutput(output_info=None, tripwire_triggered=False)

    async def _judge(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        call = data.context
        session = self._session(call, data.agent)
        try:
            await session.acheck(
                call.qualified_tool_name, call.tool_arguments or {}, call_id=call.tool_call_id
            )
        except RefusedError as refused:
            return ToolGuardrailFunctionOutput.reject_content(str(refused), refused.verdict)
        # Each call has a task of its own, so this reaches the tool and ends with it.
        calling_session_id.set(session.id)
        return ToolGuardrailFunctionOutput.allow()

    async def _report(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        session = self._session(data.context, data.agent)
        await session.aresult(data.context.tool_call_id, data.output)
        return ToolGuardrailFunctionOutput.allow()

    def _session(self, run: RunContextWrapper[Any], agent: Agent[Any]) -> Session:
        # Agents with different roles may share one MCP server, and so its guardrails.
        own = _guard_of(agent) or self
        return Session(
            calling_session_id.get() or _session_id(run.context),
            role=own.role,
            agent_id=own.agent_id,
            approve=own.approve,
            gate=own.gate,
        )


def _guard_of(agent: Agent[Any]) -> _Guard | None:
    functions = (each.guardrail_function for each in agent.input_guardrails)
    return next((each for each in functions if isinstance(each, _Guard)), None)


def _others(guardrails: list[Any] | None) -> list[Any]:
    return [each for each in guardrails or () if each.name != _NAME]


def _delegates(agent: Agent[Any]) -> Iterator[Agent[Any]]:
    """The SDK has no public way from `handoff()` or `as_tool()` to the agent: tests pin these."""
    for each in (*agent.handoffs, *agent.tools):
        reference = getattr(each, "_agent_ref", None)
        other = reference() if reference else getattr(each, "_agent_instance", each)
        if isinstance(other, Agent):
            yield other


def _session_id(context: object) -> str:
    if isinstance(context, Mapping):
        id = context.get("session_id")
    else:
        id = getattr(context, "session_id", None)
    # An id made up here would forget the conversation at its next turn.
    if id is None or id == "":
        raise SrmgateError(
            "the gate cannot tell which conversation this is: run the agent with "
            'context={"session_id": ...}, or with a context object that has a session_id'
        )
    return str(id)


def _new_from_user(items: str | list[Any]) -> list[str]:
    """The user messages that end a run's input. Earlier ones were sent in their own turn."""
    if isinstance(items, str):
        return [items]
    new = takewhile(lambda item: item.get("role") == "user", reversed(items))
    return [_text(item["content"]) for item in new][::-1]


def _text(content: str | list[Any]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part.get("type") == "input_text")
