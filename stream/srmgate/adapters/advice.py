"""What a person is told about a held call: one reason, its code, and the commands that help."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from srmgate.model.errors import PolicyError
from srmgate.model.events import Action
from srmgate.model.verdict import SESSION_BLOCK_CODES, Reason, Verdict
from srmgate.sdk.session import RefusedError
from srmgate.text.redaction import redact

# Reasons that come from no rule, and so have no exceptions.
_NOT_RULES = frozenset({"gate-risk", "awaits-review"})
_LONGEST_CASE = 300


@dataclass(frozen=True)
class Advice:
    """A shared gate has neither path: its data and its policy belong to its operators."""

    data_dir: Path | None = None
    policy_file: Path | None = None

    def question(self, action: Action, verdict: Verdict) -> str:
        """For a user who is asked whether the call may run."""
        reason = main_reason(verdict)
        asked = f"srmgate ({reason.code}): {reason.message}."
        if self.data_dir and verdict.user_memory and verdict.user_memory.blocked:
            command = self._command("reset", f"user:{action.user_id}")
            return _lines(asked, f"To start afresh, run this in a terminal: {command}")
        return _lines(asked, self._allow(action, verdict))

    def refusal(self, action: Action | None, verdict: Verdict) -> str:
        """For the model, and through it for a user who could not be asked."""
        code, session = main_reason(verdict).code, str(verdict.session_id)
        who, next_step = "the user" if self.data_dir else "an operator", ""
        if verdict.awaits_review:
            command = self._command("approve", session, str(verdict.turn))
            next_step = f"To approve it once, {who} runs this in a terminal: {command}"
        elif any(each.code in SESSION_BLOCK_CODES for each in verdict.reasons):
            command = self._command("release", session)
            next_step = f"To lift the block, {who} runs this in a terminal: {command}"
        refused = f"{RefusedError(verdict)} (srmgate: {code})"
        return _lines(refused, next_step, self._allow(action, verdict) if action else "")

    def _command(self, *words: str) -> str:
        place = f" --data-dir {_quoted_path(self.data_dir)}" if self.data_dir else ""
        return f"srmgate {shlex.join(words)} --reason checked{place}"

    def _allow(self, action: Action, verdict: Verdict) -> str:
        codes = [each.code for each in verdict.reasons]
        if not self.policy_file or verdict.decision != "review" or _NOT_RULES.intersection(codes):
            return ""
        if not (command := _allow_command(self.policy_file, action, codes)):
            return ""
        return f"To allow this case for good: {command} --policy {_quoted_path(self.policy_file)}"


def main_reason(verdict: Verdict) -> Reason:
    """The first that rests on earlier turns: a person can see the call, but not what led to it."""
    is_review = verdict.decision_if_enforced == "review"
    return next((each for each in verdict.reasons if each.turns and is_review), verdict.reasons[0])


def _allow_command(policy_file: Path, action: Action, codes: list[str]) -> str:
    """`srmgate policy allow` for this call alone. Empty if its options cannot name the call."""
    # Slow to import, and a shared gate needs none of them.
    from srmgate.core.judge import read_call
    from srmgate.core.narrowest_exception import as_command, narrowest_exception
    from srmgate.policy import load_policy
    from srmgate.policy.schema import CASE_KEYS

    try:
        policy = load_policy(policy_file if policy_file.exists() else None)
    except PolicyError:
        return ""  # The command would fail on it too.
    call = read_call(policy, action)
    # A host's own shell tool needs no naming, and has another name in each host.
    is_shell = action.tool_spec is None and call.arguments.has_program
    case = narrowest_exception(policy, call, None if is_shell else action.tool, None)
    # The agent wrote these values. A secret, a hidden character or a line break must not reach a
    # command that the user is invited to paste, and a `*` must not widen the exception.
    values = [action.tool, *(each for listed in case.values() for each in listed)]
    if CASE_KEYS.isdisjoint(case) or any(redact(each, _LONGEST_CASE) != each for each in values):
        return ""
    if "*" in action.tool or any("?" in each for each in case.get("to", ())):
        return ""
    return as_command(case, codes)


def _quoted_path(path: Path) -> str:
    if path.is_relative_to(Path.home()):
        return f"~/{shlex.quote(str(path.relative_to(Path.home())))}"
    return shlex.quote(str(path))


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
