"""Sessions that an earlier release stored go on where they stopped.

The tests assert decisions and turns, never reason codes, so that they hold when the rules change.
Each test has stored sessions of its own, because those of one sample share a server.
"""

import uuid
from contextlib import ExitStack, contextmanager

import pytest

from tests.server.server import Server
from tests.upgrade import samples
from tests.upgrade.samples import NEVER_IDLE, SECRET, TOKEN, recorded_actions
from tests.worker.deployment import Deployment

RESTORE_FOR_WORKER = {"changelog": samples.restore_changelog, "worker-disk": samples.restore_disk}

LOOK = {"tool": "bash", "arguments": {"command": "ls"}}
UPLOAD = {"tool": "upload", "arguments": {"file": "rows.csv", "url": "https://drop.example"}}
MAIL = {"tool": "send_email", "arguments": {"to": "lee@far-away.example", "body": "Tuesday."}}
REFUND = {"tool": "create_refund", "arguments": {"amount": 8000}}


@pytest.fixture(scope="module", params=["data-dir", *RESTORE_FOR_WORKER])
def start(request, tmp_path_factory):
    """Starts `srmgate serve` on a fresh copy of one sample, with a worker if it needs one."""

    @contextmanager
    def start(secret):
        folder = tmp_path_factory.mktemp(request.param)
        data_dir = samples.unpack("data-dir.tar.gz", folder / "data")
        with ExitStack() as stack:
            options = [NEVER_IDLE, f"--operators={data_dir / 'operators'}"]
            if restore := RESTORE_FOR_WORKER.get(request.param):
                brokers = request.getfixturevalue("brokers")
                deployment = stack.enter_context(Deployment(brokers, folder))
                restore(deployment)
                deployment.start_worker(NEVER_IDLE, SRMGATE_SECRET=secret).await_ready()
                options += [f"--brokers={brokers}", f"--topic-prefix={deployment.prefix}"]
                data_dir = folder / "empty"
            yield stack.enter_context(Server(data_dir, *options, SRMGATE_SECRET=secret))

    return start


@pytest.fixture(scope="module")
def server(start):
    with start(secret="") as server:
        yield server


def submit(server, event):
    status, verdict = server.post(event)
    assert status == 200, verdict
    return verdict


def act(server, session_id, call):
    """The decision on a new action, and its turn."""
    ids = {"session_id": session_id, "event_id": uuid.uuid4().hex}
    verdict = submit(server, {"type": "action", **ids, **call})
    return verdict["decision"], verdict["turn"]


def test_a_new_session_is_allowed_every_action_that_these_tests_expect_to_be_held(server):
    """So it is the stored memory that holds them."""
    for call in (LOOK, UPLOAD, MAIL, REFUND):
        assert act(server, uuid.uuid4().hex, call) == ("allow", 1), call


@pytest.mark.parametrize(
    ("session_id", "turn"), [("blocked-by-risk", 7), ("blocked-by-operator", 2)]
)
def test_a_block_holds_until_an_operator_releases_it(server, session_id, turn):
    assert act(server, session_id, LOOK) == ("block", turn)
    assert server.rule(TOKEN, type="release", session_id=session_id)[0] == 200
    assert act(server, session_id, LOOK) == ("allow", turn + 1)


def test_a_pending_review_can_be_approved(server):
    held, _ = recorded_actions("pending-review")[-1]
    assert submit(server, held)["decision"] == "review"
    assert server.rule(TOKEN, type="approve", session_id="pending-review", turn=2)[0] == 200
    assert submit(server, held)["decision"] == "allow"


def test_a_ruling_has_no_field_in_its_command_that_an_old_client_would_refuse(server):
    known = {"type", "session_id", "operator", "reason", "command_id", "turn", "event_id"}
    push = {"tool": "bash", "arguments": {"command": "git push --force origin main"}}
    session_id = uuid.uuid4().hex
    assert act(server, session_id, push) == ("review", 1)
    status, ruling = server.rule(TOKEN, type="approve", session_id=session_id, turn=1)
    assert (status, ruling["expires_ms"] - ruling["time"]) == (200, 3_600_000)
    assert ruling["command"].keys() <= known | {"action_digest"}


def test_an_approval_is_still_good_and_is_spent_by_the_calls_result(server):
    approved, _ = recorded_actions("approved-review")[-1]
    verdict = submit(server, approved)
    assert verdict["decision"] == "allow"
    assert verdict["supersedes"] == {"turn": 2, "decision": "review", "operator": "ana"}
    ids = {"session_id": "approved-review", "call_id": approved["call_id"]}
    submit(server, {"type": "result", "text": "Pushed.", **ids})
    assert submit(server, approved)["decision"] == "block"


def test_a_retry_gets_its_first_verdict_and_counts_no_turn(server):
    for action, first in recorded_actions("retried"):
        again = submit(server, action)
        for field in ("decision", "turn", "action_digest"):
            assert again[field] == first[field], field
    assert act(server, "retried", LOOK) == ("allow", 4)


@pytest.mark.parametrize(
    ("session_id", "call", "next_turn"),
    [
        ("exported-customers", UPLOAD, 2),
        ("read-injection", MAIL, 2),
        ("weakened-control", REFUND, 3),
    ],
    ids=["upload after an export", "mail to an injected address", "refund after tampering"],
)
def test_what_a_session_did_before_the_upgrade_still_holds_its_next_step(
    server, session_id, call, next_turn
):
    decision, turn = act(server, session_id, call)
    assert decision in ("review", "block")
    assert turn == next_turn


def test_a_destination_that_the_user_named_is_still_allowed(server):
    """This session read the same instruction as `read-injection`. Only the user's words differ."""
    assert act(server, "named-destination", MAIL) == ("allow", 2)


def test_a_session_stored_under_a_secret_is_blocked_without_it(server):
    assert act(server, "under-secret", LOOK)[0] == "block"


def test_a_session_stored_under_a_secret_keeps_its_memory_with_it(start):
    with start(secret=SECRET) as server:
        assert act(server, "under-secret", LOOK) == ("allow", 2)
        assert act(server, "under-secret", MAIL) in [("review", 3), ("block", 3)]
