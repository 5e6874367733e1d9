"""A worker's events per CPU second. Its verdicts must equal replay's."""

from functools import cached_property
from itertools import zip_longest

import orjson
import uvloop

from benchmarks.speed.bench import Bench, BenchmarkError
from benchmarks.speed.corpus import Event
from benchmarks.speed.pipeline import Setup, deployed
from benchmarks.speed.processes import SRMGATE, Command, run_to_end

BURST = 10
# Slow enough that each worker has finished one burst before the next.
BURST_SECONDS = 0.01


class Workload:
    """`srmgate` is the command whose `replay` gives the verdicts to expect."""

    def __init__(
        self, bench: Bench, events: list[Event], policy: str, srmgate: Command = SRMGATE
    ) -> None:
        self._bench, self._events, self._policy, self._srmgate = bench, events, policy, srmgate

    def worker_rate(self, command: Command, *, paced: bool = False, **shape: int) -> float:
        """The rate until the last verdict arrives, on a backlog or, if `paced`, in small bursts."""
        setup = Setup(command, self._policy, **shape)
        verdicts, cpu = uvloop.run(self._stream(setup, paced))
        if wrong := count_differences(verdicts, self._replayed):
            worker = " ".join(map(str, command[2:]))
            raise BenchmarkError(
                f"{worker}: {wrong:,} of {len(self._replayed):,} verdicts differ from replay's."
            )
        return len(self._events) / cpu

    async def _stream(self, setup: Setup, paced: bool) -> tuple[list[bytes], float]:
        events, size = self._events, BURST if paced else len(self._events)
        async with deployed(self._bench, setup) as pipeline:
            bursts = [pipeline.pack(events[at : at + size]) for at in range(0, len(events), size)]
            before = pipeline.cpu()
            if paced:
                await pipeline.send_paced(bursts, BURST_SECONDS)
            else:
                await pipeline.send_as_backlog(*bursts)
            verdicts = await pipeline.read_verdicts(events)
            cpu = pipeline.cpu() - before
            repeats = await pipeline.consumer.getmany(timeout_ms=100)
        return verdicts + [record.value for each in repeats.values() for record in each], cpu

    @cached_property
    def _replayed(self) -> list[bytes]:
        options = ["--json", "--policy", self._policy, str(self._bench.jsonl(self._events))]
        done = run_to_end([*self._srmgate, "replay", *options], self._bench.folder())
        return done.output.splitlines()


def count_differences(streamed: list[bytes], replayed: list[bytes]) -> int:
    """The sort is stable, so each session's verdicts must also come in the same order.

    A worker's memory of a user lags, and replay's does not. Once an action has recalled other facts
    than in replay, the rest of its session is only checked for having one verdict for each action.
    """
    ours, theirs = (
        sorted(map(orjson.loads, lines), key=lambda verdict: verdict["session_id"])
        for lines in (streamed, replayed)
    )
    wrong, diverged = 0, set()
    for one, other in zip_longest(ours, theirs, fillvalue={}):
        if _take_recalled(one) != _take_recalled(other):
            diverged.add(other.get("session_id"))
        if other.get("session_id") in diverged:
            wrong += any(one.get(id) != other.get(id) for id in ("session_id", "event_id"))
        else:
            wrong += one != other
    return wrong


def _take_recalled(verdict: Event) -> Event:
    return {
        name: each for name, each in verdict.pop("user_memory", {}).items() if name != "version"
    }
