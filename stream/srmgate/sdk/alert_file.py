"""Alerts with no broker: one JSON object a line, appended to a file."""

import os
from collections.abc import Iterable
from pathlib import Path

from srmgate.model.alert import Alert
from srmgate.model.codec import encode_json
from srmgate.model.errors import SrmgateError

FILE_NAME = "alerts.jsonl"


def state_folder() -> Path:
    """Where gates that have no data directory keep what is this user's."""
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (state if state.is_absolute() else Path.home() / ".local" / "state") / "srmgate"


def users_alert_file() -> Path:
    """The one file of the hooks and of every MCP proxy."""
    return Path(os.environ.get("SRMGATE_ALERTS") or state_folder() / FILE_NAME)


def append_alerts(path: Path, alerts: Iterable[Alert]) -> None:
    """Opened for each write, which is a single one: it may be rotated, and shared by processes."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            # A full disk can leave half a line, which must not swallow the next alert.
            is_torn = file.tell() > 0 and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write(b"\n" * is_torn + b"".join(encode_json(each) + b"\n" for each in alerts))
    except OSError as error:
        raise SrmgateError(f"{path}: alerts cannot be written there: {error.strerror}") from None
