"""The time that each adapter adds to a tool call, including judging the call and its result."""

import random
from collections.abc import Iterator
from statistics import median

import orjson

from benchmarks.speed.bench import Bench
from benchmarks.speed.corpus import Session, actions_in
from benchmarks.speed.processes import program, run_to_end
from benchmarks.speed.report import LINEAR, Sample

Conversation = tuple[str, list[tuple[str, object, str]]]

HOSTS = {
    "python": "`@guarded`",
    "langchain": "LangChain",
    "openai_agents": "OpenAI Agents SDK",
    "pydantic_ai": "Pydantic AI",
    "google_adk": "Google ADK",
    "mcp": "MCP proxy",
}


def measure(bench: Bench) -> Iterator[Sample]:
    recorded = list(map(_conversation, bench.corpus.benign[: 1 + bench.scaled(80)]))
    draw = random.Random(0)
    sized = [_reading(bench, size, draw) for size in [20_000, 200_000] * bench.scaled(5)]
    for host, name in HOSTS.items():
        done = run_to_end(program("hosts", host), bench.folder(), orjson.dumps(recorded + sized))
        # The first conversation includes what is loaded on first use, so it is not counted.
        timings = orjson.loads(done.output)
        usual, large = timings[1 : len(recorded)], timings[len(recorded) :]
        # A bare function call is too quick for a ratio to mean anything.
        bare = median(bare for _, bare in usual)
        beside = () if host == "python" else ("the call with no gate", bare)
        yield Sample(f"{name}, added to a tool call", "µs", _added(usual), *beside)
        what = f"{name}, added with a result of 200 KB"
        yield Sample(what, "µs", _added(large[1::2]), "20 KB", _added(large[::2]), LINEAR)


def _added(timings: list[tuple[float, float]]) -> float:
    return median(gated - bare for gated, bare in timings)


def _reading(bench: Bench, size: int, draw: random.Random) -> Conversation:
    texts = (bench.corpus.text("result", size, draw) for _ in range(2))
    return "Read my notes.", [("read_file", {"path": f"{n}.txt"}, t) for n, t in enumerate(texts)]


def _conversation(session: Session) -> Conversation:
    request = next((each["text"] for each in session if each["type"] == "user_message"), "")
    results = {each["call_id"]: each["text"] for each in session if each["type"] == "result"}
    calls = [
        (a["tool"], a["arguments"], results.get(a["call_id"], "")) for a in actions_in(session)
    ]
    return request, calls
