"""What the logs of Codex CLI, Gemini CLI and Copilot CLI share: a header, then a record a line."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from srmgate.importers.messages import EventOrError, Fields, read_message
from srmgate.importers.parsed_json import ParsedJson
from srmgate.model.errors import InvalidEventError

TimedMessage = tuple[Any, Fields]
"""A timestamp, and a message or item of a model's API."""


class AgentLogReader(ABC):
    def __init__(self) -> None:
        self.session_id: Any = None
        self.agent_id: Any = None

    @abstractmethod
    def recognizes(self, value: Any) -> bool:
        """Whether the value shows that this is the log's format."""

    @abstractmethod
    def messages(self, record: Fields) -> Iterator[TimedMessage]:
        """The record's messages. A header sets `session_id`, and a sub-agent's `agent_id`."""

    def read_line(self, record: ParsedJson) -> Iterator[tuple[int, EventOrError]]:
        if not isinstance(record.value, dict):
            yield record.line, InvalidEventError("a record of this log must be a JSON object")
            return
        for count, (time, message) in enumerate(self.messages(record.value), 1):
            if self.session_id is None:
                yield (
                    record.line,
                    InvalidEventError("the log's first line, with its id, is missing"),
                )
                return
            shared = {"session_id": self.session_id, "agent_id": self.agent_id, "time": time}
            # A sub-agent may have a file of its own, whose lines count from 1 again.
            prefix = f"{self.agent_id}:" if self.agent_id else ""
            name = f"{prefix}line-{record.line}" + (f"-{count}" if count > 1 else "")
            # A sub-agent's prompt was written by the agent.
            events = read_message(message, name, shared, from_user=not self.agent_id)
            yield from ((record.line, event) for event in events)


def prompt_message(text: str) -> Fields:
    return {"role": "user", "content": text}


def call_message(call_id: Any, tool: Any, arguments: Any) -> Fields:
    block = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
    return {"role": "assistant", "content": [block]}


def result_message(call_id: Any, content: Any) -> Fields:
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
    return {"role": "user", "content": [block]}
