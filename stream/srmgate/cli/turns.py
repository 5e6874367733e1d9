"""How a replayed event looks: one row for an action, with its reasons beneath."""

import re

from srmgate.cli.screen import ACTION_BAR_WIDTH, DECISION_WIDTH, SESSION_BAR_WIDTH, Screen
from srmgate.model.events import Action, UserMessage
from srmgate.model.verdict import Reason, Verdict
from srmgate.offline.replay import Refused, Step
from srmgate.parse.secrets import printable, printable_call

INDENT = 6
_BARS_WIDTH = ACTION_BAR_WIDTH + 2 + SESSION_BAR_WIDTH
_CALL_COLUMN = INDENT + _BARS_WIDTH + 2 + DECISION_WIDTH + 1
_LONGEST_HELD_CALL = 300
_CITES_A_TURN = re.compile(r"\bturns? \d")


def heading(screen: Screen, session_id: str | None) -> list[str]:
    title = "No session: each action alone" if session_id is None else f"Session {session_id}"
    columns = f"turn  {'risk':{ACTION_BAR_WIDTH}}  session risk"
    return [
        screen.paint(screen.fit(printable(title, screen.width), 0), "bold"),
        screen.paint(f"{columns:{_CALL_COLUMN}}call", "dim"),
    ]


def step_lines(screen: Screen, step: Step) -> list[str]:
    """Nothing for a result: it is long, and a reason cites it when it matters."""
    if isinstance(step, Refused):
        return _refusal(screen, step.line, step.verdict) if step.verdict else []
    if isinstance(step.event, UserMessage):
        return [request_line(screen, step.event.text)]
    if isinstance(step.event, Action) and step.verdict:
        return _turn(screen, step.event, step.verdict)
    return []


def request_line(screen: Screen, text: str) -> str:
    return screen.paint("user  ", "dim") + screen.fit(printable(text, screen.width), INDENT)


def reason_lines(screen: Screen, verdict: Verdict) -> list[str]:
    return [
        screen.paint(line, "dim" if verdict.decision == "allow" else verdict.decision)
        for reason in verdict.reasons
        for line in screen.paragraph(_explained(reason), INDENT, "↳ ")
    ]


def _turn(screen: Screen, action: Action, verdict: Verdict) -> list[str]:
    held = verdict.decision != "allow"
    call = printable_call(
        action.tool, action.arguments, _LONGEST_HELD_CALL if held else screen.width
    )
    shown = screen.fit(call, _CALL_COLUMN)
    row = (
        f"{verdict.turn:4}  {screen.action_bar(verdict.gate_risk)}"
        f"  {screen.session_bar(verdict.session_risk, verdict.threshold)}"
        f"  {screen.decision(verdict.decision)} {shown}"
    )
    # Whoever reviews a held call needs to see more of it than the row has room for.
    whole = screen.paragraph(call, INDENT) if held and shown != call else []
    return [row, *whole, *reason_lines(screen, verdict)]


def _refusal(screen: Screen, line: int, verdict: Verdict) -> list[str]:
    row = f"{'-':>4}  {'not judged':{_BARS_WIDTH}}  {screen.decision(verdict.decision)} line {line}"
    return [row, *reason_lines(screen, verdict)]


def _explained(reason: Reason) -> str:
    turns = ", ".join(map(str, reason.turns))
    if turns and not _CITES_A_TURN.search(reason.message):
        return f"{reason.message}; see turn{'s' * (len(reason.turns) > 1)} {turns} [{reason.code}]"
    return f"{reason.message} [{reason.code}]"
