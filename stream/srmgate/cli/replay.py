"""`srmgate replay`: judges a file of events, and prints its verdicts or a transcript."""

import sys
from collections import Counter
from collections.abc import Iterable
from functools import partial

import click

from srmgate.cli.options import json_option, policy_option
from srmgate.cli.replay_files import FileReplay, paths_argument, show_by_session
from srmgate.cli.screen import Screen, counted
from srmgate.cli.turns import heading, step_lines
from srmgate.history.replay import InvalidInput, ReplayStep
from srmgate.model.codec import encode_json
from srmgate.model.verdict import DECISIONS, Decision

_PAST_TENSE: dict[Decision, str] = {
    "allow": "allowed",
    "review": "held for review",
    "block": "blocked",
}
_REASONS_SHOWN = 5
_LEGEND = "│ marks the session risk that blocks a session."


@click.command()
@paths_argument
@policy_option
@json_option("one verdict on each line")
def replay(paths: tuple[str, ...], policy: str | None, as_json: bool) -> None:
    """Judge files of recorded events, or an agent's logs, with no broker.

    FILE holds JSON events, OpenAI or Anthropic message lists, or a coding agent's log. It may be
    compressed (.gz, .zst), a folder of such files, or `-` for standard input. The exit status is 0
    whatever the verdicts, and 1 if any line is invalid.
    """
    run = FileReplay(paths, policy, prints_json=as_json)
    if as_json:
        _print_verdicts(run.steps())
    else:
        screen, summary = Screen.of_stdout(), _ReplaySummary()
        steps = map(summary.count, run.steps())
        show_by_session(
            steps, partial(heading, screen), partial(step_lines, screen), live=run.is_live
        )
        screen.show(summary.lines(screen))
    if run.has_errors:
        sys.exit(1)


def _print_verdicts(steps: Iterable[ReplayStep]) -> None:
    out = sys.stdout.buffer
    for step in steps:
        if step.verdict is not None:
            out.write(encode_json(step.verdict) + b"\n")
            # The other end of a pipe may be waiting for this verdict before it sends more.
            out.flush()


class _ReplaySummary:
    """Counts the decisions, sessions and reasons of a replay, for the lines that end it."""

    def __init__(self) -> None:
        self._invalid_lines = 0
        self._decisions: Counter[Decision] = Counter()
        self._codes: Counter[str] = Counter()
        self._sessions: set[str] = set()
        self._interrupted: set[str] = set()

    def count(self, step: ReplayStep) -> ReplayStep:
        if isinstance(step, InvalidInput):
            self._invalid_lines += 1
        if (verdict := step.verdict) is None:
            return step
        self._decisions[verdict.decision] += 1
        held = verdict.decision != "allow"
        if held:
            self._codes.update(dict.fromkeys((reason.code for reason in verdict.reasons), 1))
        if verdict.session_id is not None:
            self._sessions.add(verdict.session_id)
            if held:
                self._interrupted.add(verdict.session_id)
        return step

    def lines(self, screen: Screen) -> list[str]:
        lines = self._totals(screen) if self._decisions else ["No actions to judge."]
        if self._invalid_lines:
            invalid = f"{counted(self._invalid_lines, 'invalid line')}, named on standard error"
            lines.append(screen.paint(invalid, "block"))
        return lines

    def _totals(self, screen: Screen) -> list[str]:
        decisions = ", ".join(
            screen.paint(f"{count:,} {_PAST_TENSE[decision]}", decision if count else "dim")
            for decision in DECISIONS
            for count in [self._decisions[decision]]
        )
        lines = [f"{screen.paint(counted(self._decisions.total(), 'action'), 'bold')}: {decisions}"]
        if self._sessions:
            sessions = screen.paint(counted(len(self._sessions), "session"), "bold")
            lines.append(f"{sessions}: {len(self._interrupted):,} with a held action")
        if commonest := self._codes.most_common(_REASONS_SHOWN):
            width = len(f"{commonest[0][1]:,}")
            lines.append(screen.paint("Commonest reasons", "bold"))
            lines += [f"  {count:{width},}  {code}" for code, count in commonest]
        return [screen.paint(_LEGEND, "dim"), "", *lines]
