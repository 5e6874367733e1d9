"""An event's cost in the embedded gate, beside Prismor, Microsoft's gateway and the baseline."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks.speed import gates
from benchmarks.speed.bench import Bench
from benchmarks.speed.corpus import Event, first_turns, joined
from benchmarks.speed.gates import Timed, median_action
from benchmarks.speed.processes import Command
from benchmarks.speed.report import Sample, at_most, faster

UNIT = "CPU µs"
TURNS = {"business": 3000, "coding": 2000, "claude_code": 2000}
WARM_UP_SESSIONS, WARM_UP_TURNS = 6, 20
# Prismor with state takes 20 ms for each.
TURNS_WITH_STATE = 150
TEXT_TARGETS = {"result": faster(2.5), "user_message": faster(2)}


def measure(bench: Bench) -> Iterator[Sample]:
    for traffic, turns in TURNS.items():
        sessions = getattr(bench.corpus, traffic)
        warm_up = [first_turns(each, WARM_UP_TURNS) for each in sessions[:WARM_UP_SESSIONS]]
        events = first_turns(joined(sessions[WARM_UP_SESSIONS:]), bench.scaled(turns))
        contenders = [gates.ours(), gates.microsoft(bench), gates.baseline(bench)]
        if traffic != "business":  # Prismor's rules are meant for coding agents.
            contenders.append(gates.prismor(bench, "rules"))
        ours, gateway, baseline, *prismor = _race(bench, [*joined(warm_up)], events, *contenders)
        action = partial(Sample, f"median action, {traffic}", UNIT, median_action(ours))
        yield action("Microsoft's gateway", median_action(gateway), at_most(2))
        for rules in prismor:
            yield action("Prismor's rules alone", median_action(rules), faster(10))
            stateful = gates.ours(store="disk"), gates.prismor(bench, "state")
            fewer = first_turns(events, bench.scaled(TURNS_WITH_STATE))
            disk, state = map(median_action, _race(bench, warm_up[0], fewer, *stateful))
            what = f"median action, {traffic}, state on disk"
            yield Sample(what, UNIT, disk, "Prismor with state", state, faster(150))
        yield action("the baseline", median_action(baseline))
        for kind, target in TEXT_TARGETS.items():
            (middle, kilobyte), before = _text_costs(kind, ours), _text_costs(kind, baseline)
            name = kind.replace("_", " ")
            yield Sample(
                f"a KB of {name}s, {traffic}", UNIT, kilobyte, "the baseline", before[1], target
            )
            yield Sample(f"median {name}, {traffic}", UNIT, middle, "the baseline", before[0])


def _race(
    bench: Bench, warm_up: list[Event], events: list[Event], *contenders: Command
) -> list[list[Timed]]:
    """What a gate loads on first use is left out. The `commands` part times that."""
    runs = (partial(gates.time_events, bench, each, warm_up + events) for each in contenders)
    return [timed[len(warm_up) :] for timed in bench.run_each(*runs)]


def _text_costs(kind: str, timed: list[Timed]) -> tuple[float, float]:
    """The cost of the median event of this kind, and of a KB of their text."""
    chosen = [each for each in timed if each.event["type"] == kind]
    micros = [each.micros for each in chosen]
    kilobytes = sum(len(each.event["text"].encode()) for each in chosen) / 1000
    return median(micros), sum(micros) / kilobytes
