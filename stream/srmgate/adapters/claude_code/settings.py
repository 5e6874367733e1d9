"""Reading and writing a Claude Code settings file, which is the user's and not ours."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, NoReturn

from srmgate.model.errors import SrmgateError

Settings = dict[str, Any]


def settings_path(project: Path | None) -> Path:
    """Of a project's two files, the one that is not shared: a hook names this machine's paths."""
    if project is not None:
        return project.resolve() / ".claude" / "settings.local.json"
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
    return Path(folder).expanduser().absolute() / "settings.json"


def read_settings(path: Path) -> Settings:
    """Settings whose `hooks`, if any, hold a list for each event."""
    try:
        text = path.read_text("utf-8-sig")
        settings = json.loads(text, parse_constant=_not_json) if text.strip() else {}
    except FileNotFoundError:
        return {}
    except json.JSONDecodeError as error:
        _fail(f"{path}:{error.lineno}", f"not valid JSON: {error.msg}")
    except (ValueError, RecursionError) as error:
        _fail(path, f"not valid JSON: {error}")
    if not isinstance(settings, dict):
        _fail(path, "the settings must be a JSON object")
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict) or not all(isinstance(each, list) for each in hooks.values()):
        _fail(path, "`hooks` must be an object with a list for each event")
    return settings


def write_settings(path: Path, settings: Settings) -> None:
    """All at once, through a symbolic link, and with the file's mode and line ends."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    if path.exists() and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            # Half of a character goes back to being the JSON escape that it was.
            file.write(text.encode(errors="backslashreplace"))
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"it holds {constant}")


def _fail(place: object, cause: str) -> NoReturn:
    raise SrmgateError(f"{place}: {cause}. Nothing was changed: mend the file, and try again")
