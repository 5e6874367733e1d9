"""Where an operator's command goes: to a server, to Kafka, or into a local data directory."""

import asyncio
import getpass
import os
import sys
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Self

import click
from msgspec import Struct

from srmgate.cli.options import (
    brokers_option,
    combined,
    is_on_command_line,
    kafka_at,
    option,
    topic_prefix_option,
)
from srmgate.model.events import MAX_NAME_LENGTH
from srmgate.model.fleet import StopSwitch
from srmgate.model.operator_command import Command, Ruling, to_command
from srmgate.sdk.client import parse_kafka_url
from srmgate.sdk.http import HttpGate

if TYPE_CHECKING:
    from srmgate.sdk.embedded import Gate

_LOCAL_SERVER = "http://127.0.0.1:8080"
DELIVERY_HELP = (
    "By default this goes to `srmgate serve`, with the token in SRMGATE_OPERATOR_TOKEN. With "
    "--brokers it goes to the workers, as your Kafka user. With --data-dir it needs no server, and "
    "works only in a terminal."
)
delivery_options = combined(
    option("--url", metavar="URL", help=f"The gate. By default {_LOCAL_SERVER}."),
    brokers_option,
    topic_prefix_option,
    option(
        "--data-dir",
        # SRMGATE_DATA_DIR may name the directory of a server that is running.
        envvar="SRMGATE_LOCAL_DATA_DIR",
        type=click.Path(file_okay=False, path_type=Path),
        help="The data directory of the hooks, of an MCP proxy, or of a stopped embedded gate.",
    ),
)
reason_option = option(
    "--reason", required=True, metavar="TEXT", help="Why you do this. It is recorded in the alerts."
)


def new_command(kind: str, reason: str, **fields: object) -> Command:
    if not 0 < len(reason.strip()) <= MAX_NAME_LENGTH:
        raise click.UsageError(f"--reason must say why, in up to {MAX_NAME_LENGTH:,} characters.")
    operator = os.environ.get("SRMGATE_SASL_USERNAME") or getpass.getuser()
    return to_command({"type": kind, "operator": operator, "reason": reason, **fields})


class Delivery(Struct, frozen=True, kw_only=True):
    """One of `data_dir`, `brokers` and `url` is set."""

    data_dir: Path | None = None
    brokers: str | None = None
    topic_prefix: str = ""
    url: str = ""
    token: str = ""

    @classmethod
    def from_options(
        cls, url: str | None, brokers: str | None, topic_prefix: str, data_dir: Path | None
    ) -> Self:
        if data_dir:
            return cls(data_dir=data_dir.expanduser())
        if url and not is_on_command_line("brokers"):
            brokers, prefix = parse_kafka_url(url) or (None, None)
            topic_prefix = prefix or topic_prefix
        if brokers:
            return cls(brokers=brokers, topic_prefix=topic_prefix)
        url = url or _LOCAL_SERVER
        return cls(url=url, token=_token_for(url))

    def send(self, command: Command) -> Ruling:
        if self.data_dir:
            with self.local_gate() as gate:
                return gate.apply_command(command).ruling
        if self.brokers:
            from srmgate.sdk.kafka.control import send_command

            return asyncio.run(send_command(*kafka_at(self.brokers, self.topic_prefix), command))
        with closing(HttpGate(self.url, token=self.token)) as server:
            return server.send_command(command)

    def stop_switches(self) -> list[StopSwitch]:
        if self.data_dir:
            with self.local_gate() as gate:
                return gate.stop_switches()
        if self.brokers:
            from srmgate.sdk.kafka.control import read_stop_switches

            return asyncio.run(read_stop_switches(*kafka_at(self.brokers, self.topic_prefix)))
        with closing(HttpGate(self.url, token=self.token)) as server:
            return server.read("/v1/stops", {}, list[StopSwitch])

    def local_gate(self) -> "AbstractContextManager[Gate]":
        from srmgate.adapters.local_commands import opened_gate  # Slow to import.

        assert self.data_dir is not None
        # A local gate has no tokens. Asking for a terminal keeps out an agent's shell.
        if not sys.stdin.isatty():
            raise click.UsageError("A local gate takes commands only from a person at a terminal.")
        return opened_gate(self.data_dir)


def _token_for(url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise click.UsageError("--url must start with http://, https:// or kafka://.")
    token = os.environ.get("SRMGATE_OPERATOR_TOKEN")
    if not token and not sys.stdin.isatty():
        raise click.UsageError(
            "Set SRMGATE_OPERATOR_TOKEN. `srmgate operators add NAME` makes a token."
        )
    return token or str(click.prompt("Operator's token", hide_input=True, err=True))
