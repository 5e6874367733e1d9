"""`srmgate serve`: runs the HTTP server."""

import logging
import shlex
import signal
from pathlib import Path
from typing import Any

import click

from srmgate.cli.operators import data_dir_option, operators_option
from srmgate.cli.options import (
    idle_days_option,
    log_format_option,
    notify_options,
    option,
    policy_option,
    topic_prefix_option,
)
from srmgate.console.records import DEFAULT_INDEX_MB
from srmgate.notify.channels import NotifySettings
from srmgate.policy import load_policy
from srmgate.sdk import alert_file
from srmgate.sdk.logs import LogFormat, start_logging
from srmgate.server.access import is_loopback
from srmgate.server.operators import FILE_NAME, read_operators
from srmgate.server.server import ServerSettings, run

log = logging.getLogger(__name__)

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any other than loopback needs --tokens.",
)
@option("--port", type=click.IntRange(0, 65_535), default=8080, show_default=True, metavar="N")
@data_dir_option
@policy_option
@idle_days_option
@option(
    "--alerts",
    type=click.Path(dir_okay=False, path_type=Path),
    show_default=f"DATA_DIR/{alert_file.FILE_NAME}",
    help="Without --brokers, append alerts to this file.",
)
@option(
    "--brokers",
    metavar="HOST:PORT",
    help="Pass events to the workers on this Kafka, whose policy then decides.",
)
@topic_prefix_option
@option(
    "--tokens", type=_FILE, help="The agents' tokens, with `TOKEN` or `TOKEN ROLE` on each line."
)
@operators_option
@option(
    "--index-mb",
    type=click.IntRange(1, 2**30),
    default=DEFAULT_INDEX_MB,
    show_default=True,
    metavar="N",
    help="Keep the console's index under this size, by deleting its oldest entries.",
)
@option("--https-cert", type=_FILE, help="Serve HTTPS with this certificate chain (PEM).")
@option("--https-key", type=_FILE, help="Its private key, if that is in a separate file.")
@notify_options
@log_format_option
def serve(policy: str | None, operators: Path | None, log_format: LogFormat, **rest: Any) -> None:
    """Judge events that are posted to /v1/events, and serve the console."""
    operators = operators or rest["data_dir"] / FILE_NAME
    notify = NotifySettings(**{name: rest.pop(name) for name in NotifySettings.__struct_fields__})
    settings = ServerSettings(
        policy=load_policy(policy), operators=operators, notify=notify, **rest
    )
    if settings.brokers and (notify.webhook_url or notify.slack_url):
        raise click.UsageError(
            "With --brokers, each server would send every alert. Run one `srmgate notify` instead."
        )
    if not settings.tokens and not is_loopback(settings.host):
        raise click.UsageError(
            f"Other machines can reach {settings.host!r}, so it needs --tokens FILE."
        )
    if settings.https_key and not settings.https_cert:
        raise click.UsageError("--https-key needs --https-cert.")
    start_logging(log_format)
    # Service managers send SIGHUP to ask for a reload, and by default it would end the process. The
    # policy already reloads by itself. Windows has no such signal.
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: None)
    run(settings, lambda url: _announce(url, settings.operators))


def _announce(url: str, operators: Path) -> None:
    log.info("srmgate is listening on %s", url)
    if not read_operators(operators):
        add = f"srmgate operators add NAME --operators {shlex.quote(str(operators.absolute()))}"
        log.info("Nobody can open its console or rule on a held call until you run: %s", add)
