"""Reading each kind of log into events, without judging them."""

import time
from collections.abc import Iterator
from statistics import mean

from benchmarks.speed.bench import Bench, BenchmarkError
from benchmarks.speed.corpus import Session, actions_in, joined, tenths
from benchmarks.speed.log_formats import FORMATS
from benchmarks.speed.report import LINEAR, Sample
from srmgate import Action, InvalidEventError
from srmgate.importers import read_events
from srmgate.importers.lines import LineFile
from srmgate.model.codec import MAX_EVENT_BYTES


def measure(bench: Bench) -> Iterator[Sample]:
    sessions = bench.corpus.business[: 10 * bench.scaled(50)]
    for name in FORMATS:
        small = mean(_millis(bench, name, each) for each in tenths(sessions))
        what = f"reading {len(list(joined(sessions))):,} events, as {name}"
        yield Sample(what, "CPU ms", _millis(bench, name, sessions), "a tenth", small, LINEAR)


def _millis(bench: Bench, name: str, sessions: list[Session]) -> float:
    path = bench.jsonl(joined(map(FORMATS[name], sessions)))
    started, actions = time.process_time(), 0
    with LineFile(path, MAX_EVENT_BYTES) as file:
        for line, event in read_events(file):
            if isinstance(event, InvalidEventError):
                raise BenchmarkError(f"{name}, line {line}: {event}")
            actions += isinstance(event, Action)
    millis = (time.process_time() - started) * 1000
    # A few recorded calls have no result, or share an id, and not every format can show those.
    if actions < 0.8 * len(actions_in(joined(sessions))):
        raise BenchmarkError(f"{name}: only {actions:,} of the actions were read.")
    return millis
