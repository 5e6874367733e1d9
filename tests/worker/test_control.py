"""Commands on the control topic, through real workers that die at the worst moments."""

import asyncio
import json
import signal

import msgspec
import pytest
from aiokafka.partitioner import murmur2

from srmgate import KafkaGate
from srmgate.model.operator_command import to_command
from srmgate.sdk.kafka.cluster import connection_to
from srmgate.sdk.kafka.control import send_command
from srmgate.worker.stored import METADATA_KEY
from tests.worker.chaos.supervisor import Supervisor
from tests.worker.deployment import eventually, keyed
from tests.worker.traffic import session, without_repeats

PUSH = {"tool": "bash", "arguments": {"command": "git push --force origin main"}}


def command(kind, event, **fields):
    who = {"operator": "ana", "reason": "Asked"}
    return {"type": kind, "session_id": event["session_id"]} | who | fields


def send_raw(deployment, *values, topic=None):
    """Send to a fixed partition with no key, since commands need not be partitioned by session."""
    producer = deployment.librdkafka()
    for value in values:
        producer.produce(topic or deployment.topics.control, json.dumps(value), partition=1)
    producer.flush()


def test_a_waiting_client_goes_on_when_its_action_is_approved(running):
    [event] = session(1)

    async def converse():
        async with KafkaGate(running.brokers, topic_prefix=running.prefix) as gate:
            assert (await gate.submit(event | PUSH)).decision == "review"
            waiting = asyncio.create_task(gate.submit(event | PUSH, wait=60))
            approval = to_command(command("approve", event, turn=1))
            connection = connection_to(running.brokers)
            rulings = [await send_command(connection, running.topics, approval) for _ in "12"]
            return await waiting, rulings

    verdict, (done, refused) = asyncio.run(converse())
    assert (verdict.decision, verdict.supersedes.operator) == ("allow", "ana")
    assert (done.refused, done.command.event_id) == (None, "e1")
    assert refused.refused == "ana has approved that action already"
    alert = running.values(running.topics.alerts, event["session_id"])[-1]
    assert alert["unmapped"]["ruling"]["command"]["reason"] == "Asked"


def test_a_producer_cannot_give_a_command(running):
    first, second = session(2)
    running.send_with_aiokafka(keyed([first, command("block", first), second]))
    verdicts = running.await_values(running.topics.verdicts, 2, first["session_id"])
    assert [verdict["decision"] for verdict in verdicts] == ["allow", "allow"]


def test_each_command_is_answered_by_one_of_two_workers_and_not_again_by_a_third(deployment):
    workers = [deployment.start_worker(disk=disk) for disk in "ab"]
    workers[0].await_ready(), workers[1].await_ready()
    firsts, seconds = zip(*(session(2) for _ in range(12)), strict=True)
    deployment.send_with_aiokafka(keyed(firsts))
    deployment.await_values(deployment.topics.verdicts, 12)
    too_large = command("release", firsts[0]) | {"reason": "x" * 100_000}
    send_raw(deployment, too_large, *(command("block", each) for each in firsts))
    deployment.await_values(deployment.topics.rulings, 13)
    for worker in workers:
        worker.stop()
    deployment.start_worker(disk="c")
    deployment.send_with_aiokafka(keyed(seconds))
    verdicts = deployment.await_values(deployment.topics.verdicts, 24)
    assert [each["decision"] for each in verdicts if each["turn"] == 2] == ["block"] * 12
    send_raw(deployment, command("release", firsts[0]))
    rulings = deployment.await_values(deployment.topics.rulings, 14)
    assert len(rulings) == 14
    [refusal] = [each["refused"] for each in rulings if "refused" in each]
    assert "larger than 64 KiB" in refusal


@pytest.mark.parametrize("first", ["action", "command"])
def test_an_action_and_a_command_keep_the_order_that_a_dead_worker_published(deployment, first):
    opening, later = session(2)
    supervisor = Supervisor(deployment)
    supervisor.start("a").await_ready()
    deployment.send_with_aiokafka(keyed([opening]))
    deployment.await_judged()
    sends = [
        lambda: deployment.send_with_aiokafka(keyed([later])),
        lambda: send_raw(deployment, command("block", later)),
    ][:: 1 if first == "action" else -1]
    supervisor.arm("a", "published", signal.SIGKILL)
    sends[0]()
    supervisor.await_triggered("a")
    sends[1]()
    supervisor.start("b")
    # What the dead worker had published comes twice.
    verdicts = deployment.await_values(deployment.topics.verdicts, 2 + (first == "action"))
    rulings = deployment.await_values(deployment.topics.rulings, 1 + (first == "command"))
    (_, verdict), (ruling,) = without_repeats(verdicts), without_repeats(rulings)
    expected = ("allow", 2) if first == "action" else ("block", 1)
    assert (verdict["decision"], ruling["after_turn"]) == expected


def session_on_first_partition(actions):
    while murmur2((events := session(actions))[0]["session_id"].encode()) % 2:
        pass
    return events


def test_a_command_outlives_an_owner_whose_metadata_has_no_command_offsets(deployment):
    [event] = session_on_first_partition(1)
    worker = deployment.start_worker("--partitions=2").await_ready()
    deployment.send_with_aiokafka(keyed([event]))
    deployment.await_values(deployment.topics.verdicts, 1)
    worker.stop()
    first_format = msgspec.msgpack.encode([1, 2, 5, b"me", 0, 0])
    producer = deployment.librdkafka()
    producer.produce(deployment.topics.changelog, first_format, METADATA_KEY, partition=0)
    producer.flush()
    send_raw(deployment, command("block", event))
    deployment.start_worker()
    assert "refused" not in deployment.await_values(deployment.topics.rulings, 1)[0]


def start_held(deployment, disk):
    (hold := deployment.folder / "hold").touch()
    return deployment.start_worker(
        disk=disk, module="tests.worker.chaos.held_partition", HOLD_FILE=str(hold)
    )


def test_a_command_waits_for_a_published_action_that_another_worker_must_forward(deployment):
    opening, later = session_on_first_partition(2)
    supervisor = Supervisor(deployment, "--partitions=2")
    supervisor.start("a").await_ready()
    deployment.send_with_aiokafka(keyed([opening]))
    deployment.await_judged()
    supervisor.arm("a", "published", signal.SIGKILL)
    deployment.send_with_librdkafka(keyed([later]), partition=1)
    supervisor.await_triggered("a")
    send_raw(deployment, command("block", later))
    for disk in "bc":
        start_held(deployment, disk)
    eventually(lambda: "partitions 0 of" in deployment.logs(), deployment.logs)
    # By the time the session's new owner commits this event, it has fetched the command too.
    deployment.send_with_aiokafka(keyed(session_on_first_partition(1)))
    eventually(lambda: deployment.committed() == 2, deployment.logs)
    (deployment.folder / "hold").unlink()
    _, first, repeat = deployment.await_values(deployment.topics.verdicts, 3, later["session_id"])
    assert (first["decision"], repeat) == ("allow", first)
    assert deployment.await_values(deployment.topics.rulings, 1)[0]["after_turn"] == 2


def test_after_a_clean_stop_a_command_waits_for_no_backlog(deployment):
    opening, later = session_on_first_partition(2)
    worker = deployment.start_worker("--partitions=2").await_ready()
    deployment.send_with_aiokafka(keyed([opening]))
    deployment.await_judged()
    # A ruling shows that the worker has caught up, so its handover will be clean.
    send_raw(deployment, command("release", opening))
    deployment.await_values(deployment.topics.rulings, 1)
    worker.stop()
    deployment.send_with_librdkafka(keyed([later]), partition=1)
    start_held(deployment, "disk")
    send_raw(deployment, command("block", later))
    assert "refused" not in deployment.await_values(deployment.topics.rulings, 2)[1]
