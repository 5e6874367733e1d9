"""The speed benchmark's own judgement. No figure is tested, and no peer is installed."""

import json
from pathlib import Path

import pytest

from benchmarks.speed import gates, peers
from benchmarks.speed.bench import Bench, BenchmarkError
from benchmarks.speed.corpus import first_turns, interleaved, joined
from benchmarks.speed.pipeline import OUR_WORKER
from benchmarks.speed.report import Sample, at_least, at_most, faster, markdown
from benchmarks.speed.throughput import Workload, count_differences


@pytest.fixture
def bench(tmp_path):
    def session(number):
        action = {"type": "action", "tool": "read_file", "arguments": {"path": f"{number}.txt"}}
        return json.dumps({"label": "benign", "events": [action] * 5})

    Path(tmp_path, "tau.jsonl").write_text("\n".join(map(session, range(1, 7))))
    with Bench(tmp_path, 1) as opened:
        yield opened


def test_only_every_second_session_is_timed(bench):
    paths = {event["arguments"]["path"] for event in joined(bench.corpus.business)}
    assert paths == {"2.txt", "4.txt", "6.txt"}
    assert len({event["user_id"] for event in joined(bench.corpus.business)}) == 1


@pytest.mark.parametrize(
    ("target", "ending"),
    [
        (faster(4), "4.00x as fast | 2.00 to 10.0 | 4x faster | met"),
        (faster(5), "4.00x as fast | 2.00 to 10.0 | 5x faster | MISSED"),
        (at_most(0.2), "0.25x | 0.10 to 0.50 | at most 0.2x | MISSED"),
        (at_least(0.2), "0.25x | 0.10 to 0.50 | at least 0.2x | met"),
    ],
)
def test_a_row_is_judged_by_the_median_ratio_of_its_rounds(target, ending):
    rounds = [Sample("row", "µs", ours, "peer", 100, target) for ours in (50, 10, 25)]
    assert markdown(rounds).endswith(f"| row | 25.0 µs | peer | 100 µs | {ending} |")


def test_a_gate_that_does_not_judge_the_calls_is_not_timed(bench):
    events = first_turns(joined(bench.corpus.business), 2)
    with pytest.raises(BenchmarkError, match="unjudged"):
        gates.time_events(bench, gates.ours(bench.paper), events)


def test_a_changed_reordered_or_repeated_verdict_differs():
    first, second = (json.dumps({"session_id": "a", "turn": turn}) for turn in (1, 2))
    other = json.dumps({"session_id": "b", "turn": 1})
    replayed = [first, second, other]
    assert not count_differences([other, first, second], replayed)
    for streamed in ([first, first, other], [second, first, other], [*replayed, other]):
        assert count_differences(streamed, replayed)


def test_only_a_session_that_recalled_other_facts_of_its_user_may_differ():
    def verdict(event_id, decision, **recalled):
        fields = {"session_id": "a", "event_id": event_id, "decision": decision}
        return json.dumps(fields | {"user_memory": recalled})

    replayed = [verdict("e1", "review", version=2, blocked=True), verdict("e2", "review")]
    lagging = [verdict("e1", "allow", version=1), verdict("e2", "allow")]
    assert not count_differences(lagging, replayed)
    assert count_differences(lagging[:1], replayed)
    assert count_differences(lagging, [verdict("e1", "review", version=2), lagging[1]])


def test_a_copy_without_the_baselines_commit_is_told_how_to_get_it(bench, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(peers, "BASELINE", "0" * 40)
    with pytest.raises(BenchmarkError, match="git fetch --unshallow"):
        peers.baseline_python(bench)


def test_the_workers_verdicts_equal_replays_so_it_gets_a_rate(bench, brokers):
    bench.brokers = brokers
    work = Workload(bench, interleaved(bench.corpus.business, 15), "default")
    assert work.worker_rate(OUR_WORKER) > 0
