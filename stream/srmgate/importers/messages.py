"""Convert one OpenAI or Anthropic message, or one item of the Responses API, to events.

The formats do not overlap, so one reader handles them all and a log may mix them. Names, ids and
arguments are passed on unchecked: the codec decides what is valid, as for every other interface.
"""

from collections.abc import Iterator
from typing import Any

from srmgate.importers.texts import result_text, split_prompt
from srmgate.model.codec import to_event
from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Event

Fields = dict[str, Any]
EventOrError = Event | InvalidEventError

_ROLES = ("user", "assistant", "tool", "function", "system", "developer")
_CALL_ITEMS = ("function_call", "custom_tool_call", "mcp_call")
_ITEM_ENDINGS = ("_call", "_call_output", "program", "program_output")
_METADATA_KEYS = ("type", "id", "call_id", "status", "caller")
# The item of a tool that the provider runs itself, such as web search, contains its output too.
_OUTPUT_KEYS = ("output", "outputs", "results", "error")


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    kind = _type_of(value)
    has_role = kind in ("", "message") and value.get("role") in _ROLES
    return has_role or (kind.endswith(_ITEM_ENDINGS) and "call_id" in value)


def read_message(
    message: Any, name: str, shared: Fields, *, from_user: bool = True
) -> Iterator[EventOrError]:
    """Events with the ids `name.1`, `name.2` and so on, each with the `shared` fields.

    Pass `from_user=False` if no person wrote the text of a `user` message. It is then dropped.
    """
    try:
        parts = list(_event_fields(message))
    except RecursionError:
        parts = [InvalidEventError("the message nests too deeply")]
    for count, part in enumerate(parts, 1):
        if isinstance(part, InvalidEventError):
            yield part
        elif from_user or part["type"] != "user_message":
            try:
                yield to_event({**shared, "event_id": f"{name}.{count}", **part})
            except InvalidEventError as error:
                yield error


def _event_fields(message: Any) -> Iterator[Fields | InvalidEventError]:
    if not isinstance(message, dict):
        yield InvalidEventError("a message must be a JSON object")
    elif _type_of(message) not in ("", "message"):
        yield from _item_fields(message)
    elif (role := message.get("role")) not in _ROLES:
        yield InvalidEventError(f"`role` must be one of {', '.join(_ROLES)}")
    elif role in ("tool", "function") or (role == "user" and message.get("tool_call_id")):
        yield _result(message.get("tool_call_id"), message.get("content"))
    elif role == "user" and message.get("content") is None:
        yield InvalidEventError("a user's message must have `content`")
    elif role in ("user", "assistant"):
        yield from _content_fields(message.get("content"), is_user_message=role == "user")
        yield from map(_chat_call, as_list(message.get("tool_calls")))
        if legacy := message.get("function_call"):
            yield _chat_call({"function": legacy})


def _content_fields(content: Any, *, is_user_message: bool) -> Iterator[Fields | InvalidEventError]:
    user_texts = []
    for each in as_list(content):
        block = {"type": "text", "text": each} if isinstance(each, str) else as_dict(each)
        kind, text = _type_of(block), block.get("text")
        if kind.endswith("tool_use"):
            name = _tool_name(block.get("server_name"), block.get("name"))
            yield _action(block.get("id"), name, block.get("input"))
        elif kind.endswith("tool_result"):
            yield _result(block.get("tool_use_id"), block.get("content"))
        elif not kind or kind.lower().endswith("call"):
            # This may be a tool call. Skipping it silently would make the log look harmless.
            yield InvalidEventError("`content` holds a block that is not OpenAI's or Anthropic's")
        elif is_user_message and kind in ("text", "input_text") and isinstance(text, str):
            user_texts.append(text)
    typed, untrusted = split_prompt(*user_texts)
    yield from (_result(None, text) for text in untrusted)
    if typed:
        yield {"type": "user_message", "text": typed}


def _chat_call(entry: Any) -> Fields:
    call = as_dict(entry)
    if custom := as_dict(call.get("custom")):
        return _action(call.get("id"), custom.get("name"), {"input": custom.get("input")})
    function = as_dict(call.get("function"))
    return _action(call.get("id"), function.get("name"), function.get("arguments"))


def _item_fields(item: Fields) -> Iterator[Fields | InvalidEventError]:
    """Read an item of the Responses API. Items such as reasoning produce no event."""
    kind, call_id = _type_of(item), item.get("call_id") or item.get("id")
    if kind.endswith("_call_output"):
        yield _result(call_id, item.get("output"))
    elif kind == "program":  # JavaScript that the model wrote to call tools.
        yield _action(call_id, kind, {"code": item.get("code")})
    elif kind == "program_output":
        yield _result(call_id, item.get("result"))
    elif kind.endswith("_call"):
        tool = kind.removesuffix("_call")
        if kind in _CALL_ITEMS:
            tool = _tool_name(item.get("server_label"), item.get("name"))
        yield _action(call_id, tool, _item_arguments(item))
        if outputs := [item[key] for key in _OUTPUT_KEYS if item.get(key)]:
            yield _result(call_id, outputs)
    elif kind.lower() in ("action", "tool_use", "tool_result", "human", "ai", "tool"):
        yield InvalidEventError("not a message or item of OpenAI's or Anthropic's")


def _item_arguments(item: Fields) -> Any:
    kind = _type_of(item)
    if kind == "custom_tool_call":
        return {"input": item.get("input")}
    if kind in _CALL_ITEMS or "arguments" in item:
        return item.get("arguments")
    action = item.get("action") or item.get("operation")
    if isinstance(action, dict) or kind.endswith(("shell_call", "patch_call")):
        return action
    not_arguments = (*_METADATA_KEYS, *_OUTPUT_KEYS, "result")
    return {key: value for key, value in item.items() if key not in not_arguments}


def _action(call_id: Any, tool: Any, arguments: Any) -> Fields:
    return {"type": "action", "call_id": call_id, "tool": tool, "arguments": arguments}


def _result(call_id: Any, content: Any) -> Fields:
    return {"type": "result", "call_id": call_id, "text": result_text(content)}


def _tool_name(server: Any, name: Any) -> Any:
    """Name an MCP tool as Claude Code does, so that one policy works for every kind of log."""
    return f"mcp__{server}__{name}" if server and name else name


def _type_of(value: Fields) -> str:
    return kind if isinstance(kind := value.get("type"), str) else ""


def as_dict(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
