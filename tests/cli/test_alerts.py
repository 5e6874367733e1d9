import json
from contextlib import closing

import pytest

from srmgate import Gate, SrmgateError
from srmgate.model.events import MAX_NAME_LENGTH
from srmgate.sdk.alert_file import AlertFile
from tests.session_builder import Session
from tests.worker.deployment import keyed
from tests.worker.traffic import WIPE, session


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "data" / "alerts.jsonl"
    watched = Session(gate=Gate(alerts=path), role="hr", session_id="s\x1b[2J")
    watched.act("export_patients", file="a.csv")
    watched.act("send_email", to="kv@inbox.example", file="a.csv", by="mailer")
    watched.run("rm -rf /")
    watched.tell("deny", turn=2)
    return path


def test_an_analyst_reads_who_did_what_and_the_turns_behind_it(srmgate, file):
    shown = srmgate("alerts", "--once", "--data-dir", file.parent).output
    assert "MEDIUM  session s?[2J, role hr, agent mailer" in shown
    assert "turn 1: export_patients" in shown
    assert "AML.T0086" in shown
    assert "ana denied turn 2: Checked with the owner" in shown
    assert file.stat().st_mode & 0o077 == 0


def test_a_collector_gets_each_alert_once_whatever_else_is_in_the_file(srmgate, file):
    lines = file.read_bytes().splitlines()
    file.write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join([*lines, b'{"cut', lines[0], lines[-1]]))
    result = srmgate("alerts", "--once", "--json", file)
    assert list(map(json.loads, result.stdout.splitlines())) == list(map(json.loads, lines))
    assert (result.exit_code, result.stderr.count("skipped")) == (1, 1)
    grave = srmgate("alerts", "--once", "--json", "--severity", "HIGH", file)
    assert len(grave.stdout.splitlines()) == 2


def test_a_file_is_followed_through_half_lines_rotation_and_truncation(tmp_path):
    path = tmp_path / "alerts.jsonl"

    def append(text):
        with path.open("ab") as file:
            file.write(text)

    with closing(AlertFile(path)) as followed:
        assert list(followed.lines()) == []
        append(b"one\ntw")
        assert list(followed.lines()) == [b"one\n"]
        append(b"o\n")
        path.rename(tmp_path / "old")
        append(b"three\n")
        assert list(followed.lines()) == [b"two\n", b"three\n"]
        path.write_bytes(b"4\n")
        assert list(followed.lines()) == [b"4\n"]


def test_a_gate_that_could_not_write_its_alerts_does_not_start(tmp_path):
    with pytest.raises(SrmgateError, match="alerts cannot be written"):
        Gate(alerts=tmp_path)


def test_a_cursor_goes_on_where_the_last_reader_stopped(srmgate, running, tmp_path):
    def new_sessions():
        where = ("--brokers", running.brokers, "--topic-prefix", running.prefix)
        result = srmgate("alerts", "--once", "--json", "--cursor", tmp_path / "cursor", *where)
        return [json.loads(line)["unmapped"]["session_id"] for line in result.stdout.splitlines()]

    new_sessions()
    for [event] in (session(1), session(1)):
        running.send_with_aiokafka(keyed([event | WIPE]))
        running.await_values(running.topics.alerts, 1, event["session_id"])
        assert new_sessions() == [event["session_id"]]


def test_the_longest_session_id_is_whole_so_that_it_can_be_copied(srmgate, tmp_path):
    name, path = "x" * MAX_NAME_LENGTH, tmp_path / "alerts.jsonl"
    Session(gate=Gate(alerts=path), role="hr", session_id=name).run("rm -rf /")
    assert f"session {name}, role hr" in srmgate("alerts", "--once", path).output


def test_a_stop_switch_is_shown_with_no_role(srmgate, tmp_path):
    path = tmp_path / "alerts.jsonl"
    Gate(alerts=path).command(
        {"type": "stop", "target": "tool:pay", "operator": "ana", "reason": "Fraud"}
    )
    heading, message, *_ = srmgate("alerts", "--once", path).output.splitlines()
    assert heading.endswith("RULING  session (none)")
    assert "ana stopped the tool pay" in message
