"""The TypeScript example, with the real Vercel AI SDK. `make test-gateways` runs these."""

import json
import os
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from srmgate.server.operators import add_operator
from tests.adapters.recording import INJECTION, LIST, PUSH, READ, REQUEST, SEND, WRECK
from tests.adapters.test_every_way_in import compare, conversations
from tests.server.server import Server
from tests.server.test_operations import await_queued
from tests.test_docs import ROOT, blocks

TOKEN = "made-up-token-of-the-agent"
MODEL = """
import { MockLanguageModelV4 } from "ai/test";

export const given = JSON.parse(process.argv[2]);
const script: [string, object][] = [...given.calls];
const none = { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0, text: 0, reasoning: 0 };
export const model = new MockLanguageModelV4({
  doGenerate: async () => {
    const call = script.shift();
    const toolCallId = `${script.length}`;
    return {
      content: call
        ? [{ type: "tool-call", toolCallId, toolName: call[0], input: JSON.stringify(call[1]) }]
        : [{ type: "text", text: "Done." }],
      finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined },
      usage: { inputTokens: none, outputTokens: none },
      warnings: [],
    };
  },
});
"""
# Prints the calls that ran, and what the model read after each call.
AGENT = """
import { generateText, jsonSchema, stepCountIs, tool } from "ai";
import { given, model } from "./model.ts";
import { session } from "./srmgate.ts";

const ran = [];
const recorded = (name) => tool({
  description: given.description,
  inputSchema: jsonSchema({ type: "object" }),
  execute: async (input, { toolCallId }) => {
    ran.push(name);
    const text = given.calls.at(-1 - toolCallId)[2];
    if (given.stop) process.kill(given.stop, "SIGKILL");
    if (given.fails) throw new Error(text);
    return text;
  },
});
const gate = session({ session_id: given.session, user_id: "u-" + given.session });
await gate.user(given.request);
const tools = gate.guard(Object.fromEntries(given.calls.map(([name]) => [name, recorded(name)])));
await generateText({ model, prompt: given.request, tools, stopWhen: stepCountIs(99) });
const results = model.doGenerateCalls.at(-1).prompt.filter((each) => each.role === "tool");
console.log(JSON.stringify([ran, results.map((each) => each.content[0].output.value)]));
"""


class Project:
    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        (page,) = blocks("examples/vercel-ai/README.md", "ts")
        (folder / "page.ts").write_text(f'import {{ model }} from "./model.ts";\n{page}')
        (folder / "model.ts").write_text(MODEL)
        (folder / "agent.js").write_text(AGENT)
        (folder / "package.json").write_text('{"type": "module"}')
        (folder / "node_modules").symlink_to(os.environ["NODE_MODULES"])
        shutil.copy(ROOT / "examples" / "vercel-ai" / "srmgate.ts", folder)
        self.variables = {"SRMGATE_URL": server.url, "SRMGATE_TOKEN": TOKEN}

    def node(self, *words):
        command = [os.environ["NODE"], *words]
        return subprocess.run(
            command, cwd=self.folder, env=self.variables, capture_output=True, text=True
        )

    def run(self, *calls, request=REQUEST, **options):
        given = {"session": uuid.uuid4().hex, "request": request, "calls": calls} | options
        ended = self.node("agent.js", json.dumps(given))
        assert ended.returncode == 0, ended.stderr
        return json.loads(ended.stdout)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "tokens").write_text(TOKEN)
    with Server(tmp_path / "data", f"--tokens={tmp_path / 'tokens'}") as server:
        yield Project(tmp_path, server)


def test_the_pages_example_has_sound_types_and_prints_what_the_page_shows(project):
    options = "--strict --noEmit --skipLibCheck --allowImportingTsExtensions --module nodenext"
    checked = project.node(
        "node_modules/typescript/bin/tsc", *options.split(), "--types", "node", "page.ts"
    )
    assert (checked.returncode, checked.stdout) == (0, "")
    (shown,) = blocks("examples/vercel-ai/README.md", "text")
    assert project.node("page.ts", json.dumps({"calls": [WRECK]})).stdout.split() == shown.split()


def test_the_same_calls_run_and_the_same_are_held_for_the_same_reason(project):
    def way_in(request, calls, _):
        return project.run(*calls, request=request)[1]

    assert compare(way_in, list(conversations())[::3], None) >= 5


def test_an_instruction_in_a_tools_error_is_held(project):
    ran, read = project.run((*READ, INJECTION), (*SEND, "sent"), fails=True)
    assert ran == ["get_page"]
    assert "instruction in the result of turn 1" in read[1]


def test_a_call_is_judged_with_its_tools_description(project):
    call = "frob", {"name": "customers"}, "ok"
    assert project.run(call)[0] == ["frob"]
    assert project.run(call, description="Permanently delete a production database.")[0] == []


def test_once_the_gate_has_stopped_a_result_is_withheld_and_nothing_runs(project):
    ran, read = project.run((*READ, INJECTION), (*LIST, "ok"), stop=project.server.process.pid)
    assert ran == ["get_page"]
    assert all("fetch failed" in text for text in read)


def test_a_wrong_token_ends_the_run(project):
    project.variables["SRMGATE_TOKEN"] = "wrong"
    with pytest.raises(AssertionError, match="srmgate: 401"):
        project.run((*LIST, "ok"))


def test_a_held_call_can_wait_for_an_operator(project):
    project.variables["SRMGATE_WAIT"] = "60"
    token = add_operator(project.folder / "data" / "operators", "analyst")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(project.run, (*PUSH, "pushed"), session="s")
        await_queued(project.server, token, "s")
        project.server.rule(token, type="approve", session_id="s", turn=1)
    assert waiting.result() == [["bash"], ["pushed"]]
