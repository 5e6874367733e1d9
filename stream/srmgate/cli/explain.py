"""`srmgate explain`: how each event of a file was read and judged."""

import json
import sys
from collections.abc import Iterable, Iterator
from functools import partial

import click
import msgspec

from srmgate.cli.explain_action import action_lines, invalid_action_lines
from srmgate.cli.explain_context import message_lines, result_lines
from srmgate.cli.options import json_option, option, policy_option
from srmgate.cli.replay_files import FileReplay, paths_argument, session_of, show_by_session
from srmgate.cli.screen import Screen, identifier
from srmgate.cli.turns import title_line
from srmgate.history.explanation import explain_action, explain_verdict
from srmgate.history.replay import InvalidInput, JudgedEvent, ReplayStep
from srmgate.model.events import Action, UserMessage
from srmgate.policy import Policy


@click.command()
@paths_argument
@policy_option
@option("--session", metavar="ID", help="Show only this session.")
@json_option("one object for each action")
def explain(paths: tuple[str, ...], policy: str | None, session: str | None, as_json: bool) -> None:
    """Show how each event was read, and what each signal added, for allowed calls too.

    FILE is anything that `replay` reads. The exit status is 0 whatever the verdicts, and 1 if any
    line is invalid or the session is not found.
    """
    run = FileReplay(paths, policy, prints_json=as_json)
    steps = run.steps() if session is None else _steps_of_session(run, session)
    if as_json:
        _print_json(run.policy, steps)
    else:
        screen = Screen.of_stdout()
        lines_of = partial(_step_lines, screen, run.policy)
        show_by_session(steps, lambda name: [title_line(screen, name)], lines_of, live=run.is_live)
    if run.has_errors:
        sys.exit(1)


def _steps_of_session(run: FileReplay, session_id: str) -> Iterator[ReplayStep]:
    is_found = False
    for step in run.steps():
        if session_of(step) == session_id:
            is_found = True
            yield step
    if not is_found:
        run.report(f"No event has the session id {identifier(session_id)}")


def _print_json(policy: Policy, steps: Iterable[ReplayStep]) -> None:
    for step in steps:
        if step.verdict is not None:
            if isinstance(step, JudgedEvent):
                explained = explain_action(policy, step)
            else:
                explained = explain_verdict(step.verdict)
            # `json` writes only printable ASCII, so nothing in an id can act on a terminal.
            print(json.dumps(msgspec.to_builtins(explained), separators=(",", ":")), flush=True)


def _step_lines(screen: Screen, policy: Policy, step: ReplayStep) -> list[str]:
    if isinstance(step, InvalidInput):
        return invalid_action_lines(screen, step.line, step.verdict) if step.verdict else []
    if isinstance(step.event, Action):
        return action_lines(screen, policy, step, step.event)
    if isinstance(step.event, UserMessage):
        return message_lines(screen, policy, step, step.event)
    return result_lines(screen, policy, step, step.event)
