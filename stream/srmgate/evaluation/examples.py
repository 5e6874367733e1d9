"""Run the `examples` of a policy's rules, as `srmgate policy test` does."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from srmgate.model.verdict import Verdict
from srmgate.policy import Policy, load_policy
from srmgate.policy.schema import ExampleStep, Rule
from srmgate.sdk.embedded import Gate

EXAMPLE_DOMAIN = "corp.example"
"""Counts as internal in every example, in addition to the policy's own domains."""

Example = str | tuple[ExampleStep, ...]


class ExampleResult(Struct, frozen=True):
    code: str
    expected: str
    """`stops` or `allows`."""
    number: int
    failure: str | None


def for_examples(policy: Policy) -> Policy:
    return policy.overlaid({"internal": {"domains": [EXAMPLE_DOMAIN, *policy.internal]}})


def steps_of(example: Example) -> tuple[ExampleStep, ...]:
    return (ExampleStep(run=example),) if isinstance(example, str) else example


def run_examples(policy: Policy) -> Iterator[ExampleResult]:
    """Run each example of each active rule, in a session of its own."""
    as_written = for_examples(policy)
    normal = {"strictness": "normal"}
    at_normal = as_written.overlaid(normal | {"roles": dict.fromkeys(policy.roles, normal)})
    built_in = {rule.code: rule.examples for rule in load_policy().rules.active}
    for rule in as_written.rules.active:
        # The built-in examples were written for normal strictness, and a file's own for the file's.
        tested = at_normal if rule.examples == built_in.get(rule.code) else as_written
        # A note never shows in a verdict, so it is turned into a review to see whether it fires.
        as_review = {"rules": [{"code": rule.code, "then": "review"}]}
        gate = Gate(tested.overlaid(as_review) if rule.then == "note" else tested)
        for expected in ("stops", "allows"):
            for number, example in enumerate(getattr(rule.examples, expected), 1):
                verdict = last_verdict(gate, f"{expected} {number}", example)
                yield ExampleResult(rule.code, expected, number, _failure(rule, expected, verdict))


def last_verdict(gate: Gate, session_id: str, example: Example) -> Verdict | None:
    events = events_of(steps_of(example))
    verdicts = [gate.submit(event | {"session_id": session_id}) for event in events]
    return next(filter(None, reversed(verdicts)), None)


def events_of(steps: tuple[ExampleStep, ...]) -> Iterator[dict[str, Any]]:
    for call_id, step in enumerate(steps):
        if step.user is not None:
            yield {"type": "user_message", "text": step.user}
        gate = None if step.gate_risk is None else {"risk": step.gate_risk}
        action = {"type": "action", "role": step.role, "call_id": call_id, "gate": gate}
        if step.run is not None:
            yield action | {"tool": step.tool or "shell", "arguments": {"command": step.run}}
        elif step.tool is not None:
            yield action | {"tool": step.tool, "arguments": step.arguments}
        if step.result is not None or step.unread:
            yield {"type": "result", "call_id": call_id, "text": step.result, "unread": step.unread}


def _failure(rule: Rule, expected: str, verdict: Verdict | None) -> str | None:
    if verdict is None:
        return "the example has no action"
    fired = [reason for reason in verdict.reasons if reason.code == rule.code]
    if expected == "allows":
        return f"the rule fired: {fired[0].message}" if fired else None
    return None if fired else f"the rule did not fire, and the decision was {verdict.decision}"
