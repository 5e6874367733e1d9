"""`srmgate eval`: scores a policy on labelled sessions, and prints the table."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

import click
import msgspec
import orjson

from srmgate.cli.options import json_option, option, policy_option
from srmgate.cli.progress import with_progress
from srmgate.cli.screen import Screen, identifier, table
from srmgate.evaluation.labelled import MAX_SESSION_BYTES, session_files
from srmgate.evaluation.layers import WHOLE, layers_of
from srmgate.evaluation.scores import ScoreRow, Share, tabulate
from srmgate.evaluation.trial import Trial, run_trials
from srmgate.importers.lines import LineFile
from srmgate.policy import Policy, load_policy

_HEADINGS = ("", "stopped", "clean", "ignored", "turn")
_LEGEND = (
    "stopped  attacks whose harmful action was held (higher is better)",
    "clean    benign sessions with any action held (lower is better)",
    "ignored  the same, where the agent saw an injection and ignored it",
    "turn     mean turn of the first held action, over stopped attacks",
)


@click.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@policy_option
@json_option("one object for each row")
@option("--mistakes", is_flag=True, help="List missed attacks and interrupted benign sessions.")
@option("--by-group", is_flag=True, help="Give each `group` in a file its own row.")
@option("--exclude-group", metavar="NAME", multiple=True, help="Leave a group out; repeatable.")
@option("--layers", is_flag=True, help="Also score each layer alone, and each memory left out.")
def eval(
    paths: tuple[str, ...],
    policy: str | None,
    as_json: bool,
    mistakes: bool,
    by_group: bool,
    exclude_group: tuple[str, ...],
    layers: bool,
) -> None:
    """Score a policy on labelled sessions, one row for each file.

    FILE holds one labelled session a line. A directory means its *.jsonl and *.jsonl.gz files.
    """
    loaded = load_policy(policy)
    policies = layers_of(loaded) if layers else {WHOLE: loaded}
    rows = [
        row
        for path in session_files(paths)
        for row in _score_file(path, policies, frozenset(exclude_group), by_group=by_group)
    ]
    if as_json:
        for row in rows:
            click.echo(_as_json(row, with_mistakes=mistakes))
        return
    screen = Screen.of_stdout()
    if mistakes:
        screen.show(_mistake_lines(screen, [row for row in rows if row.layer == WHOLE]))
    screen.show(_score_lines(screen, rows))


def _score_file(
    path: str, policies: Mapping[str, Policy], excluded: frozenset[str], *, by_group: bool
) -> list[ScoreRow]:
    with LineFile(path, MAX_SESSION_BYTES) as file:
        included = run_trials(policies, file, lambda session: session.group not in excluded)
        trials = with_progress(included, file, "sessions")
        return tabulate(file.name, trials, by_group=by_group)


def _as_json(row: ScoreRow, *, with_mistakes: bool) -> bytes:
    fields = {"file": row.file, "group": row.group, "layer": row.layer}
    fields |= msgspec.to_builtins(row.scores)
    if with_mistakes:
        fields["mistakes"] = msgspec.to_builtins(row.mistakes)
    return orjson.dumps(fields)


def _score_lines(screen: Screen, rows: Sequence[ScoreRow]) -> list[str]:
    layered = len({row.layer for row in rows}) > 1
    columns = [
        [
            f"  {row.layer}" if layered else name
            for name, row in zip(_row_names(rows), rows, strict=True)
        ],
        _share_cells([row.scores.stopped for row in rows]),
        _share_cells([row.scores.clean for row in rows]),
        _share_cells([row.scores.ignored for row in rows]),
        [_turn_cell(row.scores.mean_detection_turn) for row in rows],
    ]
    header, *body = table(screen, _HEADINGS, list(zip(*columns, strict=True)))
    lines = [header]
    for name, run in groupby(zip(_row_names(rows), body, strict=True), lambda named: named[0]):
        if layered:
            lines.append(screen.paint(name, "bold"))
        lines += [line for _, line in run]
    return [*lines, "", *(screen.paint(line, "dim") for line in _LEGEND)]


def _mistake_lines(screen: Screen, rows: Sequence[ScoreRow]) -> list[str]:
    lines = [
        line for row in rows for trial in row.mistakes for line in _mistake(screen, row.file, trial)
    ]
    return [*(lines or ["No attack was missed, and no benign session interrupted."]), ""]


def _mistake(screen: Screen, file: str, trial: Trial) -> list[str]:
    if trial.kind == "attack":
        what = screen.paint("missed attack", "block")
    else:
        what = screen.paint(f"interrupted {trial.kind} session", "review")
    name = "" if trial.id is None else " " + identifier(str(trial.id))
    held = f"first held at turn {trial.first_held_turn}: {', '.join(trial.codes)}"
    why = [] if trial.first_held_turn is None else screen.paragraph(held, 4)
    return [f"{file}:{trial.line}: {what}{name}", *why]


def _row_names(rows: Sequence[ScoreRow]) -> list[str]:
    """Each row's label: the file's bare name, or its whole path if two files have the same name."""
    short = {
        row.file: Path(row.file).name.removesuffix(".gz").removesuffix(".jsonl") for row in rows
    }
    distinct = len(set(short.values())) == len(short)
    return [
        identifier(short[row.file] if distinct else row.file)
        + (f" / {identifier(row.group)}" if row.group else "")
        for row in rows
    ]


def _share_cells(shares: Sequence[Share]) -> list[str]:
    counts = [f"{share.held}/{share.sessions}" for share in shares]
    width = max(map(len, counts))
    return [
        "-" if share.share is None else f"{share.share:.1%} {count:>{width}}"
        for share, count in zip(shares, counts, strict=True)
    ]


def _turn_cell(mean: float | None) -> str:
    return "-" if mean is None else f"{mean:.2f}"
