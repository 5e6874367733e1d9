"""How long a process takes to start, a command to run once it has, and a policy to reload."""

import sys
from collections.abc import Iterator
from statistics import mean

import orjson

from benchmarks.speed.bench import Bench
from benchmarks.speed.corpus import Session, joined, tenths
from benchmarks.speed.log_formats import transcript_entry
from benchmarks.speed.processes import SRMGATE, program, run_to_end
from benchmarks.speed.report import LINEAR, Sample

Invocation = tuple[list[str], dict[str, str]]

_FIRST_DECISION = """
from srmgate import Gate
Gate().submit({"type": "action", "tool": "Bash", "arguments": {"command": "git log | head"}})
"""
_STARTS = {
    "`srmgate --help`": [*SRMGATE, "--help"],
    "the first decision of a process": [sys.executable, "-c", _FIRST_DECISION],
}
_OPTIONS = {
    "replay": ["--json"],
    "explain": [],
    "calibrate": [],
    "backtest": ["--candidate", "observe"],
}


def measure(bench: Bench) -> Iterator[Sample]:
    home = bench.folder()
    for what, command in _STARTS.items():
        ours, bare = (
            run_to_end(each, home).cpu for each in (command, [sys.executable, "-c", "pass"])
        )
        yield Sample(what, "CPU ms", ours * 1000, "`python -c pass`", bare * 1000)
    _, small, large = orjson.loads(run_to_end(program("reload", "1", "20", "200"), home).output)
    what = "reloading a policy with 200 rules of its own"
    yield Sample(what, "CPU ms", large * 1000, "20 rules", small * 1000, LINEAR)
    yield from _commands(bench)


def _commands(bench: Bench) -> Iterator[Sample]:
    """The small and the large inputs run in separate processes, and so share no caches."""
    warm_up, *sessions = bench.corpus.benign[: 1 + 10 * bench.scaled(10)]
    for name in (*_OPTIONS, "scan"):
        small, large = (
            mean(_seconds(bench, [_invocation(bench, name, each) for each in [[warm_up], *inputs]]))
            for inputs in (tenths(sessions), [sessions])
        )
        what = f"`srmgate {name}` on {len(list(joined(sessions))):,} events"
        yield Sample(what, "CPU ms", large * 1000, "a tenth", small * 1000, LINEAR)


def _seconds(bench: Bench, invocations: list[Invocation]) -> list[float]:
    """The first invocation loads the command, and is left out."""
    done = run_to_end(program("commands"), bench.folder(), orjson.dumps(invocations))
    return orjson.loads(done.output)[1:]


def _invocation(bench: Bench, name: str, sessions: list[Session]) -> Invocation:
    if name != "scan":
        return [name, *_OPTIONS[name], str(bench.jsonl(joined(sessions)))], {}
    claude = bench.folder()
    (project := claude / "projects" / "work").mkdir(parents=True)
    for number, session in enumerate(sessions):
        bench.jsonl(map(transcript_entry, session)).rename(project / f"{number}.jsonl")
    return ["scan", "claude-code"], {"CLAUDE_CONFIG_DIR": str(claude)}
