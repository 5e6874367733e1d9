"""Allow, review or block each AI agent tool call, with a memory of the session."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from srmgate.model.alert import Alert
    from srmgate.model.errors import InvalidEventError, PolicyError, SrmgateError
    from srmgate.model.events import Action, Result, UserMessage
    from srmgate.model.verdict import Reason, Verdict
    from srmgate.sdk.embedded import Gate
    from srmgate.sdk.kafka import KafkaGate

__all__ = [
    "Action",
    "Alert",
    "Gate",
    "InvalidEventError",
    "KafkaGate",
    "PolicyError",
    "Reason",
    "Result",
    "SrmgateError",
    "UserMessage",
    "Verdict",
]

_HOMES = {
    "model.alert": ("Alert",),
    "model.errors": ("InvalidEventError", "PolicyError", "SrmgateError"),
    "model.events": ("Action", "Result", "UserMessage"),
    "model.verdict": ("Reason", "Verdict"),
    "sdk.embedded": ("Gate",),
    "sdk.kafka": ("KafkaGate",),
}


def __getattr__(name: str) -> Any:
    # Names load on first use, so that a command which needs no parser pays for none.
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
