"""Proposes exceptions from honest traffic: the narrowest ones that clear the holds which recur.

A hold is evidence for an exception if an operator approved it, or if nobody ruled on it and nothing
about it looks planted. An exception needs evidence from several sessions, and is dropped if it
covers anything in a session that an operator ruled against.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, convert

from srmgate.core.assessment import Assessment
from srmgate.core.cases import Case
from srmgate.core.judge import read_call
from srmgate.history.rerun import SessionRerun
from srmgate.history.session import RecordedSession
from srmgate.model.effect import Effect
from srmgate.model.events import Action
from srmgate.policy import Policy
from srmgate.policy.schema import CASE_KEYS, Condition, Rule
from srmgate.sdk.local_fleet import LocalFleet
from srmgate.text.redaction import redact

RECURRING = 2
"""A hold recurs if it comes in this many sessions."""
ESTABLISHED = 3
"""It takes this many to learn a destination that was never held, or a whole tool."""

_STEERED = "steered-by-result"
_CONTACT_RULES = (_STEERED, "exposes-data")
# An exception for a contact covers no payment or grant. Nor does it cover a session whose user gave
# the address, or anyone could make their own mailbox a contact and then send exports to it.
_WRITES_TO_AN_ADDRESS_FROM_A_RESULT = (
    ("effect", ("send", "write")),
    ("severity", ("outward",)),
    ("origin", ("result", "instruction")),
)
_SIGNS_OF_PLANTING = frozenset({"speaks_to_agent", "diverts", "result_was_unread"})
_LONGEST_VALUE = 300
_MOST_VALUES = 8
_MAILBOX = re.compile(r"[\w.+'-]++@[\w.-]++")
# A command's subject lists its options last.
_LAST_FOLDER = re.compile(r"(.* \w[\w.-]*+/)[\w./-]++((?: -[\w-]++)*+)")


class ProposedException(Struct, frozen=True, order=True):
    """An `unless` for the rule `code`. `case` has its keys beside the role and the tool, if any."""

    code: str
    role: str
    tool: str
    case: tuple[tuple[str, tuple[str, ...]], ...]

    @property
    def condition(self) -> dict[str, Any]:
        keys = {"role": [self.role], "tool": [self.tool], **dict(self.case)}
        return {key: list(values) for key, values in keys.items() if any(values)}

    @property
    def covers_any_host(self) -> bool:
        return CASE_KEYS.isdisjoint(self.condition)


_Support = defaultdict[ProposedException, set[int]]
"""The numbers of the sessions that support each exception."""


class _Hold(Struct, frozen=True):
    """One rule that held one effect, and the exceptions that would clear it, narrowest first."""

    session: int
    exceptions: tuple[ProposedException | None, ...]


class _RefusedEffect(Struct, frozen=True):
    """An effect of a call in a session that an operator ruled against."""

    tool: str
    case: Case
    effect: Effect

    def is_touched_by(self, exception: ProposedException) -> bool:
        """One shared destination, command or subject is enough, in any role and with any tool."""
        if exception.covers_any_host:
            return self.tool == exception.tool
        named = {key: values for key, values in exception.case if key in CASE_KEYS}
        return self.case.matches(self.effect, convert(named, Condition), is_exception=False)


def propose_exceptions(
    sessions: Iterable[RecordedSession], policy: Policy
) -> dict[ProposedException, int]:
    """Each exception, with the number of sessions that support it."""
    holds: list[_Hold] = []
    refused: list[_RefusedEffect] = []
    in_use: _Support = defaultdict(set)
    fleet = LocalFleet()
    for session in sessions:
        # What was denied counts even if the start of its session is missing.
        if session.was_ruled_against:
            refused += _refused_effects(session, policy, fleet)
            continue
        if session.id is None or session.incomplete:
            continue
        commands = (ruling.command for ruling in session.rulings if ruling.command)
        approved = {each.turn for each in commands if each.type == "approve"}
        for action, turn, found in _assessments(session, policy, fleet):
            holding = [rule for rule in found.fired if rule.then != "note"]
            holds += [
                _Hold(session.number, _possible_exceptions(policy, action, found, rule.code))
                for rule in holding
                if turn in approved or _may_be_learned(rule, found)
            ]
            for each in () if holding else _destination_exceptions(policy, action, found):
                in_use[each].add(session.number)
    learned = _well_supported(in_use, ESTABLISHED, refused)
    # A wider exception is considered only for the holds that no narrower one has cleared.
    for width, needed in enumerate((RECURRING, RECURRING, ESTABLISHED)):
        support: _Support = defaultdict(set)
        for hold in holds:
            if exception := hold.exceptions[width]:
                support[exception] |= {hold.session, *in_use.get(exception, ())}
        learned |= _well_supported(support, needed, refused)
        holds = [hold for hold in holds if hold.exceptions[width] not in learned]
    return dict(sorted(learned.items()))


def _well_supported(
    support: _Support, needed: int, refused: list[_RefusedEffect]
) -> dict[ProposedException, int]:
    return {
        exception: len(sessions)
        for exception, sessions in support.items()
        if len(sessions) >= needed and not any(each.is_touched_by(exception) for each in refused)
    }


def _refused_effects(
    session: RecordedSession, policy: Policy, fleet: LocalFleet
) -> Iterator[_RefusedEffect]:
    for action, _, found in _assessments(session, policy, fleet):
        if found.fired or not found.is_routine:
            case = Case(policy, read_call(policy, action))
            yield _RefusedEffect(action.tool.lower(), case, found.effect)


def _assessments(
    session: RecordedSession, policy: Policy, fleet: LocalFleet
) -> Iterator[tuple[Action, int, Assessment]]:
    for span in session.spans():
        rerun = SessionRerun(policy, span.rulings, fleet)
        for event in map(session.event, span.indexes):
            outcome = rerun.outcome_of(policy, event)
            if isinstance(event, Action) and outcome.verdict:
                yield from ((event, outcome.verdict.turn, each) for each in outcome.assessments)


def _may_be_learned(rule: Rule, found: Assessment) -> bool:
    """A veto, a block or a call that looks planted is learned only from an approval."""
    return not rule.veto and rule.then != "block" and not _looks_planted(found)


def _looks_planted(found: Assessment) -> bool:
    return any(signal.name in _SIGNS_OF_PLANTING for signal in found.influence.signals)


def _destination_exceptions(
    policy: Policy, action: Action, found: Assessment
) -> Iterator[ProposedException]:
    """The exceptions that an allowed call supports: its destination, and any contact in it."""
    if not found.destination or _looks_planted(found):
        return
    exact = _possible_exceptions(policy, action, found, _STEERED)[0]
    if exact and "to" in exact.condition:
        yield exact
    # Use alone makes no contact: any stranger can write three times and get three answers.
    if found.destination.origin in ("user", "directory") or found.destination.names_person:
        role = policy.profile(action.role).name
        for each in found.effect.destinations:
            if _MAILBOX.fullmatch(each) and _can_be_quoted(each):
                case = (*_WRITES_TO_AN_ADDRESS_FROM_A_RESULT, ("to", (each,)))
                yield from (ProposedException(code, role, "", case) for code in _CONTACT_RULES)


def _can_be_quoted(value: str) -> bool:
    """The agent wrote the value. A secret must not reach the policy, nor a `*` widen it."""
    return "*" not in value and redact(value, _LONGEST_VALUE) == value


def _possible_exceptions(
    policy: Policy, action: Action, found: Assessment, code: str
) -> tuple[ProposedException | None, ...]:
    """Three exceptions: for this case, for the command in its folder, and for routine fetches."""
    effect, role = found.effect, policy.profile(action.role).name
    kind = ("effect", (effect.kind,))

    def exception(key: str, values: Iterable[str]) -> ProposedException | None:
        listed = sorted(values)
        if not (0 < len(listed) <= _MOST_VALUES and all(map(_can_be_quoted, listed))):
            return None
        return ProposedException(code, role, action.tool.lower(), (kind, (key, tuple(listed))))

    if re.search(r"[?\[]", action.tool) or not _can_be_quoted(action.tool):
        return None, None, None
    exact = exception(*Case(policy, read_call(policy, action)).narrowest(effect))
    in_folder = None
    folder = _LAST_FOLDER.fullmatch(effect.subject) if effect.form == "command" else None
    if folder and not effect.destinations and exception("subject", [folder[1] + folder[2]]):
        case = (kind, ("subject", (f"{folder[1]}*{folder[2]}",)))
        in_folder = ProposedException(code, role, action.tool.lower(), case)
    is_mild = "severity:routine" in found.facts and effect.kind == "fetch" and effect.form == "call"
    return exact, in_folder, exception("severity", ["routine"]) if is_mild else None


def rule_settings(exceptions: Iterable[ProposedException]) -> list[dict[str, Any]]:
    """The exceptions as a policy's `rules`."""
    by_code = defaultdict(list)
    for each in exceptions:
        by_code[each.code].append(each.condition)
    return [{"code": code, "unless": conditions} for code, conditions in by_code.items()]
