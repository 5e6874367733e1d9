"""The gate as guardrails of an agent of the OpenAI Agents SDK."""

import asyncio
import inspect
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any, TypeVar

from msgspec.structs import replace

from srmgate.importers.messages import read_message
from srmgate.model.errors import InvalidEventError, SrmgateError
from srmgate.model.events import Action, Event, ToolSpec
from srmgate.sdk.client import Client
from srmgate.sdk.json_values import optional_id
from srmgate.sdk.session import Approver, RefusedError, Session, calling_session_id

try:
    from agents import (
        Agent,
        CustomTool,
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
    from agents.sandbox import SandboxAgent
    from agents.sandbox.capabilities import Capability, Filesystem, Shell, Skills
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
    trust_approvals: bool = False,
) -> Agent[Context]:
    """Puts `agent`, and the agents that it hands off to or calls, behind the gate. Returns it.

    A run's `session_id` and `user_id` are those of its context. `role`, `approve` and `gate` are as
    in `Session`. `agent_id` marks a sub-agent, whose input is never taken for the user's words. A
    tool that cannot be given a guardrail is an error, unless `unjudged` names it. With
    `trust_approvals`, a call that the user has approved through the SDK's `needs_approval` also
    passes a review.
    """
    team = _team(agent, lambda member: _guard_of(member) is None)
    for member in team:
        _check_tools_take_guardrails(member, unjudged)
    for member in team:
        _Guard(role, agent_id, approve, gate, unjudged, trust_approvals).attach(member)
    return agent


@dataclass(frozen=True)
class _Guard:
    role: str | None
    agent_id: str | None
    approve: Approver | None
    gate: Client | None
    unjudged: Collection[str]
    trust_approvals: bool

    def attach(self, agent: Agent[Any]) -> None:
        # If this ran in parallel with the model, a call could be judged before the gate had the
        # user's request.
        listener = InputGuardrail(self, _NAME, run_in_parallel=False)
        agent.input_guardrails = [*_without_ours(agent.input_guardrails), listener]
        # The tools are copied, because an agent that is not guarded may share them.
        agent.tools = [copy(t) if isinstance(t, FunctionTool) else t for t in agent.tools]
        for source in _tool_sources(agent):
            self._add_guardrails(source)
        if isinstance(agent, SandboxAgent):
            agent.capabilities = list(map(self._guarded_capability, agent.capabilities))

    async def __call__(
        self, run: RunContextWrapper[Any], agent: Agent[Any], items: str | list[Any]
    ) -> GuardrailFunctionOutput:
        """The input guardrail, which sends the user's new messages to the gate."""
        _check_still_guarded(agent)
        session = self._session(run, agent)
        # An agent made into a tool with `as_tool` runs with the `ToolContext` of that call.
        if self._input_is_from_user() and not isinstance(run, ToolContext):
            for text in _new_from_user(items):
                await asyncio.to_thread(session.user, text)
        return GuardrailFunctionOutput(output_info=None, tripwire_triggered=False)

    def _add_guardrails(self, source: FunctionTool | MCPServer) -> None:
        # The first guardrail to reject a call or an output skips the rest. So the gate comes last
        # for calls, to see only those that would run, and first for outputs.
        source.tool_input_guardrails = [
            *_without_ours(source.tool_input_guardrails),
            ToolInputGuardrail(partial(self._judge, source), _NAME),
        ]
        source.tool_output_guardrails = [
            ToolOutputGuardrail(self._report, _NAME),
            *_without_ours(source.tool_output_guardrails),
        ]

    def _guarded_capability(self, capability: Capability) -> Capability:
        """A sandbox makes its tools anew for each run, and passes them to `configure_tools`."""
        if not isinstance(capability, Shell | Filesystem) or _is_guarded(capability):
            return capability
        theirs = capability.configure_tools

        def add_gate(toolset: Any) -> None:
            if theirs:
                theirs(toolset)
            for tool in vars(toolset).values():
                if isinstance(tool, FunctionTool):
                    self._add_guardrails(tool)
                elif isinstance(tool, CustomTool):
                    tool.on_invoke_tool = partial(self._invoke, tool, tool.on_invoke_tool)

        return capability.model_copy(update={"configure_tools": add_gate})

    async def _invoke(
        self, tool: CustomTool, invoke: Callable[..., Any], call: ToolContext[Any], text: str
    ) -> Any:
        """Runs a sandbox's `apply_patch`, which takes no guardrail, behind the gate."""
        session, spec = self._session(call, call.agent), {"description": tool.description}
        try:
            call_id = await session.acheck(
                tool.name, {"input": text}, call_id=call.tool_call_id, tool_spec=spec
            )
        except RefusedError as refused:
            return str(refused)
        output = invoke(call, text)
        output = await output if inspect.isawaitable(output) else output
        await session.aresult(call_id, output)
        return output

    async def _judge(
        self, source: FunctionTool | MCPServer, data: ToolInputGuardrailData
    ) -> ToolGuardrailFunctionOutput:
        call = data.context
        session = self._session(call, data.agent)
        try:
            await session.acheck(
                call.qualified_tool_name,
                call.tool_arguments or {},
                call_id=call.tool_call_id,
                tool_spec=_definition(source, call.tool_name),
            )
        except RefusedError as refused:
            return ToolGuardrailFunctionOutput.reject_content(str(refused), refused.verdict)
        # The SDK runs each call in a task of its own, so this applies to that tool's run only.
        calling_session_id.set(session.id)
        return ToolGuardrailFunctionOutput.allow()

    async def _report(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        session = self._session(data.context, data.agent)
        await session.aresult(data.context.tool_call_id, data.output)
        return ToolGuardrailFunctionOutput.allow()

    def _input_is_from_user(self) -> bool:
        """False for a sub-agent, whose input was written by another agent."""
        return self.agent_id is None and calling_session_id.get() is None

    def _session(self, run: RunContextWrapper[Any], agent: object) -> Session:
        # Agents with different roles may share one MCP server, and so its guardrails.
        own = (_guard_of(agent) if isinstance(agent, Agent) else None) or self
        is_approved = own.trust_approvals and _user_approved(run)
        return Session(
            calling_session_id.get() or _session_id(run.context),
            user_id=_id_in(run.context, "user_id"),
            role=own.role,
            agent_id=own.agent_id,
            approve=(lambda *_: True) if is_approved else own.approve,
            gate=own.gate,
            history=lambda: _history(run.turn_input, own._input_is_from_user()),
        )


def _team(agent: Agent[Any], includes: Callable[[Agent[Any]], bool]) -> list[Agent[Any]]:
    """`agent`, and each agent that it can reach through agents that `includes` accepts."""
    team = [agent]
    for member in team:
        for other in _reachable_agents(member):
            if includes(other) and not any(other is each for each in team):
                team.append(other)
    return team


def _check_tools_take_guardrails(agent: Agent[Any], unjudged: Collection[str]) -> None:
    names = [tool.name for tool in agent.tools if not isinstance(tool, FunctionTool)]
    names += [each.type for each in _capabilities(agent) if _adds_unreachable_tools(each)]
    if name := next((name for name in names if name not in unjudged), None):
        raise SrmgateError(
            f'"{name}" takes no guardrail, so the gate would not see its calls: '
            f'make it a function tool, or accept that with unjudged=["{name}"]'
        )


def _check_still_guarded(agent: Agent[Any]) -> None:
    """Raises if a tool or an agent was added after `guard`, as `agent.clone(tools=...)` does."""
    for member in _team(agent, lambda _: True):
        parts = *_tool_sources(member), *_capabilities(member)
        if (own := _guard_of(member)) is None or not all(map(_is_guarded, parts)):
            raise SrmgateError(
                f'the agent "{member.name}" has tools that the gate would not see: '
                "call guard() on it after you add a tool or a handoff"
            )
        _check_tools_take_guardrails(member, own.unjudged)


def _tool_sources(agent: Agent[Any]) -> list[FunctionTool | MCPServer]:
    return [*(tool for tool in agent.tools if isinstance(tool, FunctionTool)), *agent.mcp_servers]


def _capabilities(agent: Agent[Any]) -> Sequence[Capability]:
    return agent.capabilities if isinstance(agent, SandboxAgent) else ()


def _adds_unreachable_tools(capability: Capability) -> bool:
    if isinstance(capability, Skills) and capability.lazy_from is None:
        return False
    return type(capability).tools not in (Capability.tools, Shell.tools, Filesystem.tools)


def _is_guarded(part: FunctionTool | MCPServer | Capability) -> bool:
    if isinstance(part, Shell | Filesystem):
        return getattr(part.configure_tools, "__module__", None) == __name__
    if isinstance(part, Capability):
        return True
    return any(each.name == _NAME for each in part.tool_input_guardrails or ())


def _history(items: list[Any], input_is_from_user: bool) -> Iterator[Event]:
    """The events of a run's input, which includes the history that the SDK's session has stored."""
    for item in items:
        for event in read_message(item, "item", {}, from_user=input_is_from_user):
            if isinstance(event, Action):
                yield replace(event, tool_spec=ToolSpec())
            elif not isinstance(event, InvalidEventError):
                yield event


def _guard_of(agent: Agent[Any]) -> _Guard | None:
    functions = (each.guardrail_function for each in agent.input_guardrails)
    return next((each for each in functions if isinstance(each, _Guard)), None)


def _definition(source: FunctionTool | MCPServer, name: str) -> dict[str, Any]:
    if isinstance(source, FunctionTool):
        annotations = source.mcp_annotations
        return {"description": source.description, "annotations": annotations and dict(annotations)}
    # With `include_server_in_tool_names`, the server's name comes before the tool's.
    listed = {tool.name: tool for tool in source.cached_tools or ()}
    tool = listed.get(name) or listed.get(name.partition("__")[2])
    return tool.model_dump(include={"description", "annotations"}) if tool else {}


def _user_approved(call: RunContextWrapper[Any]) -> bool:
    """Whether the user approved this very call.

    An `always_approve` does not count, since it also covers calls that the user never saw.
    """
    return (
        isinstance(call, ToolContext)
        and call.is_tool_approved(call.qualified_tool_name, call.tool_call_id) is True
        and call.is_tool_approved(call.qualified_tool_name, uuid.uuid4().hex) is not True
    )


def _without_ours(guardrails: list[Any] | None) -> list[Any]:
    return [each for each in guardrails or () if each.name != _NAME]


def _reachable_agents(agent: Agent[Any]) -> Iterator[Agent[Any]]:
    """The agents that `agent` hands off to, or calls as tools.

    The SDK has no public way to get the agent back from `handoff()` or `as_tool()`, so this reads
    two private attributes. A test fails if they change.
    """
    for each in (*agent.handoffs, *agent.tools):
        reference = getattr(each, "_agent_ref", None)
        other = reference() if reference else getattr(each, "_agent_instance", each)
        if isinstance(other, Agent):
            yield other


def _id_in(context: object, name: str) -> str | None:
    return optional_id(
        context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)
    )


def _session_id(context: object) -> str:
    # A missing id is an error. If we made one up instead, it would differ at each turn, and the
    # gate would forget the conversation.
    if (id := _id_in(context, "session_id")) is None:
        raise SrmgateError(
            "the gate cannot tell which conversation this is: run the agent with "
            'context={"session_id": ...}, or with a context object that has a session_id'
        )
    return id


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
