"""The text that a model could read in a server's answer."""

import json
from base64 import b64decode
from typing import Any

from srmgate.adapters.mcp.messages import Message, part

_PROTOCOL = frozenset({"_meta", "resultType", "isError", "requestState"})


def text_of(answer: Message) -> str:
    """Content comes first and bare, because the gate reads a result's status from its top."""
    if "error" in answer:
        return "Error: " + "\n".join(_strings(answer["error"]))
    if not isinstance(answer["result"], dict):
        return "\n".join(_strings(answer["result"]))
    fields = {name: v for name, v in answer["result"].items() if name not in _PROTOCOL}
    blocks = fields.pop("content") if isinstance(fields.get("content"), list) else []
    texts = [text for block in blocks for text in _block(block)]
    for value in fields.values():
        if not _repeats(value, texts):
            texts.append(json.dumps(value, ensure_ascii=False))
    return "\n".join(texts)


def _block(block: Any) -> list[str]:
    fields = dict(part(block))
    if fields.pop("type", None) in ("image", "audio"):
        fields.pop("data", None)
    if "blob" in (resource := part(fields, "resource")):
        fields["resource"] = resource | {"blob": _unpacked(resource["blob"])}
    return _strings(fields or block)


def _unpacked(blob: Any) -> str:
    try:
        return b64decode(blob).decode()
    except (TypeError, ValueError):
        return ""


def _repeats(value: Any, texts: list[str]) -> bool:
    """Servers send structured content a second time as text, for older clients."""
    if value is None or (len(texts) == 1 and value == {"result": texts[0]}):
        return True
    try:
        return len(texts) == 1 and bool(value == json.loads(texts[0]))
    except ValueError:
        return False


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []
