"""What the adapters for agent frameworks have in common."""

import subprocess
import sys

import pytest

from srmgate import Gate
from srmgate.model.errors import ServerError
from srmgate.model.events import Action, Result, UserMessage
from tests.adapters import test_google_adk, test_langchain, test_openai_agents, test_pydantic_ai
from tests.adapters.recording import INJECTION, LIST, PUSH, READ, REQUEST, SEND, WRECK
from tests.test_docs import blocks

HOSTS = {
    "langchain-sync": lambda gate: test_langchain.Host(gate, is_async=False),
    "langchain-async": lambda gate: test_langchain.Host(gate, is_async=True),
    "agents-async": lambda gate: test_openai_agents.Host(gate, "async"),
    "agents-streamed": lambda gate: test_openai_agents.Host(gate, "streamed"),
    "pydantic-ai": lambda gate: test_pydantic_ai.Host(gate),
    "pydantic-ai-streamed": lambda gate: test_pydantic_ai.Host(gate, is_streamed=True),
    "adk": lambda gate: test_google_adk.Host(gate),
}


@pytest.fixture(params=HOSTS)
def host(request):
    with Gate() as gate:
        yield HOSTS[request.param](gate)


def test_parallel_calls_each_get_their_own_verdict_and_result(host):
    host.run(host.agent([LIST, PUSH, READ]))
    tools = {each.call_id: each.tool for each in host.events if isinstance(each, Action)}
    results = {tools[each.call_id]: each.text for each in host.events if isinstance(each, Result)}
    assert host.ran == ["ls"]
    assert results == {"bash": "ok", "get_page": INJECTION}
    assert sorted(verdict.turn for verdict in host.verdicts) == [1, 2, 3]


def test_a_call_carries_its_tools_description(host):
    host.run(host.agent([LIST]))
    assert host.events[1].tool_spec.description == "Run a command."


def test_every_event_names_the_user(host):
    host.user_id = "u-42"
    host.run(host.agent([PUSH], approve=lambda *_: True, role="coding"))
    assert [event.user_id for event in host.events] == ["u-42"] * 4
    assert host.events[1].role == "coding"


@pytest.mark.parametrize(("failing", "ran"), [(UserMessage, []), (Action, []), (Result, ["ls"])])
def test_the_run_ends_when_the_gate_does_not_answer(host, failing, ran):
    submit = host.submit

    def fail(event):
        if isinstance(event, failing):
            raise ServerError("down")
        return submit(event)

    host.submit = fail
    with pytest.raises(Exception, match="down"):
        host.run(host.agent([LIST], [LIST]))
    assert host.ran == ran


def test_the_gate_hears_of_an_approval_before_the_result(host):
    host.run(host.agent([PUSH], approve=lambda *_: True))
    _, held, approval, result = host.events
    assert (approval.text, approval.approves) == ("", held.event_id)
    assert (type(result), result.call_id) == (Result, held.call_id)


@pytest.mark.parametrize("call", [PUSH, WRECK], ids=["review", "block"])
def test_a_refused_call_has_no_approval_and_no_result(host, call):
    host.run(host.agent([call], approve=lambda *_: call is WRECK))
    assert [type(event) for event in host.events] == [UserMessage, Action]


def test_a_gate_that_has_lost_the_session_is_given_the_history_once(host):
    history = host.history_of([READ], [PUSH])
    host.restart_gate()
    host.go_on(history, [SEND, SEND], [LIST])
    tools = [each.tool for each in host.events if isinstance(each, Action)]
    assert host.ran == ["ls"]
    assert tools.count("get_page") == 1
    assert host.texts(UserMessage) == ["Go on.", REQUEST, "Go on."]
    assert host.texts(Result) == [INJECTION, "ok"], "the refusal of the push is no result"


def test_a_replay_that_was_cut_short_is_made_again(host):
    history = host.history_of([READ])
    host.restart_gate()
    submit = host.submit

    def fail_at_a_result(event):
        if isinstance(event, Result):
            raise ServerError("down")
        return submit(event)

    host.submit = fail_at_a_result
    with pytest.raises(Exception, match="down"):
        host.go_on(history, [SEND])
    host.submit = submit
    host.go_on(history, [SEND])
    assert host.ran == []


@pytest.mark.parametrize(
    ("extra", "packages"),
    [
        ("langchain", ("langchain", "langgraph")),
        ("openai-agents", ("agents", "openai")),
        ("pydantic-ai", ("pydantic_ai",)),
        ("google-adk", ("google.adk", "google.genai")),
    ],
)
def test_only_the_adapter_needs_its_framework_and_its_error_names_the_extra(extra, packages):
    code = f"""import sys, srmgate.adapters
srmgate.Session().check("bash", {{"command": "ls"}})
assert not [name for name in sys.modules if name.startswith({packages})]
sys.modules["{packages[0]}"] = None
import srmgate.adapters.{extra.replace("-", "_")}"""
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f'pip install "srmgate[{extra}]"' in failed.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("section", "tests"),
    [
        ("langchain", test_langchain),
        ("openai-agents-sdk", test_openai_agents),
        ("pydantic-ai", test_pydantic_ai),
        ("google-adk", test_google_adk),
    ],
)
def test_the_pages_example_prints_what_the_page_shows(section, tests, capsys):
    (code,) = blocks(f"docs/python.md#{section}", "python")
    (shown,) = blocks("docs/python.md#agent-frameworks", "text")
    exec(code, {"model": tests.scripted([WRECK])})
    assert capsys.readouterr().out.split() == shown.split()
