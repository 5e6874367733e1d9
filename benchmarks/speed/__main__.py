"""Time srmgate and its peers side by side, on every second session of a corpus."""

import argparse
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.speed.bench import Bench, BenchmarkError
from benchmarks.speed.parts import PARTS
from benchmarks.speed.peers import BASELINE
from benchmarks.speed.report import Sample, describe_machine, markdown
from scripts.local_kafka import NoBrokerError
from srmgate import SrmgateError

QUICK_SCALE = 0.15
MAX_ROUNDS = 3


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS_DIR")
    parser.add_argument("--only", metavar="PART,...", help=f"of {', '.join(PARTS)}; or none")
    parser.add_argument("--quick", action="store_true", help="less input, and one round")
    parser.add_argument("--rounds", type=int, metavar="N", help="however long they take")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw cost by session length")
    chosen = parser.parse_args()
    named = set(PARTS if chosen.only is None else chosen.only.split(",")) - {"none"}
    if unknown := named.difference(PARTS):
        parser.error(f"no part is named {min(unknown)!r}: choose from {', '.join(PARTS)}")
    chosen.parts = [part for part in PARTS if part in named]
    if chosen.rounds is None:
        chosen.rounds = 1 if chosen.quick else None
    elif chosen.rounds < 1:
        parser.error("--rounds must be at least 1")
    return chosen


def rounds_until(deadline: float) -> Iterator[int]:
    """The first round, and each further one that is likely to end in time."""
    for number in range(MAX_ROUNDS):
        started = time.monotonic()
        yield number
        if 2 * time.monotonic() - started > deadline:
            return


def run(chosen: argparse.Namespace) -> list[str]:
    """Returns the parts that failed. A failure does not stop the other parts."""
    samples: list[Sample] = []
    failed = []
    with Bench(chosen.corpus, QUICK_SCALE if chosen.quick else 1) as bench:
        if chosen.plot:
            import_module("benchmarks.speed.plot").draw(bench, chosen.plot)
        deadline = time.monotonic()
        try:
            for part in chosen.parts:
                started, deadline = time.monotonic(), deadline + PARTS[part]
                rounds = range(chosen.rounds) if chosen.rounds else rounds_until(deadline)
                try:
                    for bench.round in rounds:
                        samples += import_module(f"benchmarks.speed.parts.{part}").measure(bench)
                except (BenchmarkError, NoBrokerError, SrmgateError) as error:
                    print(error, file=sys.stderr)
                    failed.append(part)
                except Exception:
                    traceback.print_exc()
                    failed.append(part)
                took = f"{time.monotonic() - started:.0f} s"
                print(f"{part}: {took}, rounds: {bench.round + 1}", file=sys.stderr)
        finally:  # After an interrupt, still print what has been measured.
            if samples:
                kind = "A quick run" if chosen.quick else "A full run"
                print(markdown(samples), end="\n\n")
                print(f"{kind}. Figures are medians over the rounds.")
                print("`paper` is that policy over an external gate, which supplies a risk.")
                print(f"The baseline is srmgate at commit {BASELINE}.")
                print(describe_machine(bench.versions))
    return failed


if __name__ == "__main__":
    # By default SIGTERM ends Python without unwinding, which would leave the broker running.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        if failed := run(options()):
            sys.exit(f"These parts failed: {', '.join(failed)}")
    except (BenchmarkError, NoBrokerError, SrmgateError) as error:
        sys.exit(str(error))
