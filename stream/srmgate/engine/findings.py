"""Running the policy's rules over an action's effects, and telling why they fired."""

from string import Formatter

from msgspec import Struct
from msgspec.structs import replace

from srmgate.gate.facts import effect_facts
from srmgate.memory import ledger
from srmgate.memory.mentions import Mentions
from srmgate.memory.session import Recollection, clauses, recall
from srmgate.memory.story import Clause
from srmgate.model.effect import Effect
from srmgate.model.state import Ledger, SessionState
from srmgate.model.verdict import Decision, Reason
from srmgate.parse.call import Call
from srmgate.parse.secrets import printable
from srmgate.policy.compiled import Policy, Profile
from srmgate.policy.rules import Facts
from srmgate.policy.schema import PLACEHOLDERS, Rule


class Finding(Struct, frozen=True):
    decision: Decision
    reason: Reason


class Weighed(Struct, frozen=True):
    """One effect: the dimensions that it touches, and all that is known of it."""

    touched: frozenset[str]
    facts: Facts


class Examination(Struct, frozen=True):
    """What the rules found in an action, and the ledger after it."""

    findings: list[Finding]
    effects: list[Weighed]
    ledger: Ledger


def examine(
    policy: Policy,
    profile: Profile,
    state: SessionState,
    tool: str,
    call: Call,
    mentions: Mentions | None,
) -> Examination:
    """Without `mentions` there is no session, and only the gate's facts are known."""
    named = [f"tool:{tool.lower()}"] if tool.lower() in policy.rules.named_tools else []
    findings: dict[str, Finding] = {}
    notes: dict[str, float] = {}
    weighed = []
    entered, turn = state.ledger, state.turn + 1
    for effect in call.effects:
        facts, touched = effect_facts(effect, call.form, profile)
        recollection = mentions and recall(state, policy.memory, effect, mentions)
        facts = facts.union(named, recollection.facts if recollection else ())
        weighed.append(Weighed(touched, facts))
        for rule in policy.rules.firing(facts):
            if rule.then == "note":
                notes[rule.code] = rule.weight
            elif rule.then != "off" and rule.code not in findings:
                told = _clauses(state, profile, tool, effect, recollection)
                findings[rule.code] = Finding(rule.then, _reason(rule, told, turn))
        if recollection and policy.memory.ledger:
            entered = ledger.note_effect(entered, effect, recollection.tally, turn)
    if notes and mentions and policy.memory.ledger:
        entered = ledger.note_signs(entered, notes, turn)
    if findings and mentions and policy.memory.ledger:
        entered = replace(entered, held_at=turn)
    return Examination(list(findings.values()), weighed, entered)


def _clauses(
    state: SessionState,
    profile: Profile,
    tool: str,
    effect: Effect,
    recollection: Recollection | None,
) -> dict[str, Clause]:
    # A call that holds a secret may hold it anywhere, so none of its values is repeated.
    subject = "" if "credentials" in effect.data and effect.kind == "grant" else effect.subject
    others = len(effect.destinations) - 1
    destination = printable(effect.destinations[0], 60) if effect.destinations else "the outside"
    return {
        **dict.fromkeys(PLACEHOLDERS, Clause()),
        **(clauses(state, effect, recollection) if recollection else {}),
        "tool": Clause(printable(tool, 60)),
        "role": Clause(profile.name),
        "subject": Clause(printable(subject or tool, 60)),
        "destination": Clause(destination + (f" and {others} more" if others > 0 else "")),
        "data": Clause(ledger.data_wording(effect.data)),
    }


def _reason(rule: Rule, told: dict[str, Clause], turn: int) -> Reason:
    """The rule's message, less the parts between semicolons of which nothing is known."""
    template = rule.message or f"Matches the rule {rule.code}"
    used = [told[name] for _, name, _, _ in Formatter().parse(template) if name]
    parts = template.format_map({name: clause.text for name, clause in told.items()}).split("; ")
    turns = sorted({earlier for clause in used for earlier in clause.turns if earlier < turn})
    return Reason(rule.code, "; ".join(filter(None, parts)), tuple(turns))
