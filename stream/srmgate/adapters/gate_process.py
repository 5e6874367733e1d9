"""The gate that hooks and MCP proxies share, in a process that the first of them starts.

It runs in its own folder, with the listening socket as standard input.
"""

import os
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial, reduce
from pathlib import Path
from typing import Any

from msgspec import Raw

from srmgate.adapters.advice import Advice
from srmgate.adapters.claude_code import hook
from srmgate.adapters.hooks.handler import HookHandler
from srmgate.adapters.hooks.hosts import CLAUDE_CODE, HOSTS
from srmgate.adapters.local_files import local_user_id, policy_file, policy_source
from srmgate.model.codec import encode_json
from srmgate.model.errors import SrmgateError
from srmgate.policy import Policy, load_policy
from srmgate.sdk.alert_file import state_folder, users_alert_file
from srmgate.sdk.client import Client, connect
from srmgate.sdk.logs import start_logging

IDLE_SECONDS = 30 * 60

_PACKAGE = Path(__file__).parents[1]
_WAKE_SECONDS = 0.5
_READ_SECONDS = 5
# A stuck process would keep the lock for ever, and no other could start. An alarm signal ends it.
_STUCK_SECONDS = 90


def main(
    folder: str,
    settings: str,
    role: str,
    policy: str,
    host: str = CLAUDE_CODE.name,
    user_id: str = "",
) -> None:
    """With no `host`, the requests are events from MCP proxies, and not the input of hooks."""
    signal.alarm(_STUCK_SECONDS)
    if os.environ.get("SRMGATE_OPERATOR_TOKEN"):
        raise SrmgateError(
            "the agent could approve itself with SRMGATE_OPERATOR_TOKEN. "
            "Start the agent without it in the environment"
        )
    has_changed = _watch(policy)
    # Closing a duplicate leaves standard input open. So if the process fails, a waiting hook is
    # disconnected only when it exits, and by then the error is in the log.
    listener = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    start_logging("text")
    gate, refresh, advice = _open_gate(folder, settings, policy)
    with listener, closing(gate):
        if not host:
            serve(listener, partial(_judge, gate), has_changed, refresh, lambda: None)
            return
        user_id = user_id or local_user_id()
        handler = HookHandler(gate, HOSTS[host], role, user_id, advice, Path(folder))

        def send_prompts() -> None:
            # A prompt that cannot be sent stays pending, and the next tool call reports the error.
            with suppress(SrmgateError, OSError):
                handler.prompts.send_recorded()

        serve(listener, handler.answer, has_changed, refresh, send_prompts)
        with suppress(SrmgateError, OSError):
            handler.prompts.send_all()


def serve(
    listener: socket.socket,
    respond: Callable[[bytes], str],
    has_changed: Callable[[], bool],
    before_request: Callable[[], None],
    between_requests: Callable[[], None],
) -> None:
    """Answer in order, until the process is idle or out of date, or its socket is deleted."""
    own_configuration = hook.configuration(sys.argv[1:], dict(os.environ))
    listener.settimeout(_WAKE_SECONDS)
    last_used, socket_file = time.monotonic(), Path(hook.SOCKET)
    while time.monotonic() - last_used < IDLE_SECONDS and socket_file.exists():
        signal.alarm(_STUCK_SECONDS)
        between_requests()
        with suppress(TimeoutError, ConnectionError), listener.accept()[0] as connection:
            connection.settimeout(_READ_SECONDS)
            request = b"".join(iter(partial(connection.recv, 1 << 16), b""))
            configuration, _, payload = request.partition(b"\n")
            if not configuration:
                continue
            if configuration != own_configuration or has_changed():
                return  # The hook gets no answer, and so starts a new process.
            before_request()
            connection.sendall(_reply(respond, payload) + hook.END)
            last_used = time.monotonic()


def _reply(respond: Callable[[bytes], str], payload: bytes) -> bytes:
    try:
        return hook.ANSWERED + respond(payload).encode()
    except SrmgateError as error:
        return hook.FAILED + str(error).encode(errors="replace")
    except Exception as error:
        # The exception's own text could quote a secret in the event.
        traceback.print_tb(error.__traceback__)
        print(type(error).__name__, file=sys.stderr)
        return hook.FAILED + os.fsencode(f"the gate failed. See {Path(hook.LOG).absolute()}")


def _judge(gate: Client, raw: bytes) -> str:
    """The verdict on an event, as JSON. An empty request only checks that the gate has started."""
    event: Any = Raw(raw)
    return encode_json(gate.submit(event) if raw else None).decode()


def _open_gate(
    folder: str, settings: str, policy: str
) -> tuple[Client, Callable[[], None], Advice]:
    """The gate, a function that brings its policy up to date, and what to tell its user."""
    if os.environ.get("SRMGATE_URL", "").strip():
        return connect(), lambda: None, Advice()
    from srmgate.sdk.embedded import Gate  # Slow to import, and not needed with a URL.

    file = policy_file(policy)
    own = [state_folder(), _PACKAGE, *filter(None, [file])]
    own += [Path(settings), Path(settings).resolve()] if settings else []
    loaded = reduce(Policy.protecting, own, load_policy(policy_source(policy)))
    gate = Gate(loaded, data_dir=folder, alerts=users_alert_file())
    return gate, gate.watch.refresh, Advice(Path(folder), file)


def _watch(policy: str) -> Callable[[], bool]:
    """Returns a test of whether the package has changed, or the policy file has come or gone."""
    file = policy_file(policy)
    had_file = file and file.exists()
    files = (str(each) for each in _PACKAGE.rglob("*.*") if each.suffix != ".pyc")
    stamps = {path: _stamp(path) for path in files}
    next_check = 0.0

    def has_changed() -> bool:
        nonlocal next_check
        if file and file.exists() != had_file:
            return True
        # Looking at hundreds of files takes longer than judging a call.
        if time.monotonic() < next_check:
            return False
        next_check = time.monotonic() + _WAKE_SECONDS
        return any(_stamp(path) != stamp for path, stamp in stamps.items())

    return has_changed


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (twice as fast as `Path.stat`)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except SrmgateError as error:
        # On one line, because the hook shows only the last line of the log.
        sys.exit(" ".join(str(error).split()))
