"""Run programs in a clean environment, and measure their CPU and wall time."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

import srmgate
from benchmarks.speed.bench import Bench, BenchmarkError

Command = Sequence[str | Path]

SRMGATE = (sys.executable, "-m", "srmgate")
TIMEOUT_SECONDS = 120
REPOSITORY = Path(__file__).parents[2]

SOURCES = (REPOSITORY, Path(srmgate.__file__).parents[1])
_PEER_SETTINGS = {
    "PRISMOR_NO_UPDATE_CHECK": "1",
    "PRISMOR_PRICING_OFFLINE": "1",
    "PRISMOR_EGRESS_RESOLVE": "0",
    "INVARIANT_MAX_ITERATIONS": str(10**9),
}


def program(name: str, *arguments: str | Path, python: Command = (sys.executable,)) -> Command:
    return [*python, "-m", f"benchmarks.speed.programs.{name}", *arguments]


def environment(home: Path) -> dict[str, str]:
    """No variable is inherited, because a user's API key or URL could make a peer go online."""
    sources = os.pathsep.join(map(str, SOURCES))
    own = {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8", "PYTHONPATH": sources}
    return own | _PEER_SETTINGS


@dataclass(frozen=True)
class Finished:
    output: bytes
    cpu: float
    wall: float


def run_to_end(command: Command, home: Path, given: bytes = b"") -> Finished:
    variables = environment(home)
    cpu, wall = _children_cpu(), time.perf_counter()
    done = subprocess.run(command, input=given, capture_output=True, cwd=home, env=variables)
    wall, cpu = time.perf_counter() - wall, _children_cpu() - cpu
    if done.returncode:
        raise _failure(command, done.stderr)
    return Finished(done.stdout, cpu, wall)


class Service:
    def __init__(self, command: Command, home: Path) -> None:
        self._command, self._log = command, home / "log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=home, env=environment(home)
            )

    def check(self, waiting_since: float) -> None:
        """Call this while waiting on the service. Raises if it has exited or the wait timed out."""
        if self.process.poll() is not None or time.monotonic() - waiting_since > TIMEOUT_SECONDS:
            raise _failure(self._command, self._log.read_bytes() or b"it does not answer")

    def cpu(self) -> float:
        """CPU seconds so far, on all threads and in the child processes that judge large events."""
        process = psutil.Process(self.process.pid)
        # This is the id of a process's CPU clock on Linux. /proc only has steps of 10 ms.
        return sum(time.clock_gettime(~p.pid << 3 | 2) for p in (process, *process.children()))


@contextmanager
def running(bench: Bench, command: Command) -> Iterator[Service]:
    service = Service(command, bench.folder())
    try:
        yield service
    finally:
        service.process.kill()  # Its data is scratch, so an orderly stop would save nothing.
        service.process.wait()


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _failure(command: Command, log: bytes) -> BenchmarkError:
    words = " ".join(map(str, command))
    return BenchmarkError(f"{words} failed:\n{log[-3000:].decode(errors='replace')}")
