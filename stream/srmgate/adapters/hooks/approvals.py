"""Following a coding agent's held calls, until its user has approved them.

A host that can ask runs an approved call, and its result is the only sign of the approval. With any
other host the user approves at a terminal, and the agent then makes the call again.
"""

import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from srmgate.model.events import Action, Result, UserMessage
from srmgate.model.verdict import Verdict
from srmgate.sdk.client import Client
from srmgate.sdk.files import replace_file

_MAX_CALLS = 256
_LOCAL_KINDS = ("read", "write", "delete", "execute")
# The subject of a deletion on this machine is a path, or a git command other than a push. Any other
# program may delete on whatever server its settings name.
_LOCAL_DELETION = re.compile(r"\S+|git (?!push ).*")
_ALWAYS_ASKED_TRAITS = ("gate", "obfuscated", "unparsed", "remote_code", "outside", "production")


class _HeldCall(Struct, frozen=True):
    key: str
    """A digest of the call, which is the same when the agent makes it again."""
    session_id: str | None
    event_id: str | None
    call_id: str | None
    turn: int
    codes: frozenset[str]
    is_local_command: bool
    is_asked: bool


class Approvals:
    def __init__(self, gate: Client, file: Path) -> None:
        """The held calls are kept in `file`, because a user may take longer than this process."""
        self._gate, self._file = gate, file
        self._held: list[_HeldCall] = []
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self._held = msgspec.json.decode(file.read_bytes(), type=list[_HeldCall])
        self._approved_in_task: list[_HeldCall] = []

    def start_task(self, session_id: str) -> None:
        kept = [each for each in self._approved_in_task if each.session_id != session_id]
        self._approved_in_task = kept

    def take_approved(self, key: str, action: Action) -> Verdict | None:
        """The verdict on an earlier attempt at this call, if it was approved at a terminal."""
        for held in [each for each in self._held if each.key == key and not each.is_asked]:
            verdict = self._gate.submit(replace(action, event_id=held.event_id))
            assert verdict is not None
            if verdict.awaits_review and verdict.turn == held.turn:
                continue
            self._store([each for each in self._held if each is not held])
            if verdict.supersedes and verdict.decision == "allow":
                self._note_approval(held)
                return verdict
        return None

    def approve_again(self, key: str, action: Action, verdict: Verdict) -> bool:
        """Approve a local command that the user has approved in this task, for the same reasons."""
        codes = {reason.code for reason in verdict.reasons}
        if not any(each.key == key and codes <= each.codes for each in self._approved_in_task):
            return False
        self._report_approval(action, action.event_id)
        return True

    def hold(
        self, key: str, action: Action, verdict: Verdict, *, is_shell: bool, is_asked: bool
    ) -> None:
        held = _HeldCall(
            key,
            action.session_id,
            action.event_id,
            action.call_id,
            verdict.turn,
            frozenset(reason.code for reason in verdict.reasons),
            is_shell and _is_local(action),
            is_asked,
        )
        self._store([*self._held, held][-_MAX_CALLS:])

    def forget_question(self, call: Action | Result) -> None:
        """Without call ids, this call's result could pass for a yes to an earlier question."""
        if asked := self._asked(call):
            self._store([each for each in self._held if each is not asked])

    def note_ran(self, call: Result) -> None:
        """If the user was asked about this call, they said yes."""
        if asked := self._asked(call):
            self._report_approval(call, asked.event_id)
            self._note_approval(asked)
            self.forget_question(call)

    def _asked(self, call: Action | Result) -> _HeldCall | None:
        ids = call.session_id, call.call_id
        asked = (each for each in self._held if each.is_asked)
        return next((each for each in asked if (each.session_id, each.call_id) == ids), None)

    def _report_approval(self, call: Action | Result, event_id: str | None) -> None:
        approval = UserMessage(
            session_id=call.session_id,
            event_id=f"{event_id}:approval",
            agent_id=call.agent_id,
            user_id=call.user_id,
            text="",
            approves=event_id,
        )
        self._gate.submit(approval)

    def _note_approval(self, held: _HeldCall) -> None:
        if held.is_local_command:
            self._approved_in_task = [*self._approved_in_task, held][-_MAX_CALLS:]

    def _store(self, held: list[_HeldCall]) -> None:
        replace_file(self._file, msgspec.json.encode(held))
        self._held = held


def _is_local(action: Action) -> bool:
    """Whether the command sends, pays and grants nothing, names no host, and hides nothing."""
    from srmgate.analyze.call import parse_call  # Slow to import, and seldom needed.

    return all(
        effect.kind in _LOCAL_KINDS
        and effect.place == "none"
        and (effect.kind != "delete" or _LOCAL_DELETION.fullmatch(effect.subject))
        and effect.traits.isdisjoint(_ALWAYS_ASKED_TRAITS)
        for effect in parse_call(action.tool, action.arguments, None, (), ()).effects
    )
