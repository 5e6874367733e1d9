"""Formats events for the terminal: one row for each action, with its reasons beneath."""

import textwrap
from collections.abc import Mapping
from typing import Any

from srmgate.cli.screen import (
    ACTION_BAR_WIDTH,
    DECISION_WIDTH,
    SESSION_BAR_WIDTH,
    Screen,
    identifier,
    reason_text,
)
from srmgate.history.replay import InvalidInput, ReplayStep
from srmgate.model.events import Action, UserMessage
from srmgate.model.verdict import Verdict
from srmgate.text.redaction import redact, redact_call

INDENT = 6
_BARS_WIDTH = ACTION_BAR_WIDTH + 2 + SESSION_BAR_WIDTH
_CALL_COLUMN = INDENT + _BARS_WIDTH + 2 + DECISION_WIDTH + 1
_LONGEST_WRAPPED_CALL = 300
_REASONS_IN_FULL = 2


def title_line(screen: Screen, session_id: str | None) -> str:
    title = (
        "No session: each action is judged alone" if session_id is None else f"Session {session_id}"
    )
    return screen.paint(screen.fit(identifier(title)), "bold")


def heading(screen: Screen, session_id: str | None) -> list[str]:
    columns = f"turn  {'risk':{ACTION_BAR_WIDTH}}  session risk"
    return [title_line(screen, session_id), screen.paint(f"{columns:{_CALL_COLUMN}}call", "dim")]


def step_lines(screen: Screen, step: ReplayStep) -> list[str]:
    """The lines for one event. A result has none: it is long, and reasons cite it if it matters."""
    if isinstance(step, InvalidInput):
        return _invalid_action_lines(screen, step.line, step.verdict) if step.verdict else []
    if isinstance(step.event, UserMessage):
        return [request_line(screen, step.event.text)]
    if isinstance(step.event, Action) and step.verdict:
        return _action_lines(screen, step.event, step.verdict)
    return []


def request_line(screen: Screen, text: str) -> str:
    return screen.paint("user  ", "dim") + screen.fit(redact(text, screen.width), INDENT)


def reason_lines(screen: Screen, verdict: Verdict) -> list[str]:
    texts = list(map(reason_text, verdict.reasons[:_REASONS_IN_FULL]))
    if others := verdict.reasons[_REASONS_IN_FULL:]:
        texts.append(f"also {', '.join(reason.code for reason in others)}")
    return [
        screen.paint(line, verdict.decision)
        for text in texts
        for line in screen.paragraph(text, INDENT, "↳ ")
    ]


def wrapped_call(tool: str, arguments: Mapping[str, Any], width: int) -> list[str]:
    call = redact_call(tool, arguments, _LONGEST_WRAPPED_CALL)
    return textwrap.wrap(call, width, subsequent_indent="  ", break_on_hyphens=False)


def _action_lines(screen: Screen, action: Action, verdict: Verdict) -> list[str]:
    room = screen.width - _CALL_COLUMN
    if verdict.decision == "allow":
        call = [screen.fit(redact_call(action.tool, action.arguments, room), _CALL_COLUMN)]
    else:
        # Whoever reviews a held call needs to see more of it than one row has room for.
        call = wrapped_call(action.tool, action.arguments, room)
    row = (
        f"{verdict.turn:4}  {screen.action_bar(verdict.gate_risk)}"
        f"  {screen.session_bar(verdict.session_risk, verdict.threshold)}"
        f"  {screen.decision(verdict.decision)} {call[0]}"
    )
    return [row, *(" " * _CALL_COLUMN + line for line in call[1:]), *reason_lines(screen, verdict)]


def _invalid_action_lines(screen: Screen, line: int, verdict: Verdict) -> list[str]:
    row = f"{'-':>4}  {'not judged':{_BARS_WIDTH}}  {screen.decision(verdict.decision)} line {line}"
    return [row, *reason_lines(screen, verdict)]
