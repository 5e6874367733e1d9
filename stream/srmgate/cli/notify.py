"""`srmgate notify`: sends the alerts of a topic or of files to a webhook or to Slack."""

import asyncio
import logging
import signal
import time
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

import click

from srmgate.cli.alert_source import Batches, from_files, from_topic
from srmgate.cli.options import (
    brokers_option,
    log_format_option,
    notify_options,
    option,
    topic_prefix_option,
)
from srmgate.core import DAY_MS
from srmgate.indexing import RecordDecodeError, decode_record
from srmgate.model.alert import Alert
from srmgate.notify.channels import Channel, NotifySettings
from srmgate.notify.notifier import Notifier
from srmgate.sdk.alert_file import users_alert_file
from srmgate.sdk.logs import LogFormat, start_logging

log = logging.getLogger(__name__)


@click.command()
@click.argument("files", nargs=-1, type=click.Path(dir_okay=False, path_type=Path))
@brokers_option
@topic_prefix_option
@option(
    "--cursor",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the position in the topic to this file, so that a restart misses no alert.",
    envvar="SRMGATE_NOTIFY_CURSOR",
)
@notify_options
@log_format_option
def notify(
    files: tuple[Path, ...],
    brokers: str | None,
    topic_prefix: str,
    cursor: Path | None,
    log_format: LogFormat,
    **fields: Any,
) -> None:
    """Send each new alert to a signed webhook, to Slack, or to both.

    Alerts come from FILES, or else from Kafka, or else from the file of the hooks and the MCP
    proxy. `srmgate serve` without --brokers takes the same options, and sends its own alerts.
    """
    settings = NotifySettings(**fields)
    if not (channels := settings.channels()):
        raise click.UsageError("Give --webhook-url or --slack-url.")
    since = int(time.time() * 1000)
    if brokers and not files:
        batches = from_topic(brokers, topic_prefix, cursor, once=False)
        if cursor and cursor.exists():
            since -= DAY_MS  # A restart sends what it missed, up to a day back.
        elif cursor:
            # Otherwise a restart before the first alert would count as a first start.
            cursor.write_text("{}")
    elif cursor:
        raise click.UsageError("--cursor is for Kafka.")
    else:
        batches = from_files(files or (users_alert_file(),), once=False)
    start_logging(log_format)
    # A shell starts a background job with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # SIGTERM is handled as Ctrl-C, which gives queued alerts a moment to go out.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with suppress(KeyboardInterrupt):
        asyncio.run(_forward(batches, since, channels, settings, waits=cursor is not None))


async def _forward(
    batches: Batches,
    since: int,
    channels: list[Channel],
    settings: NotifySettings,
    *,
    waits: bool,
) -> None:
    notifier = Notifier(settings.notify_severity)
    async with notifier.sending_to(channels), aclosing(batches):
        log.info("New alerts go to %s", " and ".join(each.name for each in channels))
        async for _, lines in batches:
            for line in lines:
                try:
                    if (alert := decode_record(line, Alert)).time >= since:
                        notifier.offer(alert)
                except RecordDecodeError:
                    log.warning("Skipped a record that is not an alert of srmgate")
            if waits:  # The cursor is saved when the next batch is asked for.
                await notifier.until_sent()
