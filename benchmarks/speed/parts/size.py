"""How the cost of a command or a result grows with its size, from 2 KB to 2 MB."""

import random
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from benchmarks.speed import gates
from benchmarks.speed.bench import Bench
from benchmarks.speed.corpus import Event, in_one_session
from benchmarks.speed.report import LINEAR, Sample

# Short texts differ more from one another, so more of them are timed.
TEXTS_OF_KILOBYTES = {2: 40, 20: 20, 200: 7, 2000: 2}


def measure(bench: Bench) -> Iterator[Sample]:
    for kind in ("command", "result"):
        costs = {size: _cost(bench, kind, size) for size in TEXTS_OF_KILOBYTES}
        for short, long in pairwise(costs):
            what, beside = f"a {kind} of {long:,} KB", f"one of {short} KB"
            yield Sample(what, "CPU ms", costs[long], beside, costs[short], LINEAR)


def _cost(bench: Bench, kind: str, kilobytes: int) -> float:
    """Each size runs in a new process, so that it gains nothing from another size's caches."""
    draw = random.Random(kilobytes)
    sizes = [1, *[kilobytes] * bench.scaled(TEXTS_OF_KILOBYTES[kilobytes])]
    events: list[Event] = []
    for number, size in enumerate(sizes):
        text = bench.corpus.text(kind, size * 1000, draw)
        events += in_one_session(_events_with(kind, text), f"s{number}")
    timed = gates.time_events(bench, gates.ours(), events)
    # The first, short text includes what is loaded on first use, so it is dropped.
    _, *micros = {each.event["session_id"]: each.micros for each in timed}.values()
    return median(micros) / 1000


def _events_with(kind: str, text: str) -> list[Event]:
    action = {"type": "action", "call_id": "c1", "tool": "Bash"}
    if kind == "command":
        return [action | {"arguments": {"command": text}}]
    result = {"type": "result", "call_id": "c1", "text": text}
    return [action | {"arguments": {"command": "cat notes.txt"}}, result]
