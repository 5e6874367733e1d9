"""A request to `srmgate serve`, with its state on disk, beside the same one to an empty route."""

from collections.abc import Iterator
from functools import partial
from statistics import median

import orjson

from benchmarks.speed.bench import Bench, BenchmarkError
from benchmarks.speed.corpus import Event, first_turns, joined
from benchmarks.speed.http_client import OUR_SERVER, exchange, serving
from benchmarks.speed.processes import Command, program
from benchmarks.speed.report import Sample, at_most


def measure(bench: Bench) -> Iterator[Sample]:
    events = first_turns(joined(bench.corpus.business), bench.scaled(3000))
    ours, empty = bench.run_each(
        partial(_median_action, bench, OUR_SERVER, events, b'"decision"'),
        partial(_median_action, bench, program("empty_route"), events, b"null"),
    )
    yield Sample("an HTTP request for an action", "µs", ours, "an empty route", empty, at_most(2.5))


def _median_action(bench: Bench, server: Command, events: list[Event], expected: bytes) -> float:
    micros = []
    with serving(bench, server) as connection:
        for event in events:
            seconds, answer = exchange(connection, "POST /v1/events", orjson.dumps(event))
            if event["type"] == "action":
                if expected not in answer:
                    raise BenchmarkError(f"An action was answered with {answer!r}")
                micros.append(seconds * 1e6)
    return median(micros)
