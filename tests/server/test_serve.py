"""`srmgate serve`, as a process of its own."""

import json
import socket
import subprocess
import sys
import uuid
from urllib.request import urlopen

import pytest

from srmgate import connect
from srmgate.model.codec import MAX_EVENT_BYTES
from srmgate.model.errors import ServerError
from srmgate.sdk.http import HttpGate
from tests.server.server import Server, command

FREE, BOUND = "free-" + "a" * 16, "bound-" + "b" * 16


def action(**fields):
    ids = {"session_id": uuid.uuid4().hex, "event_id": "e1"}
    return {"type": "action", "tool": "list_files", **ids, **fields}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("open")) as running:
        yield running


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locked")
    tokens = folder / "tokens.txt"
    tokens.write_bytes(f"\ufeff# ours\r\n{FREE}\r\n\r\n  {BOUND}\tSupport \r\n".encode())
    with Server(folder, f"--tokens={tokens}") as running:
        yield running


def test_an_action_gets_its_verdict_and_context_gets_null(server):
    status, verdict = server.post(action(tool="bash", arguments={"command": "rm -rf /"}))
    assert (status, verdict["decision"]) == (200, "block")
    assert server.post({"type": "user_message", "session_id": "s", "text": "Hi"}) == (200, None)
    assert json.load(urlopen(server.url + "/healthz")) == {"status": "ok"}


def test_a_batch_is_judged_in_order_past_its_invalid_events(server):
    first = action()
    batch = [first, 7, first | {"event_id": "e2", "tool": None}, first | {"event_id": "e3"}]
    _, (one, unread, invalid, two) = server.post(b"\xef\xbb\xbf\r\n" + json.dumps(batch).encode())
    assert (one["turn"], two["turn"], invalid["decision"]) == (1, 2, "block")
    assert "not a JSON object" in unread["error"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not a JSON object"),
        (b"[{", 400, "not a JSON array"),
        (b"[" * 100_000, 400, "not a JSON array"),
        (b'{"type": "result", "text": "\xff"}', 400, "not a JSON object"),
        ([{}] * 1001, 413, "1,000 events"),
        (b" " * (MAX_EVENT_BYTES + 1), 413, "16 MiB"),
    ],
    ids=["empty", "cut", "deep", "not-utf8", "long", "large"],
)
def test_a_bad_body_is_refused_with_its_cause(server, body, status, cause):
    answer = server.post(body)
    assert answer[0] == status
    assert cause in answer[1]["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "rebound.example:8080"}, 403),
        ({"Host": "localhost.page.example"}, 403),
        ({"Content_Type": "text/plain"}, 415),
        ({"Content_Type": "text/plain; application/json"}, 415),
    ],
)
def test_what_a_web_page_could_send_is_refused_and_not_counted(server, headers, status):
    event = action()
    assert server.post(event, **headers)[0] == status
    assert server.post(event | {"event_id": "e2"})[1]["turn"] == 1


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "[::1]:8080", "[::1]", "127.0.0.1"])
def test_any_name_of_this_machine_will_do(server, host):
    assert (
        server.post(action(), Host=host, Content_Type="Application/JSON; charset=utf-8")[0] == 200
    )


@pytest.mark.parametrize("authorization", ["", "Bearer", f"Bearer {FREE}x", f"Basic {FREE}"])
def test_with_tokens_a_caller_needs_one(locked, authorization):
    assert locked.post(action(), Authorization=authorization)[0] == 401


def test_a_token_can_fix_the_role(locked):
    def verdict(token, role):
        event = action(tool="bash", arguments={"command": "sudo systemctl restart web"}, role=role)
        return HttpGate(locked.url, token=token).submit(event).gate_risk

    assert verdict(BOUND, "devops") == verdict(FREE, "support") > verdict(FREE, "devops")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (None, "needs --tokens"),
        ("# none yet\n", "holds no token"),
        ("short\n", ":1: a token is 16 or more"),
        (f"\n{FREE} finanse\n", ":2: only a role"),
        (f"{FREE}\n{FREE} hr\n", ":2: this token is on an earlier line"),
    ],
)
def test_it_never_opens_to_other_machines_without_good_tokens(tmp_path, lines, cause):
    (tokens := tmp_path / "tokens").write_text(lines or "")
    options = ["--host=0.0.0.0", *([f"--tokens={tokens}"] if lines else [])]
    ran = subprocess.run(command(tmp_path, *options), capture_output=True, text=True, timeout=60)
    assert ran.returncode != 0
    assert cause in ran.stderr
    assert FREE not in ran.stderr


def test_a_session_outlives_a_kill_and_a_client_fails_closed_meanwhile(tmp_path):
    event = action()
    with Server(tmp_path) as first:
        client = connect(first.url)
        assert client.submit(event).turn == 1
        first.process.kill()
    with Server(tmp_path, f"--port={first.port}") as second:
        assert client.submit(event | {"event_id": "e2"}).turn == 2
    assert second.process.returncode == 0
    with pytest.raises(ServerError, match="run nothing"):
        client.submit(event | {"event_id": "e3"})


def test_a_stalled_client_does_not_keep_the_server_from_stopping(tmp_path):
    with (
        Server(tmp_path) as server,
        socket.create_connection(("127.0.0.1", server.port)) as stalled,
    ):
        head = "Host: localhost\r\nContent-Type: application/json\r\nContent-Length: 99"
        stalled.sendall(f"POST /v1/events HTTP/1.1\r\n{head}\r\n\r\n{{".encode())
        server.post(action())
        server.process.terminate()
        assert server.process.wait(30) == 0
        server.process.stderr.read()  # uvicorn logs the request that it cut off.


def test_a_client_that_is_turned_away_fails_closed(locked):
    with pytest.raises(ServerError, match="401"):
        HttpGate(locked.url).submit(action())


def test_https_is_served_and_its_certificate_is_checked(tmp_path, monkeypatch):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=gate -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-out", cert, "-keyout", key], check=True)
    options = f"--https-cert={cert}", f"--https-key={key}"
    with Server(tmp_path, *options) as secure:
        with pytest.raises(ServerError, match="certificate"):
            connect(secure.url).submit(action())
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        client = connect(secure.url)
        assert client.submit(action()).decision == "allow"
        secure.process.kill()
    # The client's connection is now cut with no TLS goodbye, as an idle one is in the end.
    with Server(tmp_path, *options, f"--port={secure.port}"):
        assert client.submit(action()).decision == "allow"


def test_the_server_answers_as_its_openapi_document_says(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    options = f"--checks {checks},response_schema_conformance --max-examples 30 --seed 1"
    run = [sys.executable, "-m", "schemathesis.cli", "run", server.url + "/openapi.json"]
    ran = subprocess.run([*run, *options.split()], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout
    assert "Tested: 7" in ran.stdout
