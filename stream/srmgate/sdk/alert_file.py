"""Alerts with no broker: one JSON object a line, appended to a file."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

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


class AlertFile:
    """Reads what has been appended since the last time, through rotation and truncation."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None

    def lines(self, *, is_final: bool = False) -> Iterator[bytes]:
        """A last line with no end may be half written, and is left unless this read is final."""
        try:
            status = self._path.stat()
        except FileNotFoundError:
            status = None
        yield from self._rest(is_final)
        if status and not (self._file and self._is_still(self._file, status)):
            self.close()
            self._file = self._path.open("rb")
            yield from self._rest(is_final)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _rest(self, is_final: bool) -> Iterator[bytes]:
        while self._file and (line := self._file.readline()):
            if not is_final and not line.endswith(b"\n"):
                self._file.seek(-len(line), os.SEEK_CUR)
                return
            yield line

    @staticmethod
    def _is_still(file: BinaryIO, status: os.stat_result) -> bool:
        own = os.fstat(file.fileno())
        return os.path.samestat(status, own) and own.st_size >= file.tell()
