"""The HTTP headers that a message needs, which a client on standard input never writes."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from srmgate.adapters.mcp.messages import CALL, Message, part

_VERSION = "MCP-Protocol-Version"
_NAMED_BY = {CALL: "name", "prompts/get": "name", "resources/read": "uri"}
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class Headers:
    def __init__(self) -> None:
        self.session_id: str | None = None
        self.agreed_version: str | None = None
        """From `initialize`, which only revisions up to 2025-11-25 have."""
        self._schemas: dict[str, Message] = {}

    def learn(self, request: Message, answer: Message) -> None:
        result = part(answer, "result")
        if request["method"] == "initialize" and "protocolVersion" in result:
            self.agreed_version = _value(result["protocolVersion"])
        elif request["method"] == "tools/list" and isinstance(result.get("tools"), list):
            for tool in map(part, result["tools"]):
                self._schemas[str(tool.get("name"))] = part(tool, "inputSchema")

    def of(self, message: Message) -> dict[str, str]:
        params, method = part(message, "params"), message.get("method", "")
        version = part(params, "_meta").get("io.modelcontextprotocol/protocolVersion")
        if version is None:
            agreed = {_VERSION: self.agreed_version, "Mcp-Session-Id": self.session_id}
            return {name: v for name, v in agreed.items() if v and method != "initialize"}
        named_by = "taskId" if method.startswith("tasks/") else _NAMED_BY.get(method, "")
        headers = {_VERSION: version, "Mcp-Method": method, "Mcp-Name": params.get(named_by)}
        if method == CALL:
            headers |= _mirrored(self._schemas.get(params["name"], {}), part(params, "arguments"))
        return {name: _value(v) for name, v in headers.items() if v is not None}


def _mirrored(schema: Message, arguments: Message) -> Iterator[tuple[str, Any]]:
    """The arguments that the tool's schema asks to have repeated in headers."""
    for name, value in arguments.items():
        field = part(schema, "properties", name)
        if isinstance(value, dict):
            yield from _mirrored(field, value)
        elif isinstance(header := field.get("x-mcp-header"), str) and _TOKEN.fullmatch(header):
            yield f"Mcp-Param-{header}", value


def _value(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    is_plain = text.isascii() and text.isprintable() and text == text.strip()
    if is_plain and not text.startswith("=?base64?"):
        return text
    return f"=?base64?{b64encode(text.encode(errors='replace')).decode()}?="
