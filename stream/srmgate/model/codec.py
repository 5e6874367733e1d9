"""Events to and from JSON. Every interface reads events here, so that all of them agree."""

from collections.abc import Mapping
from typing import Any

import msgspec

from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Action, Event

MAX_EVENT_BYTES = 16 * 1024 * 1024
MAX_ARGUMENT_DEPTH = 64

_ID_FIELDS = ("session_id", "event_id", "agent_id", "call_id")
_TYPES = ("user_message", "action", "result")
_TOO_DEEP = f"arguments nest deeper than {MAX_ARGUMENT_DEPTH} levels"
_decode_strictly = msgspec.json.Decoder(Event).decode

encode_json = msgspec.json.Encoder().encode
"""An event, verdict or alert as JSON bytes."""


def decode_event(raw: bytes) -> Event:
    """The event in one JSON object, or `InvalidEventError`."""
    if len(raw) > MAX_EVENT_BYTES:
        raise InvalidEventError(f"the event is larger than {MAX_EVENT_BYTES >> 20} MiB")
    try:
        event: Event = _decode_strictly(raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        event = _decode_loosely(raw)
    if type(event) is Action and _nests_too_deeply(event.arguments):
        raise InvalidEventError(
            _TOO_DEEP, session_id=event.session_id, event_id=event.event_id, is_action=True
        )
    return event


def to_event(event: Event | Mapping[str, Any]) -> Event:
    """A dict or typed event, checked exactly as it would be on the wire."""
    try:
        return decode_event(encode_json(event))
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidEventError(f"the event cannot be written as JSON: {error}") from None


def _decode_loosely(raw: bytes) -> Event:
    """Accept what producers really write: numeric ids, nulls, and arguments in a string."""
    fields = _json_object(raw, "the event")
    fields = {name: value for name, value in fields.items() if value is not None}
    fields |= {name: str(fields[name]) for name in _ID_FIELDS if type(fields.get(name)) is int}
    fields["type"] = str(fields.get("type")).lower()
    try:
        if fields["type"] not in _TYPES:
            raise InvalidEventError(f"`type` must be one of {', '.join(_TYPES)}")
        if isinstance(arguments := fields.get("arguments"), str):
            fields["arguments"] = _json_object(arguments.strip() or "{}", "`arguments`")
        if not isinstance(text := fields.get("text", ""), str):
            fields["text"] = encode_json(text).decode()
        event: Event = msgspec.convert(fields, Event)
    except (InvalidEventError, msgspec.ValidationError) as error:
        raise InvalidEventError(
            str(error),
            session_id=_shown(fields, "session_id"),
            event_id=_shown(fields, "event_id"),
            is_action=fields["type"] == "action",
        ) from None
    return event


def _json_object(raw: bytes | str, what: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(raw, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidEventError(f"{what} is not a JSON object: {error}") from None
    except RecursionError:
        raise InvalidEventError(f"{what} nests too deeply") from None


def _shown(fields: dict[str, Any], name: str) -> str | None:
    value = fields.get(name)
    return value if isinstance(value, str) and 0 < len(value) <= 1024 else None


def _nests_too_deeply(arguments: dict[str, Any]) -> bool:
    level: list[Any] = [arguments]
    for _ in range(MAX_ARGUMENT_DEPTH):
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True
