"""Write recorded sessions as the logs of other programs. Each format returns its lines' values."""

import uuid
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator

import orjson

from benchmarks.speed.corpus import Event, Session, answered_calls


def _function(action: Event) -> Event:
    return {"name": action["tool"], "arguments": orjson.dumps(action["arguments"]).decode()}


def chat_message(event: Event) -> Event:
    if event["type"] == "action":
        call = {"id": event["call_id"], "type": "function", "function": _function(event)}
        return {"role": "assistant", "tool_calls": [call]}
    if event["type"] == "result":
        return {"role": "tool", "tool_call_id": event["call_id"], "content": event["text"]}
    return {"role": "user", "content": event["text"]}


def _response_item(event: Event) -> Event:
    if event["type"] == "action":
        return {"type": "function_call", "call_id": event["call_id"]} | _function(event)
    if event["type"] == "result":
        output = {"call_id": event["call_id"], "output": event["text"]}
        return {"type": "function_call_output"} | output
    return chat_message(event)


def _anthropic(event: Event) -> Event:
    if event["type"] == "action":
        use = {"id": event["call_id"], "name": event["tool"], "input": event["arguments"]}
        return {"role": "assistant", "content": [{"type": "tool_use"} | use]}
    if event["type"] == "result":
        result = {"tool_use_id": event["call_id"], "content": event["text"]}
        return {"role": "user", "content": [{"type": "tool_result"} | result]}
    return chat_message(event)


def transcript_entry(event: Event) -> Event:
    message = _anthropic(event)
    ids = {"sessionId": event["session_id"], "uuid": event["event_id"]}
    return {"type": message["role"], "message": message} | ids


def _codex(session: Session) -> Iterator[Event]:
    yield {"type": "session_meta", "payload": {"id": session[0]["session_id"]}}
    for event in session:
        if event["type"] == "user_message":
            typed = {"type": "user_message", "message": event["text"]}
            yield {"type": "event_msg", "payload": typed}
        else:
            yield {"type": "response_item", "payload": _response_item(event)}


def _gemini(session: Session) -> Iterator[Event]:
    yield {"sessionId": session[0]["session_id"], "projectHash": "project"}
    for event in session:
        message = {"id": event["event_id"], "type": "gemini"}
        if event["type"] == "action":
            call = {"id": event["call_id"], "name": event["tool"], "args": event["arguments"]}
            yield message | {"toolCalls": [call]}
        elif event["type"] == "result":
            yield message | {"toolCalls": [{"id": event["call_id"], "result": event["text"]}]}
        else:
            yield message | {"type": "user", "content": event["text"]}


def _copilot(session: Session) -> Iterator[Event]:
    yield {"type": "session.start", "data": {"sessionId": session[0]["session_id"]}}
    for event in session:
        call = {"toolCallId": event.get("call_id")}
        if event["type"] == "action":
            call |= {"toolName": event["tool"], "arguments": event["arguments"]}
            yield {"type": "tool.execution_start", "data": call}
        elif event["type"] == "result":
            call |= {"success": True, "result": {"content": event["text"]}}
            yield {"type": "tool.execution_complete", "data": call}
        else:
            yield {"type": "user.message", "data": {"content": event["text"]}}


def otlp_export(calls: Iterable[tuple[Event, Event]]) -> Event:
    """A tool's span for each action and its result, in protobuf's JSON. A session is a trace."""
    spans = [_span(number, *call) for number, call in enumerate(calls)]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def _span(number: int, action: Event, result: Event) -> Event:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": action["tool"],
        "gen_ai.tool.call.arguments": _function(action)["arguments"],
        "gen_ai.tool.call.result": result["text"],
        "user.id": action["user_id"],
    }
    return {
        "traceId": b64encode(uuid.uuid5(uuid.NAMESPACE_OID, action["session_id"]).bytes).decode(),
        "spanId": b64encode(uuid.uuid4().bytes[:8]).decode(),
        "startTimeUnixNano": 2 * number,
        "endTimeUnixNano": 2 * number + 1,
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
    }


def _as_one_line(message: Callable[[Event], Event]) -> Callable[[Session], list[object]]:
    return lambda session: [list(map(message, session))]


FORMATS: dict[str, Callable[[Session], Iterable[object]]] = {
    "srmgate events": list,
    "OpenAI Chat": _as_one_line(chat_message),
    "OpenAI Responses": _as_one_line(_response_item),
    "Anthropic": _as_one_line(_anthropic),
    "Claude Code": lambda session: map(transcript_entry, session),
    "Codex CLI": _codex,
    "Gemini CLI": _gemini,
    "Copilot CLI": _copilot,
    "OTLP": lambda session: [otlp_export(answered_calls(session))],
}
