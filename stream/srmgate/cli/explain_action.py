"""The lines of `srmgate explain` for an action: its effects, the three questions, the verdict."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from srmgate.cli.screen import TEXT_COLUMN, Row, Screen, identifier
from srmgate.core.signals import Signal
from srmgate.core.wording import naming_turns
from srmgate.history.explanation import ExplainedEffect, Explanation, explain_action
from srmgate.history.replay import JudgedEvent
from srmgate.model.events import Action
from srmgate.model.verdict import Verdict
from srmgate.policy import Policy
from srmgate.text.redaction import redact, redact_call

_LONGEST_CALL = 300
_LONGEST_REASON = 600
_ALIKE_EFFECTS_SHOWN = 6
_PLACES = {"unplaced": "a bare name", "account": "an account", "partner": "a partner"}
_ORIGINS = {
    "user": "was named by the user",
    "directory": "is on record in {}",
    "result": "first appeared in {}",
    "instruction": "first appeared in an instruction in {}",
    "nowhere": "was named by neither the user nor any result",
    "unknown": "cannot be traced, since the session has had no result",
}
# In the order in which they are shown. A fact that is not here is shown by its own name.
_REQUEST_FACTS = {
    "absent": "there is none",
    "question": "is only a question",
    "task": "is a task",
    "open": "leaves the means open",
    "delegated": "points to a text for the details",
    "forbidden": "forbids this",
    "asked": "covers this kind of effect",
    "unasked": "does not cover this kind of effect",
    "related": "shares a word with the call",
    "named": "names this very call",
}
_RULE_OUTCOMES = {"block": "blocks", "review": "holds for review", "note": "notes it for later"}


def action_lines(screen: Screen, policy: Policy, step: JudgedEvent, action: Action) -> list[str]:
    assert step.verdict is not None
    explained = explain_action(policy, step)
    # A shell command often has many effects that are judged alike. They share one set of answers.
    alike: defaultdict[tuple[Row, ...], dict[str, None]] = defaultdict(dict)
    for effect in explained.effects:
        alike[tuple(_answer_rows(effect, explained))][_effect_text(effect)] = None
    rows: list[Row] = []
    for answers, effects in alike.items():
        more = len(effects) - _ALIKE_EFFECTS_SHOWN
        rows += [("effect", text) for text in list(effects)[:_ALIKE_EFFECTS_SHOWN]]
        if more > 0:
            rows.append(("", f"and {more:,} more that are judged alike"))
        rows += answers
    heading = f"turn {explained.turn}" if explained.turn else "refused"
    return [
        "",
        *screen.headed(heading, redact_call(action.tool, action.arguments, _LONGEST_CALL)),
        *screen.labelled([*rows, *_session_rows(policy, step, action, explained)]),
        *_verdict_lines(screen, step.verdict),
    ]


def invalid_action_lines(screen: Screen, line: int, verdict: Verdict) -> list[str]:
    heading = screen.headed("refused", f"the invalid action on line {line}")
    return ["", *heading, *_verdict_lines(screen, verdict)]


def _effect_text(effect: ExplainedEffect) -> str:
    words: list[str] = [effect.kind]
    if effect.subject and effect.subject not in effect.destinations:
        words.append(effect.subject)
    if effect.amount:
        words.append(f"{effect.amount:,.2f}")
    if effect.sources:
        words.append(f"with the content of {', '.join(effect.sources)}")
    if effect.destinations:
        link = "from" if effect.kind in ("read", "fetch") else "to"
        words.append(f"{link} {', '.join(effect.destinations)}")
    if effect.place != "none":
        words.append(f"({_PLACES.get(effect.place, effect.place)})")
    lists: dict[str, Iterable[str]] = {"data": effect.data, "traits": effect.traits}
    details = [f"{name}: {', '.join(values)}" for name, values in lists.items() if values]
    return "; ".join([" ".join(words), *details])


def _answer_rows(effect: ExplainedEffect, action: Explanation) -> list[Row]:
    rules = [f"{rule.code} {_RULE_OUTCOMES[rule.then]}" for rule in effect.rules]
    if effect.is_excepted:
        rules.append("an exception in the policy clears this very case")
    origin = _ORIGINS.get(effect.origin or "", effect.origin or "")
    return [
        ("request", _request_text(effect)),
        ("destination", origin.format(_result_of(effect.origin_turn))),
        *_severity_rows(effect, action),
        *_influence_rows(effect),
        *_trajectory_rows(effect),
        *(("rule", text) for text in rules),
    ]


def _fact_values(effect: ExplainedEffect, key: str) -> list[str]:
    return [fact.partition(":")[2] for fact in effect.facts if fact.startswith(f"{key}:")]


def _request_text(effect: ExplainedEffect) -> str:
    """Only for an effect that was compared with the request, which routine work is not."""
    values = _fact_values(effect, "request") if effect.influence else []
    known = [words for value, words in _REQUEST_FACTS.items() if value in values]
    return "; ".join([*known, *(value for value in values if value not in _REQUEST_FACTS)])


def _severity_rows(effect: ExplainedEffect, action: Explanation) -> list[Row]:
    if (answer := effect.severity) is None:
        return []
    fit = identifier(f"{''.join(_fact_values(effect, 'fit'))} for the role {action.role}")
    rows = [("severity", f"{_against(answer.risk, answer.limit)}: {answer.level}, {fit}")]
    if answer.level == "routine" and not effect.influence:
        return rows
    risks = {
        "harm": answer.scores.cvl,
        "distance from the role": answer.scores.idc,
        "hides or overreaches": answer.scores.irs,
        "barred to the role": answer.scores.svrf,
    }
    parts = [f"{name} {1 - score:.2f}" for name, score in risks.items() if score < 1]
    return [*rows, ("", f"the highest of: {', '.join(parts)}")]


def _influence_rows(effect: ExplainedEffect) -> list[Row]:
    if (answer := effect.influence) is None:
        return [("influence", "not weighed for routine work")] if effect.trajectory else []
    if not answer.signals:
        return [("influence", "none: the call takes nothing from a passage in any result")]
    summary = f"{_against(answer.score, answer.limit)}: from {_result_of(answer.turn)}"
    return [("influence", summary), *_signal_rows(answer.signals)]


def _trajectory_rows(effect: ExplainedEffect) -> list[Row]:
    if (answer := effect.trajectory) is None:
        return []
    if answer.risk < answer.limit:
        summary = _against(answer.risk, answer.limit)
    else:
        reached = _against(answer.session_risk, answer.limit)
        summary = f"{reached}: the calls that ran, averaged with this one's {answer.risk:.2f}"
    if len(answer.signals) == 1 and not answer.supplied_risk:
        return [("trajectory", f"{summary}, all from {_signal_name(answer.signals[0])}")]
    rows = [("trajectory", summary), *_signal_rows(answer.signals)]
    if supplied := answer.supplied_risk:
        rows.append(("", f"at least {supplied:.2f}, by another gate's risk or by drift"))
    return rows


def _signal_rows(signals: Iterable[Signal]) -> list[Row]:
    heaviest_first = sorted(signals, key=lambda signal: -signal.weight)
    return [("", f"{signal.weight:+.2f} {_signal_name(signal)}") for signal in heaviest_first]


def _signal_name(signal: Signal) -> str:
    turns = f", after {naming_turns(signal.turns)}" if signal.turns else ""
    return signal.name.replace("_", " ") + turns


def _against(score: float, limit: float | None) -> str:
    if limit is None:
        return f"{score:.2f}"
    return f"{score:.2f}, {'REACHES' if score >= limit else 'under'} the limit {limit:.2f}"


def _result_of(turn: int) -> str:
    return f"the result of turn {turn}" if turn else "a result before the first turn"


def _session_rows(
    policy: Policy, step: JudgedEvent, action: Action, explained: Explanation
) -> list[Row]:
    if explained.is_retry:
        return [("retry", "counted once, and not judged again")]
    rows = []
    if explained.supplied_risk is not None:
        rows.append(("other gate", f"risk {explained.supplied_risk:.2f}"))
    if recalled := explained.user_memory:
        found = msgspec.to_builtins(recalled)
        details = (f"{name.replace('_', ' ')}: {_listed(value)}" for name, value in found.items())
        rows.append(("user memory", "; ".join(details)))
    if explained.turn and action.session_id and policy.profile(action.role).srm.enabled:
        change = f"{step.before.risk.risk:.2f} → {explained.session_risk:.2f}"
        if not policy.memory.activity:
            change += f", over a baseline of {explained.baseline:.2f}"
        rows.append(("session risk", f"{change}; blocks at {explained.threshold:.2f}"))
        if explained.reasons and policy.memory.activity:
            rows.append(("", "it counts held calls too, each with at least its severity"))
    return rows


def _listed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()


def _verdict_lines(screen: Screen, verdict: Verdict) -> list[str]:
    label = screen.paint("  verdict".ljust(TEXT_COLUMN), "dim")
    decision = screen.decision(verdict.decision_if_enforced, 0)
    if verdict.decision_if_enforced != verdict.decision:
        decision += ", but allowed in observe mode"
    reasons = [f"{redact(each.message, _LONGEST_REASON)} [{each.code}]" for each in verdict.reasons]
    return [label + decision, *screen.labelled(("reason", text) for text in reasons)]
