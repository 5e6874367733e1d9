"""Turning a hook's input into the gate's events, and a verdict into the hook's output."""

import json
import uuid
from collections.abc import Iterator
from pathlib import Path

from srmgate.adapters.advice import Advice
from srmgate.adapters.claude_code.prompts import PendingPrompts
from srmgate.adapters.hooks.approvals import Approvals
from srmgate.adapters.hooks.hosts import CLAUDE_CODE, Host
from srmgate.adapters.hooks.payload import Payload
from srmgate.importers.messages import Fields
from srmgate.importers.session_logs import events_in
from srmgate.importers.texts import split_prompt
from srmgate.model.codec import MAX_EVENT_BYTES, to_event
from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Action, Event, Result
from srmgate.model.verdict import Verdict
from srmgate.sdk.client import Client
from srmgate.sdk.resume import judge_after_history

# A longer result is sent in parts. In JSON, one character can take six bytes.
_MAX_RESULT_LENGTH = MAX_EVENT_BYTES // 8
# With nobody to ask, as under `claude -p`, the model gets the question as the call's result.
_IF_DECLINED = "If this call is not approved, do not retry it or seek the same end another way."


class HookHandler:
    def __init__(
        self, gate: Client, host: Host, role: str, user_id: str, advice: Advice, folder: Path
    ) -> None:
        self._gate, self._host, self._advice = gate, host, advice
        self._role, self._user_id = role, user_id
        self.prompts = PendingPrompts(gate, user_id)
        self._approvals = Approvals(gate, folder / "held.json")
        self._answered_by_model: set[str | None] = set()
        self._sessions_of_agents: dict[str, str] = {}

    def answer(self, raw: bytes) -> str:
        """What the hook prints for this input.

        Raises if the event could not be sent to the gate.
        """
        payload = Payload(self._host, raw)
        fields = payload.fields
        # Copilot gives each sub-agent a session of its own, and names only its parent.
        if isinstance(parent := fields.get("parent_agent_id"), str):
            session_id = self._sessions_of_agents.get(parent, parent)
            self._sessions_of_agents[fields["session_id"]] = fields["session_id"] = session_id
        if payload.kind == "call":
            return self._answer_call(payload)
        if payload.kind == "prompt":
            self._report_prompt(payload)
        else:
            self._report_result(payload)
        return ""

    def _report_prompt(self, payload: Payload) -> None:
        fields = payload.fields
        if not isinstance(fields["prompt"], str):
            raise InvalidEventError("the hook's input has a `prompt` that is not text")
        if not fields.get("agent_id"):
            self._approvals.start_task(fields["session_id"])
        if self._host is CLAUDE_CODE:
            self.prompts.add(fields)
        elif not fields.get("agent_id"):  # A sub-agent's prompt was written by the agent.
            typed, untrusted = split_prompt(fields["prompt"])
            if typed:
                self._gate.submit(self._ids(payload) | {"type": "user_message", "text": typed})
            for text in untrusted:
                self._send_result(payload, "message", text)

    def _answer_call(self, payload: Payload) -> str:
        fields = self._ids(payload, payload.call_id) | {
            "type": "action",
            "call_id": self._call_id(payload),
            "role": self._role,
            "tool": payload.tool,
            "arguments": payload.arguments(),
        }
        try:
            action = to_event(fields)
        except InvalidEventError:
            # The gate blocks an invalid action, with the cause as its reason.
            verdict = self._gate.submit(fields)
            assert verdict is not None
            return self._output(payload, "deny", self._advice.refusal(None, verdict))
        assert isinstance(action, Action)
        key = payload.key()
        self._approvals.forget_question(action)
        if self._approvals.take_approved(key, action):
            return ""
        action, verdict = self._judge(payload, action)
        is_review = verdict.decision == "review"
        if verdict.decision == "allow" or (
            is_review and self._approvals.approve_again(key, action, verdict)
        ):
            return ""  # Answering "allow" would skip the user's own permission prompt.
        is_asked = is_review and payload.event == self._host.asks_in
        if is_review:
            self._approvals.hold(key, action, verdict, is_shell=payload.is_shell, is_asked=is_asked)
        if is_asked:
            question = self._advice.question(action, verdict)
            return self._output(payload, "ask", f"{question}\n{_IF_DECLINED}")
        return self._output(payload, "deny", self._advice.refusal(action, verdict))

    def _judge(self, payload: Payload, action: Action) -> tuple[Action, Verdict]:
        # A slash command's shell commands run before its prompt is written to the transcript.
        is_recorded = payload.fields.get("invoked_by") != "user"
        if is_recorded:
            self.prompts.send_all(action.session_id)
        self.prompts.note_call(action.tool, action.arguments)
        if action.tool == self._host.question_tool and "answers" in action.arguments:
            self._answered_by_model.add(action.call_id)
        path = payload.fields.get("transcript_path")
        return judge_after_history(
            self._gate, action, lambda: self._history(path) if is_recorded else None
        )

    def _history(self, path: str | None) -> Iterator[Event]:
        """The events of the transcript, which a forked session has and the gate has not."""
        if path and Path(path).is_file():
            yield from events_in(Path(path), lambda _error: None)

    def _report_result(self, payload: Payload) -> None:
        call_id, host = self._call_id(payload), self._host
        # Only Claude Code is known to report no failure for a call that its user refused.
        # Copilot runs Claude Code's hooks too, but sends no call ids.
        if payload.has_succeeded() or (host is CLAUDE_CODE and payload.call_id):
            self._approvals.note_ran(Result(call_id=call_id, **self._ids(payload)))
        if payload.tool == host.question_tool:
            is_answered = payload.has_succeeded() and call_id not in self._answered_by_model
            text = host.answers(payload.response()) if is_answered else ""
        elif payload.tool in host.editors and payload.has_succeeded():
            text = ""
        else:
            text = payload.response_text()
        self._send_result(payload, call_id, text)

    def _send_result(self, payload: Payload, call_id: str, text: str) -> None:
        name = payload.call_id or uuid.uuid4().hex
        for start in range(0, len(text) or 1, _MAX_RESULT_LENGTH):
            part = text[start : start + _MAX_RESULT_LENGTH]
            result = {"type": "result", "call_id": call_id, "text": part}
            self._gate.submit(self._ids(payload, f"{name}:result-{start}") | result)

    def _output(self, payload: Payload, decision: str, reason: str) -> str:
        return json.dumps(self._host.output(payload.event, decision, reason))

    def _call_id(self, payload: Payload) -> str:
        """If the host cannot ask, an approved call is made again, and must keep its id."""
        return (self._host.asks_in and payload.call_id) or payload.key()[:32]

    def _ids(self, payload: Payload, event_id: str | None = None) -> Fields:
        return {
            "session_id": payload.fields["session_id"],
            "event_id": event_id or uuid.uuid4().hex,
            "agent_id": payload.fields.get("agent_id"),
            "user_id": self._user_id,
        }
