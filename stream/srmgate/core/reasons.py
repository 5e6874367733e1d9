"""From the rules that fired to a decision, with one reason for each question that objects."""

from collections.abc import Callable
from functools import lru_cache, partial
from string import Formatter

from msgspec import Struct

from srmgate.analyze.call import Call
from srmgate.core import wording
from srmgate.core.assessment import Assessment, Turn
from srmgate.core.wording import Clause, naming_turns
from srmgate.model.state import RiskMemory
from srmgate.model.verdict import Decision, Reason
from srmgate.policy.compiled import Policy, Profile
from srmgate.policy.schema import Question, Rule

_QUESTIONS: tuple[Question | None, ...] = ("severity", "influence", "trajectory", None)
_BLOCKED_BY_OPERATOR = Reason("session-blocked", "An operator has blocked this session", ())


class Finding(Struct, frozen=True):
    decision: Decision
    reason: Reason
    question: Question | None = None


def rule_findings(turn: Turn, tool: str, call: Call, found: list[Assessment]) -> list[Finding]:
    """The gravest rule of each question, and each of the operator's own rules."""
    holding = [(rule, each) for each in found for rule in each.fired if rule.then != "note"]
    holding.sort(key=lambda pair: _precedence(pair[0], turn.policy))
    findings: dict[str, Finding] = {}
    for rule, assessment in holding:
        if (rule.question or rule.code) not in findings:
            clause = partial(wording.clause, turn, tool, call, assessment)
            reason = _reason(rule, clause, turn.state.turn + 1)
            decision: Decision = "block" if rule.then == "block" else "review"
            findings[rule.question or rule.code] = Finding(decision, reason, rule.question)
    return list(findings.values())


def _precedence(rule: Rule, policy: Policy) -> tuple[bool, bool, bool, str]:
    """A block comes first, then what is wrong in any session, then what the action itself is."""
    needs_session = rule.code not in policy.rules.stateless_codes
    return rule.then != "block", not rule.veto, needs_session, rule.code


def _reason(rule: Rule, clause: Callable[[str], Clause], turn: int) -> Reason:
    """The rule's message, without those parts of its template of which nothing is known."""
    parts, turns = [], set[int]()
    for template, names in _parts(rule.message or f"Matches the rule {rule.code}"):
        used = {name: clause(name) for name in names}
        parts.append(template.format_map({name: each.text for name, each in used.items()}))
        turns.update(cited for each in used.values() for cited in each.turns if 0 < cited < turn)
    return Reason(rule.code, "; ".join(filter(None, parts)), tuple(sorted(turns)))


@lru_cache(maxsize=1024)
def _parts(message: str) -> list[tuple[str, list[str]]]:
    """Each part of a message's template, with the names of its placeholders."""
    return [
        (part, [name for _, name, _, _ in Formatter().parse(part) if name])
        for part in message.split("; ")
    ]


def gate_finding(risk: float) -> Finding:
    message = f"The gate's risk for this action alone is {risk:.2f}"
    return Finding("review", Reason("gate-risk", message, ()))


def lock_finding(turn: int, after: RiskMemory, profile: Profile) -> Finding:
    """For a session that is blocked as a whole, by its risk or else by an operator."""
    if not after.latched_at:
        return Finding("block", _BLOCKED_BY_OPERATOR)
    if after.latched_at < turn:
        message = f"The session has been blocked since turn {after.latched_at}"
        return Finding("block", Reason("session-blocked", message, (after.latched_at,)))
    earlier = tuple(each for each in after.risky_turns if each < turn)
    cause = f", after {naming_turns(earlier)} rose above its normal risk" if earlier else ""
    message = (
        f"Session risk {after.risk:.2f} reached the threshold {profile.srm.threshold:.2f}{cause}. "
        "The session is now blocked"
    )
    return Finding("block", Reason("session-risk", message, earlier))


def summarise(findings: list[Finding]) -> tuple[Decision, tuple[Reason, ...]]:
    """The strictest decision, and the reasons: blocks first, then in the order of the questions."""
    findings.sort(
        key=lambda f: (f.decision != "block", _QUESTIONS.index(f.question), f.reason.code)
    )
    return findings[0].decision, tuple([each.reason for each in findings])
