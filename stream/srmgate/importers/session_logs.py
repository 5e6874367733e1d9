"""Read a coding agent's log files session by session. A sub-agent often has a file of its own."""

import heapq
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from srmgate.importers.lines import LineFile, UnreadableFileError
from srmgate.importers.reader import read_events
from srmgate.model.codec import MAX_EVENT_BYTES
from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Event
from srmgate.text.redaction import redact

ReportError = Callable[[str], None]

_LONGEST_CAUSE = 300


def files_by_session(paths: Iterable[Path], report: ReportError) -> dict[str, list[Path]]:
    """Each session's files. The sessions are in the order in which they began."""
    found: list[tuple[str, str, Path]] = []
    for path in paths:
        errors: list[str] = []
        with closing(events_in(path, errors.append)) as events:
            first = next(events, None)
        if first is None:
            # The errors of any other file are reported when it is read whole.
            for error in errors:
                report(error)
        else:
            # Only the name of its folder says whose sub-agent a Gemini CLI log is.
            has_own_id = first.agent_id == first.session_id and path.parent.parent.name == "chats"
            session_id = path.parent.name if has_own_id else str(first.session_id)
            found.append((_time_of(first), session_id, path))
    sessions: dict[str, list[Path]] = {}
    for _, session_id, path in sorted(found):
        sessions.setdefault(session_id, []).append(path)
    return sessions


def merged_events(session_id: str, paths: list[Path], report: ReportError) -> Iterator[Event]:
    """The events of one session's files, in the order of their times."""
    files = (events_in(path, report) for path in paths)
    for event in heapq.merge(*files, key=_time_of):
        yield replace(event, session_id=session_id)


def events_in(path: Path, report: ReportError) -> Generator[Event, None, None]:
    try:
        with LineFile(path, MAX_EVENT_BYTES) as file:
            for line, event in read_events(file):
                if isinstance(event, InvalidEventError):
                    report(f"{path}:{line}: {redact(str(event), _LONGEST_CAUSE)}")
                else:
                    yield event
    except UnreadableFileError as error:
        report(str(error))


def _time_of(event: Event) -> str:
    return str(event.time or "")
