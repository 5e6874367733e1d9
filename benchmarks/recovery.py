"""How long do verdicts pause when a worker dies or stops, on default settings?

    python scripts/local_kafka.py -- python -m benchmarks.recovery [--sessions 100000]

Each figure runs from the signal until an action sent just after it has a verdict in every
partition. A restart includes the start of Python.
"""

import argparse
import os
import shutil
import statistics
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from benchmarks.recovery_seed import seed_sessions
from tests.worker.deployment import Deployment, Worker, keyed
from tests.worker.traffic import session

_PROBES = 64


def pause(deployment: Deployment, interrupt: Callable[[], object]) -> float:
    probes = [session(1, f"s{n}")[0] | {"event_id": uuid.uuid4().hex} for n in range(_PROBES)]
    started = time.perf_counter()
    interrupt()
    deployment.send_with_aiokafka(keyed(probes))
    verdicts = deployment.await_verdicts(probes)
    seconds = time.perf_counter() - started
    assert all(verdict["turn"] > 1 for verdict in verdicts), "a session was forgotten"
    return seconds


def one_round(deployment: Deployment) -> dict[str, float]:
    def start(disk: str, *, empty: bool = False) -> Worker:
        if empty:
            shutil.rmtree(deployment.folder / disk, ignore_errors=True)
        return deployment.start_worker(disk=disk)

    def restart(end: Callable[[Worker], None], *, empty: bool) -> float:
        return pause(deployment, lambda: (end(deployment.workers[-1]), start("a", empty=empty)))

    def take_over(end: Callable[[Worker], None], *, empty: bool) -> float:
        """A survivor has a partition on its disk if it has owned that partition before."""
        deployment.workers[-1].stop()
        first = start("a").await_ready()
        second = start("b", empty=empty).await_ready()
        first.await_ready(times=2)
        ended, survivor = (first, second) if empty else (second, first)
        seconds = pause(deployment, lambda: end(ended))
        survivor.stop()
        start("a").await_ready()
        return seconds

    return {
        f"{how}, {who} | {'without' if empty else 'with'}": measure(end, empty=empty)
        for how, end in (("kill -9", Worker.kill), ("clean stop", Worker.stop))
        for who, measure in (("restarted", restart), ("another takes over", take_over))
        for empty in (False, True)
    }


def main(sessions: int, rounds: int) -> None:
    figures = defaultdict(list)
    with (
        tempfile.TemporaryDirectory(prefix="srmgate-recovery-") as folder,
        Deployment(os.environ["SRMGATE_BROKERS"], Path(folder)) as deployment,
    ):
        deployment.start_worker(disk="a").await_ready().stop()
        size = seed_sessions(deployment, max(sessions, _PROBES))
        deployment.start_worker(disk="a").await_ready()
        for _ in range(rounds):
            for name, seconds in one_round(deployment).items():
                figures[name].append(seconds)
    print(f"{sessions:,} sessions of {size:,.0f} bytes on average, {rounds} rounds\n")
    print("| | disk | median s | worst s |\n|---|---|---|---|")
    for name, seconds in figures.items():
        print(f"| {name} | {statistics.median(seconds):.1f} | {max(seconds):.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sessions", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    main(**vars(parser.parse_args()))
