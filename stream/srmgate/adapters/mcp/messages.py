"""JSON-RPC messages, accepted only if every parser would read them as the gate does."""

import json
import re
from collections.abc import Iterable
from typing import Any, NoReturn

from srmgate.adapters.mcp.lines import END
from srmgate.model.codec import MAX_EVENT_BYTES

Message = dict[str, Any]
RequestId = str | int

CALL = "tools/call"
CANCELLED = "notifications/cancelled"
INVALID_REQUEST = -32600
INTERNAL_ERROR = -32603

_ENVELOPE = frozenset({"jsonrpc", "id", "method", "params", "result", "error"})
_ID = rb'"id"\s*:\s*(-?\d+|"[\w .:/-]*")\s*'
_VERSION = rb'\s*"jsonrpc"\s*:\s*"2\.0"\s*'
_ID_FIRST = re.compile(rb"\s*\{(?:%b,)?\s*%b," % (_VERSION, _ID))
_ID_LAST = re.compile(rb"%b(?:,%b)?\}\s*\Z" % (_ID, _VERSION))


class UnreadableError(Exception):
    """A line that is not relayed. The cause never quotes it, since it may hold secrets."""


def decode(line: bytes) -> Message:
    if len(line) > MAX_EVENT_BYTES:
        raise UnreadableError(f"it is larger than {MAX_EVENT_BYTES >> 20} MiB")
    try:
        message = json.loads(line.decode(), object_pairs_hook=_unique, parse_constant=_no_constant)
    except (ValueError, RecursionError):
        raise UnreadableError("it is not JSON in UTF-8") from None
    if not isinstance(message, dict):
        raise UnreadableError("it is not one JSON object, and batches are not relayed")
    _check_spelling(message, _ENVELOPE)
    if len(message.keys() & {"method", "result", "error"}) != 1:
        raise UnreadableError("it needs exactly one of `method`, `result` and `error`")
    if message.get("id") is not None and not is_id(message["id"]):
        raise UnreadableError("its `id` is not a string or an integer")
    if not isinstance(method := message.get("method", ""), str):
        raise UnreadableError("its `method` is not a string")
    _check_spelling([method], frozenset({CALL}))
    if method == CALL:
        _check_call(message)
    return message


def encode(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode()


def one_line(text: bytes) -> bytes:
    """JSON allows a carriage return between tokens, where some readers start a new message."""
    return text.replace(b"\r", b" ").replace(b"\n", b" ")


def is_id(value: object) -> bool:
    return type(value) in (str, int)


def id_shown_by(line: bytes) -> RequestId | None:
    """The id at either end of an unreadable line, so that nobody waits for its answer."""
    found = _ID_FIRST.match(line[:END]) or _ID_LAST.search(line[-END:])
    if not found:
        return None
    return found[1][1:-1].decode() if found[1].startswith(b'"') else int(found[1])


def part(value: Any, *path: str) -> Message:
    """The object at `path`, or an empty one if anything else is there."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def failure(request_id: RequestId | None, code: int, text: str) -> bytes:
    error = {"code": code, "message": f"srmgate: {text}"}
    return encode({"jsonrpc": "2.0", "id": request_id, "error": error})


def tool_error(request_id: RequestId, text: str) -> bytes:
    """A result, because a client may keep a JSON-RPC error from the model."""
    content = [{"type": "text", "text": text}]
    result = {"resultType": "complete", "content": content, "isError": True}
    return encode({"jsonrpc": "2.0", "id": request_id, "result": result})


def _check_call(message: Message) -> None:
    params = part(message, "params")
    _check_spelling(params, frozenset({"name", "arguments"}))
    if message.get("id") is None:
        raise UnreadableError("a tool call needs an `id`")
    if not isinstance(params.get("name"), str):
        raise UnreadableError("a tool call needs a `name`")
    if not isinstance(params.get("arguments"), dict | None):
        raise UnreadableError("the `arguments` of a tool call must be an object")


def _check_spelling(names: Iterable[str], known: frozenset[str]) -> None:
    # Go's parser takes `Method` for `method`, and C's end a string at a zero byte.
    for name in names:
        if name not in known and (meant := name.partition("\0")[0].strip().casefold()) in known:
            raise UnreadableError(f"it has another spelling of `{meant}`")


def _unique(pairs: list[tuple[str, Any]]) -> Message:
    if len(fields := dict(pairs)) < len(pairs):
        raise UnreadableError("it repeats a key")
    return fields


def _no_constant(name: str) -> NoReturn:
    raise ValueError(name)
