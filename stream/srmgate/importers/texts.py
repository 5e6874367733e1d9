"""Extract from a message the text that the user wrote, and the text that a tool returned."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_RESULT_TAGS = r"(?:tool|function)[-_](?:call[-_]|use[-_])?(?:response|result|output)s?|observation"
_RELAYED_TAGS = (
    r"channel|task-notification|(?:teammate|cross-session)-message|(?:subagent|system)_notification"
)
_HOST_TAGS = (
    rf"{_RELAYED_TAGS}|system[-_]reminder|[a-z-]{{1,40}}-hook"
    r"|(?:local-command|command|bash)-[a-z]+|ide_[a-z_]+|environment_context|user_instructions"
    # Retrieved text, and text that a model wrote.
    r"|documents?|(?:search|retrieved)[-_][a-z]+|context|file_contents?|attachments?"
    r"|environment_details|(?:conversation_)?summary"
    r"|(?:session|hook)_context|hook_prompt|turn_aborted|user_shell_command|skill|state_snapshot"
)
_HOST_TAG = re.compile(rf"<(/?)(?:{_HOST_TAGS}|{_RESULT_TAGS})(?:\s[^<>]*)?>", re.IGNORECASE)
_WRAPPED_RESULT = re.compile(
    rf"\s*+(?:<(?:{_RESULT_TAGS})[\s>]"
    r"|\[?(?:observation|(?:tool|function) (?:result|output|response))[]:])",
    re.IGNORECASE,
)
# How Claude Code, LangChain and Codex introduce a model's summary of the earlier messages.
_SUMMARY_OPENINGS = (
    "This session is being continued from a previous conversation",
    "Here is a summary of the conversation to date",
    "Another language model started to solve this problem",
)
_RELAYED = re.compile(rf"<(?:{_RELAYED_TAGS})[\s>]")
# Gemini CLI appends the files that a prompt names with `@`.
_ATTACHED_FILES = "--- Content from referenced files ---"
_INTERRUPTED = "[Request interrupted by user"
# Copilot marks a scheduled prompt, which the agent may have written.
_SCHEDULED = "[Scheduled prompt #"
_MEDIA_TYPES = ("image", "image_url", "input_image", "input_file", "computer_screenshot", "base64")
_METADATA_KEYS = (
    "type",
    "media_type",
    "cache_control",
    "encrypted_content",
    "outcome",
    "text_elements",
)


def is_relayed_message(text: str) -> bool:
    """Whether a host has put a message from a webhook or another agent in the user's text."""
    return _RELAYED.search(text) is not None


def _without_host_text(text: str) -> str:
    """The user's text, without the tagged blocks that the host application inserted.

    Everything from the first tag to the last is removed. Removing each pair would be unsafe,
    because the inserted content can contain a closing tag of its own.
    """
    if text.startswith((_INTERRUPTED, _SCHEDULED, *_SUMMARY_OPENINGS)):
        return ""
    if not (tags := list(_HOST_TAG.finditer(text))):
        return text.strip()
    first, last = tags[0], tags[-1]
    before = "" if first[1] else text[: first.start()]
    after = text[last.end() :] if last[1] else ""
    return f"{before.strip()}\n{after.strip()}".strip()


def split_prompt(*parts: str) -> tuple[str, list[str]]:
    """Of the text parts of one `user` message: what the user typed, and the untrusted texts.

    A host may put a tool's result, an attached file or another agent's message there too.
    """
    typed, untrusted, is_attachment = [], [], False
    for text in parts:
        if is_attachment or _WRAPPED_RESULT.match(text):
            untrusted.append(text)
            continue
        before, marker, attached = text.partition(_ATTACHED_FILES)
        typed.append(_without_host_text(before))
        untrusted.append(text if is_relayed_message(before) else attached)
        is_attachment = bool(marker)
    return "\n".join(filter(None, typed)), list(filter(str.strip, untrusted))


def answers_in_json(response: Any) -> str:
    """What the user chose, from the response of Codex's or Gemini CLI's tool for questions.

    Anything else that it returns, such as an error that quotes the model, is not the user's.
    """
    with suppress(ValueError, RecursionError):
        match json.loads(result_text(response)):
            case {"answers": dict(answers)}:
                # The keys are left out, because the model chose them.
                return result_text([_only_value(each, "answers") for each in answers.values()])
    return ""


def _only_value(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else value


def result_text(content: Any) -> str:
    """All that the model could read in a result, whether it is a string, blocks or plain data."""
    return "\n".join(_texts_in(content))


def _texts_in(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for each in content:
            yield from _texts_in(each)
    elif isinstance(content, dict) and ("type" in content or "stdout" in content):
        if content.get("type") not in _MEDIA_TYPES:
            shown = [value for key, value in content.items() if key not in _METADATA_KEYS]
            yield from _texts_in(shown)
    elif isinstance(content, dict) and content.keys() == {"text"}:
        yield from _texts_in(content["text"])
    elif content is not None:
        yield json.dumps(content, ensure_ascii=False)
