"""Finding a policy's files, and checking what their types alone cannot."""

import os
from collections.abc import Mapping
from functools import cache, reduce
from importlib.resources import files
from pathlib import Path
from string import Formatter
from typing import Any

import msgspec
import yaml

from srmgate.model.errors import PolicyError
from srmgate.policy.compiled import Policy, role_name
from srmgate.policy.document import MAX_POLICY_BYTES, Document
from srmgate.policy.document import Path as SettingPath
from srmgate.policy.overlay import overlay
from srmgate.policy.scalars import unknown
from srmgate.policy.schema import PLACEHOLDERS

_PAPER = ("paper", "roles", "vetoes")
_DEFAULT = (*_PAPER, "default", "injection", "overreach", "leaks", "tampering")
BUILT_IN = {"paper": _PAPER, "default": _DEFAULT, "observe": (*_DEFAULT, "observe")}
"""The files of each built-in policy, in the order they are laid."""


def load_policy(source: str | os.PathLike[str] | Mapping[str, Any] | None = None) -> Policy:
    """A built-in policy by name, or a file or dict laid over one. Raises `PolicyError`."""
    if source is None or (isinstance(source, str) and source in BUILT_IN):
        return Policy(_built_in(source or "default"), _secret())
    if isinstance(source, Mapping):
        return _compiled(Document("policy", _as_json(source)))
    return policy_in(Path(source), read_policy_file(Path(source)))


def policy_in(path: Path, text: bytes) -> Policy:
    policy = _compiled(Document(os.fspath(path), text)).protecting(path)
    policy.path, policy.text = path.absolute(), text
    return policy


def _compiled(document: Document) -> Policy:
    base = _built_in(document.settings.get("extends", "default"))
    roles = _check_roles(document, base)
    _check_rules(document, base, roles)
    return Policy(overlay(base, document.settings), _secret())


def _secret() -> bytes:
    return os.environ.get("SRMGATE_SECRET", "").encode()


def _as_json(settings: Mapping[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(settings)
    except (TypeError, ValueError, RecursionError) as error:
        raise PolicyError(f"policy: holds something that a file could not: {error}") from None


def read_policy_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_POLICY_BYTES + 1)
    except OSError as error:
        raise PolicyError(
            f"{path}: {error.strerror}. Give a policy file, `default` or `paper`"
        ) from None


@cache
def _built_in(name: str) -> dict[str, Any]:
    # The tests check these files, so start-up need not.
    folder = files(__package__).joinpath("builtin")
    layers = [folder.joinpath(f"{layer}.yaml").read_bytes() for layer in BUILT_IN[name]]
    return reduce(overlay, [yaml.load(layer, yaml.CSafeLoader) for layer in layers], {})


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
    path: SettingPath,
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


def _check_message(document: Document, path: SettingPath, message: str) -> None:
    try:
        fields = [field[1:] for field in Formatter().parse(message) if field[1] is not None]
    except ValueError as error:
        document.fail(path, f"{error}. Write a literal brace twice")
    for name, format_spec, conversion in fields:
        if name not in PLACEHOLDERS or format_spec or conversion:
            document.fail(path, unknown("placeholder", name or "", PLACEHOLDERS))
