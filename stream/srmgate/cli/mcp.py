"""`srmgate mcp`: runs the MCP proxy."""

import asyncio
import logging
import os
import signal
from contextlib import ExitStack, closing
from pathlib import Path

import click

from srmgate.adapters.advice import Advice
from srmgate.adapters.local_files import absolute_policy, local_user_id, policy_file, policy_source
from srmgate.adapters.mcp.questions import Questions
from srmgate.adapters.mcp.server import ChildServer, McpServer
from srmgate.adapters.mcp.stdio import run_proxy
from srmgate.cli.options import (
    check_role,
    is_on_command_line,
    option,
    policy_option,
    user_id_option,
)
from srmgate.policy import load_policy
from srmgate.sdk.alert_file import users_alert_file
from srmgate.sdk.client import Client, connect
from srmgate.sdk.session import Session

_log = logging.getLogger(__name__)


@click.command(context_settings={"allow_interspersed_args": False})
@option(
    "--server",
    metavar="URL",
    help="A streamable HTTP server, in place of COMMAND. "
    "Its Authorization header is in SRMGATE_SERVER_AUTHORIZATION.",
)
@option("--url", metavar="URL", help="A shared gate: `srmgate serve`, or kafka://HOST:PORT.")
@option(
    "--session",
    metavar="ID",
    help="The session id to use. By default one client's proxies share one.",
)
@option("--role", metavar="ROLE", help="The agent's role in the policy.")
@user_id_option
@policy_option
@option(
    "--ask",
    type=click.BOOL,
    metavar="yes|no",
    help="Whether the client's user may approve a held call. By default yes, or no with --url.",
)
@option("--alerts", metavar="FILE", help="Append alerts to this file instead of the default one.")
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
def mcp(
    server: str | None,
    url: str | None,
    session: str | None,
    role: str | None,
    user_id: str | None,
    policy: str | None,
    ask: bool | None,
    alerts: str | None,
    command: tuple[str, ...],
) -> None:
    """Speak MCP on standard input and output, and judge each tool call before the server gets it.

    COMMAND starts the server.
    """
    # The proxy relies on POSIX signals and process groups to end the server and its children.
    if not hasattr(signal, "SIGHUP"):
        raise click.ClickException("the MCP proxy needs Linux, macOS or WSL")
    logging.basicConfig(format="srmgate: %(message)s")
    upstream = _server(server, command)
    if session is not None and not session.strip():
        raise click.UsageError("--session cannot be empty.")
    url = (url or "").strip()
    with ExitStack() as stack:
        if url:
            gate, advice = (
                stack.enter_context(closing(_shared_gate(url, session, policy))),
                Advice(),
            )
        else:
            # Imported here, since Windows has no `fcntl`.
            from srmgate.adapters.mcp.local_gate import LocalGate, clients_session

            policy = absolute_policy(policy)
            roles = load_policy(policy_source(policy)).roles
            if role:
                check_role(role, roles)
            gate = local = LocalGate(policy, Path(alerts or users_alert_file()).absolute())
            advice = Advice(local.folder, policy_file(policy))
            session = session or stack.enter_context(clients_session(local.folder))
        questions = Questions(advice, asks=not url if ask is None else ask)
        # With an approver no call waits for an operator. That would delay the client's later
        # messages, including its own cancellation. An approval applies when it repeats the call.
        judged = Session(
            session,
            role=role,
            user_id=user_id or local_user_id(),
            approve=questions.approve,
            gate=gate,
        )
        status = asyncio.run(run_proxy(judged, questions, upstream))
    click.get_current_context().exit(status)


def _server(url: str | None, command: tuple[str, ...]) -> McpServer:
    if bool(url) == bool(command):
        raise click.UsageError("Name one server: either `-- COMMAND...` or --server URL.")
    if not url:
        return ChildServer(command)
    if not url.lower().startswith(("http://", "https://")):
        raise click.UsageError("--server must start with http:// or https://.")
    # Imported here, since the HTTP client is slow to import and a child process does not need it.
    from srmgate.adapters.mcp.remote import RemoteServer

    return RemoteServer(url, os.environ.get("SRMGATE_SERVER_AUTHORIZATION", "").strip())


def _shared_gate(url: str, session: str | None, policy: str | None) -> Client:
    if policy:
        cause = "The gate at --url judges by its own policy"
        # SRMGATE_POLICY may be exported for `srmgate serve`, so only the option is an error.
        if is_on_command_line("policy"):
            raise click.UsageError(f"{cause}: give --policy to that gate.")
        _log.warning("%s, so SRMGATE_POLICY is not read here.", cause)
    if not session:
        _log.warning("With no --session, this server shares its session with no other.")
    return connect(url)
