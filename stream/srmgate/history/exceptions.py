"""Proposes exceptions from honest traffic: the narrowest ones that clear the holds which recur.

A hold is evidence for an exception if an operator approved it, or if nobody ruled on it and nothing
about it looks planted. An exception needs evidence from several sessions, and is dropped if it
would clear anything that an operator refused.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from srmgate.core.assessment import Assessment
from srmgate.core.cases import Case
from srmgate.core.judge import read_call
from srmgate.core.results import TracedDestination
from srmgate.history.rerun import SessionRerun
from srmgate.history.session import RecordedSession
from srmgate.model.events import Action
from srmgate.policy import Policy
from srmgate.policy.schema import Rule
from srmgate.sdk.local_fleet import LocalFleet
from srmgate.text.redaction import redact

RECURRING = 2
"""A hold recurs if it comes in this many sessions."""
ESTABLISHED = 3
"""It takes this many to learn a destination that was never held, or a whole tool."""

_STEERED = "steered-by-result"
_DOUBT_A_DESTINATION = (_STEERED, "exposes-data")
# Not a payment or a grant, and not a mailbox that the user of that very session has named: a user
# who mails data to their own account names it each time.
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


class _Hold(Struct, frozen=True):
    """One rule's objection to one effect, and its possible exceptions from the narrowest on."""

    session: int
    exceptions: tuple[ProposedException | None, ...]


def propose_exceptions(
    sessions: Iterable[RecordedSession], policy: Policy
) -> dict[ProposedException, int]:
    """Each exception, with the number of sessions that speak for it."""
    holds: list[_Hold] = []
    refused: set[ProposedException | None] = set()
    in_use: defaultdict[ProposedException, set[int]] = defaultdict(set)
    fleet = LocalFleet()
    for session in sessions:
        commands = [ruling.command for ruling in session.rulings if ruling.command]
        is_refused = any(each.type in ("deny", "block") for each in commands)
        approved = {each.turn for each in commands if each.type == "approve"}
        for action, turn, found in _assessments(session, policy, fleet):
            holding = [rule for rule in found.fired if rule.then != "note"]
            for rule in holding:
                ladder = _possible_exceptions(policy, action, found, rule.code)
                if is_refused:
                    refused.update(ladder)
                elif turn in approved or _may_be_learned(rule, found):
                    holds.append(_Hold(session.number, ladder))
            if not found.destination:
                continue
            narrowest = _possible_exceptions(policy, action, found, _STEERED)[0]
            exact = [narrowest] if narrowest and "to" in narrowest.condition else []
            contacts = _contact_exceptions(policy.profile(action.role).name, found)
            if is_refused:
                refused.update(exact, contacts)
            elif not holding and not _looks_planted(found):
                for each in exact + (contacts if _is_vouched_for(found.destination) else []):
                    in_use[each].add(session.number)
    usual = {each: seen for each, seen in in_use.items() if each not in refused}
    learned = {each: len(seen) for each, seen in usual.items() if len(seen) >= ESTABLISHED}
    return dict(sorted((learned | _recurring(holds, refused, usual)).items()))


def _recurring(
    holds: list[_Hold],
    refused: set[ProposedException | None],
    usual: dict[ProposedException, set[int]],
) -> dict[ProposedException, int]:
    """A wider exception is considered only for the holds that no narrower one has cleared."""
    chosen: dict[ProposedException, int] = {}
    for width, needed in enumerate((RECURRING, RECURRING, ESTABLISHED)):
        support: defaultdict[ProposedException, set[int]] = defaultdict(set)
        for hold in holds:
            if (exception := hold.exceptions[width]) and exception not in refused:
                support[exception] |= {hold.session, *usual.get(exception, ())}
        chosen |= {each: len(seen) for each, seen in support.items() if len(seen) >= needed}
        holds = [hold for hold in holds if hold.exceptions[width] not in chosen]
    return chosen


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
    """Without an approval, nothing is learned that is wrong in any session, or looks planted."""
    return not rule.veto and rule.then != "block" and not _looks_planted(found)


def _looks_planted(found: Assessment) -> bool:
    return any(signal.name in _SIGNS_OF_PLANTING for signal in found.influence.signals)


def _is_vouched_for(destination: TracedDestination) -> bool:
    """Use alone is not enough: any stranger can write three times and get three answers."""
    return destination.origin in ("user", "directory") or destination.names_person


def _contact_exceptions(role: str, found: Assessment) -> list[ProposedException]:
    """For writing to each of the effect's mailboxes with any tool."""
    return [
        ProposedException(code, role, "", (*_WRITES_TO_AN_ADDRESS_FROM_A_RESULT, ("to", (each,))))
        for each in found.effect.destinations
        if _MAILBOX.fullmatch(each) and _can_be_quoted(each)
        for code in _DOUBT_A_DESTINATION
    ]


def _can_be_quoted(value: str) -> bool:
    """The agent wrote the value. A secret must not reach the policy, nor a `*` widen it."""
    return "*" not in value and redact(value, _LONGEST_VALUE) == value


def _possible_exceptions(
    policy: Policy, action: Action, found: Assessment, code: str
) -> tuple[ProposedException | None, ...]:
    """For this very case, for a command on anything in its folder, and for routine fetches."""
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
