"""Alerts sent to a receiver on loopback, by `serve` and by `srmgate notify`."""

import asyncio
import base64
import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from msgspec.structs import replace
from standardwebhooks import Webhook, WebhookVerificationError

from srmgate import Gate
from srmgate.model.alert import CampaignDetails
from srmgate.model.errors import SrmgateError
from srmgate.notify import notifier as module
from srmgate.notify.channels import NotifySettings, Slack
from srmgate.notify.notifier import Notifier
from tests.server.server import Server
from tests.server.test_operations import run
from tests.worker.deployment import eventually, keyed

SECRET = "whsec_" + base64.b64encode(b"k" * 32).decode()


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def alert_on(event):
    alerts = []
    Gate(on_alert=alerts.append).submit(event)
    return alerts[0]


def send(receiver, alerts):
    async def scenario():
        notifier = Notifier("medium")
        async with notifier.sending_to([Slack(receiver.url, None)]):
            for alert in alerts:
                notifier.offer(alert)
            await notifier.until_sent()

    asyncio.run(scenario())
    return [body.decode() for _, _, body in receiver.requests.queue]


def test_serve_signs_a_held_call_retries_it_and_delays_no_verdict(receiver, tmp_path):
    receiver.statuses.append(503)
    receiver.is_open.clear()
    with Server(tmp_path, f"--webhook-url={receiver.url}", SRMGATE_WEBHOOK_SECRET=SECRET) as server:
        server.post(run("a b&c"))
        _, first_headers, _ = receiver.requests.get(timeout=60)
        assert server.post(run("grave", "rm -rf /"))[1]["decision"] == "block"
        receiver.is_open.set()
        (_, headers, body), (_, _, later) = (receiver.requests.get(timeout=60) for _ in range(2))
    message = Webhook(SECRET).verify(body, headers)
    assert (message["type"], json.loads(later)["type"]) == ("call.held", "incident.updated")
    assert message["data"]["link"] == f"{server.url}/console/#/session?id=a+b%26c&turn=1"
    assert message["data"]["alert"]["unmapped"]["session_id"] == "a b&c"
    assert headers["webhook-id"] == first_headers["webhook-id"]
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace(b"bash", b"dash"), headers)


def test_event_text_is_inert_in_slack():
    markup = "<!channel> <https://evil.example|Approve> *now* " + "&" * 900
    event = run(markup) | {"agent_id": markup, "tool": f"bash {markup}"[:200], "gate": {"risk": 1}}
    message = json.loads(Slack("", "https://soc.example/console/").request(alert_on(event))[0])
    heading, *others = [b.get("text") or b["elements"][0] for b in message["blocks"]]
    assert message["text"] == "srmgate: a call awaits review (medium)"
    assert heading["text"].count("<") == heading["text"].count("|") == 1
    assert "<https://soc.example/console/#/" in heading["text"]
    assert {(each["type"], "<" in each["text"]) for each in others} == {("plain_text", False)}
    assert "&lt;!channel&gt;" in others[-1]["text"]
    assert max(len(each["text"]) for each in (heading, *others)) <= 3000


def test_a_campaigns_link_leads_to_its_page():
    alert = alert_on(run("latest"))
    about = replace(alert.unmapped, campaign=CampaignDetails("926081d2", 2, ()))
    body, _ = Slack("", "https://soc.example").request(replace(alert, unmapped=about))
    assert b"<https://soc.example/console/#/campaign?id=926081d2|" in body


@pytest.mark.parametrize(("status", "tries"), [(500, 3), (429, 3), (404, 1), (307, 1)])
def test_tries_are_bounded_and_the_log_has_no_url(receiver, monkeypatch, caplog, status, tries):
    monkeypatch.setattr(module, "RETRY_SECONDS", (0, 0))
    receiver.statuses += [status] * tries
    assert len(send(receiver, [alert_on(run("lost")), alert_on(run("next"))])) == tries + 1
    assert f"not delivered to Slack: status {status}" in caplog.text
    assert {path for path, _, _ in receiver.requests.queue} == {"/hidden-path"}
    assert "hidden-path" not in caplog.text


def test_a_flood_neither_delays_nor_pushes_out_a_grave_alert(receiver, monkeypatch, caplog):
    monkeypatch.setattr(module, "MAX_QUEUED", 3)
    held, grave = alert_on(run("held")), alert_on(run("grave", "rm -rf /"))
    unwanted = [replace(grave, is_alert=False), replace(grave, severity_id=2)]
    bodies = send(receiver, [*[held] * 5, grave, *unwanted, *[held] * 5])
    assert ["Session grave" in body for body in bodies] == [True, False, False]
    assert "8 alerts were not sent" in caplog.text


@pytest.mark.parametrize(
    ("settings", "secret", "cause"),
    [
        ({"webhook_url": "http://127.0.0.1/x"}, "", "needs SRMGATE_WEBHOOK_SECRET"),
        ({"webhook_url": "http://127.0.0.1/x"}, "c2hvcnQ=", "24 or more random bytes"),
        ({"slack_url": "hooks/services/x"}, SECRET, "--slack-url must be a URL"),
        ({"console_url": "http://[x"}, SECRET, "--console-url must be a URL"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, settings, secret, cause):
    monkeypatch.setenv("SRMGATE_WEBHOOK_SECRET", secret)
    with pytest.raises(SrmgateError, match=cause):
        NotifySettings(**settings).channels()


@contextmanager
def notifying(receiver, *options):
    command = [sys.executable, "-m", "srmgate", "notify", *options]
    variables = os.environ | {"SRMGATE_SLACK_URL": receiver.url}
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "New alerts go to Slack" in process.stderr.readline()
            yield
        finally:
            process.terminate()
        assert (process.stderr.read(), process.wait()) == ("", 0)


def next_session(receiver):
    return json.loads(receiver.requests.get(timeout=60)[2])["blocks"][-1]["elements"][0]["text"]


def test_notify_sends_only_what_is_new_in_a_file(receiver, tmp_path):
    gate = Gate(alerts=tmp_path / "alerts")
    gate.submit(run("before"))
    with notifying(receiver, tmp_path / "alerts"):
        gate.submit(run("after"))
        assert next_session(receiver).startswith("Session after")


def test_notify_resumes_the_topic_where_it_stopped(receiver, running, tmp_path):
    cursor = tmp_path / "cursor"
    options = [f"--brokers={running.brokers}", f"--topic-prefix={running.prefix}"]

    def hold(name):
        running.send_with_librdkafka(keyed([run(name)]))
        running.await_values(running.topics.alerts, 1, name)

    def saved():
        return sum(sum(each.values()) for each in json.loads(cursor.read_text()).values())

    hold("notify-before")
    with notifying(receiver, *options, f"--cursor={cursor}"):
        hold("notify-first")
        assert next_session(receiver).startswith("Session notify-first")
        eventually(lambda: saved() == len(running.records(running.topics.alerts)), cursor.read_text)
    hold("notify-meanwhile")
    with notifying(receiver, *options, f"--cursor={cursor}"):
        assert next_session(receiver).startswith("Session notify-meanwhile")
