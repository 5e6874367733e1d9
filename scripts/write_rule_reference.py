"""Write docs/rules.md from the default policy: `python scripts/write_rule_reference.py [FILE]`."""

import sys
from pathlib import Path

from srmgate.policy import load_policy
from srmgate.policy.schema import Rule

HEAD = """# Rules

Generated from the built-in policies by `make generated`. Their conditions and examples are in \
[`policy/builtin`](../stream/srmgate/policy/builtin), and [Policy](policy.md#rules) shows how to \
add an exception.
"""
TAIL = """
## Reasons that come from no rule

| code | then | when |
|---|---|---|
| `session-risk`, `session-blocked` | block | the session risk has reached its threshold |
| `sustained-risk` | review | the pressure has passed its limit, and this action adds to it |
| `gate-risk` | review | the gate risk reaches `gate.review_at` |
| `gate-output-missing` | block | the policy wants another gate's output, and the action has none |
| `event-id-reused` | block | a recent action had the same `event_id` and other content |
| `invalid-event` | block | the action, or its session's stored state, cannot be read |
| `state-under-other-secret` | block | the session was stored under another `SRMGATE_SECRET` |
"""


def table(title: str, rules: list[Rule]) -> str:
    rows = [
        f"| `{rule.code}` | {f'note, weight {rule.weight:g}' if rule.then == 'note' else rule.then}"
        f" | {rule.message.partition('; ')[0]} | {', '.join(rule.attacks + rule.owasp)} |\n"
        for rule in rules
    ]
    return (
        f"\n## {title}\n\n| code | then | says | MITRE and OWASP |\n|---|---|---|---|\n"
        + "".join(rows)
    )


def reference() -> str:
    vetoes = load_policy("paper").rules.by_code
    rules = load_policy().rules.active
    remembering = [rule for rule in rules if rule.code not in vetoes]
    return (
        HEAD
        + table("Vetoes, in both policies", [rule for rule in rules if rule.code in vetoes])
        + table("Session rules, in `default`", [r for r in remembering if r.then != "note"])
        + table("Notes, in `default`", [r for r in remembering if r.then == "note"])
        + TAIL
    )


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "rules.md"
    path.write_text(reference(), encoding="utf-8")
