"""Read the spans of an OTLP export, in the GenAI conventions or in OpenInference's."""

import json
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from srmgate.importers.texts import result_text, split_prompt
from srmgate.model.codec import nests_too_deeply
from srmgate.model.errors import InvalidEventError
from srmgate.model.events import MAX_NAME_LENGTH

Attributes = dict[str, Any]

_HEX_ID = re.compile(r"(?:[0-9a-fA-F]{16}){1,2}")
_PARENT_IS_REMOTE = 0x200
# Google ADK adds a span of this name after parallel calls, each of which has a span of its own.
_NOT_A_TOOL = "(merged tools)"
_FLAT_MESSAGE = re.compile(r"llm\.(input|output)_messages\.(\d{1,6})\.message\.(.+)")
_FLAT_CALL = re.compile(r"tool_calls\.(\d{1,6})\.tool_call\.(?:function\.)?(id|name|arguments)")


class Call(Struct, frozen=True):
    """Its fields are passed on unchecked: the codec decides what is valid."""

    id: str | None
    tool: str
    arguments: Any
    description: str | None


class Span(Struct, kw_only=True):
    """Times are in nanoseconds. `is_root` also holds for the first span of a service."""

    trace_id: str
    id: str
    is_root: bool
    start: int
    end: int
    session_id: str | None
    user_id: str | None
    agent_id: str | None
    role: str | None
    user_texts: list[str] = []
    """What the user said since the model's last turn."""
    results: list[tuple[str | None, str]] = []
    """The results that the model was given since its last turn, each with its call's id."""
    requested: list[Call] = []
    """The calls that the model asked for."""
    ran: Call | None = None
    """The call that a tool's span is about."""
    output: str | None = None
    error: str | None = None
    """Why some of the span's attributes cannot be read."""

    @property
    def has_content(self) -> bool:
        return bool(self.user_texts or self.results or self.requested or self.ran or self.error)


class _Attribute(Struct):
    key: str = ""
    value: Attributes = {}


class _Resource(Struct):
    attributes: list[_Attribute] = []


class _Span(Struct, rename="camel"):
    trace_id: str
    span_id: str
    parent_span_id: str | None = None
    flags: int = 0
    start_time_unix_nano: int = 0
    end_time_unix_nano: int = 0
    attributes: list[_Attribute] = []
    status: Attributes = {}


class _ScopeSpans(Struct):
    spans: list[_Span] = []


class _ResourceSpans(Struct, rename="camel"):
    resource: _Resource = msgspec.field(default_factory=_Resource)
    scope_spans: list[_ScopeSpans] = []


class _Export(Struct, rename="camel"):
    resource_spans: list[_ResourceSpans] = []


def is_export(value: Any) -> bool:
    return isinstance(value, dict) and "resourceSpans" in value


def read_spans(export: Any) -> list[Span]:
    """The spans of an `ExportTraceServiceRequest` in its JSON form. Raises `InvalidEventError`."""
    try:
        resources = msgspec.convert(export, _Export, strict=False).resource_spans
        return [
            _read_span(span, _attributes([*each.resource.attributes, *span.attributes]))
            for each in resources
            for scope in each.scope_spans
            for span in scope.spans
        ]
    except msgspec.ValidationError as error:
        raise InvalidEventError(f"not an OTLP export of traces: {error}") from None
    except RecursionError:
        raise InvalidEventError("an attribute of a span nests too deeply") from None


def _read_span(given: _Span, attributes: Attributes) -> Span:
    span = Span(
        trace_id=_hex(given.trace_id),
        id=_hex(given.span_id),
        is_root=not given.parent_span_id or bool(given.flags & _PARENT_IS_REMOTE),
        start=given.start_time_unix_nano,
        end=max(given.start_time_unix_nano, given.end_time_unix_nano),
        session_id=_name(attributes, "gen_ai.conversation.id", "session.id"),
        user_id=_name(attributes, "user.id", "enduser.id"),
        agent_id=_name(attributes, "gen_ai.agent.name"),
        role=_name(attributes, "srmgate.role"),
    )
    kind = attributes.get("openinference.span.kind")
    try:
        if kind == "TOOL" or attributes.get("gen_ai.operation.name") == "execute_tool":
            _read_tool_span(span, attributes, _text(given.status, "message"))
        else:
            _read_model_span(span, attributes, _flat_messages(attributes) if kind == "LLM" else {})
    except RecursionError:  # What one tool returned must not cost the other spans of its export.
        span.error = f"span {span.id}: its content nests too deeply"
    return span


def _read_model_span(span: Span, attributes: Attributes, flat: dict[str, list[Attributes]]) -> None:
    descriptions = _descriptions(attributes)
    for side in ("input", "output"):
        name = f"gen_ai.{side}.messages"
        try:
            messages = msgspec.convert(
                _parsed(attributes.get(name)) or flat.get(side, []), list[_Message]
            )
        except msgspec.ValidationError:
            span.error = f"span {span.id}: `{name}` is no list of messages. Was it cut short?"
            continue
        if side == "input":
            _read_input(span, messages)
        else:
            span.requested = list(_requested_calls(messages, descriptions))


def _read_tool_span(span: Span, attributes: Attributes, failure: str | None) -> None:
    if (tool := _name(attributes, "gen_ai.tool.name", "tool.name")) is None:
        span.error = f"span {span.id}: a tool's span needs `gen_ai.tool.name` or `tool.name`"
    elif tool != _NOT_A_TOOL:
        span.ran = Call(
            _name(attributes, "gen_ai.tool.call.id", "tool.id"),
            tool,
            _arguments(_first(attributes, "gen_ai.tool.call.arguments", "input.value")),
            _text(attributes, "gen_ai.tool.description", "tool.description"),
        )
        output = _first(attributes, "gen_ai.tool.call.result", "output.value")
        span.output = failure if output is None else result_text(output)


class _Message(Struct):
    role: str = ""
    parts: list[Attributes] = []


def _read_input(span: Span, messages: list[_Message]) -> None:
    """Only what follows the model's last turn is new. Earlier spans had the rest."""
    for message in messages:
        if message.role == "assistant":
            span.user_texts, span.results = [], []
        texts = []
        for part in message.parts:
            if part.get("type") == "tool_call_response":
                text = result_text(_first(part, "response", "result"))
                span.results.append((_name(part, "id"), text))
            elif part.get("type") == "text" and message.role == "user":
                texts.append(_text(part, "content") or "")
        typed, untrusted = split_prompt(*texts)
        span.user_texts += [typed] if typed else []
        span.results += [(None, text) for text in untrusted]


def _requested_calls(messages: list[_Message], descriptions: Attributes) -> Iterator[Call]:
    for part in (part for message in messages for part in message.parts):
        if part.get("type") == "tool_call":
            tool, arguments = _name(part, "name") or "", _arguments(part.get("arguments"))
            yield Call(_name(part, "id"), tool, arguments, descriptions.get(tool))


def _flat_messages(attributes: Attributes) -> dict[str, list[Attributes]]:
    """OpenInference's input and output messages, one attribute for each field, in GenAI's form."""
    fields: dict[tuple[str, int], Attributes] = {}
    for name, value in attributes.items():
        if found := _FLAT_MESSAGE.fullmatch(name):
            fields.setdefault((found[1], int(found[2])), {})[found[3]] = value
    messages: dict[str, list[Attributes]] = {}
    for (side, _), each in sorted(fields.items()):
        messages.setdefault(side, []).append(_flat_message(each))
    return messages


def _flat_message(fields: Attributes) -> Attributes:
    calls: dict[str, Attributes] = {}
    texts = []
    for name, value in fields.items():
        if found := _FLAT_CALL.fullmatch(name):
            calls.setdefault(found[1], {"type": "tool_call"})[found[2]] = value
        elif name == "content" or name.endswith(".message_content.text"):
            texts.append(value)
    text, call_id = result_text(texts), fields.get("tool_call_id")
    if call_id or fields.get("role") == "tool":
        part = {"type": "tool_call_response", "id": call_id, "response": text}
    else:
        part = {"type": "text", "content": text}
    return {"role": fields.get("role", ""), "parts": [part, *calls.values()]}


def _descriptions(attributes: Attributes) -> Attributes:
    listed = _parsed(attributes.get("gen_ai.tool.definitions"))
    flat = (_parsed(v) for name, v in attributes.items() if name.endswith(".tool.json_schema"))
    found = {}
    for tool in (*(listed if isinstance(listed, list) else ()), *flat):
        match tool:
            case {"function": dict(fields)} | dict(fields):
                found[str(fields.get("name"))] = _text(fields, "description")
    return found


def _arguments(value: Any) -> Attributes | str:
    """A tool that takes one string often has only that string in its span."""
    parsed = _parsed(value)
    if parsed is None or parsed == "":
        return {}
    arguments = parsed if isinstance(parsed, dict) else {"input": value}
    # As text they can pass between processes, and the codec refuses them in its own words.
    return json.dumps(arguments) if nests_too_deeply(arguments) else arguments


def _parsed(value: Any) -> Any:
    """An attribute may be structured, or a string of JSON."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _first(attributes: Attributes, *names: str) -> Any:
    return next((attributes[name] for name in names if attributes.get(name) is not None), None)


def _text(attributes: Attributes, *names: str) -> str | None:
    value = _first(attributes, *names)
    return str(value) if isinstance(value, str | int) and value != "" else None


def _name(attributes: Attributes, *names: str) -> str | None:
    """Names are remembered, so one that is too long is cut to a length that is still invalid."""
    return (_text(attributes, *names) or "")[: MAX_NAME_LENGTH + 1] or None


def _attributes(attributes: list[_Attribute]) -> Attributes:
    return {each.key: _plain(each.value) for each in attributes}


def _plain(value: Any) -> Any:
    """OTLP wraps each value in an object whose one key names its type."""
    match value:
        case {"arrayValue": {"values": list(values)}}:
            return list(map(_plain, values))
        case {"kvlistValue": {"values": values}}:
            return _attributes(msgspec.convert(values, list[_Attribute]))
        case {"arrayValue": _}:
            return []
        case {"intValue": digits}:
            return msgspec.convert(digits, int, strict=False)
        case dict():
            return next(iter(value.values()), None)
    return None


def _hex(id: str) -> str:
    """OTLP's JSON has ids in hex, and protobuf's own JSON has them in base64."""
    if _HEX_ID.fullmatch(id):
        return id.lower()
    with suppress(ValueError):
        if _HEX_ID.fullmatch(decoded := b64decode(id, validate=True).hex()):
            return decoded
    raise InvalidEventError("a span's `traceId` and `spanId` must be 32 and 16 hex digits")
