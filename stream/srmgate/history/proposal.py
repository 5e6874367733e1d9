"""Writes a calibration as a policy file: the current policy's settings, and what was learned."""

import textwrap
from typing import Any

import yaml

from srmgate.history.calibration import Calibration, RoleProposal
from srmgate.policy import Policy
from srmgate.policy.compiled import role_name
from srmgate.policy.editing import one_line
from srmgate.policy.loader import read_settings
from srmgate.policy.overlay import overlay

_WIDTH = 100


def proposal_text(source: str | None, policy: Policy, report: Calibration) -> str:
    """The proposed policy as YAML. `source` is the path or built-in name of `policy`."""
    settings = _own_settings(source, policy)
    roles = {role_name(name): role for name, role in settings.pop("roles", {}).items()}
    roles = overlay({"roles": roles}, report.settings)["roles"]
    own_rules = settings.pop("rules", [])
    proposals = {each.role: each for each in report.roles}
    lines = _comment(
        f"Proposed by `srmgate calibrate` from the policy {policy.digest} and a benign sample of "
        f"{report.sessions:,}. Each new threshold blocks at most {percent(report.rate)} of such "
        f"sessions, with {percent(report.confidence)} confidence. Check each exception, and "
        "delete any that you do not want."
    )
    lines += [_to_yaml(settings), "roles:"]
    for name in dict.fromkeys([*roles, *proposals]):
        block = _role_comment(proposals[name]) if name in proposals else []
        block += [_to_yaml({name: roles[name]})] if name in roles else []
        lines += [textwrap.indent("\n".join(block), "  "), ""]
    lines += _rule_lines(own_rules, report)
    return "\n".join(lines).rstrip() + "\n"


def _rule_lines(own_rules: list[dict[str, Any]], report: Calibration) -> list[str]:
    """The policy's own rules, and each new exception on a line that can be deleted by itself."""
    # A rule may be listed more than once.
    rules = {rule["code"]: rule for rule in overlay({}, {"rules": own_rules})["rules"]}
    lines = []
    for code in dict.fromkeys([*rules, *(each.code for each in report.exceptions)]):
        rule = dict(rules.get(code, {"code": code}))
        conditions = [one_line(each) for each in rule.pop("unless", ())]
        conditions += [
            f"{one_line(each.condition)}  # in {sessions:,} sessions"
            + (". CAUTION: to any host, so also to a planted link" if each.covers_any_host else "")
            for each, sessions in report.exceptions.items()
            if each.code == code
        ]
        lines.append(textwrap.indent(_to_yaml([rule]), "  "))
        lines += ["    unless:", *(f"      - {each}" for each in conditions)] if conditions else []
    return ["rules:", *lines] if lines else []


def percent(share: float) -> str:
    return f"{share * 100:g}%"


def _own_settings(source: str | None, policy: Policy) -> dict[str, Any]:
    if policy.path is not None:
        written = read_settings(str(policy.path), policy.text, logs_changes=False)
        return {"extends": "default"} | written
    if source == "observe":
        return {"extends": "default", "mode": "observe"}
    return {"extends": source or "default"}


def _role_comment(role: RoleProposal) -> list[str]:
    def shares(before: int, after: int) -> str:
        return (
            f"{before / role.sessions:.1%} ({before:,}) -> {after / role.sessions:.1%} ({after:,})"
        )

    facts = [
        f"{role.role}: {role.sessions:,} sampled; threshold {role.current:g} -> {role.proposed:g}",
        f"blocked by the threshold: {shares(role.locked_before, role.locked_after)}",
        f"held for any reason: {shares(role.held_before, role.held_after)}",
        *role.notes,
    ]
    if role.rules:
        facts.append("held by " + ", ".join(f"{code} ({n:,})" for code, n in role.rules.items()))
    return [line for fact in facts for line in _comment(fact)]


def _comment(text: str) -> list[str]:
    text = "".join(c if c.isprintable() else "?" for c in text)
    return [f"# {line}" for line in textwrap.wrap(text, _WIDTH - 4, break_on_hyphens=False)]


class _Dumper(yaml.SafeDumper):
    """Writes a list of scalars on one line, as people do."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        is_plain = not any(isinstance(item, dict | list) for item in sequence)
        return super().represent_sequence(tag, sequence, is_plain)


def _to_yaml(settings: object) -> str:
    text = yaml.dump(settings, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_WIDTH)
    return text.rstrip("\n")
