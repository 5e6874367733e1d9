"""Putting our hooks among the user's own, and taking them out again."""

import os
import shlex
import sys
from hashlib import sha256
from pathlib import Path
from typing import Any

from srmgate.adapters.claude_code import hook
from srmgate.adapters.claude_code.settings import Settings, read_settings, write_settings
from srmgate.sdk.alert_file import state_folder

_EVENTS = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure")
# Ours are known by this, wherever the package was when they were installed.
_SCRIPT = "srmgate/adapters/claude_code/hook.py"
# Claude Code lets a call run when this passes, so the hook must give up first.
_TIMEOUT_SECONDS = hook.DEADLINE_SECONDS + 10


def gate_folder(path: Path) -> Path:
    """Each settings file has a gate of its own, whose sessions outlast a change of policy."""
    return state_folder() / "claude-code" / sha256(os.fsencode(path)).hexdigest()[:12]


def install_hooks(path: Path, role: str, policy: str) -> None:
    """`policy` is a built-in name or an absolute path."""
    words = [sys.executable, "-I", "-S", hook.__file__, gate_folder(path), path, role, policy]
    # The shell's part stops a call when the interpreter is missing, or is killed.
    command = f"{shlex.join(map(str, words))} || exit 2"
    # A group with no `matcher` applies to every tool.
    group = {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}]}
    settings = read_settings(path)
    hooks = dict(settings.get("hooks", {}))
    for event in _EVENTS:
        groups = hooks.get(event, [])
        if list(filter(_holds_ours, groups)) != [group]:
            hooks[event] = [*_without_ours(groups), group]
    if hooks != settings.get("hooks"):
        write_settings(path, settings | {"hooks": hooks})


def remove_hooks(path: Path) -> bool:
    """Whether there were any. The gate stops, and its sessions are kept."""
    settings = read_settings(path)
    hooks: Settings = settings.get("hooks", {})
    events = [event for event, groups in hooks.items() if any(map(_holds_ours, groups))]
    if not events:
        return False
    for event in events:
        hooks[event] = _without_ours(hooks[event])
        if not hooks[event]:
            del hooks[event]
    if not hooks:
        del settings["hooks"]
    write_settings(path, settings)
    (gate_folder(path) / hook.SOCKET).unlink(missing_ok=True)
    return True


def _without_ours(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        if not _holds_ours(group):
            kept.append(group)
        elif others := [each for each in group["hooks"] if not _is_ours(each)]:
            kept.append(group | {"hooks": others})
    return kept


def _holds_ours(group: Any) -> bool:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return isinstance(handlers, list) and any(map(_is_ours, handlers))


def _is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and _SCRIPT in str(handler.get("command"))
