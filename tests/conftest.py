import pytest
from hypothesis import settings

from tests.notify.receiver import receiving
from tests.session_builder import Session

pytest_plugins = ["tests.broker_fixture"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def session():
    return Session()


@pytest.fixture(autouse=True)
def _no_deployment_secret(monkeypatch):
    monkeypatch.delenv("SRMGATE_SECRET", raising=False)
    monkeypatch.delenv("SRMGATE_OLD_SECRETS", raising=False)


@pytest.fixture(autouse=True)
def _none_of_the_users_own_files(monkeypatch, tmp_path):
    monkeypatch.setenv("SRMGATE_ALERTS", str(tmp_path / "own-alerts.jsonl"))
    monkeypatch.setenv("XDG_STATE_HOME", str(state := tmp_path / "own-state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "own-config"))
    yield
    # A gate process ends when its socket is deleted.
    for socket in state.glob("srmgate/*/*/gate.sock"):
        socket.unlink(missing_ok=True)


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server
