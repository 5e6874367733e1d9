"""Allow, review or block each AI agent tool call, with a memory of the session."""

from importlib import import_module

TYPE_CHECKING = False  # Importing `typing` takes as long as starting Python.

if TYPE_CHECKING:
    from srmgate.model.alert import Alert
    from srmgate.model.errors import CommandError, InvalidEventError, PolicyError, SrmgateError
    from srmgate.model.events import Action, Result, UserMessage
    from srmgate.model.verdict import Reason, Verdict
    from srmgate.sdk.client import connect
    from srmgate.sdk.embedded import Gate
    from srmgate.sdk.guarded import guarded
    from srmgate.sdk.kafka import KafkaGate
    from srmgate.sdk.session import RefusedError, Session

__all__ = [
    "Action",
    "Alert",
    "CommandError",
    "Gate",
    "InvalidEventError",
    "KafkaGate",
    "PolicyError",
    "Reason",
    "RefusedError",
    "Result",
    "Session",
    "SrmgateError",
    "UserMessage",
    "Verdict",
    "connect",
    "guarded",
]

_HOMES = {
    "model.alert": ("Alert",),
    "model.errors": ("CommandError", "InvalidEventError", "PolicyError", "SrmgateError"),
    "model.events": ("Action", "Result", "UserMessage"),
    "model.verdict": ("Reason", "Verdict"),
    "sdk.client": ("connect",),
    "sdk.embedded": ("Gate",),
    "sdk.guarded": ("guarded",),
    "sdk.kafka": ("KafkaGate",),
    "sdk.session": ("RefusedError", "Session"),
}


def __getattr__(name: str) -> object:
    # Names load on first use, so that a command which needs no parser pays for none.
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
