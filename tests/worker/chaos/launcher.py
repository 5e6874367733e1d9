"""`srmgate`, with a trap after each commit step. The worker itself has no hook for tests.

The file that TRAP_FILE names arms one: a step, and then a signal, `full-disk` or `busy`.
"""

import inspect
import os
import resource
import signal
import time
from pathlib import Path

from srmgate.cli import main
from srmgate.worker.commit import Tenure
from srmgate.worker.faust_parts.table import SessionStore
from srmgate.worker.fence import FencedWriter
from srmgate.worker.judge import Judgement
from srmgate.worker.lease import SESSION_TIMEOUT_SECONDS, Lease
from srmgate.worker.outbox import Outbox

STEPS = {
    "claimed": (FencedWriter, "open"),
    "judged": (Judgement, "judge"),
    "confirmed": (Lease, "confirm"),
    "published": (Outbox, "send"),
    "logged": (FencedWriter, "append"),
    # After the first of a chunk's partitions, and so also in the middle of the step.
    "stored": (SessionStore, "write"),
    "done": (Tenure, "store_changes"),
}


def spring(step: str) -> None:
    trap = Path(os.environ["TRAP_FILE"])
    if not trap.exists() or (armed := trap.read_text().split())[0] != step:
        return
    trap.unlink()
    if armed[1] == "full-disk":
        # The limit holds for the log too, which must still take the worker's last words.
        limit = os.fstat(2).st_size + 2048
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    elif armed[1] == "busy":
        until = time.monotonic() + 1.5 * SESSION_TIMEOUT_SECONDS
        while time.monotonic() < until:
            sorted(range(100_000))
    else:
        os.kill(os.getpid(), signal.Signals[armed[1]])


def trapped(step, method):
    def after(*arguments):
        method(*arguments)
        spring(step)

    async def after_awaiting(*arguments):
        result = await method(*arguments)
        if result != {}:  # An append of nothing is no step.
            spring(step)
        return result

    return after_awaiting if inspect.iscoroutinefunction(method) else after


if __name__ == "__main__":
    for step, (owner, name) in STEPS.items():
        setattr(owner, name, trapped(step, getattr(owner, name)))
    main()
