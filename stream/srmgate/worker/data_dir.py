"""One worker to a data directory."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from srmgate.model.errors import SrmgateError


class DataDirError(SrmgateError):
    """The data directory cannot be written, or is another worker's."""


@contextmanager
def locked(data_dir: Path) -> Iterator[None]:
    """The kernel drops the lock when the process ends, however it ends."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (data_dir / "worker.lock").open("w")
    except OSError as error:
        raise DataDirError(
            f"{data_dir}: cannot be written ({error.strerror}). Choose another --data-dir."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DataDirError(
                f"{data_dir}: in use by another worker. Give each worker its own --data-dir."
            ) from None
        yield
