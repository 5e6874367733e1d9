"""Load a policy: find its file, read and check it, and lay it over the built-in one it extends."""

import logging
import os
from collections.abc import Mapping
from functools import cache, reduce
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
import yaml

from srmgate.model.errors import PolicyError
from srmgate.policy.checks import check_names, check_types
from srmgate.policy.compiled import Policy, role_name
from srmgate.policy.keyring import Keyring
from srmgate.policy.migration import migrate
from srmgate.policy.overlay import overlay
from srmgate.policy.parser import MAX_POLICY_BYTES, SettingError, parse_yaml, without_lines
from srmgate.policy.spelling import normalize

_log = logging.getLogger(__name__)

_PAPER = ("paper", "roles", "vetoes", "grave")
_DEFAULT = (*_PAPER, "default", "session", "preparation")
BUILT_IN = {"paper": _PAPER, "default": _DEFAULT, "observe": (*_DEFAULT, "observe")}
"""The files of each built-in policy. Each is laid over those before it."""


def load_policy(source: str | os.PathLike[str] | Mapping[str, Any] | None = None) -> Policy:
    """A built-in policy by name, or a file or dict laid over one. Raises `PolicyError`."""
    if source is None or (isinstance(source, str) and source in BUILT_IN):
        return Policy(_built_in(source or "default"), Keyring.from_environment())
    if isinstance(source, Mapping):
        return _compile(read_settings("policy", _as_json(source)))
    return policy_in(Path(source), read_policy_file(Path(source)))


def policy_in(path: Path, text: bytes) -> Policy:
    """The policy in the file at `path`, whose content has already been read as `text`."""
    policy = _compile(read_settings(os.fspath(path), text)).protecting(path)
    policy.path, policy.text = path.absolute(), text
    return policy


def read_policy_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # One byte more than the limit, so that the parser can tell that the file is too large.
            return file.read(MAX_POLICY_BYTES + 1)
    except OSError as error:
        raise PolicyError(
            f"{path}: {error.strerror}. Give a policy file, `default`, `observe` or `paper`"
        ) from None


def read_settings(file_name: str, text: bytes, *, logs_changes: bool = True) -> dict[str, Any]:
    """The file's own settings, checked, as plain data. Raises `PolicyError`."""
    try:
        # A failed deployment can leave an empty file, which must not switch every setting off.
        if (document := parse_yaml(text)) is None:
            raise SettingError(
                "the file is empty. For the default policy, write `extends: default`"
            )
        settings = normalize(document)
        changes = migrate(settings, _built_in("default"))
        settings = normalize(settings) if changes else settings
        check_types(settings)
        check_names(settings, _base_of(settings))
    except SettingError as error:
        raise PolicyError(f"{file_name}:{error.line}: {error}") from None
    for change in changes if logs_changes else ():
        _log.warning("%s: %s", file_name, change)
    return dict(without_lines(settings))


def _compile(settings: dict[str, Any]) -> Policy:
    base = _base_of(settings)
    settings["roles"] = {
        role_name(name): overlay(base["roles"][role_name(role.get("like") or name)], role)
        for name, role in settings.get("roles", {}).items()
    }
    # Rules compare roles and tools in these spellings, whatever the file or the event uses.
    for rule in settings.get("rules", ()):
        for condition in (*rule.get("when", ()), *rule.get("unless", ())):
            for key, spell in (("role", role_name), ("tool", str.lower)):
                if key in condition:
                    condition[key] = list(map(spell, condition[key]))
    return Policy(overlay(base, settings), Keyring.from_environment())


def _base_of(settings: Mapping[str, Any]) -> dict[str, Any]:
    return _built_in(str(settings.get("extends", "default")))


@cache
def _built_in(name: str) -> dict[str, Any]:
    # The tests check these files, so start-up can skip the checks and use the fast C parser.
    folder = files(__package__).joinpath("builtin")
    layers = [folder.joinpath(f"{layer}.yaml").read_bytes() for layer in BUILT_IN[name]]
    return reduce(overlay, [yaml.load(layer, yaml.CSafeLoader) for layer in layers], {})


def _as_json(settings: Mapping[str, Any]) -> bytes:
    """JSON is YAML, so a dict can then be read and checked exactly as a file is."""
    try:
        return msgspec.json.encode(settings)
    except (TypeError, ValueError, RecursionError) as error:
        raise PolicyError(f"policy: holds something that a file could not: {error}") from None
