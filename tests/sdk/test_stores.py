import multiprocessing

import pytest

from srmgate.model.errors import SrmgateError
from srmgate.model.state import RiskMemory, SessionState
from srmgate.sdk.stores import DiskStore, MemoryStore

ACTIVE = SessionState(turn=3)
BLOCKED = SessionState(turn=9, risk=RiskMemory(latched_at=9))


@pytest.fixture(params=["memory", "disk"])
def store(request, tmp_path):
    store = MemoryStore(100) if request.param == "memory" else DiskStore(tmp_path, 100)
    yield store
    store.close()


def test_a_session_is_forgotten_only_once_it_has_been_idle_long_enough(store):
    store.put("s", ACTIVE, now=0)
    store.put("s", ACTIVE, now=90)
    assert store.get("s", now=190) == ACTIVE
    assert store.get("s", now=191) is None


def test_idle_sessions_leave_the_store_and_a_blocked_one_never_does(store):
    store.put("blocked", BLOCKED, now=0)
    assert store.count() == 1
    for n in range(1000):
        store.put(f"idle {n}", ACTIVE, now=0)
    for _ in range(1000):
        store.put("busy", ACTIVE, now=10**9)
    assert [store.get(f"idle {n}", now=0) for n in range(1000)] == [None] * 1000
    assert store.get("busy", now=10**9) == ACTIVE
    assert store.get("blocked", now=10**9) == BLOCKED
    assert store.count() == 2


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_cannot_use_its_parents_folder(tmp_path):
    def use():
        with pytest.raises(SrmgateError, match="only one process"):
            store.get("s", 0)

    store = DiskStore(tmp_path, 60)
    child = multiprocessing.get_context("fork").Process(target=use)
    child.start()
    child.join(30)
    store.close()
    assert child.exitcode == 0
