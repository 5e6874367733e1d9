"""A host that waits for an operator, and one that comes back later."""

import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import pytest

from srmgate import Gate, RefusedError, Session

PUSH = ("bash", {"command": "git push --force origin main"})


class Desk:
    def __init__(self):
        self.alerts = Queue()
        self.gate = Gate({"srm": {"enabled": False}}, on_alert=self.alerts.put)
        self.session_id = uuid.uuid4().hex

    def session(self, **options):
        return Session(self.session_id, gate=self.gate, **options)

    def rule(self, kind, turn=1):
        self.alerts.get(timeout=30)
        who = {"session_id": self.session_id, "operator": "ana", "reason": "Asked"}
        self.gate.command({"type": kind, "turn": turn} | who)


def test_a_waiting_call_goes_on_when_it_is_approved():
    desk = Desk()
    with ThreadPoolExecutor() as pool:
        pool.submit(desk.rule, "approve")
        assert desk.session(wait=60).check(*PUSH)


def test_a_waiting_task_is_refused_when_it_is_denied(monkeypatch):
    monkeypatch.setenv("SRMGATE_WAIT", "60")
    desk = Desk()
    with ThreadPoolExecutor() as pool:
        pool.submit(desk.rule, "deny")
        with pytest.raises(RefusedError, match="An operator has denied"):
            asyncio.run(desk.session().acheck(*PUSH))


def test_a_call_that_nobody_rules_on_does_not_run():
    with pytest.raises(RefusedError, match="needs a person's approval"):
        Desk().session(wait=0.05).check(*PUSH)


def test_a_late_approval_lets_the_same_call_through_once():
    desk = Desk()
    for _ in range(2):
        with pytest.raises(RefusedError):
            desk.session().check(*PUSH)
    desk.rule("approve")
    with pytest.raises(RefusedError):
        desk.session().check("bash", {"command": "git push --force origin master"})
    assert desk.session().check(*PUSH)
    with pytest.raises(RefusedError):
        desk.session().check(*PUSH)
