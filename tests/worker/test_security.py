"""TLS, SCRAM and the least ACLs, on a real broker."""

import asyncio
import os
import re
import subprocess
import sys

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import GroupAuthorizationFailedError, TopicAuthorizationFailedError
from msgspec.structs import astuple

from srmgate.sdk.kafka import KafkaGate, Security, StreamError
from srmgate.sdk.kafka.cluster import connection_to
from tests.worker.deployment import eventually, keyed
from tests.worker.scripts import follow_until, output_of
from tests.worker.secured import documented_grants, new_certificate, password_of, secured_deployment
from tests.worker.traffic import by_session, embedded, interleaved


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with secured_deployment(tmp_path_factory.mktemp("secured")) as deployment:
        yield deployment


@pytest.fixture
def secured(cluster):
    cluster.allow_only(documented_grants())
    return cluster


def as_user(secured, user, **changes):
    login = {"tls_ca": secured.certificate, "sasl_username": user}
    return Security(**login | {"sasl_password": password_of(user)} | changes)


def open_gate(brokers, prefix, security):
    async def enter():
        async with KafkaGate(brokers, topic_prefix=prefix, security=security):
            pass

    asyncio.run(enter())


def test_every_part_does_its_job_with_the_documented_acls(secured, tmp_path):
    (tmp_path / "password").write_text(f"{password_of('worker')}\n")
    options = ["--tls-ca", str(secured.certificate), "--sasl-username", "worker"]
    options += ["--sasl-password-file", str(tmp_path / "password")]
    first = secured.start_worker(*options, "--sasl-mechanism", "scram-sha-256").await_ready()
    second = secured.start_worker(disk="b", **secured.login("worker")).await_ready()

    lines = output_of(secured, "examples/producer.py", **secured.login("producer")).splitlines()
    assert lines[:2] == ["allow: read_file", "block: bash"]
    for user, script, text in (("consumer", "verdict", "block"), ("soc", "soc", "bash")):
        script = f"examples/{script}_consumer.py"
        follow_until(secured, script, text, tmp_path / user, **secured.login(user))

    events = interleaved(sessions=30, actions=2)
    secured.send_with_librdkafka([*keyed(events), (None, b"unreadable")])
    expected = embedded(events)
    assert by_session(secured.await_verdicts(expected)) == by_session(expected)
    assert secured.await_values(secured.topics.rejected, 1)
    assert secured.records(secured.topics.forwarded)

    def run(user, *words):
        where = ["--brokers", secured.workers_brokers, "--topic-prefix", secured.prefix]
        command = [sys.executable, "-m", "srmgate", *words, *where]
        return subprocess.run(
            command, env=os.environ | secured.login(user), capture_output=True, text=True
        )

    def count_sessions_of_ida():
        return sum(b"\xa3ida" in state for state in secured.sessions().values())

    block = ["block", events[0]["session_id"], "--reason", "A drill"]
    assert "ACLs do not let this user" in run("producer", *block).stderr
    assert run("operator", *block).stdout.startswith("operator blocked session")
    assert "operator blocked the session: A drill" in run("soc", "alerts", "--once").stdout
    assert "would change" in run("auditor", "backtest", "--candidate", "paper").stdout

    own = [event | {"session_id": f"ida-{n}", "user_id": "ida"} for n, event in enumerate(events)]
    secured.send_with_librdkafka(keyed(own[:12]))
    eventually(lambda: count_sessions_of_ida() == 12, secured.logs)
    erased = run("operator", "erase", "--user=ida", "--reason=Left")
    assert (erased.returncode, secured.topics.actions in erased.stdout) == (0, True), erased
    eventually(lambda: count_sessions_of_ida() == 0, secured.logs)
    first.stop()
    second.stop()
    assert password_of("worker") not in secured.logs()


@pytest.mark.parametrize("user", ["producer", "consumer", "soc"])
def test_no_other_credential_than_the_workers_writes_more_than_actions(secured, user):
    connection = connection_to(secured.workers_brokers, as_user(secured, user))
    may_write = {secured.topics.actions} if user == "producer" else set()

    async def forge():
        async with AIOKafkaProducer(**connection) as producer:
            for topic in set(astuple(secured.topics)) - may_write:
                with pytest.raises(TopicAuthorizationFailedError):
                    await producer.send_and_wait(topic, b"{}", b"forged")

    asyncio.run(forge())


def test_a_producer_can_neither_read_raw_events_nor_move_the_workers_offsets(secured):
    connection = connection_to(secured.workers_brokers, as_user(secured, "producer"))

    async def read(topic, **options):
        consumer = AIOKafkaConsumer(topic, **connection, **options)
        try:
            await consumer.start()
            await consumer.getone()
        finally:
            await consumer.stop()

    with pytest.raises(TopicAuthorizationFailedError):
        asyncio.run(read(secured.topics.rejected))
    with pytest.raises(GroupAuthorizationFailedError):
        asyncio.run(read(secured.topics.verdicts, group_id=f"{secured.prefix}.worker"))


@pytest.mark.parametrize(
    ("lacking", "named"),
    [
        (("worker", "Read", "group", "PREFIX.worker"), "GroupAuthorizationFailed"),
        (("worker", "Write", "topic", "PREFIX.changelog"), "TopicAuthorizationFailed.*changelog"),
        (("worker", "Write", "transactional_id", "PREFIX.worker.*"), "the transactional ids"),
    ],
)
def test_a_worker_that_lacks_a_right_says_which_and_exits(secured, lacking, named):
    secured.allow_only([grant for grant in documented_grants() if grant != lacking])
    assert re.search(named, secured.start_worker(**secured.login("worker")).await_failure())


def test_a_wrong_password_is_explained_and_not_repeated(secured):
    login = secured.login("worker") | {"SRMGATE_SASL_PASSWORD": "mistyped-7d1e"}
    log = secured.start_worker(**login).await_failure()
    assert "does not let 'worker' log in" in log
    assert "mistyped" not in log


def test_a_broker_whose_certificate_is_from_another_authority_is_refused(secured, tmp_path):
    for authority in (new_certificate(tmp_path, "stranger"), None):
        security = as_user(secured, "producer", tls_ca=authority)
        with pytest.raises(StreamError, match=r"certificate of .* is not trusted"):
            open_gate(secured.workers_brokers, secured.prefix, security)


def test_a_certificate_for_another_host_name_is_refused(secured):
    by_name = secured.workers_brokers.replace("127.0.0.1", "localhost")
    with pytest.raises(StreamError, match="Hostname mismatch"):
        open_gate(by_name, secured.prefix, as_user(secured, "producer"))


def test_neither_side_falls_back_to_plain_text(secured):
    with pytest.raises(StreamError, match="whether it wants TLS and SASL"):
        open_gate(secured.workers_brokers, secured.prefix, Security())
    with pytest.raises(StreamError):
        open_gate(secured.brokers, secured.prefix, as_user(secured, "producer"))
