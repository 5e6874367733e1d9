"""Samples, targets, and the table that they make."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Target:
    """A bound on ours divided by theirs, or with `inverse` on theirs divided by ours."""

    words: str
    low: float = 0
    high: float = float("inf")
    inverse: bool = False


def at_most(ratio: float) -> Target:
    return Target(f"at most {ratio:g}x", high=ratio)


def at_least(ratio: float) -> Target:
    return Target(f"at least {ratio:g}x", low=ratio)


def faster(times: float = 1) -> Target:
    return Target("faster" if times == 1 else f"{times:g}x faster", low=times, inverse=True)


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
        return [*cells, "", "", f"{_spread(ours)} {row.unit}", "", ""]
    inverse = target is not None and target.inverse
    # Within each round, so that what slowed the machine then slowed both sides.
    ratios = [b / a if inverse else a / b for a, b in zip(ours, theirs, strict=True)]
    ratio = median(ratios)
    cells.append(f"{_number(median(theirs))} {row.unit}")
    cells += [f"{_number(ratio)}x{' as fast' if inverse else ''}", _spread(ratios)]
    if target is None:
        return [*cells, "", ""]
    return [*cells, target.words, "met" if target.low <= ratio <= target.high else "MISSED"]


def _spread(values: list[float]) -> str:
    return f"{_number(min(values))} to {_number(max(values))}"


def _number(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"
