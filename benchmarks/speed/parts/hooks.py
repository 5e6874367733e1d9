"""Each coding agent's installed hook, including its shell, beside `python -c pass`.

Wall time is used, because part of the work is done by the separate gate process.
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import orjson

from benchmarks.speed.bench import Bench, BenchmarkError
from benchmarks.speed.corpus import Event, actions_in, joined
from benchmarks.speed.processes import SRMGATE, Finished, run_to_end
from benchmarks.speed.programs.stopwatch import CANARY
from benchmarks.speed.report import LINEAR, Sample
from srmgate.adapters.hooks.hosts import HOSTS, Host


def measure(bench: Bench) -> Iterator[Sample]:
    home = bench.folder()
    run_to_end([*SRMGATE, "hooks", "install", *HOSTS], home)
    try:
        for host in HOSTS.values():
            yield from _samples(bench, host, home)
    finally:
        run_to_end([*SRMGATE, "hooks", "remove"], home)  # This stops the gate processes.


def _samples(bench: Bench, host: Host, home: Path) -> Iterator[Sample]:
    first = _run_hook(host, home, CANARY)
    if b'"deny"' not in first.output:
        raise BenchmarkError(f"The {host.title} hook allowed `rm -rf /`, so it is not judging.")
    yield Sample(f"{host.title}, the first hook, which starts the gate", "ms", first.wall * 1000)
    actions = actions_in(joined(bench.corpus.coding))
    ours, bare = [], []
    for action in actions[: bench.scaled(60)]:
        ours.append(_run_hook(host, home, action).wall * 1000)
        bare.append(run_to_end([sys.executable, "-c", "pass"], home).wall * 1000)
    what = f"{host.title}, the hook for a call"
    yield Sample(what, "ms", median(ours), "`python -c pass`", median(bare))
    draw, millis = random.Random(0), []
    for action, size in zip(actions, [20_000, 200_000] * bench.scaled(7), strict=False):
        text = bench.corpus.text("result", size, draw)
        millis.append(_run_hook(host, home, action, text).wall * 1000)
    what = f"{host.title}, the hook for a result of 200 KB"
    yield Sample(what, "ms", median(millis[1::2]), "20 KB", median(millis[::2]), LINEAR)


def _run_hook(host: Host, home: Path, action: Event, result: str | None = None) -> Finished:
    kind = "call" if result is None else "result"
    event = next(name for name, its_kind in host.events.items() if its_kind == kind)
    [entry] = orjson.loads((home / host.home / host.user_settings).read_bytes())["hooks"][event]
    command = entry.get("bash") or entry["hooks"][0]["command"]
    # Every host's hook also understands Claude Code's names for the fields.
    fields = {
        "hook_event_name": event,
        "session_id": action["session_id"],
        "tool_use_id": action["event_id"],
        "tool_name": host.shell_tool if action["tool"] == "Bash" else action["tool"],
        "tool_input": action["arguments"],
    }
    response = {} if result is None else {"tool_response": result}
    return run_to_end(["sh", "-c", command], home, orjson.dumps(fields | response))
