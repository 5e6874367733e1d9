"""The names of a deployment's Kafka topics."""

import re

from msgspec import Struct

from srmgate.model.codec import MAX_EVENT_BYTES
from srmgate.model.errors import SrmgateError

DEFAULT_PREFIX = "srmgate"

WORKER_ASSIGNOR = "srmgate"
"""The name that workers give Kafka for their partition assignor. Earlier releases had another."""

MAX_MESSAGE_BYTES = MAX_EVENT_BYTES + 1024 * 1024
"""The largest event, with room for its key, its headers and the batch around it."""

FEW_BROKERS_ADVICE = (
    "With fewer than three brokers, lower transaction.state.log.replication.factor and "
    "transaction.state.log.min.isr on each."
)
"""The usual cure when Kafka starts no transaction."""


class StreamError(SrmgateError):
    """Kafka cannot be reached, or its topics cannot be used as they are."""


class Topics(Struct, frozen=True):
    """The topics under one prefix. Only the workers use those from `forwarded` on."""

    actions: str
    verdicts: str
    alerts: str
    control: str
    rulings: str
    rejected: str
    forwarded: str
    changelog: str
    fleet_updates: str
    fleet_changelog: str

    @property
    def worker_group(self) -> str:
        """The workers' consumer group."""
        return self.actions.removesuffix("actions") + "worker"

    @property
    def changelogs(self) -> tuple[str, ...]:
        """The topics that must be compacted. No other may be."""
        return self.changelog, self.fleet_changelog

    @property
    def partitioned_like_changelog(self) -> tuple[str, ...]:
        """The topics that need at least as many partitions as `changelog`."""
        return self.forwarded, self.fleet_updates, self.fleet_changelog

    @classmethod
    def under(cls, prefix: str = DEFAULT_PREFIX) -> "Topics":
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", prefix):
            raise StreamError(
                f"{prefix!r} cannot be a topic prefix: use 1 to 200 letters, digits, . _ or -"
            )
        return cls(*(f"{prefix}.{name.replace('_', '-')}" for name in cls.__struct_fields__))
