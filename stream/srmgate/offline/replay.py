"""Recorded events through the embedded gate, in the order of the file."""

from collections.abc import Iterator

from msgspec import Struct

from srmgate.engine import refuse
from srmgate.model.codec import decode_event
from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Event
from srmgate.model.verdict import Verdict
from srmgate.offline.lines import LineFile
from srmgate.policy import Policy
from srmgate.sdk.embedded import Gate


class Judged(Struct, frozen=True):
    """A valid event, with its verdict if it is an action."""

    event: Event
    verdict: Verdict | None


class Refused(Struct, frozen=True):
    """An invalid line, with a `block` verdict if it is an action that shows its ids."""

    line: int
    cause: str
    verdict: Verdict | None


Step = Judged | Refused


def replay_file(policy: Policy, file: LineFile) -> Iterator[Step]:
    """One step for each line, as soon as it is read."""
    gate = Gate(policy)
    for number, line in file:
        try:
            event = decode_event(line)
        except InvalidEventError as error:
            yield Refused(number, str(error), refuse(policy, error))
        else:
            yield Judged(event, gate.judge(event))
