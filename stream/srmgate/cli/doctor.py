"""`srmgate doctor`: checks a Kafka cluster, and says what to change."""

import asyncio
from collections import Counter

import click

from srmgate.cli.kafka_login import login_options
from srmgate.cli.options import (
    json_option,
    kafka_at,
    option,
    required_brokers_option,
    topic_prefix_option,
)
from srmgate.cli.screen import Screen, Style, counted, identifier
from srmgate.doctor import USERS, CheckResult, check_cluster
from srmgate.model.codec import encode_json
from srmgate.sdk.kafka.cluster import Connection
from srmgate.sdk.kafka.security import Security
from srmgate.sdk.topics import Topics

_STYLES: dict[str, Style] = {"ok": "allow", "warning": "review", "failed": "block"}
_STATUS_WIDTH, _CHECK_WIDTH = len("warning "), len("transactions  ")


@click.command()
@required_brokers_option
@topic_prefix_option
@option(
    "--as",
    "user",
    type=click.Choice(USERS, case_sensitive=False),
    default="worker",
    show_default=True,
    help="What this login is for. For a front choose `console`, or `producer` if it has no "
    "operators.",
)
@json_option("one object for each check")
@login_options
def doctor(brokers: str, topic_prefix: str, user: str, as_json: bool, security: Security) -> None:
    """Check a Kafka cluster, its topics, this login and its ACLs, and say what to change.

    It writes to no topic, and is safe beside running workers. The exit status is 1 if a check
    fails, and 0 if there are only warnings.
    """
    screen = None if as_json else Screen.of_stdout()
    connection, topics = kafka_at(brokers, topic_prefix, security)
    counts = asyncio.run(_report(connection, topics, user, screen))
    if screen:
        screen.show(["", f"{counts['failed']} failed, {counted(counts['warning'], 'warning')}."])
    if counts["failed"]:
        raise SystemExit(1)


async def _report(
    connection: Connection, topics: Topics, user: str, screen: Screen | None
) -> Counter[str]:
    counts: Counter[str] = Counter()
    async for result in check_cluster(connection, topics, user):
        counts[result.status] += 1
        if screen:
            screen.show(_lines(screen, result))
        else:
            click.echo(encode_json(result))
    return counts


def _lines(screen: Screen, result: CheckResult) -> list[str]:
    # A message may quote a broker, but holds no event, so it needs no redaction.
    first, *rest = screen.paragraph(
        result.message,
        _STATUS_WIDTH,
        result.check.ljust(_CHECK_WIDTH),
        mask=lambda text, _: identifier(text),
    )
    status = screen.paint(result.status.ljust(_STATUS_WIDTH), _STYLES[result.status])
    return [status + first[_STATUS_WIDTH:], *rest]
