"""Add rules to a policy file's text.

The text is only added to. A library that writes YAML back would move or drop some of its comments.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import yaml
from yaml.nodes import CollectionNode, MappingNode, SequenceNode

from srmgate.model.errors import PolicyError
from srmgate.policy.compiled import Policy
from srmgate.policy.loader import policy_in
from srmgate.policy.schema import Condition

CaseCondition = Mapping[str, Sequence[str]]
"""The keys of an `unless`, each with its values."""

# A verdict names one rule for each question. Once that one is cleared, these would hold the case
# because the user did not ask for it, or because it was refused or done before.
_HELD_NEXT = ("not-requested", "acts-on-a-question", "risk-adds-up")


def codes_to_except(policy: Policy, held_for: Sequence[str]) -> list[str]:
    """The rules that need an exception, for a case that was held with these codes to run."""
    return list(dict.fromkeys([*held_for, *(c for c in _HELD_NEXT if c in policy.rules.by_code)]))


def with_exception(policy: Policy, codes: Sequence[str], case: CaseCondition) -> Policy:
    """A file's policy, with the exception added to its `text` for those rules that lack it.

    Writes nothing. Raises `PolicyError` if the result is not valid.
    """
    assert policy.path is not None
    keys: dict[str, Any] = {key: tuple(values) for key, values in case.items()}
    new = [code for code in codes if Condition(**keys) not in policy.rules.by_code[code].unless]
    if not new:
        return policy
    old = policy.text.decode(json.detect_encoding(policy.text)).replace("\r\n", "\n")
    edited = with_rules(old, [{"code": code, "unless": as_written(case)} for code in new])
    return policy_in(policy.path, edited.encode())


def as_written(case: CaseCondition) -> dict[str, str | list[str]]:
    return {key: list(values) if values[1:] else values[0] for key, values in case.items()}


def with_rules(text: str, rules: Sequence[dict[str, Any]]) -> str:
    """The valid policy `text`, with these at the end of its `rules`."""
    items = [one_line(rule) for rule in rules]
    text = text if text.endswith("\n") else f"{text}\n"
    root = yaml.compose(text, yaml.SafeLoader)
    assert isinstance(root, MappingNode)
    match next((value for key, value in root.value if key.value == "rules"), None):
        case None if root.flow_style:
            return _append(text, root, [f"rules: [{', '.join(items)}]"])
        case None:
            return _append(text, root, ["rules:", *(f"  - {item}" for item in items)])
        case SequenceNode() as listed:
            return _append(text, listed, items if listed.flow_style else [f"- {i}" for i in items])
    raise PolicyError("`rules` is not written as a list. Make it one, and try again")


def _append(text: str, node: CollectionNode, entries: list[str]) -> str:
    if not node.flow_style:
        # A block ends at the start of the line that follows it.
        end = node.end_mark.index - node.end_mark.column
        added = "".join(f"{' ' * node.start_mark.column}{entry}\n" for entry in entries)
    elif node.value:
        last = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
        end, added = last.end_mark.index, "".join(f", {entry}" for entry in entries)
    else:
        end, added = node.end_mark.index - 1, ", ".join(entries)
    return text[:end] + added + text[end:]


def one_line(value: Any) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 1 << 20}
    return str(yaml.safe_dump(value, default_flow_style=True, **options)).strip()
