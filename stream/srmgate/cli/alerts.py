"""`srmgate alerts`: follows alerts in files or on Kafka, and prints them."""

import asyncio
import sys
import time
from collections import OrderedDict
from collections.abc import Iterable
from contextlib import aclosing, suppress
from pathlib import Path

import click
import msgspec

from srmgate.cli.alert_source import Batches, from_files, from_topic
from srmgate.cli.options import (
    DEFAULT_DATA_DIR,
    SEVERITY,
    brokers_option,
    json_option,
    option,
    topic_prefix_option,
)
from srmgate.cli.progress import warn
from srmgate.cli.screen import Screen, Style, identifier
from srmgate.indexing import RecordDecodeError, decode_record
from srmgate.model.alert import SEVERITIES, Alert
from srmgate.sdk.alert_file import FILE_NAME, users_alert_file
from srmgate.text.redaction import redact_known

_DEDUPLICATION_WINDOW = 10_000
_INDENT = 2
_LAST_SECOND = 253_402_300_799


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@brokers_option
@topic_prefix_option
@json_option("one OCSF finding on each line")
@option("--once", is_flag=True, help="Stop at the end, and do not wait for more.")
@option(
    "--severity",
    type=SEVERITY,
    default="low",
    help="Leave out alerts of a lower severity.",
)
@option(
    "--cursor",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the position in the topic to this file, and resume from it.",
)
@option(
    "--data-dir", type=Path, default=DEFAULT_DATA_DIR, help="The data directory of `srmgate serve`."
)
def alerts(
    files: tuple[Path, ...],
    brokers: str | None,
    topic_prefix: str,
    as_json: bool,
    once: bool,
    severity: str,
    cursor: Path | None,
    data_dir: Path,
) -> None:
    """Print the alerts so far, and then each new one.

    They come from FILES, or else from Kafka, or else from the files that `serve`, the hooks and
    the MCP proxy write by default.
    """
    if brokers and not files:
        batches = from_topic(brokers, topic_prefix, cursor, once=once)
    elif cursor:
        raise click.UsageError("--cursor is for Kafka. Let the collector read a file itself.")
    else:
        files = files or (data_dir / FILE_NAME, users_alert_file())
        if not any(path.exists() for path in files):
            warn(f"No gate has written to {' or '.join(map(str, files))} yet.")
        batches = from_files(files, once=once)
    printer = _Printer(as_json, severity)
    with suppress(KeyboardInterrupt):
        asyncio.run(printer.print_all(batches))
    if printer.skipped:
        sys.exit(1)


class _Printer:
    def __init__(self, as_json: bool, min_severity: str) -> None:
        self._screen = None if as_json else Screen.of_stdout()
        self._min_severity = {name: level for level, name in SEVERITIES.items()}[min_severity]
        self._seen: OrderedDict[str, None] = OrderedDict()
        self.skipped = 0

    async def print_all(self, batches: Batches) -> None:
        async with aclosing(batches):
            async for source, lines in batches:
                self._print(lines, source)

    def _print(self, lines: Iterable[bytes], source: str) -> None:
        for line in filter(None, (each.removeprefix(b"\xef\xbb\xbf").strip() for each in lines)):
            try:
                alert = decode_record(line, Alert)
            except RecordDecodeError:
                self.skipped += 1
                warn(f"{source}: skipped a record that is not an alert of srmgate")
                continue
            if alert.severity_id < self._min_severity or self._is_repeat(alert):
                continue
            if self._screen:
                self._screen.show(_alert_lines(self._screen, alert))
            else:
                sys.stdout.buffer.write(msgspec.json.format(line, indent=-1) + b"\n")
        sys.stdout.flush()

    def _is_repeat(self, alert: Alert) -> bool:
        if (key := alert.metadata.uid) in self._seen:
            return True
        self._seen[key] = None
        if len(self._seen) > _DEDUPLICATION_WINDOW:
            self._seen.popitem(last=False)
        return False


def _alert_lines(screen: Screen, alert: Alert) -> list[str]:
    about, info = alert.unmapped, alert.finding_info
    # On Kafka the producer sets the time, so it may be outside the range that `gmtime` accepts.
    seconds = min(max(alert.time // 1000, 0), _LAST_SECOND)
    when = time.strftime("%Y-%m-%d %H:%M:%SZ", time.gmtime(seconds))
    grade = SEVERITIES.get(alert.severity_id, "unknown").upper() if alert.is_alert else "RULING"
    style: Style = "bold" if not alert.is_alert else "block" if alert.severity_id > 3 else "review"
    names = {"session": about.session_id or "(none)", "role": about.role, "agent": about.agent_id}
    who = ", ".join(f"{kind} {identifier(name)}" for kind, name in names.items() if name)
    lines = [f"{when}  {screen.paint(grade, style)}  {who}"]
    if not alert.is_alert:
        return [*lines, *screen.paragraph(alert.message, _INDENT, mask=redact_known), ""]
    lines += screen.paragraph(info.title, _INDENT)
    lines += screen.paragraph(alert.message, _INDENT)
    if others := [str(each.data.get("code")) for each in alert.evidences[1:]]:
        lines += screen.paragraph(", ".join(others), _INDENT, "also: ")
    for link in about.chain if len(about.chain) > 1 else ():
        step = f"turn {link.turn}: {link.tool}{f' ({link.does})' if link.does else ''}"
        lines += screen.paragraph(f"{step}, {link.decision}", 2 * _INDENT)
    techniques = [(each.sub_technique or each.technique).uid for each in info.attacks]
    ids = identifier(" ".join([*techniques, *about.owasp]))
    return [*lines, " " * _INDENT + screen.paint(screen.fit(ids, _INDENT), "dim"), ""]
