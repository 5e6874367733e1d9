"""`srmgate`, with a trap after each commit step. The worker itself has no hook for tests.

To arm a trap, write two words to the file that TRAP_FILE names: a key of `STEPS`, and what is to
happen after that step, which is a signal's name, `full-disk` or `busy`. With `error-N`, Kafka's
answer to the next write has the error code N.
"""

import inspect
import os
import resource
import signal
import time
from pathlib import Path

from aiokafka import AIOKafkaClient, AIOKafkaProducer
from aiokafka.protocol.produce import ProduceRequest

from srmgate.cli import main
from srmgate.worker.assignment import Assignment
from srmgate.worker.commit import SESSION_TIMEOUT_SECONDS, Committer, Lease
from srmgate.worker.judge import Judge
from srmgate.worker.producer import Producers
from srmgate.worker.table import PartitionedStore

STEPS = {
    "fenced": (Producers, "fence"),
    "claimed": (Assignment, "_take_over"),
    "judged": (Judge, "judge_sessionless"),
    "confirmed": (Lease, "confirm"),
    "published": (Producers, "publish"),
    # This fires inside an open transaction, once the broker has its records.
    "sent": (AIOKafkaProducer, "commit_transaction"),
    "logged": (Producers, "commit"),
    # This fires after the first partition is written, so it also tests a half-finished step.
    "stored": (PartitionedStore, "write"),
    "done": (Committer, "_store"),
}
TAKEOVER_STEPS = ("fenced", "claimed")

error_codes: list[int] = []


async def send_with_errors(client, node, request, send=AIOKafkaClient.send, **options):
    response = await send(client, node, request, **options)
    if error_codes and isinstance(request, ProduceRequest):
        _, answers = response.topics[0]
        answers[0] = (answers[0][0], error_codes.pop(), *answers[0][2:])
    return response


def trigger(step: str) -> None:
    trap = Path(os.environ["TRAP_FILE"])
    if not trap.exists() or (armed := trap.read_text().split())[0] != step:
        return
    trap.unlink()
    if armed[1] == "full-disk":
        # The limit applies to the log file too, so leave room for the worker's error message.
        limit = os.fstat(2).st_size + 2048
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    elif armed[1].startswith("error-"):
        error_codes.append(int(armed[1].removeprefix("error-")))
    elif armed[1] == "busy":
        until = time.monotonic() + 1.5 * SESSION_TIMEOUT_SECONDS
        while time.monotonic() < until:
            sorted(range(100_000))
    else:
        os.kill(os.getpid(), signal.Signals[armed[1]])


def trapped(step, method):
    def after(*arguments):
        method(*arguments)
        trigger(step)

    async def before_awaiting(*arguments):
        trigger(step)
        return await method(*arguments)

    async def after_awaiting(*arguments):
        result = await method(*arguments)
        trigger(step)
        return result

    if step == "sent":
        return before_awaiting
    return after_awaiting if inspect.iscoroutinefunction(method) else after


if __name__ == "__main__":
    for step, (owner, name) in STEPS.items():
        setattr(owner, name, trapped(step, getattr(owner, name)))
    AIOKafkaClient.send = send_with_errors
    main()
