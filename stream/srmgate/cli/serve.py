"""`srmgate serve`."""

import asyncio
import signal
import socket
import ssl
from contextlib import AsyncExitStack
from pathlib import Path

import click
import uvicorn
from uvicorn.loops.auto import auto_loop_factory

from srmgate.cli.options import idle_days_option, option, policy_option, topic_prefix_option
from srmgate.model.errors import SrmgateError
from srmgate.policy import load_policy
from srmgate.sdk.embedded import Gate
from srmgate.web.access import Access, is_loopback, read_tokens
from srmgate.web.app import create_app
from srmgate.web.backends import Backend, OwnGate

# A stalled client must not keep the server from stopping. One that is cut off runs nothing.
_DRAIN_SECONDS = 5
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@option("--host", default="127.0.0.1", show_default=True, help="Any other needs --tokens.")
@option("--port", type=click.IntRange(0, 65_535), default=8080, show_default=True, metavar="N")
@option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="srmgate-data",
    show_default=True,
    help="Where sessions are kept.",
)
@policy_option
@idle_days_option
@option("--brokers", metavar="HOST:PORT", help="Ask the workers on Kafka, under their policy.")
@topic_prefix_option
@option("--tokens", type=_FILE, help="Admit only these: `TOKEN` or `TOKEN ROLE` on each line.")
@option("--https-cert", type=_FILE, help="Serve HTTPS with this certificate chain (PEM).")
@option("--https-key", type=_FILE, help="Its private key, unless that file holds it.")
def serve(
    host: str,
    port: int,
    data_dir: Path,
    policy: str | None,
    idle_days: float,
    brokers: str | None,
    topic_prefix: str,
    tokens: Path | None,
    https_cert: Path | None,
    https_key: Path | None,
) -> None:
    """Judge events that are posted to /v1/events."""
    if not tokens and not is_loopback(host):
        raise click.UsageError(f"Other machines can reach {host!r}, so it needs --tokens FILE.")
    if https_key and not https_cert:
        raise click.UsageError("--https-key needs --https-cert.")
    loaded = load_policy(policy)
    access = Access(read_tokens(tokens, loaded.roles) if tokens else {})

    async def open_backend(stack: AsyncExitStack) -> Backend:
        if brokers:
            from srmgate.sdk.kafka import KafkaGate  # Only a front for Kafka pays for the import.
            from srmgate.web.front import Workers

            gate = KafkaGate(brokers, topic_prefix=topic_prefix)
            return Workers(await stack.enter_async_context(gate))
        own = loaded.protecting(tokens) if tokens else loaded
        return OwnGate(stack.enter_context(Gate(own, data_dir=data_dir, idle_days=idle_days)))

    async def run(listener: socket.socket) -> None:
        async with AsyncExitStack() as stack:
            config = uvicorn.Config(
                create_app(await open_backend(stack), access),
                ssl_certfile=https_cert,
                ssl_keyfile=https_key,
                log_level="warning",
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
                raise SrmgateError(f"{https_cert}: needs a PEM certificate and its key") from None
            name = f"[{host}]" if ":" in host else host
            url = f"{'https' if https_cert else 'http'}://{name}:{listener.getsockname()[1]}"
            click.echo(f"srmgate is listening on {url}", err=True)
            # uvicorn drains its requests and raises the signal again, which would skip the closing.
            for stop in (signal.SIGINT, signal.SIGTERM):
                signal.signal(stop, lambda *_: None)
            await uvicorn.Server(config).serve([listener])

    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with (
        socket.create_server((host, port), family=family) as listener,
        asyncio.Runner(loop_factory=auto_loop_factory()) as runner,
    ):
        runner.run(run(listener))
