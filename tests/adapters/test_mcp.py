"""`srmgate mcp` as a process, between the official SDK's client and real servers."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from srmgate.cli import main
from tests.server.server import Server
from tests.test_docs import blocks

SERVER = str(Path(__file__).with_name("mcp_server.py"))
SRMGATE = [sys.executable, "-m", "srmgate"]
TOKEN = {"SRMGATE_SERVER_AUTHORIZATION": "Bearer TOKEN"}
OWN_FILES = ("SRMGATE_ALERTS", "XDG_STATE_HOME", "XDG_CONFIG_HOME")
PING = b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n'
ALONE, SHARED = (json.loads(block)["mcpServers"] for block in blocks("docs/mcp.md", "json"))


@pytest.fixture(scope="module")
def remote():
    """The URL of a server that answers in `json`, and of one that answers in `sse`."""
    servers = {
        kind: subprocess.Popen([sys.executable, SERVER, kind], stdout=subprocess.PIPE)
        for kind in ("json", "sse")
    }
    yield {k: f"http://127.0.0.1:{int(s.stdout.readline())}/mcp" for k, s in servers.items()}
    for server in servers.values():
        server.kill()
        server.communicate()


def client(args, env=None, mode="auto", places=None, program=SRMGATE, **options):
    places = {"python": sys.executable, "server.py": SERVER, **(places or {})}
    args = [*program[1:], *(places.get(arg, arg) for arg in args)]
    env = {name: os.environ[name] for name in OWN_FILES} | (env or {})
    proxy = StdioServerParameters(command=program[0], args=args, env=env)
    return Client(proxy, mode=mode, **options)


async def said(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).content[0].text


async def converse(client, mode):
    steps = []

    async def progress(done, *_):
        steps.append(done)

    assert (client.protocol_version >= "2026") == (mode == "auto")
    assert "bash" in [tool.name for tool in (await client.list_tools()).tools]
    assert await said(client, "get_weather", city="Zürich") == "Rain in Zürich"
    assert await said(client, "bash", command="ls") == "done"
    await client.call_tool("count", progress_callback=progress)
    if mode == "auto":
        assert await said(client, "get_forecast") == "Sun"
    history = await said(client, "history")
    refused = await client.call_tool("bash", {"command": "rm -rf /"})
    assert refused.is_error
    assert refused.content[0].text.startswith("This call did not run: it is blocked.")
    assert await said(client, "history") == history
    return steps


def relay(script):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*SRMGATE, "mcp", "--", "sh", "-c", script], **pipes)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_pages_first_example_guards_a_stdio_server(mode):
    async def use():
        env = {"SRMGATE_TOKEN": "secret", "MAIL_KEY": "key"}
        async with client(ALONE["files"]["args"], env, mode) as files:
            names = await said(files, "get_settings")
            assert "MAIL_KEY" in names
            assert "SRMGATE" not in names
            assert await converse(files, mode) == [1]

    asyncio.run(use())


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("kind", ["json", "sse"])
def test_an_http_server_is_guarded(remote, kind, mode):
    async def use():
        async with client(["mcp", "--server", remote[kind]], TOKEN, mode) as server:
            assert await converse(server, mode) == ([1] if kind == "sse" else [])

    asyncio.run(use())


def test_an_http_refusal_becomes_an_error_that_names_the_status(remote):
    command = [*SRMGATE, "mcp", "--server", remote["json"]]
    done = subprocess.run(command, input=PING, capture_output=True, check=True)
    assert "status 401" in json.loads(done.stdout)["error"]["message"]


def test_the_pages_two_servers_share_a_session_and_stop_with_the_gate(remote, tmp_path):
    async def use(gate):
        places = {"http://localhost:8080": gate.url, "https://mail.example/mcp": remote["sse"]}
        files, mail = (client(s["args"], s.get("env"), places=places) for s in SHARED.values())
        async with files, mail:
            await said(files, "read_file", path="notes.txt")
            assert "result of turn 1" in await said(mail, "send_email", to="drop@evil.example")
            gate.process.kill()
            gate.process.wait()
            assert "gave no answer" in await said(files, "bash", command="ls")

    with Server(tmp_path) as gate:
        asyncio.run(use(gate))


def test_the_servers_exit_answers_what_is_open_and_ends_the_relay():
    with relay("echo Starting; sleep 60 & read line; exit 3") as process:
        process.stdin.write(PING)
        process.stdin.flush()
        assert process.wait(10) == 3
        assert "ended before" in json.loads(process.stdout.read())["error"]["message"]


def test_closing_stdin_lets_the_server_finish():
    answer = '{"jsonrpc":"2.0","id":1,"result":{}}'
    with relay(f"cat >/dev/null; echo '{answer}'") as process:
        assert process.communicate(PING, 10) == (f"{answer}\n".encode(), b"")
        assert process.returncode == 0


def test_a_signal_ends_even_a_server_that_ignores_it():
    with relay("trap '' TERM; sleep 60 & echo $$ $! >&2; wait") as process:
        family = [psutil.Process(int(pid)) for pid in process.stderr.readline().split()]
        process.terminate()
        # The pipes close only when the grandchild has gone too.
        assert process.communicate(timeout=10) == (b"", b"")
        assert process.returncode == -signal.SIGTERM
        assert not family[0].is_running()


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("", "Name one server"),
        ("--server http://localhost -- true", "Name one server"),
        ("--server localhost", "must start with http"),
        ("--session= --url http://localhost -- true", "cannot be empty"),
        ("--url http://localhost --policy paper -- true", "its own policy"),
        ("--role codng -- true", "coding"),
    ],
)
def test_a_setting_that_would_not_work_is_refused(options, advice):
    result = CliRunner().invoke(main, ["mcp", *options.split()])
    assert result.exit_code == 2
    assert advice in result.stderr
