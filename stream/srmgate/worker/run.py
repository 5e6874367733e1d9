"""A worker process, from its start to its exit."""

import asyncio
import fcntl
import gc
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NoReturn

import uvloop
from aiokafka.errors import KafkaError

from srmgate.model.errors import SrmgateError
from srmgate.policy import Policy
from srmgate.sdk.helper_processes import helper_pool
from srmgate.sdk.kafka.cluster import connection_to, silence_aiokafka
from srmgate.sdk.kafka.reading import reading
from srmgate.sdk.large_events import warm_up
from srmgate.sdk.logs import start_logging
from srmgate.sdk.metrics import Metrics
from srmgate.sdk.policy_watch import PolicyWatch
from srmgate.sdk.topics import StreamError
from srmgate.worker.app import build_app
from srmgate.worker.context import WorkerContext, WorkerSettings
from srmgate.worker.monitoring import serving_probes
from srmgate.worker.topics import provision

log = logging.getLogger(__name__)

_REQUEST_SECONDS = 15
_FINISH_SECONDS = 20
_LEAVE_SECONDS = 5


def run_worker(settings: WorkerSettings, policy: Policy) -> None:
    """Judge until SIGTERM or SIGINT. A failure after the start ends the process with status 1."""
    silence_aiokafka()
    # Operators may send SIGHUP to reload the policy. It must not kill the worker, which reloads
    # a changed policy file by itself.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    watch = PolicyWatch(policy)
    metrics, host, port = Metrics(watch), settings.metrics_host, settings.metrics_port
    probes = serving_probes(metrics, host, port) if port else nullcontext()
    with _lock_data_dir(settings.data_dir), probes:
        try:
            uvloop.run(_serve(settings, watch, metrics))
        except KafkaError as error:
            raise StreamError(f"Kafka at {settings.brokers}: {error}") from error
        finally:
            helper_pool().stop()


@contextmanager
def _lock_data_dir(data_dir: Path) -> Iterator[None]:
    """Keep other workers out. The kernel drops the lock when the process ends, even by a crash."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (data_dir / "worker.lock").open("w")
    except OSError as error:
        raise SrmgateError(
            f"{data_dir}: cannot be written ({error.strerror}). Choose another --data-dir."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SrmgateError(
                f"{data_dir}: in use by another worker. Give each worker its own --data-dir."
            ) from None
        yield


async def _serve(settings: WorkerSettings, watch: PolicyWatch, metrics: Metrics) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    # If a broker dies without closing its connections, this timeout makes the worker look for
    # the partition's new leader.
    connection = {
        **connection_to(settings.brokers, settings.security),
        "request_timeout_ms": _REQUEST_SECONDS * 1000,
    }
    async with reading(connection) as cluster:
        start_logging(settings.log_format)
        layout = await provision(cluster.client, settings)
        if not watch.policy.keyring.has_secret:
            log.info("SRMGATE_SECRET is not set, so new sessions' fingerprints are not keyed")
        context = WorkerContext(settings, watch, metrics, layout, connection, cluster)
        try:
            await _run_until(stop, context)
        except Exception as error:
            _abort(error)
    log.info("Stopped")


async def _run_until(stop: asyncio.Event, context: WorkerContext) -> None:
    # Faust logs every start and stop of a service, under the module that subclasses it.
    for name in ("app", "consumer", "table"):
        logging.getLogger(f"srmgate.worker.{name}").setLevel(logging.WARNING)
    warm_up()
    app, consumer = build_app(context)
    await app.start()
    # A collection holds up every verdict while it scans. So scan young objects a few thousand at a
    # time, which takes a millisecond or two, and the cached sessions hardly ever.
    gc.freeze()
    gc.set_threshold(5000, 200)
    log.info("Joining the group %s", app.conf.id)
    watches = [
        asyncio.create_task(context.layout.watch(context.cluster.client)),
        asyncio.create_task(consumer.watch_group()),
    ]
    stopping = asyncio.create_task(stop.wait())
    crashed = asyncio.create_task(app.wait_until_stopped())
    reasons_to_stop: list[asyncio.Future[Any]] = [stopping, crashed, *watches, consumer.failure]
    await asyncio.wait(reasons_to_stop, return_when=asyncio.FIRST_COMPLETED)
    for watch in watches:
        if not watch.cancel():
            watch.result()
    if crashed.done():
        raise app.crash_reason or StreamError("Faust stopped")
    finishing = asyncio.create_task(consumer.finish())
    if not consumer.failure.done():
        await asyncio.wait([finishing], timeout=_FINISH_SECONDS)
    if consumer.failure.done():
        raise consumer.failure.result()
    if not finishing.done():
        raise StreamError(f"Kafka did not take the last verdicts in {_FINISH_SECONDS} s")
    # Leaving the group hands the partitions over at once, rather than after the session timeout.
    if not (await asyncio.wait([asyncio.create_task(app.stop())], timeout=_LEAVE_SECONDS))[0]:
        raise StreamError(f"Kafka did not let the worker leave in {_LEAVE_SECONDS} s")


def _abort(error: BaseException) -> NoReturn:
    """Exit at once. An orderly shutdown would wait for writes that Kafka may never accept."""
    expected = isinstance(error, SrmgateError | KafkaError)
    log.critical("Stopping: %s", error, exc_info=None if expected else error)
    logging.shutdown()
    helper_pool().stop()
    os._exit(1)
