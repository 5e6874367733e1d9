"""The cost of a turn late in a long session, compared with one of a session's first ten."""

from collections.abc import Iterator
from itertools import cycle

from benchmarks.speed import gates
from benchmarks.speed.bench import Bench, BenchmarkError
from benchmarks.speed.corpus import Event, Session, first_turns, in_one_session, joined
from benchmarks.speed.report import Sample, at_most

LONG = "long"


def filler(sessions: list[Session], turns: int) -> list[Event]:
    """The untimed start of the long session."""
    events = in_one_session(first_turns(joined(cycle(sessions)), turns), LONG)
    return [event | {"filler": True} for event in events]


def measure(bench: Bench) -> Iterator[Sample]:
    turns, benign = bench.scaled(20_000), bench.corpus.benign
    half = len(benign) // 2
    events = filler(benign[half:], turns)
    start = len(events)
    # Every second recorded session is appended to the long one, and the others run by themselves.
    # Both sides then see the same caches and machine load. The next round swaps the two halves.
    for number, session in enumerate(benign[:half], bench.round):
        opening = first_turns(session, 10)
        events += in_one_session(opening, LONG, len(events)) if number % 2 else opening
    # Nobody approves the held calls of this session, so a run of them would block it.
    policy = bench.folder() / "never-blocks.yaml"
    policy.write_text("srm: {threshold: 1}")
    timed = gates.time_events(bench, gates.ours(str(policy)), events)[start:]
    late = [each for each in timed if each.event["session_id"] == LONG]
    early = [each for each in timed if each.event["session_id"] != LONG]
    if all(each.decision != "allow" for each in late):
        raise BenchmarkError("The long session is blocked, so its turns are not comparable.")
    ours, theirs = gates.median_action(late), gates.median_action(early)
    what = f"median action after turn {turns:,}"
    yield Sample(what, "CPU µs", ours, "turns 1 to 10", theirs, at_most(1.1))
