"""Putting the server together, running it and stopping it."""

import asyncio
import ctypes
import gc
import platform
import signal
import socket
import ssl
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial, reduce
from pathlib import Path

import uvicorn
from msgspec import Struct
from uvicorn.loops.auto import auto_loop_factory

from srmgate.console.feed import IndexFeed
from srmgate.console.indexer import Indexer
from srmgate.console.records import DEFAULT_INDEX_MB, IndexerConfig
from srmgate.core import IDLE_DAYS
from srmgate.core.reviews import MAX_HOLDS
from srmgate.model.alert import Alert
from srmgate.model.errors import SrmgateError
from srmgate.notify.channels import NotifySettings
from srmgate.policy import Policy
from srmgate.sdk import alert_file
from srmgate.sdk.embedded import Gate
from srmgate.sdk.helper_processes import helper_pool
from srmgate.sdk.topics import DEFAULT_PREFIX, Topics
from srmgate.server.access import Access, read_tokens
from srmgate.server.api_routes import create_app
from srmgate.server.backends import Backend, EmbeddedBackend, follow_policy
from srmgate.server.capacity import Capacity, connection_limit
from srmgate.server.connections import LimitedConnection, close_stalled
from srmgate.server.console_routes import Console
from srmgate.server.litellm import Guardrail
from srmgate.server.openapi import openapi_route
from srmgate.server.operators import Operators, read_operators
from srmgate.server.otlp import TraceReceiver

# A stalled client must not keep the server from stopping. Cutting it off is safe:
# with no verdict, it does not run the tool.
_DRAIN_SECONDS = 5


class ServerSettings(Struct, frozen=True, kw_only=True):
    policy: Policy
    data_dir: Path
    operators: Path
    host: str = "127.0.0.1"
    port: int = 0
    alerts: Path | None = None
    idle_days: float = IDLE_DAYS
    brokers: str | None = None
    topic_prefix: str = DEFAULT_PREFIX
    tokens: Path | None = None
    https_cert: Path | None = None
    https_key: Path | None = None
    index_mb: int = DEFAULT_INDEX_MB
    notify: NotifySettings = NotifySettings()

    @property
    def alert_file(self) -> Path:
        return self.alerts or self.data_dir / alert_file.FILE_NAME


class _UvicornServer(uvicorn.Server):
    backend: Backend
    guardrail: Guardrail

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.guardrail.stop_waiting()
        self.backend.stop_waiting()
        await super().shutdown(sockets)


def run(settings: ServerSettings, on_listening: Callable[[str], object]) -> None:
    """Serve until SIGINT or SIGTERM. `on_listening` is given the server's URL."""
    tokens = read_tokens(settings.tokens, settings.policy.roles) if settings.tokens else {}
    read_operators(settings.operators)  # Report a bad file now, not during an incident.
    access = Access(tokens, Operators(settings.operators))
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    with (
        socket.create_server((settings.host, settings.port), family=family) as listener,
        asyncio.Runner(loop_factory=auto_loop_factory()) as runner,
    ):
        runner.run(_serve(settings, access, listener, on_listening))


async def _serve(
    settings: ServerSettings,
    access: Access,
    listener: socket.socket,
    on_listening: Callable[[str], object],
) -> None:
    # The embedded gate and each Kafka deployment have separate sessions, and so separate indexes.
    name = f"console.{settings.topic_prefix}.sqlite" if settings.brokers else "console.sqlite"
    path = str(settings.data_dir.absolute() / name)
    alerts = settings.alert_file
    has_history = not settings.brokers and alerts.is_file() and alerts.stat().st_size > 0
    indexer = Indexer(
        IndexerConfig(
            *(path, settings.idle_days, MAX_HOLDS, settings.brokers, settings.topic_prefix),
            max_bytes=settings.index_mb << 20,
            has_history=has_history,
        )
    )
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"{'https' if settings.https_cert else 'http'}://{host}:{listener.getsockname()[1]}"
    async with AsyncExitStack() as stack:
        if settings.brokers:
            backend = await _open_kafka_backend(settings, settings.brokers, indexer, stack)
            # Index only once an operator exists. Until then the server needs no disk, and no
            # Kafka ACLs beyond a producer's.
            await stack.enter_async_context(indexer.running(access.has_operators))
        else:
            backend = await _open_embedded_backend(settings, url, indexer, stack)
        stack.callback(asyncio.create_task(follow_policy(backend.watch)).cancel)
        stack.callback(helper_pool().stop)
        connections, console = connection_limit(), Console(backend, access, indexer)
        capacity = Capacity(connections, backend.metrics)
        guardrail = Guardrail(backend, access, capacity)
        traces = TraceReceiver(backend, access, capacity)
        await stack.enter_async_context(traces.running())
        routes = console.mount(), guardrail.route(), traces.route(), openapi_route()
        config = uvicorn.Config(
            create_app(backend, access, capacity, *routes),
            http=partial(LimitedConnection, connections),  # type: ignore[arg-type]
            ssl_certfile=settings.https_cert,
            ssl_keyfile=settings.https_key,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            lifespan="off",
            ws="none",
        )
        try:
            config.load()
        except ssl.SSLError:
            cause = f"{settings.https_cert}: needs a PEM certificate and its key"
            raise SrmgateError(cause) from None
        server = _UvicornServer(config)
        server.backend, server.guardrail = backend, guardrail
        stack.callback(asyncio.create_task(close_stalled(server.server_state.connections)).cancel)
        # After it shuts down, uvicorn raises the signal again for the previous handler. The default
        # one would end the process before the gate and the index are closed.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
        gc.freeze()  # Or each full collection would stall a request to walk all that is loaded.
        on_listening(url)
        await server.serve([listener])


async def _open_kafka_backend(
    settings: ServerSettings, brokers: str, indexer: Indexer, stack: AsyncExitStack
) -> Backend:
    from srmgate.sdk.kafka import KafkaGate  # aiokafka is slow to import.
    from srmgate.sdk.kafka.cluster import connection_to
    from srmgate.server.kafka_backend import KafkaBackend

    _release_large_buffers()
    prefix = settings.topic_prefix
    gate = await stack.enter_async_context(KafkaGate(brokers, topic_prefix=prefix))
    connection, topics = connection_to(brokers), Topics.under(prefix)
    return KafkaBackend(gate, connection, topics, settings.policy, indexer.note_command)


def _release_large_buffers() -> None:
    """Have glibc return each freed buffer of 1 MiB or more to the system.

    aiokafka copies a large event several times as it sends it, on whichever thread is free. By
    default glibc keeps that memory for each thread, which doubles the server's peak.
    """
    if platform.libc_ver()[0] == "glibc":
        set_option, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        set_option(mmap_threshold, 1 << 20)
        set_option(trim_threshold, 4 << 20)


async def _open_embedded_backend(
    settings: ServerSettings, url: str, indexer: Indexer, stack: AsyncExitStack
) -> Backend:
    def open_gate(on_alert: Callable[[Alert], None]) -> Gate:
        protected_files = filter(None, (settings.tokens, settings.operators))
        gate = Gate(
            reduce(Policy.protecting, protected_files, settings.policy),
            data_dir=settings.data_dir,
            idle_days=settings.idle_days,
            alerts=settings.alert_file,
            on_alert=on_alert,
        )
        return stack.enter_context(gate)

    feed = IndexFeed(indexer.send)
    backend = EmbeddedBackend(open_gate, feed)
    if channels := settings.notify.channels(url):
        from srmgate.notify.notifier import Notifier  # aiohttp is slow to import.

        notifier = Notifier(settings.notify.notify_severity)
        await stack.enter_async_context(notifier.sending_to(channels))
        backend.alert_listeners.append(notifier.offer)
    await stack.enter_async_context(indexer.running(lambda: True))
    stack.callback(feed.flush)
    return backend
