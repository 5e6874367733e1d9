"""The three examples and the benchmarks, run as their readers would run them."""

from tests.worker.deployment import keyed
from tests.worker.scripts import follow_until, output_of
from tests.worker.traffic import WIPE, session


def test_the_producer_is_allowed_to_read_and_not_to_wipe(running):
    lines = output_of(running, "examples/producer.py").splitlines()
    assert lines[:2] == ["allow: read_file", "block: bash"]


def test_the_verdict_consumer_shows_a_block(running, tmp_path):
    [event] = session(1)
    running.send_with_aiokafka(keyed([event | WIPE]))
    line = f"block ('{event['session_id']}', 'e1') turn 1"
    follow_until(running, "examples/verdict_consumer.py", line, tmp_path / "log")


def test_the_soc_consumer_prints_an_agents_escapes_as_inert_text(running, tmp_path):
    [event] = session(1, "soc\x1b[2J\n\u202e")
    running.send_with_aiokafka(keyed([event | WIPE]))
    shown = follow_until(running, "examples/soc_consumer.py", "session soc", tmp_path / "log")
    assert all(line.isprintable() and line.startswith("[") for line in shown.splitlines())


def test_a_short_soak_stays_under_its_memory_ceiling(deployment):
    options = ["default", "--sessions", "2000", "--minutes", "0.01"]
    assert "| soak, part 5 of 5 |" in output_of(deployment, "-m", "benchmarks.soak", *options)
