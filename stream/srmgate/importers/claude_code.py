"""Read Claude Code transcripts. Each line is an entry, and most entries wrap an API message.

Claude Code records much that no person wrote as a `user` entry. This module decides who is
speaking, both for `srmgate replay` and for the hooks.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from srmgate.importers.messages import EventOrError, Fields, as_list, read_message
from srmgate.importers.parsed_json import ParsedJson
from srmgate.importers.texts import is_relayed_message, result_text
from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Action, Result, UserMessage
from srmgate.sdk.resume import SUMMARY

QUESTION_TOOL = "AskUserQuestion"
"""The gate takes the result of this tool for the user's own words."""

_NOT_FROM_USER_FLAGS = ("isMeta", "isSidechain", "isCompactSummary", "isVisibleInTranscriptOnly")
_SLASH_COMMAND = ("<command-name>", "<command-message>")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.DOTALL)


def is_entry(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(kind := value.get("type"), str):
        return False
    # Most releases add types of entry for their own bookkeeping, with names such as `tools-used`.
    if "-" in kind or kind in ("mode", "summary"):
        return any(key in value for key in ("sessionId", "leafUuid", "messageId"))
    has_message = kind in ("user", "assistant") and "message" in value
    return "sessionId" in value and (has_message or "parentUuid" in value)


def chosen_answers(response: Any) -> str:
    """Of the response of `QUESTION_TOOL`, only each answered question and its answer.

    The model wrote the options that the user did not choose, so they must not count as the user's.
    """
    match response:
        # With `afkTimeoutMs`, the dialog timed out and Claude Code answered for the user.
        case {"answers": dict(answers)} if "afkTimeoutMs" not in response:
            return "\n".join(f"{asked}\n{answer}" for asked, answer in answers.items() if answer)
    return ""


class TranscriptReader:
    """Reads entries in their order, because what one means can depend on those before it."""

    def __init__(self) -> None:
        self._open_calls: dict[str | None, Action] = {}
        self._sessions: set[str] = set()
        self._users_command: str | None = None

    def read_line(self, record: ParsedJson) -> Iterator[tuple[int, EventOrError]]:
        return ((record.line, each) for each in self.read(record.value, f"line-{record.line}"))

    def read(self, entry: Any, default_id: str) -> Iterator[EventOrError]:
        if not isinstance(entry, dict) or "type" not in entry:
            yield InvalidEventError("not an entry of a Claude Code transcript: it has no `type`")
            return
        match entry:
            case {"type": "user" | "assistant" as role, "message": dict(message)}:
                content, is_from_user = message.get("content"), _is_from_user(entry)
            case {"type": "user" | "assistant"}:
                yield InvalidEventError("`message` must be a JSON object")
                return
            # A prompt that the user types while the agent is busy is recorded as an attachment.
            case {"attachment": {"type": "queued_command", "prompt": content} as queued}:
                role, is_from_user = "user", _is_from_user(entry) and _is_from_user(queued)
            case _:
                return
        if entry.get("sessionId") is None:
            yield InvalidEventError("the entry has no `sessionId`")
            return
        # A sub-agent's entries carry the parent's `sessionId`, so both share one session's memory.
        shared = {
            "session_id": entry["sessionId"],
            "agent_id": entry.get("agentId"),
            "time": entry.get("timestamp"),
        }
        if role == "user" and content is not None and not _holds_result(content):
            content, is_from_user = self._split_by_speaker(entry, content, is_from_user), True
        else:
            # Text next to a tool result may come from a hook or a tool, so it is not the user's.
            is_from_user = False
        self._sessions.add(str(entry["sessionId"]))
        message, name = {"role": role, "content": content}, entry.get("uuid") or default_id
        for event in read_message(message, name, shared, from_user=is_from_user):
            if isinstance(event, Action):
                self._open_calls[event.call_id] = event
            if isinstance(event, Result):
                yield from self._outcome_of_call(event, entry)
            else:
                yield event

    def _split_by_speaker(self, entry: Fields, content: Any, is_from_user: bool) -> list[Any]:
        """The user's words as text blocks, and untrusted text as result blocks.

        What the agent or Claude Code wrote, such as a scheduled prompt, is neither, and is dropped.
        """
        if self._is_text_of_users_command(entry):
            return _split_command_text(content, entry.get("commandAuthors"))
        if is_from_user and isinstance(content, str) and content.startswith(_SLASH_COMMAND):
            self._users_command = entry.get("uuid")
            typed = _COMMAND_ARGUMENTS.search(content)
            return [typed[1]] if typed else []
        # A fork made after a compaction starts with the summary, in place of the results in it.
        if entry.get("isCompactSummary") and str(entry["sessionId"]) not in self._sessions:
            return [_untrusted(content, SUMMARY)]
        if is_from_user:
            return as_list(content)
        return [_untrusted(content)] if is_relayed_message(result_text(content)) else []

    def _is_text_of_users_command(self, entry: Fields) -> bool:
        """Whether this is what a slash command expanded to, and the user typed that command."""
        follows = self._users_command is not None and entry.get("parentUuid") == self._users_command
        return follows and bool(entry.get("turnCompanion"))

    def _outcome_of_call(self, result: Result, entry: Fields) -> Iterator[EventOrError]:
        action = self._open_calls.pop(result.call_id, None)
        match entry:
            case (
                {"permissionDecision": {"decision": "reject"}}
                | {"toolDenialKind": str()}
                | {"toolUseResult": "User rejected tool use"}
            ):
                return  # To the gate, a result would mean that the refused call ran.
            case {"permissionDecision": {"source": "user_temporary" | "user_permanent"}} if action:
                yield UserMessage(
                    session_id=result.session_id,
                    event_id=f"{result.event_id}:approval",
                    time=result.time,
                    text="",
                    approves=action.event_id,
                )
        if action and action.tool == QUESTION_TOOL:
            # Answers that the model wrote into its own call are not the user's.
            response = None if "answers" in action.arguments else entry.get("toolUseResult")
            result = replace(result, text=chosen_answers(response))
        yield result


def _is_from_user(entry: Fields) -> bool:
    """Whether a person wrote the entry. A sub-agent's prompt does not count: an agent wrote it."""
    origin = entry.get("origin")
    return (
        not any(map(entry.get, _NOT_FROM_USER_FLAGS))
        and (origin.get("kind") if isinstance(origin, dict) else origin) in (None, "human")
        and entry.get("promptSource") != "system"
        and entry.get("turnOrigin") != "scheduled"
        and entry.get("commandMode") in (None, "prompt")
    )


def _holds_result(content: Any) -> bool:
    return isinstance(content, list) and any(
        isinstance(block, dict) and block.get("type") == "tool_result" for block in content
    )


def _split_command_text(content: Any, spans: Any) -> list[Any]:
    """A slash command's text is the user's, except for the output of shell commands inside it.

    `spans` marks that output. If it cannot be applied, none of the text counts as the user's.
    """
    match content, spans:
        case _, None | []:
            return as_list(content)
        case [{"text": str(text)}], list() if all(map(_is_span, spans)):
            # JavaScript counts in UTF-16 code units, of two bytes each.
            units = text.encode("utf-16-le", "surrogatepass")
            edges = [0, *(2 * span[end] for span in spans for end in ("from", "to")), len(units)]
            if edges == sorted(edges):
                parts = [units[a:b].decode("utf-16-le", "replace") for a, b in pairwise(edges)]
                return [_untrusted(parts[1::2]), " ".join(parts[::2])]
    return [_untrusted(content)]


def _is_span(span: Any) -> bool:
    return isinstance(span, dict) and all(type(span.get(end)) is int for end in ("from", "to"))


def _untrusted(content: Any, call_id: str = "message") -> Fields:
    """A result block for text that no tool returned. Its id matches no call."""
    return {"type": "tool_result", "tool_use_id": call_id, "content": content}
