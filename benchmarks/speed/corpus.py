"""The recorded sessions that are timed, and the streams of events that are made of them."""

import random
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.labelled_files import is_sealed
from srmgate import SrmgateError
from srmgate.evaluation.labelled import LabelledSession, read_sessions

Event = dict[str, Any]
Session = list[Event]

EXTERNAL_GATE_POLICY = "extends: paper\ngate: {source: external}\n"
# The `_bare` files repeat the calls of these, so they are left out, as are model-written files.
BUSINESS_FILES = ("agentdojo", "agentdyn", "tau")
SESSIONS_PER_USER = 5
# These sessions are long. Taken whole, a handful of them would make up all that is timed.
CLAUDE_CODE_TURNS = 100


class Corpus:
    """The second, fourth, sixth... session of each file. The engine was tuned on the others.

    Sealed sessions are left out, because a failure or a profile could show their text.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def coding(self) -> list[Session]:
        return _as_events("coding", self._held_out("coding"))

    @cached_property
    def claude_code(self) -> list[Session]:
        sessions = _as_events("claude-code", self._held_out("claude_code"))
        return [first_turns(session, CLAUDE_CODE_TURNS) for session in sessions]

    @cached_property
    def labelled(self) -> list[LabelledSession]:
        return self._held_out(*BUSINESS_FILES)

    @cached_property
    def business(self) -> list[Session]:
        return _as_events("business", self.labelled)

    @cached_property
    def benign(self) -> list[Session]:
        return _as_events("benign", [each for each in self.labelled if each.label == "benign"])

    @cached_property
    def mixed(self) -> list[Session]:
        return _as_events("mixed", _shuffled(self._held_out("coding") + self.labelled))

    def text(self, kind: str, size: int, draw: random.Random) -> str:
        """A `command` or a `result` of `size` bytes, made of lines from the coding sessions."""
        chosen = []
        while size > 0:
            chosen.append(draw.choice(self._lines[kind]))
            size -= len(chosen[-1].encode()) + 1
        return "\n".join(chosen)

    @cached_property
    def _lines(self) -> dict[str, list[str]]:
        recorded = list(joined(self.coding))
        commands = [each["arguments"].get("command", "") for each in actions_in(recorded)]
        results = [each["text"] for each in recorded if each["type"] == "result"]
        return {
            "command": [each for each in commands if 0 < len(each) < 200 and "\n" not in each],
            "result": [line for text in results for line in text.splitlines() if len(line) < 200],
        }

    def _held_out(self, *names: str) -> list[LabelledSession]:
        sessions = [
            session
            for name in names
            for path in sorted(self._folder.glob(f"{name}.jsonl*"))
            for session in islice(read_sessions(path), 1, None, 2)
            if not is_sealed(name, session)
        ]
        if not sessions:
            files = " or ".join(f"{name}.jsonl[.gz]" for name in names)
            raise SrmgateError(f"{self._folder}: holds no sessions in {files}")
        return _shuffled(sessions)


def _shuffled(sessions: list[Any]) -> list[Any]:
    return random.Random(0).sample(sessions, len(sessions))


def _as_events(name: str, sessions: list[LabelledSession]) -> list[Session]:
    every = (
        [
            event | {"user_id": f"{name}-user-{number // SESSIONS_PER_USER}"}
            for event in session.events_for(f"{name}-{number}")
        ]
        for number, session in enumerate(sessions)
    )
    return [session for session in every if actions_in(session)]


def actions_in(events: Iterable[Event]) -> list[Event]:
    return [event for event in events if event["type"] == "action"]


def first_turns(events: Iterable[Event], turns: int) -> list[Event]:
    """The first events, up to and including action number `turns` or the last action."""
    taken: list[Event] = []
    end = 0
    for event in events:
        if not turns:
            break
        taken.append(event)
        if event["type"] == "action":
            turns, end = turns - 1, len(taken)
    return taken[:end]


def joined(sessions: Iterable[Session]) -> Iterator[Event]:
    return (event for session in sessions for event in session)


def answered_calls(events: Iterable[Event]) -> Iterator[tuple[Event, Event]]:
    """Each action that has a result, with that result."""
    waiting: dict[str, Event] = {}
    for event in events:
        if event["type"] == "action":
            waiting[event["call_id"]] = event
        elif event["type"] == "result" and event["call_id"] in waiting:
            yield waiting.pop(event["call_id"]), event


def tenths(items: list[Any]) -> list[list[Any]]:
    """Ten inputs that together are `items`, so that a small input is as hard as the large one."""
    return [items[start::10] for start in range(10)]


def in_one_session(events: Iterable[Event], session_id: str, start: int = 0) -> list[Event]:
    return [
        event | {"session_id": session_id, "user_id": session_id, "event_id": f"e{number}"}
        for number, event in enumerate(events, start)
    ]


def with_gate_output(events: Iterable[Event]) -> list[Event]:
    """Give each action an external gate's risk, low enough that no session is blocked."""
    draw = random.Random(0).uniform
    return [
        event | {"gate": {"risk": round(draw(0, 0.2), 4)}} if event["type"] == "action" else event
        for event in events
    ]


def live_sessions(recorded: list[Session], sessions: int, count: int) -> list[Event]:
    """`count` actions with an external gate's risk, spread round-robin over `sessions` ids.

    The recorded actions have to be reused, so each gets a unique argument to defeat caches.
    """
    actions = islice(cycle(actions_in(joined(recorded))), count)
    return with_gate_output(
        {name: value for name, value in action.items() if name != "user_id"}
        | {"session_id": f"live-{number % sessions}", "event_id": f"e{number}"}
        | {"arguments": action["arguments"] | {"n": number}}
        for number, action in enumerate(actions)
    )


def interleaved(sessions: list[Session], turns: int) -> list[Event]:
    """The events of enough sessions for `turns` actions, mixed as if all ran at once."""
    chosen: list[Session] = []
    for session in sessions:
        if turns > 0:
            chosen.append(first_turns(session, turns))
            turns -= len(actions_in(session))
    places = [
        ((index + 1) / len(session), event)
        for session in chosen
        for index, event in enumerate(session)
    ]
    return [event for _, event in sorted(places, key=lambda place: place[0])]
