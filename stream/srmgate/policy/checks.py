"""What a policy's types alone cannot check: that the roles, rules and fields it names exist."""

from string import Formatter
from typing import Any

from srmgate.policy.compiled import role_name
from srmgate.policy.document import Document, Path
from srmgate.policy.overlay import overlay
from srmgate.policy.scalars import unknown
from srmgate.policy.schema import PLACEHOLDERS


def check_names(document: Document, base: dict[str, Any]) -> None:
    """Also bring them to their usual spelling. `base` is the policy that the document extends."""
    _check_rules(document, base, _check_roles(document, base))


def _check_roles(document: Document, base: dict[str, Any]) -> set[str]:
    """Bring the file's role names to their usual spelling, and return every known name."""
    roles: dict[str, Any] = {}
    for name, role in document.settings.get("roles", {}).items():
        like = role_name(role.get("like") or name)
        if like not in base["roles"]:
            hint = "" if role.get("like") else " A new role needs `like:` and a built-in one."
            cause = unknown("role", role.get("like") or name, base["roles"])
            document.fail(("roles", name), f"{cause}{'' if cause[-1] == '?' else '.'}{hint}")
        if role_name(name) in roles:
            document.fail(("roles", name), f'the role "{name}" is given twice. Merge the two')
        roles[role_name(name)] = overlay(base["roles"][like], role)
    document.settings["roles"] = roles
    return {*base["roles"], *roles}


def _check_rules(document: Document, base: dict[str, Any], roles: set[str]) -> None:
    built_in = {rule["code"] for rule in base["rules"]}
    codes = built_in | {rule["code"] for rule in document.settings.get("rules", ())}
    seen: set[str] = set()
    for index, rule in enumerate(document.settings.get("rules", ())):
        path, code = ("rules", index), rule["code"]
        if code in seen:
            document.fail(path, f'the rule "{code}" is given twice. Merge the two')
        seen.add(code)
        if "when" not in rule and code not in built_in:
            document.fail(path, f"{unknown('rule', code, built_in)} (A new rule needs `when`.)")
        if rule.get("when") == []:
            document.fail((*path, "when"), "`when` needs a condition")
        for clause in ("when", "unless"):
            for place, condition in enumerate(rule.get(clause, ())):
                _check_condition(document, (*path, clause, place), condition, roles, codes)
        _check_message(document, (*path, "message"), rule.get("message", ""))


def _check_condition(
    document: Document,
    path: Path,
    condition: dict[str, list[str]],
    roles: set[str],
    codes: set[str],
) -> None:
    """Also bring its names to their usual spelling."""
    # An empty condition holds of everything: under `unless` it would switch the rule off unseen.
    if not condition or not all(condition.values()):
        document.fail(path, "a condition needs at least one key, and a value for each")
    for role in condition.get("role", ()):
        if role_name(role) not in roles:
            document.fail((*path, "role"), unknown("role", role, roles))
    for code in condition.get("after", ()):
        if code not in codes:
            document.fail((*path, "after"), unknown("rule", code, codes))
    if "role" in condition:
        condition["role"] = list(map(role_name, condition["role"]))
    if "tool" in condition:
        condition["tool"] = list(map(str.lower, condition["tool"]))


def _check_message(document: Document, path: Path, message: str) -> None:
    try:
        fields = [field[1:] for field in Formatter().parse(message) if field[1] is not None]
    except ValueError as error:
        document.fail(path, f"{error}. Write a literal brace twice")
    for name, format_spec, conversion in fields:
        if name not in PLACEHOLDERS or format_spec or conversion:
            document.fail(path, unknown("placeholder", name or "", PLACEHOLDERS))
