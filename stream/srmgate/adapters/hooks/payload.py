"""A hook's input, in the same terms for every host."""

import json
import posixpath
import shlex
from hashlib import sha256
from typing import Any

from srmgate.adapters.hooks.hosts import EventKind, Host
from srmgate.importers.copilot import call_arguments
from srmgate.importers.messages import Fields
from srmgate.importers.texts import result_text
from srmgate.model.errors import InvalidEventError

# The field that shows each kind of event, for a host that does not name its events.
_FIELD_OF_KIND: dict[EventKind, str] = {
    "prompt": "prompt",
    "result": "tool_response",
    "failure": "error",
    "call": "tool_input",
}
# Where hosts put the part of a response that the model is shown.
_SHOWN = ("llmContent", "textResultForLlm", "text_result_for_llm")
_MEDIA = ("base64", "inlineData")


class Payload:
    """`fields` has Claude Code's names. Raises `InvalidEventError` for input that is no event."""

    def __init__(self, host: Host, raw: bytes) -> None:
        self._host = host
        self.fields = {host.field_names.get(name, name): each for name, each in _parse(raw).items()}
        if not self.fields.get("session_id") or not isinstance(self.fields["session_id"], str):
            raise InvalidEventError("the hook's input is not an object with a `session_id`")
        self.event, self.kind = self._event_and_kind()
        self.tool = self.fields.get("tool_name")
        self.call_id: str | None = self.fields.get("tool_use_id") or None
        self.is_shell = self.tool == host.shell_tool

    def _event_and_kind(self) -> tuple[str, EventKind]:
        named = self.fields.get("hook_event_name")
        for kind, field in _FIELD_OF_KIND.items():
            for event, its_kind in self._host.events.items():
                if its_kind == kind and named in (None, event) and field in self.fields:
                    return event, kind
        raise InvalidEventError("the hook's input is not a prompt, a call or its result")

    def arguments(self) -> Any:
        arguments = call_arguments(self.fields.get("tool_input"))
        if not self.is_shell:
            return arguments
        # An approval at a terminal covers exactly the same arguments, and models reword this one.
        arguments = arguments if self._host.asks_in else _without_description(arguments)
        return _with_cd(arguments, self.fields.get("cwd"))

    def key(self) -> str:
        """A digest that is the same whenever the same agent makes the same call."""
        arguments = _without_description(self.arguments()) if self.is_shell else self.arguments()
        place = [self.fields.get(name) for name in ("session_id", "agent_id", "cwd")]
        return sha256(
            json.dumps([place, self.tool, arguments], sort_keys=True).encode()
        ).hexdigest()

    def response(self) -> Any:
        """What the model is shown of the call's result or error."""
        response = self.fields[_FIELD_OF_KIND[self.kind]]
        match response:
            case {"type": "text", "file": {"content": str(content)}} if len(response) == 2:
                return content
            # A host with call ids passes a tool's own fields, which must not hide one another.
            case dict() if not self.call_id:
                return next((response[name] for name in _SHOWN if name in response), response)
        return response

    def response_text(self) -> str:
        return result_text(_without_media(self.response()))

    def has_succeeded(self) -> bool:
        match self.fields.get("tool_response"):
            case {"resultType": outcome} | {"result_type": outcome}:
                return outcome in ("success", "complete")
        return self.kind == "result"


def _parse(raw: bytes) -> Fields:
    try:
        payload = json.loads(raw.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError) as error:
        raise InvalidEventError(f"the hook's input is not JSON: {error}") from None
    return payload if isinstance(payload, dict) else {}


def _without_description(arguments: Any) -> Any:
    if not isinstance(arguments, dict):
        return arguments
    return {name: each for name, each in arguments.items() if name != "description"}


def _with_cd(arguments: Any, cwd: Any) -> Any:
    """Put a `cd` before a command that runs in a hidden folder, such as `.claude` or `.git/hooks`.

    The shell stays where an earlier call left it, and there a bare file name can be a sensitive
    file. Any other command stays as written, because a policy's exceptions match its text.
    """
    match arguments:
        case {"command": str(command)}:
            # Gemini CLI names the folder in the call.
            folder = posixpath.join(str(cwd or ""), str(arguments.get("dir_path") or ""))
            folder = posixpath.normpath(folder) if folder else ""
            if any(name.startswith(".") for name in folder.split("/")[-2:]):
                return arguments | {"command": f"cd {shlex.quote(folder)}\n{command}"}
    return arguments


def _without_media(value: Any) -> Any:
    """Leave out the bytes of images and PDF files, in which the gate could read nothing."""
    if isinstance(value, dict):
        return {key: _without_media(each) for key, each in value.items() if key not in _MEDIA}
    return list(map(_without_media, value)) if isinstance(value, list) else value
