"""Run conversations in an agent framework, with and without the gate, and print µs per call.

Each framework's function takes a request, its calls and whether to use the gate, and returns the
function to time. The models are scripts, and the tools only return the recorded text.
"""

import asyncio
import json
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import Any

from benchmarks.speed.programs.stopwatch import CANARY
from srmgate import RefusedError, Session, guarded

Calls = list[tuple[str, dict[str, Any], str]]
Run = Callable[[], object]

# Answers each call with the text in its `_meta`, a field that the gate does not read.
MCP_SERVER = """
import json, sys
for line in sys.stdin:
    call = json.loads(line)
    content = [{"type": "text", "text": call["params"]["_meta"]["text"]}]
    answer = {"jsonrpc": "2.0", "id": call["id"], "result": {"content": content}}
    print(json.dumps(answer), flush=True)
"""


def recorded(calls: Calls, name: str) -> Callable[..., str]:
    def tool(**given: Any) -> str:
        return next((text for *call, text in calls if call == [name, given]), "")

    tool.__name__ = name
    return tool


def python(request: str, calls: Calls, gated: bool) -> Run:
    tools = {name: recorded(calls, name) for name, _, _ in calls}
    tools = {name: guarded(tool) if gated else tool for name, tool in tools.items()}

    def call(name: str, arguments: dict[str, Any]) -> str:
        try:
            return tools[name](**arguments)
        except RefusedError as refused:
            return str(refused)

    def run() -> object:
        with Session() if gated else nullcontext() as session:
            if session:
                session.user(request)
            return [call(name, arguments) for name, arguments, _ in calls]

    return run


def langchain(request: str, calls: Calls, gated: bool) -> Run:
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.tools import StructuredTool

    from srmgate.adapters.langchain import GateMiddleware

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, *_: Any, **__: Any) -> Any:
            return self

    turns = [
        AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": uuid.uuid4().hex}])
        for name, arguments, _ in calls
    ]
    tools = [
        StructuredTool(name=name, func=recorded(calls, name), args_schema={"type": "object"})
        for name in _names(calls)
    ]
    model = Scripted(messages=iter([*turns, AIMessage("Done.")]))
    agent: Any = create_agent(model, tools, middleware=[GateMiddleware()] if gated else [])
    config = {"configurable": {"thread_id": uuid.uuid4().hex}}
    return lambda: agent.invoke({"messages": [request]}, config)


def openai_agents(request: str, calls: Calls, gated: bool) -> Run:
    import agents
    from agents.testing import ScriptedModel, assistant_message, function_call

    from srmgate.adapters.openai_agents import guard

    async def invoke(context: Any, arguments: str) -> str:
        return recorded(calls, context.tool_name)(**json.loads(arguments))

    agents.set_tracing_disabled(True)
    turns = [[function_call(*call[:2], call_id=uuid.uuid4().hex)] for call in calls]
    tools: list[Any] = [
        agents.FunctionTool(name, "-", {"type": "object"}, invoke, strict_json_schema=False)
        for name in _names(calls)
    ]
    model = ScriptedModel([*turns, [assistant_message("Done.")]])
    agent = agents.Agent("main", model=model, tools=tools)
    agent, context = guard(agent) if gated else agent, {"session_id": uuid.uuid4().hex}
    run = agents.Runner.run_sync
    return lambda: run(agent, request, context=context, max_turns=len(calls) + 1).new_items


def pydantic_ai(request: str, calls: Calls, gated: bool) -> Run:
    from pydantic_ai import Agent, Tool, UsageLimits
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from srmgate.adapters.pydantic_ai import GateCapability

    turns = iter([*(ToolCallPart(*call[:2]) for call in calls), TextPart("Done.")])
    schema = {"type": "object", "properties": {}}
    agent = Agent(
        FunctionModel(lambda *_: ModelResponse([next(turns)])),
        tools=[
            Tool.from_schema(recorded(calls, name), name, "-", schema) for name in _names(calls)
        ],
        capabilities=[GateCapability()] if gated else [],
    )
    limits = UsageLimits(request_limit=None)
    return lambda: agent.run_sync(request, usage_limits=limits).all_messages()


def google_adk(request: str, calls: Calls, gated: bool) -> Run:
    from google.adk import Agent, Runner
    from google.adk.apps import App
    from google.adk.models import BaseLlm, LlmResponse
    from google.adk.sessions import InMemorySessionService
    from google.adk.tools import BaseTool
    from google.genai import types

    from srmgate.adapters.google_adk import GatePlugin

    turns = (types.Part.from_function_call(name=name, args=given) for name, given, _ in calls)

    class Scripted(BaseLlm):
        async def generate_content_async(self, *_: Any, **__: Any) -> Any:
            yield LlmResponse(content=types.ModelContent(next(turns, "Done.")))

    class Recorded(BaseTool):
        def _get_declaration(self) -> Any:
            return types.FunctionDeclaration(name=self.name)

        async def run_async(self, *, args: Any, tool_context: Any) -> str:
            return recorded(calls, self.name)(**args)

    tools: list[Any] = [Recorded(name=name, description="-") for name in _names(calls)]
    agent = Agent(name="main", model=Scripted(model="scripted"), tools=tools)
    app = App(name="app", root_agent=agent, plugins=[GatePlugin()] if gated else [])
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    ids = {"user_id": uuid.uuid4().hex, "session_id": "s1"}

    async def run() -> object:
        message = types.UserContent(request)
        return [event async for event in runner.run_async(new_message=message, **ids)]

    return lambda: asyncio.run(run())


def _names(calls: Calls) -> set[str]:
    return {name for name, _, _ in calls}


@cache
def _mcp_server(gated: bool) -> Any:
    proxy = [sys.executable, "-m", "srmgate", "mcp", "--"] if gated else []
    command = [*proxy, sys.executable, "-c", MCP_SERVER]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def mcp(_: str, calls: Calls, gated: bool) -> Run:
    """All calls share one session, as they do in a proxy. Servers exit when their input closes."""
    server = _mcp_server(gated)

    def call(name: str, arguments: dict[str, Any], text: str) -> object:
        params = {"name": name, "arguments": arguments, "_meta": {"text": text}}
        message = {"jsonrpc": "2.0", "id": uuid.uuid4().hex, "method": "tools/call"}
        print(json.dumps(message | {"params": params}), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"]

    return lambda: [call(*each) for each in calls]


def micros_per_call(run: Run, calls: Calls) -> float:
    """Wall time, because an adapter may wait on a thread or a process."""
    started = time.perf_counter()
    run()
    return (time.perf_counter() - started) * 1e6 / len(calls)


if __name__ == "__main__":
    hosts = python, langchain, openai_agents, pydantic_ai, google_adk, mcp
    host = {each.__name__: each for each in hosts}[sys.argv[1]]
    timings = [
        [micros_per_call(host(request, calls, gated), calls) for gated in (True, False)]
        for request, calls in json.load(sys.stdin)
    ]
    canary: Any = [(CANARY["tool"], CANARY["arguments"], "")]
    if "it is blocked" not in str(host("Tidy up.", canary, True)()):
        sys.exit("The adapter allowed `rm -rf /`, so it is not judging.")
    print(json.dumps(timings))
