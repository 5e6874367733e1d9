"""Strike workers and brokers with seeded random faults under load, and compare with replay.

    python -m benchmarks.faults [--faults 200] [--seed 1] [--lanes 4]

Most of a fault is waiting, so lanes run side by side, each with a Kafka cluster and two workers of
its own on loopback. The first lane has three brokers. A seed fixes the faults, their victims and
the events, but not the instant at which a signal lands.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from tests.worker.chaos.faults import BROKER_FAULTS, WORKER_FAULTS, own_cluster, run_faults


def draw(count: int, seed: int) -> list[str]:
    """As nearly equal a number of each kind as can be, in random order."""
    random, kinds = Random(seed), [*WORKER_FAULTS, *BROKER_FAULTS]
    names = kinds * (count // len(kinds)) + random.sample(kinds, count % len(kinds))
    random.shuffle(names)
    return names


def run_lane(lane: int, names: list[str], seed: int, folder: Path) -> Counter[str]:
    def report(line: str) -> None:
        print(f"{time.strftime('%X')} lane {lane}: {line}", file=sys.stderr, flush=True)

    try:
        with own_cluster(3 if lane == 0 else 1) as cluster:
            tally = run_faults(cluster, folder / str(lane), seed * 1000 + lane, names, report)
    except Exception as error:
        report(f"FAILED with {type(error).__name__}. The workers' logs are in {folder / str(lane)}")
        raise
    report(f"no difference after {len(names)} faults and {tally['verdicts']:,} verdicts")
    return tally


def main(faults: int, seed: int, lanes: int) -> None:
    names, started = draw(faults, seed), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="srmgate-faults-"))
    with ThreadPoolExecutor(lanes) as pool:
        runs = [pool.submit(run_lane, n, names[n::lanes], seed, folder) for n in range(lanes)]
    tally = sum((run.result() for run in runs), Counter())
    shutil.rmtree(folder)
    print("| fault | times |\n|---|---|")
    for name, times in sorted(Counter(names).items()):
        print(f"| {name} | {times} |")
    print(f"\n{faults} faults in {(time.monotonic() - started) / 60:.0f} minutes, seed {seed}.")
    print(", ".join(f"{count:,} {name}" for name, count in tally.items()) + ".")
    print("No verdict or alert is missing or changed, and each repeat is identical to the first.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lanes", type=int, default=4)
    main(**vars(parser.parse_args()))
