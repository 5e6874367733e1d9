"""The queries behind the console's pages, on a large index."""

import time
from collections.abc import Callable, Iterator
from statistics import median

from benchmarks.speed.bench import Bench
from benchmarks.speed.report import Sample
from srmgate.console import database, queries
from tests.console.filled_index import LONG, fill_index


def measure(bench: Bench) -> Iterator[Sample]:
    sessions, turns = bench.scaled(100_000), bench.scaled(20_000)
    with database.read_snapshot(_index(bench, sessions, turns)) as index:
        for what, query in {
            f"list of {sessions:,} sessions": lambda: queries.sessions(index),
            "search that reads them all": lambda: queries.sessions(index, "no such word"),
            "review queue": lambda: queries.queue(index),
            f"page of a session of {turns:,} turns": lambda: queries.session(index, LONG),
        }.items():
            yield Sample(f"console, {what}", "CPU ms", median(_millis(query) for _ in range(5)))


def _index(bench: Bench, sessions: int, turns: int) -> str:
    path = str(bench.folder() / "console.sqlite")
    fill_index(path, sessions, turns)
    return path


def _millis(query: Callable[[], object]) -> float:
    started = time.process_time()
    query()
    return (time.process_time() - started) * 1000
