"""`srmgate doctor`, on a broker with logins and ACLs, and on brokers that are set up badly."""

import asyncio
import json
import re
import socket

import pytest
from aiokafka import AIOKafkaConsumer
from click.testing import CliRunner
from confluent_kafka.admin import NewTopic

from scripts.local_kafka import java_cluster
from srmgate.cli import main
from srmgate.doctor import USERS, cluster
from srmgate.doctor.acls import TOPIC_ACLS
from srmgate.sdk.topics import Topics
from tests.logins.broker import LOGINS
from tests.worker.deployment import Deployment, eventually, keyed
from tests.worker.secured import documented_grants
from tests.worker.traffic import embedded, session


def doctor(variables, *options):
    """The messages by status."""
    result = CliRunner().invoke(main, ["doctor", "--json", *options], env=variables)
    found = {"ok": "", "warning": "", "failed": ""}
    for line in map(json.loads, result.stdout.splitlines()):
        found[line["status"]] += f"{line['check']}: {line['message']}\n"
    assert result.exit_code == bool(found["failed"]), (result.output, result.exception)
    return found


def test_it_asks_for_the_topic_acls_that_the_manual_lists():
    assert {
        (user, operation, "topic", getattr(Topics.under("PREFIX"), name))
        for user, operations in TOPIC_ACLS.items()
        for operation, names in operations.items()
        for name in names
    } == {grant for grant in documented_grants() if grant[2] == "topic"}


@pytest.mark.parametrize("login", LOGINS)
def test_the_documented_acls_pass_for_every_user_and_login(kafka, login):
    for user in USERS:
        found = doctor(kafka.variables(login, user), "--as", user)
        assert not found["failed"]
        assert "ACLs" in found["ok"]
        assert ("fences a former producer" in found["ok"]) == (user == "worker")


def test_each_acl_that_a_worker_lacks_is_named(kafka):
    for lacking in (grant for grant in documented_grants() if grant[0] == "worker"):
        _, operation, _, name = lacking
        kafka.allow_only([grant for grant in documented_grants() if grant != lacking])
        [line] = doctor(kafka.variables("PLAIN", "worker"))["failed"].splitlines()
        assert f"Allow {operation} on" in line
        assert name.replace("PREFIX", kafka.prefix).removesuffix("*") in line


def test_a_producer_that_could_forge_verdicts_is_warned_of(kafka):
    kafka.allow_only([*documented_grants(), ("producer", "Write", "topic", "PREFIX.verdicts")])
    found = doctor(kafka.variables("PLAIN", "producer"), "--as", "producer")
    assert f"can forge the records of {kafka.topics.verdicts}," in found["warning"]


def test_it_leaves_a_running_worker_alone(kafka):
    variables = kafka.variables("PLAIN", "worker")
    assert "None is running" in doctor(variables)["warning"]
    worker = kafka.start_worker_with("PLAIN").await_ready()
    assert "workers: 1 in the group" in doctor(variables)["ok"]
    events = session(2)
    kafka.send_with_aiokafka(keyed(events))
    assert kafka.await_verdicts(events) == embedded(events)
    worker.stop()
    assert worker.log().count("Ready") == 1


def test_a_wrong_password_is_shown_to_a_person_and_not_repeated(kafka):
    variables = kafka.variables("PLAIN", "worker") | {"SRMGATE_SASL_PASSWORD": "mistyped"}
    result = CliRunner().invoke(main, ["doctor"], env=variables | {"COLUMNS": "200"})
    assert result.stdout.startswith("failed  connection    Kafka at ")
    assert "does not let 'worker' log in" in result.stdout
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "1 failed, 0 warnings.")
    assert "mistyped" not in result.output


def test_missing_topics_pass_only_for_a_worker_that_may_create_them(kafka):
    variables = kafka.variables("PLAIN", "worker") | {"SRMGATE_TOPIC_PREFIX": "new"}
    grants = [(*grant[:3], grant[3].replace("PREFIX", "new")) for grant in documented_grants()]
    kafka.allow_only(grants)
    assert "Allow Create on them" in doctor(variables)["failed"]
    assert "Start a worker first" in doctor(variables, "--as", "producer")["failed"]
    creation = {("worker", "Create", *grant[2:]) for grant in grants if grant[2] == "topic"}
    kafka.allow_only([*grants, *creation])
    assert "The first worker will create them" in doctor(variables)["ok"]
    assert "new.actions" not in kafka.admin.list_topics().topics


def test_topics_that_someone_else_set_up_badly_are_named_with_the_setting(kafka):
    made = [
        NewTopic("bad.actions", 3),
        NewTopic("bad.changelog", 2, config={"cleanup.policy": "compact,delete"}),
        NewTopic("bad.forwarded", 1, config={"max.message.bytes": "100000"}),
        NewTopic("bad.fleet-changelog", 2, config={"cleanup.policy": "compact"}),
        NewTopic("bad.verdicts", 1, config={"cleanup.policy": "compact"}),
        NewTopic("bad.alerts", 1, config={"min.insync.replicas": "2"}),
        NewTopic("bad.rulings", 1, config={"unclean.leader.election.enable": "true"}),
    ]
    for creation in kafka.admin.create_topics(made).values():
        creation.result()
    eventually(lambda: "bad.rulings" in kafka.admin.list_topics().topics, str)
    found = doctor({"SRMGATE_BROKERS": kafka.brokers, "SRMGATE_TOPIC_PREFIX": "bad"})
    for status, topic, advice in [
        ("failed", "changelog", "cleanup.policy=compact"),
        ("failed", "verdicts", "cleanup.policy=delete"),
        ("failed", "forwarded", "max.message.bytes"),
        ("failed", "forwarded", "at least the 2 partitions"),
        ("warning", "actions", "max.message.bytes=17825792"),
        ("warning", "actions", "a multiple of 2"),
        ("warning", "alerts", "min.insync.replicas=2"),
        ("warning", "rulings", "unclean.leader.election.enable=false"),
    ]:
        assert re.search(f"topics: bad.{topic}: .*{advice}", found[status])
    assert len(found["failed"].splitlines()) == 4
    assert "plain text" in found["warning"]


def test_a_wrong_advertised_address_and_a_cluster_too_small_for_transactions(monkeypatch):
    monkeypatch.setattr(cluster, "TRANSACTION_SECONDS", 1)
    kafkas_default = {"transaction.state.log.replication.factor": "3"}
    closed = socket.socket()
    closed.bind(("127.0.0.1", 0))  # It never listens, and no other program gets its port.
    with closed, java_cluster([closed.getsockname()[1]], kafkas_default) as [broker]:
        failure = doctor({"SRMGATE_BROKERS": broker.address})["failed"]
        assert "lower transaction.state.log.replication.factor" in failure
        failure = doctor({"SRMGATE_BROKERS": f"127.0.0.1:{broker.side_port}"})["failed"]
        assert "check its advertised.listeners" in failure


def test_workers_of_an_earlier_release_are_warned_of(brokers, tmp_path):
    async def check_beside_another_assignor(deployment):
        group = {"bootstrap_servers": brokers, "group_id": deployment.topics.worker_group}
        async with AIOKafkaConsumer(deployment.topics.actions, **group):
            variables = {"SRMGATE_BROKERS": brokers, "SRMGATE_TOPIC_PREFIX": deployment.prefix}
            return await asyncio.to_thread(doctor, variables)

    with Deployment(brokers, tmp_path) as deployment:
        deployment.start_worker().await_ready().stop()
        found = asyncio.run(check_beside_another_assignor(deployment))
    assert "of an earlier release. Stop them all" in found["warning"]
