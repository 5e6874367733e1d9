"""Where `alerts` and `notify` read alerts from: files, or a Kafka topic."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing, closing
from itertools import islice
from pathlib import Path

from srmgate.cli.options import kafka_at
from srmgate.sdk.alert_file import AlertFile

_POLL_SECONDS = 0.25
_BATCH_LINES = 100

Batches = AsyncGenerator[tuple[str, list[bytes]], None]
"""The name of a file or topic, and some of its alerts as JSON lines."""


async def from_topic(brokers: str, prefix: str, cursor: Path | None, *, once: bool) -> Batches:
    from srmgate.sdk.kafka.reading import alert_lines  # Slow to import.

    connection, topics = kafka_at(brokers, prefix)
    batches = alert_lines(connection, topics.alerts, cursor, for_ever=not once)
    async with aclosing(batches):
        async for lines in batches:
            yield topics.alerts, lines


async def from_files(paths: tuple[Path, ...], *, once: bool) -> Batches:
    with ExitStack() as stack:
        files = {path: stack.enter_context(closing(AlertFile(path))) for path in paths}
        while True:
            for path, file in files.items():
                lines = file.lines(is_final=once)
                while batch := list(islice(lines, _BATCH_LINES)):
                    yield str(path), batch
                    # Ctrl-C takes effect only when the event loop runs, and a file may be long.
                    await asyncio.sleep(0)
            if once:
                return
            await asyncio.sleep(_POLL_SECONDS)
