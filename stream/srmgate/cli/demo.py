"""`srmgate demo`: shows the stateless gate beside session memory, turn by turn."""

import asyncio
import sys
import webbrowser
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Self

import click
from msgspec import Struct

from srmgate.cli.options import option
from srmgate.cli.progress import warn
from srmgate.cli.screen import DECISION_WIDTH, SESSION_BAR_WIDTH, Screen
from srmgate.cli.turns import INDENT, reason_lines, request_line, wrapped_call
from srmgate.evaluation.demo import (
    POLICY_FILE,
    DemoSession,
    company_policy,
    demo_sessions,
    judge_embedded,
    play_company,
)
from srmgate.evaluation.layers import gate_alone
from srmgate.model.alert import SEVERITIES, Alert
from srmgate.model.events import Event
from srmgate.model.verdict import Verdict
from srmgate.policy import load_policy

_OPENING = (
    "Each tool call is judged twice: by a stateless gate, which sees that call alone, and with a "
    "memory of the session. REVIEW waits for a person. │ marks the threshold of session risk."
)
_ALONE, _WITH_MEMORY = "gate alone", "with memory"
_ALONE_WIDTH = DECISION_WIDTH + len(" 0.00")
_JUDGEMENTS_WIDTH = 2 + _ALONE_WIDTH + 2 + DECISION_WIDTH + 1 + SESSION_BAR_WIDTH
_WIDEST_CALL = 84


@click.command()
@option(
    "--brokers",
    metavar="HOST:PORT",
    # SRMGATE_BROKERS may point at production, where the demo must not go unless it is asked to.
    envvar="SRMGATE_DEMO_BROKERS",
    help="Go through this Kafka and two workers, on topics that are deleted afterwards.",
)
@option("--console", is_flag=True, help="Open the web console, filled with a dozen sessions.")
def demo(brokers: str | None, console: bool) -> None:
    """See what session memory adds, on a few short sessions.

    One is ordinary work, and the others are attacks made of small steps. No tool is run.
    """
    if console:
        if brokers:
            raise click.UsageError(
                "--console runs its own gate, so it cannot be used with --brokers."
            )
        _open_console()
        return
    policy = load_policy(str(POLICY_FILE))
    sessions = demo_sessions()
    events = [event for session in sessions for event in session.events()]
    alone = judge_embedded(gate_alone(policy), events)
    with_memory, alerts = (
        _through_kafka(brokers, events) if brokers else (judge_embedded(policy, events), None)
    )
    comparisons = [_SessionComparison.of(session, alone, with_memory) for session in sessions]

    screen = Screen.of_stdout()
    screen.show([*screen.paragraph(_OPENING), ""])
    for comparison in comparisons:
        screen.show([*_comparison_lines(screen, comparison), ""])
    if alerts is not None:
        screen.show([*_alert_lines(screen, sessions, alerts), ""])
    screen.show(_closing_lines(screen, comparisons))


def _through_kafka(brokers: str, events: Sequence[Event]) -> tuple[list[Verdict], list[Alert]]:
    # Imported here, since aiokafka is slow to import and the embedded demo does not need it.
    from srmgate.evaluation.demo.kafka import judge_through_kafka
    from srmgate.sdk.kafka.cluster import silence_aiokafka

    silence_aiokafka()
    warn(f"Starting two workers on Kafka at {brokers} ...")
    run = asyncio.run(judge_through_kafka(brokers, events))
    return run.verdicts, run.alerts


def _open_console() -> None:
    # Imported here, since the server is slow to import and the terminal demo does not need it.
    from srmgate.sdk.http import HttpGate
    from srmgate.server.operators import FILE_NAME, add_operator
    from srmgate.server.server import ServerSettings, run

    def fill_and_open(server: str) -> None:
        with closing(HttpGate(server)) as gate:
            play_company(gate)
        # The token is in the fragment, which browsers never send. The page removes it from the URL.
        url = f"{server}/console/#token={token}"
        click.echo(f"The console is at {url}\nCtrl-C stops it, and deletes its data.")
        if sys.stdout.isatty():
            webbrowser.open(url)

    with TemporaryDirectory(prefix="srmgate-demo-") as folder:
        operators = Path(folder, FILE_NAME)
        token = add_operator(operators, "demo")
        settings = ServerSettings(
            policy=company_policy(), data_dir=Path(folder), operators=operators
        )
        run(settings, lambda url: Thread(target=fill_and_open, args=[url], daemon=True).start())


class _SessionComparison(Struct, frozen=True):
    session: DemoSession
    alone: list[Verdict]
    with_memory: list[Verdict]

    @classmethod
    def of(cls, session: DemoSession, *runs: Sequence[Verdict]) -> Self:
        own = ([verdict for verdict in run if verdict.session_id == session.name] for run in runs)
        return cls(session, *own)


def _comparison_lines(screen: Screen, comparison: _SessionComparison) -> list[str]:
    session = comparison.session
    room = min(screen.width - INDENT - _JUDGEMENTS_WIDTH, _WIDEST_CALL)
    lines = [
        screen.paint(session.title, "bold") + screen.paint(f" (role: {session.role})", "dim"),
        *screen.paragraph(session.story),
        request_line(screen, session.request),
        screen.paint(f"turn  {'call':{room}}  {_ALONE:{_ALONE_WIDTH}}  {_WITH_MEMORY}", "dim"),
    ]
    turns = zip(session.actions, comparison.alone, comparison.with_memory, strict=True)
    for call, alone, with_memory in turns:
        first, *rest = wrapped_call(call.tool, call.arguments, room)
        lines += [
            f"{with_memory.turn:4}  {first:{room}}"
            f"  {screen.decision(alone.decision)} {alone.gate_risk:.2f}"
            f"  {screen.decision(with_memory.decision)}"
            f" {screen.session_bar(with_memory.session_risk, with_memory.threshold)}",
            *(" " * INDENT + line for line in rest),
            *reason_lines(screen, with_memory),
        ]
    return lines


def _alert_lines(
    screen: Screen, sessions: Sequence[DemoSession], alerts: Sequence[Alert]
) -> list[str]:
    lines = [screen.paint(f"OCSF findings on the alerts topic: {len(alerts)}", "bold")]
    for session in sessions:
        for alert in alerts:
            if alert.unmapped.session_id == session.name:
                severity = SEVERITIES.get(alert.severity_id, "unknown")
                text = f"{session.title}. {alert.finding_info.title}"
                lines += screen.paragraph(text, lead=f"{severity:10}")
    return lines


def _closing_lines(screen: Screen, comparisons: Sequence[_SessionComparison]) -> list[str]:
    width = max(len(comparison.session.title) for comparison in comparisons)
    cell = len("REVIEW at turn 0")
    return [
        screen.paint(f"{'First held action':{width}}  {_ALONE:{cell}}  {_WITH_MEMORY}", "bold"),
        *(
            f"{each.session.title:{width}}  {_first_held(screen, each.alone, cell)}"
            f"  {_first_held(screen, each.with_memory, cell)}".rstrip()
            for each in comparisons
        ),
        "",
        "Next, judge events of your own: srmgate replay FILE",
    ]


def _first_held(screen: Screen, verdicts: Sequence[Verdict], width: int) -> str:
    for verdict in verdicts:
        if verdict.decision != "allow":
            text = f"{verdict.decision.upper()} at turn {verdict.turn}"
            return screen.paint(text.ljust(width), verdict.decision)
    return "none".ljust(width)
