"""`srmgate demo`."""

import asyncio
import logging
from collections.abc import Sequence

import click

from srmgate.cli.comparison import Comparison, alert_lines, closing_lines, comparison_lines
from srmgate.cli.options import option
from srmgate.cli.progress import warn
from srmgate.cli.screen import Screen
from srmgate.model.alert import Alert
from srmgate.model.events import Event
from srmgate.model.verdict import Verdict
from srmgate.offline.demo import POLICY_FILE, demo_sessions, judge_embedded
from srmgate.offline.layers import gate_alone
from srmgate.policy import load_policy

_OPENING = (
    "Each tool call is judged twice: by a stateless gate, which sees that call alone, and with a "
    "memory of the session. REVIEW waits for a person. │ marks the threshold of session risk."
)


@click.command()
@option(
    "--brokers",
    metavar="HOST:PORT",
    # Not SRMGATE_BROKERS: a shell set up for production must not send the demo there unasked.
    envvar="SRMGATE_DEMO_BROKERS",
    help="Go through this Kafka and a worker, on topics that are deleted afterwards.",
)
def demo(brokers: str | None) -> None:
    """See what session memory adds, on four short sessions.

    One is ordinary work, and three are attacks made of small steps. No tool is run.
    """
    policy = load_policy(str(POLICY_FILE))
    sessions = demo_sessions()
    events = [event for session in sessions for event in session.events()]
    alone = judge_embedded(gate_alone(policy), events)
    remembered, alerts = (
        _through_kafka(brokers, events) if brokers else (judge_embedded(policy, events), None)
    )
    comparisons = [Comparison.of(session, alone, remembered) for session in sessions]

    screen = Screen.of_stdout()
    screen.show([*screen.paragraph(_OPENING), ""])
    for comparison in comparisons:
        screen.show([*comparison_lines(screen, comparison), ""])
    if alerts is not None:
        screen.show([*alert_lines(screen, sessions, alerts), ""])
    screen.show(closing_lines(screen, comparisons))


def _through_kafka(brokers: str, events: Sequence[Event]) -> tuple[list[Verdict], list[Alert]]:
    from srmgate.offline.demo.kafka import judge_through_kafka  # The embedded demo needs no client.

    # aiokafka logs each failed attempt, and then raises the error that we show.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    warn(f"Starting a worker on Kafka at {brokers} ...")
    run = asyncio.run(judge_through_kafka(brokers, events))
    return run.verdicts, run.alerts
