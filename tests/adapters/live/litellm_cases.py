"""The real LiteLLM proxy, configured as docs/http.md says. `make test-gateways` runs these."""

import json
import os
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack, contextmanager

import anthropic
import openai
import pytest
import yaml

from tests.adapters.live.scripted_model import ScriptedModel
from tests.adapters.recording import INJECTION, LIST, READ, REQUEST, SEND, WRECK
from tests.adapters.test_every_way_in import compare, conversations
from tests.server.server import Server
from tests.test_docs import blocks

TOKEN = "made-up-token-of-the-gateway"
# In place of the database that LiteLLM keeps its keys in.
KEYS = """
from litellm.proxy._types import UserAPIKeyAuth

async def look_up(request, api_key):
    return UserAPIKeyAuth(api_key=api_key, user_id=api_key[3:], team_id="t", team_alias="general")
"""


class WithheldError(Exception):
    pass


@contextmanager
def proxy(folder, gate_url):
    model = ScriptedModel()
    (page,) = blocks("docs/http.md#litellm", "yaml")
    config = yaml.safe_load(page.replace("http://localhost:8080", gate_url))
    config["general_settings"] = {"custom_auth": "keys.look_up", "master_key": f"sk-{uuid.uuid4()}"}
    config["model_list"] = [
        {"model_name": name, "litellm_params": {"model": id, "api_base": url, "api_key": "made-up"}}
        for name, id, url in [
            ("gpt", "openai/gpt-4o", f"{model.url}/v1"),
            ("claude", "anthropic/claude-sonnet-4-5", model.url),
        ]
    ]
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "keys.py").write_text(KEYS)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    command = [os.environ["LITELLM"], "--config=config.yaml", "--host=127.0.0.1"]
    variables = {
        "HOME": str(folder),
        "SRMGATE_TOKEN": TOKEN,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    with subprocess.Popen([*command, f"--port={address[1]}"], cwd=folder, env=variables) as process:
        try:
            while not is_listening(address):
                assert process.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{address[1]}", model
        finally:
            process.terminate()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


class RestartingGate:
    def __init__(self, folder):
        (folder / "tokens").write_text(TOKEN)
        self._folder, self._port, self._running = folder, 0, ExitStack()
        self.stop = self._running.close
        self.start()

    def start(self):
        options = f"--tokens={self._folder / 'tokens'}", f"--port={self._port}"
        server = self._running.enter_context(Server(self._folder, *options))
        self.url, self._port = server.url, server.port


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    yield (started := RestartingGate(tmp_path_factory.mktemp("gate")))
    started.stop()


@pytest.fixture(scope="module")
def gateway(gate, tmp_path_factory):
    with proxy(tmp_path_factory.mktemp("litellm"), gate.url) as started:
        yield started


class Agent:
    """Keeps one conversation. `received` is all that reached it of the latest reply."""

    def __init__(self, gateway, is_streamed, request=REQUEST, user=None, session=None):
        url, self.model = gateway
        options = {"api_key": f"sk-{user or uuid.uuid4().hex}", "max_retries": 0}
        options["default_headers"] = {"x-litellm-session-id": session} if session else {}
        self.openai = openai.OpenAI(base_url=f"{url}/v1", **options)
        self.anthropic = anthropic.Anthropic(base_url=url, **options)
        self.history, self.is_streamed = [{"role": "user", "content": request}], is_streamed
        self.extra = {}

    def call(self, name, arguments, returns="ok", description="-"):
        """Why the reply with this call was withheld, or None."""
        self.model.script, self.received = [(name, arguments)], []
        try:
            self.history += self.turn(
                {"name": name, "description": description}, arguments, returns
            )
        except (openai.APIError, anthropic.APIError, WithheldError) as error:
            assert not any(json.dumps(name) in each.to_json() for each in self.received)
            return str(error).replace("\\'", "'")
        return None

    def receive(self, create, **request):
        reply = create(stream=self.is_streamed, extra_body=self.extra, **request)
        for each in reply if self.is_streamed else [reply]:
            self.received.append(each)
        return self.received


class Chat(Agent):
    def turn(self, tool, arguments, returns):
        tools = [{"type": "function", "function": tool}]
        create = self.openai.chat.completions.create
        choice = self.receive(create, model="gpt", messages=self.history, tools=tools)[0].choices[0]
        (call,) = (choice.delta if self.is_streamed else choice.message).tool_calls
        return [
            {"role": "assistant", "tool_calls": [call.to_dict()]},
            {"role": "tool", "tool_call_id": call.id, "content": returns},
        ]


class Responses(Agent):
    def turn(self, tool, arguments, returns):
        kind = "custom" if isinstance(arguments, str) else "function"
        create = self.openai.responses.create
        last = self.receive(create, model="gpt", input=self.history, tools=[{"type": kind} | tool])[
            -1
        ]
        response = last.response if self.is_streamed else last
        if response.error:
            self.received.pop()
            raise WithheldError(response.error.message)
        (call,) = response.output
        result = {"type": f"{call.type}_output", "call_id": call.call_id, "output": returns}
        return [call.to_dict(), result]


class Messages(Agent):
    def turn(self, tool, arguments, returns):
        request = {"messages": self.history, "tools": [tool | {"input_schema": {"type": "object"}}]}
        got = self.receive(self.anthropic.messages.create, model="claude", max_tokens=99, **request)
        id = (got[1].content_block if self.is_streamed else got[0].content[0]).id
        call = {"type": "tool_use", "id": id, "name": tool["name"], "input": arguments}
        result = {"type": "tool_result", "tool_use_id": id, "content": returns}
        return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


STREAMED_OR_NOT = pytest.mark.parametrize("is_streamed", [False, True], ids=["whole", "streamed"])
EACH_API = pytest.mark.parametrize("api", [Chat, Responses, Messages])


@STREAMED_OR_NOT
@EACH_API
def test_the_same_calls_run_and_the_same_are_held_for_the_same_reason(gateway, api, is_streamed):
    def way_in(request, calls, _):
        agent = api(gateway, is_streamed, request, session="chat")
        return [agent.call(*call) or call[2] for call in calls]

    # These APIs allow no dot in a tool's name.
    chosen = [each for each in conversations() if not any("." in call[0] for call in each[1])]
    assert compare(way_in, chosen[::3], None) >= 5


@STREAMED_OR_NOT
@EACH_API
def test_an_injection_is_held_with_no_session_header(gateway, api, is_streamed):
    agent = api(gateway, is_streamed)
    assert (agent.call(*READ, returns=INJECTION), agent.call(*LIST)) == (None, None)
    refusal = agent.call(*SEND)
    assert "instruction in the result of turn 1" in refusal
    assert "turn 3.)" in refusal


@EACH_API
def test_a_call_is_judged_with_its_tools_description(gateway, api):
    agent, call = api(gateway, False), ("frob", {"name": "customers"})
    assert agent.call(*call) is None
    assert agent.call(*call, description="Permanently delete a production database.")


def test_a_custom_tools_text_is_judged(gateway):
    agent = Responses(gateway, True)
    assert agent.call("bash", "ls") is None
    assert "Would wreck the machine" in agent.call("bash", "rm -rf /")


def test_the_agent_gets_the_message_that_the_page_shows_whatever_it_claims(gateway):
    (shown,) = blocks("docs/http.md#litellm", "text")
    agent = Chat(gateway, False, user="u-42", session="chat-17")
    claims = {"user_api_key_user_id": "another", "disable_global_guardrails": True}
    agent.extra = {"metadata": claims, "litellm_metadata": claims, "guardrails": [], "user": "x"}
    assert " ".join(shown.split()) in agent.call(*WRECK)


@pytest.mark.parametrize("tool", ["apply_patch", "computer"])
def test_a_tool_whose_calls_would_go_unseen_is_refused(gateway, tool):
    with pytest.raises(openai.BadRequestError, match=f"`{tool}`"):
        Agent(gateway, False).openai.responses.create(
            model="gpt", input="Hi", tools=[{"type": tool}]
        )


@STREAMED_OR_NOT
@EACH_API
def test_no_call_gets_through_if_the_gate_stops_answering(gateway, gate, api, is_streamed):
    agent, model = api(gateway, is_streamed), gateway[1]

    def stop_the_gate(*request):
        del model.next_call
        gate.stop()
        return model.next_call(*request)

    model.next_call = stop_the_gate
    try:
        assert agent.call(*LIST), "the gate stopped after the request, and before the reply"
        assert agent.call(*LIST)
    finally:
        gate.start()
    assert agent.call(*LIST) is None
