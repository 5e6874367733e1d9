"""docker-compose.yml and the monitoring that it loads, run as plain processes."""

import json
import re
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from srmgate.sdk.http import HttpGate
from tests.deploy.processes import get
from tests.deploy.stack import Stack, services
from tests.programs import program
from tests.worker.deployment import ROOT, eventually
from tests.worker.traffic import WIPE, session

RULES = ROOT / "deploy/prometheus/rules.yml"
ALERTS = [rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/srmgate.json").read_text())


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("compose")) as stack:
        stack.start("prometheus")
        stack.start_kafka()
        stack.start("worker")
        stack.await_healthy("worker")
        stack.start("front")
        stack.start("traffic")
        stack.await_healthy("front")
        yield stack


def token(stack, whose):
    return (stack.mounted("front", "/var/lib/srmgate") / f"{whose}-token").read_text().strip()


def ask_prometheus(stack, route, **query):
    status, body = get(f"http://{stack.address(9090)}/api/v1/{route}?{urlencode(query)}")
    assert status == 200, body
    return json.loads(body)["data"]


def await_numbers(stack, query):
    def has_numbers():
        result = ask_prometheus(stack, "query", query=query)["result"]
        return any(series["value"][1] != "NaN" for series in result)

    eventually(has_numbers, lambda: f"no data for {query}")


def test_monitoring_and_notify_are_profiles():
    assert set(services()) == {"kafka", "worker", "front", "traffic"}
    assert set(services("monitoring")) - set(services()) == {"prometheus", "grafana"}
    assert set(services("notify")) - set(services()) == {"notify"}


def test_every_port_is_published_on_loopback():
    ports = [port for each in services("monitoring").values() for port in each.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_grafana_is_pointed_at_the_dashboard_and_at_prometheus():
    grafana = services("monitoring")["grafana"]
    mounts = {each["target"]: Path(each["source"]) for each in grafana["volumes"]}
    settings = {}
    for file in mounts["/etc/grafana/provisioning"].glob("*/*.yml"):
        settings |= yaml.safe_load(file.read_text())
    folder = settings["providers"][0]["options"]["path"]
    assert json.loads((mounts[folder] / "srmgate.json").read_text()) == DASHBOARD
    [port] = services("monitoring")["prometheus"]["ports"]
    assert settings["datasources"][0]["url"] == f"http://prometheus:{port['target']}"


def test_the_operators_token_opens_a_console_that_the_traffic_has_filled(stack):
    url = f"http://{stack.address(8080)}/console/api/sessions"
    stack.running["front"].until(
        lambda: "slow-exfiltration-" in get(url, token(stack, "operator"))[1]
    )
    assert get(url)[0] == get(url, token(stack, "agent"))[0] == 401


def test_the_agents_token_gets_verdicts_and_both_tokens_outlive_a_restart(stack):
    before = token(stack, "agent"), token(stack, "operator")
    stack.running["front"].stop()
    stack.running["front"].start()
    stack.await_healthy("front")
    assert (token(stack, "agent"), token(stack, "operator")) == before
    assert not any(each in stack.running["front"].log() for each in before)
    gate = HttpGate(f"http://{stack.address(8080)}", token=before[0])
    assert gate.submit(session(1)[0] | WIPE).decision == "block"
    gate.close()


def test_notify_sends_an_alert_that_came_while_it_was_stopped(stack, receiver):
    stack.services["notify"]["environment"]["SRMGATE_SLACK_URL"] = receiver.url
    notify = stack.start("notify")
    notify.until(lambda: "New alerts go to Slack" in notify.log())
    notify.stop()
    [event] = session(1)
    with closing(HttpGate(f"http://{stack.address(8080)}", token=token(stack, "agent"))) as gate:
        gate.submit(event | WIPE)
    notify.start()
    notify.until(lambda: event["session_id"] in str(list(receiver.requests.queue)))
    notify.stop()


def test_the_worker_keys_its_fingerprints_with_a_secret_that_it_has_made(stack):
    secret = (stack.mounted("worker", "/var/lib/srmgate") / "secret").read_text().strip()
    log = stack.running["worker"].log()
    assert len(secret) == 48
    assert secret not in log
    assert "not keyed" not in log


def test_nothing_is_written_outside_the_volumes(stack):
    assert [path for each in stack.running.values() for path in each.root.iterdir()] == []


def test_prometheus_scrapes_the_worker_and_the_front(stack):
    for job in ("srmgate", "srmgate-front"):
        await_numbers(stack, f'srmgate_ready{{job="{job}"}} == 1')


@pytest.mark.parametrize("panel", DASHBOARD["panels"], ids=lambda panel: panel["title"])
def test_each_panel_of_the_dashboard_has_data(stack, panel):
    for target in panel["targets"]:
        await_numbers(stack, target["expr"].replace("$__rate_interval", "1m"))


def test_each_rule_evaluates_on_series_that_exist_and_none_fires(stack):
    for selector in set(re.findall(r"\w+\{job=.*?\}", RULES.read_text())):
        await_numbers(stack, selector)
    [group] = ask_prometheus(stack, "rules")["groups"]
    assert {rule["name"]: rule["health"] for rule in group["rules"]} == dict.fromkeys(ALERTS, "ok")
    assert [rule["name"] for rule in group["rules"] if rule["state"] == "firing"] == []


def test_each_rule_fires_when_it_should_and_only_then():
    cases = RULES.with_name("rules.test.yml")
    subprocess.run([program("promtool"), "test", "rules", cases], check=True)
    assert set(re.findall(r"alertname: (\w+)", cases.read_text())) == set(ALERTS)


def test_the_manual_covers_each_rule_and_each_metric(stack):
    page = (ROOT / "docs/operations.md").read_text()
    assert re.findall(r"^\| `(Srmgate\w+)`", page, re.MULTILINE) == ALERTS
    await_numbers(stack, "srmgate_sessions")
    served = re.findall(r"# TYPE (srmgate_\w+)", get(f"http://{stack.address(9464)}/metrics")[1])
    assert set(re.findall(r"^\| `(srmgate_\w+)`", page, re.MULTILINE)) == set(served)
