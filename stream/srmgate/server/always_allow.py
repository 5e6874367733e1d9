"""The console's "Always allow": a backtest of a held call's exception, and then writing it."""

import asyncio
import logging
import os
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from starlette.exceptions import HTTPException

from srmgate.console.call_view import EventView
from srmgate.core import ocsf
from srmgate.core.narrowest_exception import as_command
from srmgate.history.archive import Archive
from srmgate.history.backtest import BacktestReport, run_backtest
from srmgate.history.session import sessions_of
from srmgate.model.alert import Alert, Unmapped
from srmgate.model.codec import decode_event
from srmgate.model.errors import InvalidEventError, PolicyError
from srmgate.model.operator_command import AddedException, ReasonText, Ruling
from srmgate.model.state import Incident
from srmgate.model.verdict import Reason
from srmgate.policy import Policy
from srmgate.policy.editing import as_written, one_line, with_exception
from srmgate.policy.loader import policy_in, read_policy_file
from srmgate.sdk.files import replace_file
from srmgate.server.backends import Backend, EmbeddedBackend
from srmgate.text.redaction import redact_known
from srmgate.text.secrets import replace_sensitive

log = logging.getLogger(__name__)

# The backtest shares a process with the gate, so it is kept short.
_MAX_EVENTS, _MAX_BYTES = 2000, 2 << 20
_MAX_CHANGES_SHOWN = 10


class AllowRequest(Struct, frozen=True):
    entry: int
    policy: str
    """The digest of the policy that the operator saw the backtest for."""
    reason: ReasonText


class AlwaysAllow:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._lock = asyncio.Lock()

    async def preview(self, view: EventView, session_id: str | None) -> dict[str, Any]:
        """With a `backtest` if the server judges events, and an `obstacle` if it cannot write."""
        backend, policy = self._backend, self._backend.watch.policy
        answer: dict[str, Any] = {
            "exception": view.exception,
            "command": f"{as_command(view.case, view.rules)} --policy FILE",
            "policy": policy.digest,
            "obstacle": self._obstacle(policy),
        }
        if policy.path is None or not isinstance(backend, EmbeddedBackend):
            return answer
        events = backend.recent_events.latest_sessions(session_id, _MAX_EVENTS, _MAX_BYTES)
        async with self._lock:
            report = await asyncio.to_thread(_backtest, events, policy, view)
        shown = {"changed": report.changed[:_MAX_CHANGES_SHOWN], "count": len(report.changed)}
        return answer | {"backtest": {"sessions": report.sessions, **shown}}

    async def write(self, view: EventView, asked: AllowRequest, operator: str) -> None:
        policy = self._backend.watch.policy
        if not asked.reason.strip():
            raise HTTPException(400, "say why, in `reason`")
        if obstacle := self._obstacle(policy):
            raise HTTPException(409, obstacle)
        if policy.digest != asked.policy:
            raise HTTPException(409, "the policy has changed since the backtest. Try again")
        async with self._lock:
            added = await asyncio.to_thread(_write, policy, view, operator, asked.reason)
        assert isinstance(self._backend, EmbeddedBackend)
        self._backend.publish(_alert(policy, added))

    def _obstacle(self, policy: Policy) -> str | None:
        if not isinstance(self._backend, EmbeddedBackend):
            return "The workers judge by their own policy file, which this server cannot change."
        if policy.path is None:
            return "This server has no policy file. Make one, and start it with --policy."
        file = policy.path.resolve()
        if not (os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)):
            return "This server may not write its policy file."
        return None


def _with_exception(policy: Policy, view: EventView) -> Policy:
    try:
        return with_exception(policy, view.rules, view.case)
    except PolicyError as error:
        raise HTTPException(409, f"the exception cannot be added: {error}") from None


def _backtest(events: list[bytes], policy: Policy, view: EventView) -> BacktestReport:
    with Archive(lambda *_: None) as archive:
        for number, raw in enumerate(events):
            with suppress(InvalidEventError):
                archive.add_event(decode_event(raw), "", 0, number)
        return run_backtest(sessions_of(archive), policy, _with_exception(policy, view))


def _write(policy: Policy, view: EventView, operator: str, reason: str) -> AddedException:
    """A comment in the file says who did this, since the file may be copied to other gates."""
    assert policy.path is not None
    if read_policy_file(policy.path) != policy.text:
        raise HTTPException(409, "the policy file has an edit that is not in force. Try again")
    if (edited := _with_exception(policy, view)) is policy:
        raise HTTPException(409, "the policy has this exception already")
    # A payee may be a card's number. The exception needs it, and no alert or log may have it.
    condition = replace_sensitive(one_line(as_written(view.case)), "***")
    reason = redact_known(reason, 1024)
    record = f"{operator} allowed {condition}: {reason}"
    record = "".join(each if each.isprintable() else "?" for each in record)
    text = (edited.text or b"") + f"# {datetime.now(UTC):%Y-%m-%d %H:%M} UTC: {record}\n".encode()
    digest = policy_in(policy.path, text).digest
    try:
        replace_file(policy.path, text)
    except OSError as error:
        raise HTTPException(409, f"the policy file cannot be written: {error.strerror}") from None
    log.info("Policy %s has become %s: %s", policy.digest, digest, record)
    return AddedException(operator, reason, tuple(view.rules), condition, policy.digest, digest)


def _alert(policy: Policy, added: AddedException) -> Alert:
    ruling = Ruling(None, int(time.time() * 1000), exception=added)
    title = f"{added.operator} added an exception to {', '.join(added.rules)}"
    update = ocsf.Update(
        subject=("exception", added.policy_after, None),
        title=title,
        reasons=(Reason("exception", f"{title}: {added.reason}", ()),),
        treatment=ocsf.APPROVED,
        risk=0.0,
        about=Unmapped(None, None, None, "", "", 0, "allow", policy.digest, ruling=ruling),
    )
    return ocsf.finding(policy, Incident(1, ocsf.MEDIUM, added.rules), update, ruling.time)
