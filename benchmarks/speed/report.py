"""The report of a run: a table of figures against their targets, and the machine it ran on."""

import os
import platform
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

LIBRARIES = ("srmgate", "faust-streaming", "aiokafka", "rocksdict", "uvicorn", "starlette")


@dataclass(frozen=True)
class Target:
    """Bounds on the ratio ours / theirs or, if `inverse`, on theirs / ours."""

    words: str
    low: float = 0
    high: float = float("inf")
    inverse: bool = False


def at_most(ratio: float) -> Target:
    return Target(f"at most {ratio:g}x", high=ratio)


def at_least(ratio: float) -> Target:
    return Target(f"at least {ratio:g}x", low=ratio)


def faster(times: float) -> Target:
    return Target(f"{times:g}x faster", low=times, inverse=True)


LINEAR = at_most(12)
"""The target for an input that is ten times as long as the one beside it."""


@dataclass(frozen=True)
class Sample:
    """One round's figures for a row. `what` and `beside` together name the row."""

    what: str
    unit: str
    ours: float
    beside: str = ""
    theirs: float | None = None
    target: Target | None = None


def markdown(samples: Iterable[Sample]) -> str:
    rows: defaultdict[tuple[str, str], list[Sample]] = defaultdict(list)
    for sample in samples:
        rows[sample.what, sample.beside].append(sample)
    head = ["what", "srmgate", "beside", "its figure", "ratio", "min to max", "target", "result"]
    lines = [head, ["---"] * len(head), *map(_cells, rows.values())]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _cells(rounds: list[Sample]) -> list[str]:
    row, target = rounds[0], rounds[0].target
    ours = [each.ours for each in rounds]
    theirs = [each.theirs for each in rounds if each.theirs is not None]
    cells = [row.what, f"{_number(median(ours))} {row.unit}", row.beside]
    if not theirs:
        return [*cells, "", "", _spread(ours), "", ""]
    inverse = target is not None and target.inverse
    # Ratios are taken within a round, so that a slow spell of the machine affects both sides.
    ratios = [b / a if inverse else a / b for a, b in zip(ours, theirs, strict=True)]
    ratio = median(ratios)
    cells.append(f"{_number(median(theirs))} {row.unit}")
    cells += [f"{_number(ratio)}x{' as fast' if inverse else ''}", _spread(ratios)]
    if target is None:
        return [*cells, "", ""]
    return [*cells, target.words, "met" if target.low <= ratio <= target.high else "MISSED"]


def _spread(values: list[float]) -> str:
    return f"{_number(min(values))} to {_number(max(values))}" if values[1:] else "one round"


def _number(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def describe_machine(others: dict[str, str]) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    versions = {"Python": platform.python_version()} | {each: version(each) for each in LIBRARIES}
    return (
        f"Hardware: {len(os.sched_getaffinity(0))} cores of "
        f"{model[1] if model else platform.machine()}, "
        f"{memory / 2**30:.0f} GiB, {platform.system()}.\n"
        f"Versions: {', '.join(map(' '.join, (versions | others).items()))}."
    )
