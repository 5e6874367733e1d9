"""One recorded session: its events in order, its verdicts and rulings, and where it expired."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from srmgate.core import NO_FLEET, FleetView
from srmgate.history.archive import Archive, EventHeader, RecordedVerdict
from srmgate.history.pairing import pair
from srmgate.history.rerun import fleet_view_of
from srmgate.importers.messages import EventOrError
from srmgate.model.operator_command import CommandType, Ruling
from srmgate.model.order import RecordPosition, in_order_sent
from srmgate.model.verdict import Verdict

Boundary = Literal["longest pause", "last message", "after action", "before action"]
"""Where to assume that a session expired, or that the policy was reloaded.

The verdicts show only that it happened between two actions, and other events may lie between those.

- "longest pause": at the longest pause or, with no times, before the first user message.
- "last message": before the last user message.
- "after action": just after the earlier action.
- "before action": just before the later action.
"""

LOST_MESSAGE = "its opening user message may be gone"


class IncompleteSession(Struct, frozen=True):
    session_id: str | None
    cause: str


class SessionSpan(Struct, frozen=True):
    """A part of a session between expiries, whose events the gate judged with the same state."""

    indexes: range
    rulings: list[Ruling] = []


class RecordedSession:
    def __init__(self, archive: Archive, number: int, session_id: str | None) -> None:
        self.number, self.id = number, session_id
        self._archive = archive
        self.headers: list[EventHeader] = in_order_sent(archive.headers(number), _sort_key)
        self.recorded: list[RecordedVerdict] = archive.verdicts(number)
        self.rulings: list[Ruling] = list(dict.fromkeys(archive.rulings(number)))
        self.pairing = pair(self.headers, self.recorded)

    @property
    def has_actions(self) -> bool:
        return any(header.is_action for header in self.headers)

    @property
    def was_ruled_against(self) -> bool:
        """Whether an operator denied one of its calls, or blocked it."""
        return any(each.command and each.command.type in ("deny", "block") for each in self.rulings)

    @property
    def missing_start_cause(self) -> str | None:
        """The evidence that the session's first events are missing, if there is any."""
        if self.id is None or not self.headers:
            return None
        if self.pairing.first_turn > 1:
            return f"its first action here was turn {self.pairing.first_turn}"
        if self.id in self._archive.coverage.began_earlier:
            return "it began before the range"
        if self.headers[0].kind == "result" and not self.pairing.verdict_of:
            return "it opens with the result of a call that is not here"
        return None

    @property
    def starts_without_message(self) -> bool:
        return self.id is not None and bool(self.headers) and self.headers[0].kind != "message"

    @property
    def may_lack_opening_message(self) -> bool:
        """Whether it starts with no user message, close to where the recording may be truncated."""
        if not self.starts_without_message:
            return False
        first = self.headers[0]
        clock = first.position if first.time is None else first.time
        return clock <= self._archive.coverage.may_lack_message_until.get(first.partition, -1)

    @property
    def incomplete(self) -> IncompleteSession | None:
        cause = self.missing_start_cause or (
            LOST_MESSAGE if self.may_lack_opening_message else None
        )
        return IncompleteSession(self.id, cause) if cause else None

    def event(self, index: int) -> EventOrError:
        return self._archive.event(self.id, self.headers[index])

    def fleet_view(self, index: int) -> FleetView:
        """The memory across sessions that an action met, as far as its verdict is here to say."""
        answer = self.pairing.verdict_of.get(index)
        return fleet_view_of(answer.verdict) if answer else NO_FLEET

    def spans(self, boundary: Boundary = "longest pause") -> list[SessionSpan]:
        """The session split at each expiry, with each ruling in the span that it applied to."""
        cuts = [
            0,
            *(self.boundary_before(i, boundary) for i in self.pairing.restarts),
            len(self.headers),
        ]
        spans = [SessionSpan(range(start, stop)) for start, stop in pairwise(cuts)]
        current = 0
        for number, ruling in enumerate(self.rulings):
            while current + 1 < len(spans) and not self._ruling_is_in(number, spans[current]):
                current += 1
            spans[current].rulings.append(ruling)
        return spans

    def boundary_before(self, action: int, boundary: Boundary) -> int:
        """The index of the first event after an expiry or reload that came before `action`."""
        start = action
        while start and not self.headers[start - 1].is_action:
            start -= 1
        between = range(start, action + 1)
        if boundary in ("after action", "before action"):
            return start if boundary == "after action" else action
        if boundary == "longest pause" and self.headers[action].time is not None:
            return max(between, key=lambda index: self.pause_before(index) or 0)
        messages = [index for index in between if self.headers[index].kind == "message"] or [action]
        return messages[-1 if boundary == "last message" else 0]

    def pause_before(self, index: int) -> int | None:
        """The milliseconds since the previous event, or None if the recording has no times."""
        before, after = self.headers[index - 1].time, self.headers[index].time
        return None if before is None or after is None else after - before

    def _ruling_is_in(self, number: int, span: SessionSpan) -> bool:
        """Whether a ruling can have been given during `span`, which is not the session's last."""
        ruling = self.rulings[number]
        if (next_began := self.headers[span.indexes.stop].time) is not None:
            # A command overtakes a backlog, so events sent before an erasure may follow it.
            is_erasure = bool(_turns_of_rulings([ruling], "erase"))
            if ruling.time < next_began or not is_erasure:
                return ruling.time < next_began
        verdict_of = self.pairing.verdict_of
        verdicts = [verdict_of[index].verdict for index in span.indexes if index in verdict_of]
        return _verdicts_allow_ruling(self.rulings[number:], span.rulings, verdicts)


def sessions_of(archive: Archive) -> Iterator[RecordedSession]:
    return (RecordedSession(archive, number, session_id) for number, session_id in archive)


def _sort_key(header: EventHeader) -> RecordPosition:
    return header.partition, header.position, header.time, header.event_id


def _verdicts_allow_ruling(
    remaining: list[Ruling], earlier: list[Ruling], verdicts: list[Verdict]
) -> bool:
    """Whether the first `remaining` ruling is consistent with a span's verdicts.

    This places rulings when the recording has no times. `earlier` lists the rulings that are
    already in the span.
    """
    command, at = remaining[0].command, remaining[0].after_turn
    assert command is not None
    last = max((verdict.turn for verdict in verdicts), default=0)
    if not (earlier[-1].after_turn if earlier else 0) <= at <= last:
        return False
    if command.type == "erase":
        return at == last and not _turns_of_rulings(earlier, "erase")
    if command.type == "block":
        # A blocked session never expires, so the same span must also contain the release.
        until = next(iter(_turns_of_rulings(remaining, "release")), -1)
        blocked = all(v.decision_if_enforced == "block" for v in verdicts if at < v.turn <= until)
        return blocked and at <= until <= last
    if command.type == "release":
        # A release is accepted only if there is something to release.
        closed_at = max(_turns_of_rulings(earlier, "release"), default=0)
        is_open = any(v.reasons or v.session_risk for v in verdicts if closed_at < v.turn <= at)
        return is_open or bool(earlier and not _turns_of_rulings(earlier[-1:], "release"))
    held = {(v.turn, v.event_id, v.action_digest) for v in verdicts if v.awaits_review}
    return (command.turn, command.event_id, command.action_digest) in held


def _turns_of_rulings(rulings: list[Ruling], kind: CommandType) -> list[int]:
    return [each.after_turn for each in rulings if each.command and each.command.type == kind]
