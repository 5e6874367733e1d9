"""The Helm chart: what it renders, what it refuses, and its pods on a Kafka with TLS and SCRAM."""

import json
import tomllib

import pytest
import yaml

from srmgate.sdk.http import HttpGate
from srmgate.server.operators import add_operator
from tests.deploy.pods import CHART, Pod, helm, pod_of, rendered
from tests.deploy.processes import get, image_says
from tests.worker.deployment import ROOT
from tests.worker.secured import (
    documented_grants,
    new_certificate,
    password_of,
    secured_deployment,
)
from tests.worker.traffic import WIPE, session

AGENTS_TOKEN = "a-token-of-this-test-alone"
NOTIFY = (
    "--set=notify.enabled=true,notify.kafkaSecret=kafka-soc,notify.receiversSecret=receivers,"
    "notify.consoleUrl=https://srmgate.corp.example"
)


def test_the_chart_passes_its_linter():
    result = helm("lint", "--strict", "--set=podMonitor.enabled=true", NOTIFY)
    assert result.returncode == 0, result.stdout


def test_the_chart_is_for_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("kafka.brokers=", "Set kafka.brokers"),
        ("kafka.brokers=kafka://one:9092", "brokers"),
        ("image.repository=", "Set image.repository"),
        ("worker.replica=3", "replica"),
        ("policy=policy.yaml", "policy"),
        ("kafka.tls=false", "only ever used over TLS"),
        ("kafka.saslMechanism=OAUTHBEARER", "either kafka.oauth.tokenUrl or"),
        ("kafka.mskIamRegion=eu-west-1", "either kafka.oauth.tokenUrl or"),
        ("front.tlsSecret=", "Set front.tlsSecret"),
        ("front.accessSecret=", "Set front.accessSecret"),
        ("notify.enabled=true", "Set notify.receiversSecret"),
        ("notify.replicas=2", "replicas"),
    ],
)
def test_a_mistaken_or_unsafe_setting_is_refused_by_name(setting, cause):
    result = helm("template", f"--set={setting}")
    assert result.returncode != 0
    assert cause in result.stderr


@pytest.mark.parametrize("part", ["worker", "front", "notify"])
def test_a_pod_has_no_privileges_and_no_variables_from_services(part):
    spec = pod_of(rendered(NOTIFY), part)["spec"]
    user = spec["securityContext"]
    assert f"{user['runAsUser']}:{user['runAsGroup']}" == image_says("USER")
    assert (spec["enableServiceLinks"], spec["automountServiceAccountToken"]) == (False, False)
    assert spec["containers"][0]["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }


def test_it_renders_with_the_values_that_an_upgrade_reuses_from_the_earlier_chart():
    added = ["notify", "kafka.oauth", "kafka.mskIamRegion"]
    for part in ("worker", "front"):
        added += [f"{part}.kafkaCertSecret", f"{part}.serviceAccountName"]
    assert rendered(*(f"--set={name}=null" for name in added)) == rendered()


def test_without_the_front_there_are_only_workers_and_their_policy():
    assert set(rendered("--set=front.enabled=false")) == {
        ("ConfigMap", "srmgate-policy"),
        *((kind, "srmgate-worker") for kind in ("StatefulSet", "Service", "PodDisruptionBudget")),
    }


def test_a_policy_reaches_the_config_map_as_it_was_saved_and_restarts_no_pod(tmp_path):
    text = "\ufeffextends: default\r\n\r\n# {{ .Release }} é\r\nmode: observe\r\n"
    (tmp_path / "policy.yaml").write_bytes(text.encode())
    changed = rendered(f"--set-file=policy={tmp_path / 'policy.yaml'}")
    assert changed["ConfigMap", "srmgate-policy"]["data"] == {"policy.yaml": text}
    assert pod_of(changed, "worker") == pod_of(rendered(), "worker")


def secrets_for(kafka, certificate, operators, receiver):
    """Those that the example names."""
    key = certificate.with_suffix(".key")
    return {
        "kafka-ca": {"ca.crt": kafka.certificate.read_text()},
        "kafka-worker": {"username": "worker", "password": password_of("worker") + "\n"},
        "kafka-front": {"username": "console", "password": password_of("console")},
        "kafka-soc": {"username": "soc", "password": password_of("soc")},
        "receivers": {"slack-url": receiver.url},
        "srmgate-fingerprints": {"secret": "of this test alone"},
        "srmgate-access": {"tokens": AGENTS_TOKEN, "operators": operators.read_text()},
        "srmgate-tls": {"tls.crt": certificate.read_text(), "tls.key": key.read_text()},
    }


def test_the_pods_judge_show_notify_follow_the_config_map_and_stop(tmp_path, monkeypatch, receiver):
    rendered()  # Without Helm, skip before a broker is started.
    certificate, operators = new_certificate(tmp_path, "front"), tmp_path / "operators"
    operators_token = add_operator(operators, "admin")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with secured_deployment(tmp_path) as kafka:
        kafka.allow_only(documented_grants())
        cluster = f"--set=kafka.brokers={kafka.workers_brokers},kafka.topicPrefix={kafka.prefix}"
        manifests = rendered(cluster, NOTIFY)
        secrets = secrets_for(kafka, certificate, operators, receiver)
        with (
            Pod(tmp_path / "worker", manifests, "worker", secrets) as worker,
            Pod(tmp_path / "front", manifests, "front", secrets) as front,
            Pod(tmp_path / "notify", manifests, "notify", secrets) as notify,
        ):
            worker.await_probes(certificate)
            front.await_probes(certificate)
            notify.until(lambda: "New alerts go to Slack" in notify.log())
            gate = HttpGate(f"https://{front.address}", token=AGENTS_TOKEN)
            [event] = session(1)
            assert gate.submit(event | WIPE).decision == "block"
            sessions = f"https://{front.address}/console/api/sessions"
            front.until(lambda: event["session_id"] in get(sessions, operators_token)[1])
            assert b"https://srmgate.corp.example/console/" in receiver.requests.get(timeout=60)[2]

            worker.fill_volumes(rendered(cluster, "--set=policy=mode: observe"))
            worker.until(lambda: "is in force" in worker.log())
            assert gate.submit(session(1)[0] | WIPE).would == "block"
            gate.close()

            for pod in (notify, front, worker):
                pod.stop()
                assert all(json.loads(line)["level"] == "info" for line in pod.log().splitlines())
