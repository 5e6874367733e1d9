"""Idle sessions are forgotten, and no others."""

from signal import SIGKILL

from rocksdict import Options, Rdict

from srmgate.model.state import decode_state
from srmgate.worker.stored import SESSION_PREFIX, decode_metadata, decode_session
from tests.worker.chaos.supervisor import Supervisor
from tests.worker.deployment import PATIENCE_SECONDS, eventually, keyed, session_key
from tests.worker.traffic import embedded, interleaved, session

DAY_SECONDS = 24 * 3600


def idle_for(seconds):
    return "--idle-days", str(seconds / DAY_SECONDS)


def key_of(events):
    return session_key(events[0]["session_id"])


def on_disk(folder):
    keys = set()
    for path in folder.rglob("*.db"):
        rocks = Rdict(str(path), Options(raw_mode=True))
        keys |= {key for key in rocks.keys() if key.startswith(SESSION_PREFIX)}  # noqa: SIM118
        rocks.close()
    return keys


def test_idle_sessions_leave_disk_and_changelog_but_blocked_and_unreadable_ones_stay(deployment):
    # More than one step of a sweep.
    idle = interleaved(sessions=1100, actions=1)
    risks = [0.0] * 3 + [0.7] * 9
    blocked = [e | {"gate": {"risk": r}} for e, r in zip(session(12), risks, strict=True)]
    deployment.start_worker("--partitions", "1").await_ready().stop()
    producer = deployment.librdkafka()
    producer.produce(deployment.topics.changelog, b"\xc1", session_key("unreadable"))
    producer.flush()
    deployment.send_with_aiokafka(keyed(blocked + idle))
    worker = deployment.start_worker(*idle_for(1))
    deployment.await_judged()

    kept = {key_of(blocked), session_key("unreadable")}
    eventually(lambda: deployment.sessions().keys() == kept, deployment.logs)
    assert decode_state(decode_session(deployment.sessions()[key_of(blocked)]).state).turn == 12
    worker.stop()
    assert on_disk(deployment.folder / "disk") == kept


def test_no_timestamp_and_no_time_field_expires_a_session(deployment):
    first, second = session(2)
    forged = [event | {"time": "2999-01-01T00:00:00Z"} for event in session(1) + session(1)]
    deployment.start_worker("--partitions", "1").await_ready().stop()
    # Kafka 4 would refuse what older brokers take.
    deployment.configure(deployment.topics.actions, "message.timestamp.after.max.ms", 2**63 - 1)
    deployment.configure(deployment.topics.actions, "retention.ms", -1)
    deployment.send_with_librdkafka(keyed([first]), timestamp=1)
    deployment.send_with_librdkafka(keyed(forged), timestamp=32_000_000_000_000)
    deployment.start_worker(*idle_for(60))
    deployment.await_values(deployment.topics.verdicts, 3)
    # The partition's metadata is saved at the end of each sweep.
    known = len(deployment.records(deployment.topics.changelog))
    eventually(
        lambda: len(deployment.records(deployment.topics.changelog)) > known + 1, deployment.logs
    )
    deployment.send_with_librdkafka(keyed([second]))
    expected = embedded([first, second])
    assert deployment.await_verdicts(expected) == expected


def test_the_clock_goes_on_from_where_the_last_worker_left_it(deployment):
    def metadata():
        records = deployment.records(deployment.topics.changelog)
        return [decode_metadata(record.value()) for record in records]

    worker = deployment.start_worker("--partitions", "1", *idle_for(1)).await_ready()
    eventually(lambda: metadata()[-1].clock_ms, deployment.logs)
    worker.stop()
    deployment.start_worker(disk="new").await_ready()
    *_, left, taken = metadata()
    assert (taken.owners, taken.clock_ms) == (left.owners + 1, left.clock_ms)


def test_a_sweep_does_not_overtake_a_backlog(deployment):
    """The session is idle as soon as the second worker starts, but has an event in the backlog."""
    first, second = session(2)
    backlog = [{"type": "result", "session_id": "backlog", "text": str(n)} for n in range(5000)]
    worker = deployment.start_worker("--partitions", "1").await_ready()
    deployment.send_with_aiokafka(keyed([first]))
    deployment.await_judged()
    worker.stop()
    deployment.send_with_aiokafka(keyed([*backlog, second]))
    deployment.start_worker(*idle_for(0.001))
    eventually(lambda: deployment.sessions() == {}, deployment.logs)
    assert deployment.await_values(deployment.topics.verdicts, 2) == embedded([first, second])


def test_work_that_is_redone_after_an_expiry_gives_the_same_verdict(deployment):
    first, second = session(2)
    supervisor = Supervisor(deployment, *idle_for(0.5))
    worker = supervisor.start("lost").await_ready()
    deployment.send_with_aiokafka(keyed([first]))
    deployment.await_judged()
    eventually(lambda: deployment.sessions() == {}, deployment.logs)
    supervisor.arm("lost", "published", SIGKILL)
    deployment.send_with_aiokafka(keyed([second]))
    assert worker.process.wait(PATIENCE_SECONDS) == -SIGKILL
    supervisor.start("new")
    _, *twice = deployment.await_values(deployment.topics.verdicts, 3)
    assert twice == embedded([second]) * 2
