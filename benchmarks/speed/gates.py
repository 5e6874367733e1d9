"""The gates that run in the caller's process, and what each event costs in them."""

from dataclasses import dataclass
from statistics import median

import orjson

from benchmarks.speed import peers
from benchmarks.speed.bench import Bench
from benchmarks.speed.corpus import Event
from benchmarks.speed.processes import Command, program, run_to_end


@dataclass(frozen=True)
class Timed:
    event: Event
    micros: float
    decision: str | None


def ours(policy: str = "default", store: str = "memory") -> Command:
    return program("our_gate", policy, store)


def baseline(bench: Bench) -> Command:
    return program("our_gate", "default", "memory", python=peers.baseline_python(bench))


def prismor(bench: Bench, mode: str) -> Command:
    return program("prismor_gate", mode, python=peers.python_with(bench, peers.PRISMOR))


def microsoft(bench: Bench) -> Command:
    return program("microsoft_gate", python=peers.python_with(bench, peers.MICROSOFT))


def invariant(bench: Bench) -> Command:
    return program("invariant_gate", python=peers.python_with(bench, peers.INVARIANT))


def time_events(bench: Bench, gate: Command, events: list[Event]) -> list[Timed]:
    """Time each event once, in a fresh process of the gate."""
    output = run_to_end(gate, bench.folder(), orjson.dumps(events)).output
    timings = orjson.loads(output.splitlines()[-1])
    return [Timed(event, *timing) for event, timing in zip(events, timings, strict=True)]


def median_action(timed: list[Timed]) -> float:
    return median(each.micros for each in timed if each.event["type"] == "action")
