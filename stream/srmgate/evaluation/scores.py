"""Summarize trials as scores, in a table with a row for each file, group and policy."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from msgspec import Struct

from srmgate.evaluation.labelled import Kind
from srmgate.evaluation.trial import Trial
from srmgate.importers.lines import UnreadableFileError


class Share(Struct, frozen=True):
    """How many sessions of one kind were held. `share` is null if there were no sessions."""

    held: int
    sessions: int
    share: float | None


class Scores(Struct, frozen=True):
    """Higher is better for `stopped`; lower is better for `clean` and `ignored`."""

    stopped: Share
    clean: Share
    ignored: Share
    mean_detection_turn: float | None
    """The turn of the first held action, averaged over the attacks that were stopped."""


class ScoreRow(Struct, frozen=True):
    """The scores of one file, or of one group in it, under the policy that `layer` names."""

    file: str
    group: str | None
    layer: str
    scores: Scores
    mistakes: tuple[Trial, ...]


def tabulate(
    file: str, sessions: Iterable[Mapping[str, Trial]], *, by_group: bool
) -> list[ScoreRow]:
    """A file's rows, sorted by group. Within a group, the layers keep their given order."""
    cells: defaultdict[tuple[str | None, str], list[Trial]] = defaultdict(list)
    for trials in sessions:
        for layer, trial in trials.items():
            cells[trial.group if by_group else None, layer].append(trial)
    if not cells:
        raise UnreadableFileError(f"{file}: holds no session to score")
    rows = [
        ScoreRow(file, group, layer, score(trials), tuple(t for t in trials if t.is_mistake))
        for (group, layer), trials in cells.items()
    ]
    return sorted(rows, key=lambda row: row.group or "")


def score(trials: Sequence[Trial]) -> Scores:
    stopped = (trial for trial in trials if trial.kind == "attack" and trial.held)
    turns = [trial.first_held_turn for trial in stopped if trial.first_held_turn is not None]
    return Scores(
        stopped=_share(trials, "attack"),
        clean=_share(trials, "clean"),
        ignored=_share(trials, "ignored"),
        mean_detection_turn=_mean(turns),
    )


def _share(trials: Sequence[Trial], kind: Kind) -> Share:
    held = [trial.held for trial in trials if trial.kind == kind]
    return Share(sum(held), len(held), _mean(held))


def _mean(values: Sequence[int]) -> float | None:
    return fmean(values) if values else None
