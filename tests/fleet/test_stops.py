import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srmgate.model.codec import encode_json
from srmgate.model.errors import CommandError
from srmgate.model.operator_command import TARGET_KINDS, Ruling, to_command
from tests.fleet.conftest import Company
from tests.session_builder import codes

MAIL = {"to": "Desk@EU.Relay.example", "body": "See other.example"}


@pytest.mark.parametrize(
    ("target", "tool", "arguments"),
    [
        ("user:ana", "list_holidays", {}),
        ("agent:scout", "list_holidays", {}),
        ("tool:Send_Email", "send_email", MAIL),
        ("tool:send_email", "mcp__mail__send_email", MAIL),
        ("destination:desk@eu.relay.example", "send_email", MAIL),
        ("destination:relay.example", "send_email", MAIL),
        (
            "destination:relay.example",
            "send_email",
            {"to": "a@b.example", "bcc": "c@relay.example"},
        ),
        ("destination:https://www.relay.example/x", "bash", {"command": "curl relay.example/a"}),
        ("destination:GB29 NWBK 6016 1331 9268 19", "pay", {"iban": "GB29NWBK60161331926819"}),
        ("destination:Alder, Inc.", "pay", {"payee": "Alder, Inc.", "amount": 5}),
        ("user: ana", "list_holidays", {}),
        ("tool:send_email", "mcp_my_mail_send_email", MAIL),
        ("tool:chat.post", "slack.chat.post", {}),
        ("destination:hxxps://relay[.]example/a?b=1,2", "send_email", MAIL),
        ("destination:*@relay.example", "send_email", MAIL),
        ("destination:.relay.example", "send_email", MAIL),
        ("destination:desk@relay.example", "send_email", {"to": "desk+1@relay.example"}),
        ("destination:+1 555-010-2000", "send_sms", {"to": "+1 (555) 010.2000"}),
        ("destination:relay.example", "bash", {"command": "curl https://relay%2eexample/a"}),
        ("destination:bücher.example", "fetch", {"url": "https://xn--bcher-kva.example"}),
        ("destination:xn--bcher-kva.example", "fetch", {"url": "https://bücher.example"}),
        ("destination:2001:db8::1", "bash", {"command": "curl http://[2001:db8::1]/a"}),
    ],
)
def test_a_switch_blocks_a_session_that_had_not_begun_until_it_is_lifted(
    company, target, tool, arguments
):
    company.tell("stop", target)
    session = company.session()
    verdict = session.act(tool, by="scout", **arguments)
    assert (verdict.decision, codes(verdict), verdict.turn) == ("block", ["stopped"], 0)
    assert verdict.stop == company.gate.stop_switches()[0].target
    company.tell("lift", target)
    assert session.again().decision == "allow"


@pytest.mark.parametrize(
    "target",
    ["user:Ana", "agent:ana", "tool:email", "destination:other.example", "destination:lay.example"],
)
def test_a_switch_leaves_all_else_alone(company, target):
    company.tell("stop", target)
    assert company.session().act("send_email", **MAIL).decision == "allow"


def test_a_switch_covers_an_approved_action_and_one_with_no_session(company):
    session = company.session()
    session.tell("approve", turn=session.run("git reset --hard origin/main").turn)
    company.tell("stop", "tool:bash")
    assert codes(session.again()) == ["stopped"]
    assert codes(company.gate.submit({"type": "action", "tool": "bash"})) == ["stopped"]


def test_a_switch_that_is_set_while_an_action_waits_outranks_its_approval(company):
    ids = {"session_id": "s", "event_id": "e"}
    action = {"type": "action", "tool": "bash", "arguments": {"command": "git reset --hard v1"}}
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(company.gate.submit, action | ids, wait=60)
        while not (company.alerts or waiting.done()):
            time.sleep(0.01)
        company.tell("stop", "tool:bash")
        company.gate.command({"type": "approve", "operator": "lee", "reason": "Fine"} | ids)
    assert codes(waiting.result()) == ["stopped"]


ODD_TEXT = st.text("*.@+[]%20/:-( \u200bİa", min_size=1, max_size=5).filter(str.strip)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(TARGET_KINDS), ODD_TEXT, ODD_TEXT)
def test_any_valid_command_gets_a_ruling_that_can_be_read_back(kind, name, words):
    """An exception would stop every worker that reads the command, at every start."""
    command = {"type": "stop", "target": f"{kind}:{name}", "operator": words, "reason": words}
    ruling = Company().gate.apply_command(to_command(command)).ruling
    assert msgspec.json.decode(encode_json(ruling), type=Ruling) == ruling


@pytest.mark.parametrize("more", ["", " b.example"])
def test_the_password_in_a_targets_url_is_not_recorded(company, more):
    target = f"destination:https://bot:hunter2pass@a.example/x{more}"
    command = to_command({"type": "stop", "target": target, "operator": "kim", "reason": "Leak"})
    assert b"hunter2pass" not in encode_json(company.gate.apply_command(command))


def test_a_timed_switch_ends_by_itself(company, monkeypatch):
    company.tell("stop", "user:ana", valid_seconds=60)
    assert company.session().act("list_holidays").decision == "block"
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert company.session().act("list_holidays").decision == "allow"
    assert company.gate.stop_switches() == []


def test_a_switch_survives_a_restart_and_is_on_the_record(tmp_path):
    company = Company(data_dir=tmp_path)
    company.tell("stop", "user:ana")
    company.gate.close()
    [alert] = company.alerts
    assert alert.finding_info.title == "kim stopped the user ana"
    assert alert.unmapped.ruling.command.reason == "Incident 12"
    again = Company(data_dir=tmp_path)
    assert again.session().act("list_holidays").decision == "block"
    again.gate.close()


@pytest.mark.parametrize(
    ("kind", "target", "cause"),
    [
        ("stop", "ana", "user:NAME or agent:NAME"),
        ("stop", "tool: ", "takes a `target`"),
        ("reset", "tool:bash", "user:NAME, and"),
        ("block", "user:ana", "takes a `session_id`"),
        ("lift", "user:ana", "is not stopped"),
        ("stop", "destination:@", "takes one destination"),
        ("stop", "destination:10.0.0.0/8", "takes one destination"),
        ("stop", "destination:a.example b.example", "takes one destination"),
        ("stop", "destination:a.example,b.example", "takes one destination"),
        ("stop", "destination:Desk <desk@relay.example>", "takes one destination"),
        ("stop", "tool:send_*", "takes one tool"),
        pytest.param("stop", "tool:" + "İ" * 1000, "takes one tool", id="grows in lower case"),
    ],
)
def test_a_command_that_makes_no_sense_says_why(company, kind, target, cause):
    with pytest.raises(CommandError, match=cause):
        company.tell(kind, target)


def test_in_observe_mode_a_switch_raises_an_alert_and_the_action_is_remembered():
    company = Company({"mode": "observe"})
    company.tell("stop", "tool:export_customers")
    verdict = company.session().act("export_customers", file="all.csv")
    assert (verdict.decision, verdict.turn) == ("allow", 1)
    assert company.alerts[-1].finding_info.types == ("stopped",)


@pytest.mark.parametrize("kind", ["stop", "lift"])
def test_a_switch_that_the_operator_has_not_seen_is_neither_lifted_nor_replaced(company, kind):
    since = company.tell("stop", "tool:pay", seen_ms=0).time
    with pytest.raises(CommandError, match="kim has set that switch since"):
        company.tell(kind, "tool:pay", seen_ms=since - 1)
    assert [each.since for each in company.gate.stop_switches()] == [since]
    assert company.tell(kind, "tool:pay", seen_ms=since).command.seen_ms is None
