"""A real Kafka broker for the whole test run, and a fresh set of topics for each test."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from scripts.local_kafka import NoBrokerError, kafka_broker
from tests.worker.deployment import Deployment


@pytest.fixture(scope="session")
def brokers() -> Iterator[str]:
    with ExitStack() as stack:
        try:
            address = stack.enter_context(kafka_broker())
        except NoBrokerError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield address


@pytest.fixture
def deployment(brokers: str, tmp_path: Path) -> Iterator[Deployment]:
    """Topics of this test's own, with no worker yet."""
    with Deployment(brokers, tmp_path) as fresh:
        yield fresh


@pytest.fixture(scope="session")
def running(brokers: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Deployment]:
    """One worker, shared by the tests that only send it sessions of their own."""
    with Deployment(brokers, tmp_path_factory.mktemp("running")) as shared:
        shared.start_worker().await_ready()
        yield shared
