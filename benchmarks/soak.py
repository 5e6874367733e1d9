"""Does one worker's memory stay flat with a million sessions?

    python scripts/local_kafka.py -- python -m benchmarks.soak {paper,default} [--minutes 5]

`paper` makes each session with an action, on the paper's policy over an external gate. `default`
has the worker restore states of a typical size. Then the worker is kept busy with actions for
sessions picked at random. It fails if the worker ever takes more than 1 GB.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from random import Random

import psutil

from benchmarks.recovery_seed import seed_sessions
from tests.worker.deployment import Deployment, Worker, keyed

_BURST = 10_000
_CEILING_BYTES = 10**9
_STRETCHES = 5
_ACTION = {"type": "action", "tool": "read_file", "arguments": {"path": "notes.txt"}}


class Gauge:
    """The most resident memory since it was last read, sampled ten times a second."""

    def __init__(self, worker: Worker) -> None:
        self._samples = [0]
        threading.Thread(target=self._sample, args=[worker.process.pid], daemon=True).start()

    def show(self, stretch: str, actions: int) -> None:
        samples, self._samples = self._samples, self._samples[-1:]
        print(f"| {stretch} | {actions:,} | {max(samples) / 1e6:.0f} |", flush=True)
        if max(samples) > _CEILING_BYTES:
            sys.exit("The worker took more than 1 GB.")

    def _sample(self, pid: int) -> None:
        process = psutil.Process(pid)
        with contextlib.suppress(psutil.NoSuchProcess):
            while True:
                self._samples.append(process.memory_info().rss)
                time.sleep(0.1)


def act(deployment: Deployment, numbers: Iterable[int]) -> None:
    events = (_ACTION | {"session_id": f"s{n}", "gate": {"risk": 0.1}} for n in numbers)
    deployment.send_with_librdkafka(keyed(events))


def soak(deployment: Deployment, policy: str, sessions: int, minutes: float) -> None:
    options = []
    if policy == "paper":
        (file := deployment.folder / "policy.yaml").write_text(
            "extends: paper\ngate: {source: external}\n"
        )
        options = ["--policy", str(file)]
    deployment.start_worker(*options).await_ready().stop()
    if policy == "paper":
        for first in range(0, sessions, _BURST):
            act(deployment, range(first, min(first + _BURST, sessions)))
    else:
        print(f"States have {seed_sessions(deployment, sessions):,.0f} bytes on average.\n")
    backlog = sessions if policy == "paper" else 0
    worker = deployment.start_worker(*options)
    gauge = Gauge(worker)
    print("| | actions | peak resident MB |\n|---|---|---|")
    while "Ready" not in worker.log() or deployment.committed() < backlog:
        assert worker.process.poll() is None, worker.log()
        time.sleep(1)
    gauge.show(f"filling, to {sessions:,} sessions", backlog)
    random = Random(0)
    for stretch in range(1, _STRETCHES + 1):
        actions, until = 0, time.monotonic() + 60 * minutes / _STRETCHES
        while time.monotonic() < until:
            act(deployment, random.choices(range(sessions), k=min(_BURST, sessions)))
            deployment.await_judged()
            actions += min(_BURST, sessions)
        gauge.show(f"soak, part {stretch} of {_STRETCHES}", actions)
    worker.stop()


def main(policy: str, sessions: int, minutes: float) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="srmgate-soak-") as folder,
        Deployment(os.environ["SRMGATE_BROKERS"], Path(folder)) as deployment,
    ):
        soak(deployment, policy, sessions, minutes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("policy", choices=["paper", "default"])
    parser.add_argument("--sessions", type=int, default=1_000_000)
    parser.add_argument("--minutes", type=float, default=5)
    main(**vars(parser.parse_args()))
