"""What `backtest`, `audit` and `calibrate` share: their source of traffic and parts of reports."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import Struct

from srmgate.cli.options import (
    brokers_option,
    combined,
    is_on_command_line,
    kafka_at,
    option,
    topic_prefix_option,
)
from srmgate.cli.progress import ProgressBar, warn, with_progress
from srmgate.cli.screen import Screen, counted, identifier
from srmgate.history.archive import Archive, EventLoader, load_alerts, load_verdicts
from srmgate.history.session import IncompleteSession, RecordedSession, sessions_of
from srmgate.history.times import read_time
from srmgate.importers import event_files, read_events
from srmgate.importers.lines import LineFile
from srmgate.model.codec import MAX_EVENT_BYTES, encode_json
from srmgate.model.errors import SrmgateError
from srmgate.sdk.topics import Topics
from srmgate.text.redaction import redact

_MAX_UNREADABLE_SHOWN = 10
_LONGEST_CAUSE = 300
_FOR_KAFKA, _FOR_FILES = ("brokers", "topic_prefix", "since", "until"), ("verdicts", "alerts")
limit_option = option(
    "--limit",
    type=click.IntRange(0),
    default=20,
    show_default=True,
    metavar="N",
    help="Show at most this many entries of each list. JSON output is never cut.",
)
# The values of these two go to `TrafficSource.from_options`.
files_argument = click.argument("paths", metavar="[FILE]...", nargs=-1)
source_options = combined(
    option("--verdicts", metavar="FILE", help="The verdicts that these events got."),
    option("--alerts", metavar="FILE", help="Their alerts, which contain operators' rulings."),
    brokers_option,
    topic_prefix_option,
    option(
        "--since",
        metavar="TIME",
        help="Read Kafka from this time: 2027-01-31, '2027-01-31 14:30', or 2h or 7d ago.",
    ),
    option("--until", metavar="TIME", help="Read Kafka up to, but not including, this time."),
)


class TrafficSource(Struct, frozen=True):
    """Where recorded traffic is read from: files if it has any, and otherwise Kafka."""

    files: dict[str, str] = {}
    """What `event_files` returned."""
    verdicts: str | None = None
    alerts: str | None = None
    brokers: str | None = None
    topic_prefix: str = ""
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def from_options(cls, paths: tuple[str, ...], **given: Any) -> "TrafficSource":
        """Checks the options, and builds the source that they describe.

        An option for the other kind of source is an error on the command line, but is ignored if it
        comes from the environment.
        """
        if not paths and not given["brokers"]:
            raise click.UsageError("Give a FILE of events, or --brokers.")
        for name in _FOR_KAFKA if paths else _FOR_FILES:
            if is_on_command_line(name):
                goes = "is for Kafka, not a FILE" if paths else "goes with a FILE of events"
                raise click.UsageError(f"--{name.replace('_', '-')} {goes}.")
        if paths:
            if [*paths, given["verdicts"], given["alerts"]].count("-") > 1:
                raise click.UsageError("Only one of the files can be standard input.")
            # A folder of events may contain their verdicts and alerts too.
            others = [Path(each).resolve() for each in (given["verdicts"], given["alerts"]) if each]
            files = event_files(paths)
            files = {path: files[path] for path in files if Path(path).resolve() not in others}
            return cls(files or event_files(paths), given["verdicts"], given["alerts"])
        now = datetime.now(UTC)
        since, until = (_parse_time_option(name, given[name], now) for name in ("since", "until"))
        if since and since >= (until or now):
            raise click.UsageError(f"--since must be before {'--until' if until else 'now'}.")
        return cls({}, None, None, given["brokers"], given["topic_prefix"], since, until)

    def __str__(self) -> str:
        if self.files:
            first, *others = self.files
            name = "standard input" if first == "-" else identifier(first)
            return f"{name} and {counted(len(others), 'other file')}" if others else name
        ends = {"from": self.since, "until": self.until}
        text = [f"{word} {at:%Y-%m-%d %H:%M:%S %Z}" for word, at in ends.items() if at]
        return " ".join([Topics.under(self.topic_prefix).actions, *text])

    @contextmanager
    def opened(self) -> Iterator[Archive]:
        unreadable = count(1)

        def warn_unreadable(place: str, cause: str) -> None:
            if (number := next(unreadable)) <= _MAX_UNREADABLE_SHOWN:
                warn(f"{place}: {redact(cause, _LONGEST_CAUSE)}")
            elif number == _MAX_UNREADABLE_SHOWN + 1:
                warn("Further records that cannot be read are only counted.")

        with Archive(warn_unreadable) as archive:
            if self.files:
                self._read_files(archive)
            else:
                self._read_topics(archive)
            if not archive.events:
                advice = (
                    "`srmgate replay` says what it needs" if self.files else "Try a wider range"
                )
                raise SrmgateError(f"{self}: holds no valid event. {advice}")
            yield archive

    def _read_files(self, archive: Archive) -> None:
        loader = EventLoader(archive)
        for path, session_prefix in self.files.items():
            with LineFile(path, MAX_EVENT_BYTES) as file:
                loader.load(
                    file.name, with_progress(read_events(file, session_prefix), file, "events")
                )
        if self.verdicts:
            with LineFile(self.verdicts, MAX_EVENT_BYTES) as file:
                load_verdicts(archive, file, loader.longest_gap)
        if self.alerts:
            with LineFile(self.alerts, MAX_EVENT_BYTES) as file:
                load_alerts(archive, file)

    def _read_topics(self, archive: Archive) -> None:
        from srmgate.history.kafka_loader import load_topics  # Slow to import.

        kafka = kafka_at(self.brokers or "", self.topic_prefix)
        since, until = (
            int(at.timestamp() * 1000) if at else None for at in (self.since, self.until)
        )
        with ProgressBar() as bar:

            def progress(share: float, topic: str) -> None:
                bar.show(share, f"Reading {topic}")

            asyncio.run(load_topics(archive, *kafka, since, until, progress))


def with_session_progress(
    sessions: Iterable[RecordedSession], length: int, label: str
) -> Iterator[RecordedSession]:
    with ProgressBar() as bar:
        for done, session in enumerate(sessions):
            bar.show(done / length, label)
            yield session


def sessions_with_progress(archive: Archive) -> Iterator[RecordedSession]:
    return with_session_progress(sessions_of(archive), len(archive), "Judging")


def _parse_time_option(name: str, written: str | None, now: datetime) -> datetime | None:
    try:
        return None if written is None else read_time(written, now)
    except ValueError as error:
        raise click.BadParameter(identifier(str(error)), param_hint=f"--{name}") from None


def print_json(report: msgspec.Struct, archive: Archive) -> None:
    source = {"unreadable": archive.unreadable, "has_verdicts": archive.has_verdicts}
    click.echo(encode_json(msgspec.structs.asdict(report) | source))


def session_name(session_id: str | None) -> str:
    return "(no session)" if session_id is None else identifier(session_id)


def turn_name(turn: int, event_id: str | None) -> str:
    name = f"turn {turn}" if turn else "no turn"
    return name if event_id is None else f"{name}, event {identifier(event_id)}"


def overflow_lines(screen: Screen, total: int, limit: int) -> list[str]:
    """A line that says how many entries `--limit` has hidden, if it has hidden any."""
    text = f"… and {total - limit:,} more. --limit or --json shows them."
    return [screen.paint(text, "dim")] if total > limit else []


def left_out_lines(
    screen: Screen, archive: Archive, lost: list[IncompleteSession], limit: int
) -> list[str]:
    """Lines about what the report does not cover: incomplete sessions and unreadable records."""
    lines = []
    if lost:
        title = f"{counted(len(lost), 'incomplete session')}, left out"
        lines += ["", screen.paint(title, "bold")]
        lines += [screen.fit(f"  {session_name(s.session_id)}: {s.cause}") for s in lost[:limit]]
        lines += overflow_lines(screen, len(lost), limit)
    if unreadable := [counted(count, kind) for kind, count in archive.unreadable.items() if count]:
        lines += ["", screen.paint(f"Could not be read: {', '.join(unreadable)}.", "review")]
    if not archive.has_verdicts:
        caveat = (
            "Without --verdicts, a session is taken to start where the file first shows it. "
            "One that began earlier is judged without its past."
        )
        lines += ["", *(screen.paint(line, "dim") for line in screen.paragraph(caveat))]
    return lines
