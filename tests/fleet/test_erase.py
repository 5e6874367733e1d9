import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from srmgate.model.errors import CommandError, InvalidEventError
from srmgate.model.fleet import decode_record
from srmgate.model.state import decode_state
from srmgate.sdk import persistence, stores
from tests.fleet.conftest import Company
from tests.fleet.test_campaigns import campaign_alerts, steer
from tests.sdk.test_stores import write_raw


@pytest.fixture(params=["memory", "disk"])
def company(request, tmp_path, monkeypatch):
    for module in (persistence, stores):
        monkeypatch.setattr(module, "KEYS_PER_SEARCH_STEP", 2)
    company = Company(data_dir=tmp_path if request.param == "disk" else None)
    with company.gate:
        yield company


def rule(company, kind, session_id, **fields):
    who = {"operator": "kim", "reason": "Asked"}
    return company.gate.command({"type": kind, "session_id": session_id} | who | fields)


def look(company, session_id, user_id=None):
    event = {"type": "action", "session_id": session_id, "tool": "ls", "arguments": {}}
    return company.gate.submit(event | {"user_id": user_id})


def test_an_erased_session_loses_its_reviews_its_block_and_its_turns(company):
    name, other = steer(company, "ana"), steer(company, "ana")
    rule(company, "block", other)

    ruling = rule(company, "erase", name)
    assert (ruling.after_turn, ruling.was_unknown) == (2, False)
    assert company.alerts[-1].finding_info.title == "kim erased the session"
    assert company.alerts[-1].unmapped.chain == ()
    with pytest.raises(CommandError, match="no such session"):
        rule(company, "approve", name, turn=2)
    assert company.gate.count_sessions() == 1
    rule(company, "erase", other)
    verdict = look(company, other, "ana")
    assert (verdict.turn, verdict.decision, verdict.user_memory.blocked) == (1, "allow", False)


def test_erasing_a_user_takes_their_sessions_memory_and_sightings_and_no_others(company):
    own = [steer(company, "ana") for _ in range(5)]
    others = [steer(company, "anabel"), steer(company, "bob")]
    company.alerts.clear()
    company.tell("erase", "user:ana")
    assert [alert.unmapped.session_id for alert in company.alerts] == [*own, None]
    assert company.gate.count_sessions() == len(others)
    assert company.tell("erase", "user:ana").was_unknown
    others.append(steer(company, "cy"))
    listed = campaign_alerts(company)[-1].unmapped.campaign.sessions
    assert [each.session_id for each in listed] == others


def test_nothing_that_can_be_read_from_the_disk_names_an_erased_user(tmp_path):
    company = Company(data_dir=tmp_path, alerts=tmp_path / "alerts.jsonl")
    with company.gate:
        steer(company, "annabelle"), steer(company, "roberta")
        remains = "\n".join(company.tell("erase", "user:annabelle").remains)
    assert "alerts.jsonl" in remains
    assert "RocksDB" in remains
    for name, decode in (("sessions", decode_state), ("fleet", decode_record)):
        store = stores.DiskStore(tmp_path, name, decode, 1e9)
        assert any(store.search(b"roberta"))
        assert not any(store.search(b"annabelle"))
        assert store.get("user:annabelle") is None
        store.close()


@pytest.mark.parametrize(
    "fields", [{}, {"target": "tool:x"}, {"target": "user:a", "session_id": "s"}]
)
def test_erase_takes_one_session_or_one_user(fields):
    with pytest.raises(CommandError, match="`erase` takes"):
        Company().gate.command({"type": "erase", "operator": "kim", "reason": "Asked", **fields})


def test_a_call_that_waits_is_denied_and_does_not_bring_its_session_back(company):
    company.tell("stop", "tool:other")
    push = {"type": "action", "session_id": "s", "event_id": "e", "tool": "bash"}
    push["arguments"] = {"command": "git push --force origin main"}
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(company.gate.submit, push, wait=30)
        while not (company.alerts[1:] or waiting.done()):
            time.sleep(0.01)
        rule(company, "erase", "s")
    assert (waiting.result().decision, company.gate.count_sessions()) == ("block", 0)


def test_a_damaged_session_is_erased_by_its_own_id_and_stops_no_other_erasure(tmp_path):
    write_raw(tmp_path, "damaged", b"\xff\xa3ana")
    company = Company(data_dir=tmp_path)
    with company.gate:
        steer(company, "ana")
        company.tell("erase", "user:ana")
        with pytest.raises(InvalidEventError, match="damaged"):
            look(company, "damaged")
        rule(company, "erase", "damaged")
        assert look(company, "damaged").turn == 1


CRASH_IN_AN_ERASURE = """
import os, sys
from srmgate import Gate
from srmgate.sdk.stores import DiskStore

delete = DiskStore.delete
DiskStore.delete = lambda store, key: os._exit(9) if key == "ana-2" else delete(store, key)
erase = {"type": "erase", "target": "user:ana", "operator": "kim", "reason": "Asked"}
Gate(data_dir=sys.argv[1]).command(erase)
"""


def test_an_erasure_that_a_crash_cut_short_is_finished_by_repeating_it(tmp_path):
    company = Company(data_dir=tmp_path)
    with company.gate:
        for _ in range(3):
            steer(company, "ana")
    assert subprocess.run([sys.executable, "-c", CRASH_IN_AN_ERASURE, tmp_path]).returncode == 9
    company = Company(data_dir=tmp_path)
    with company.gate:
        assert not company.tell("erase", "user:ana").was_unknown
        assert [alert.unmapped.session_id for alert in company.alerts] == ["ana-2", "ana-3", None]
        assert company.gate.count_sessions() == 0
