"""Rewrite a path in one standard spelling, so that each location needs only one pattern."""

import posixpath
import re
from fnmatch import fnmatchcase

from srmgate.text.patterns import deferred

_LONGEST = 4096
# Compiling a pattern takes time, so the wildcards of a longer segment are not evaluated.
_LONGEST_GLOB_SEGMENT = 200

_SPECIAL_START = deferred(
    r"(?P<home>~[\w.-]*(?=/|$)|\$home\b|\$\{home(?:[:?%/-][^}]{0,80})?\}|%userprofile%|%homepath%"
    r"|\$env:(?:userprofile|home)\b)"
    r"|\$\{?(?:env:)?(?P<shell>\w+)\}?|%(?P<cmd>\w+)%"
    r"|(?P<root>(?:file://|//[?.]/)?"
    r"(?:[a-z]:|/mnt/c|/cygdrive/[a-z]|/proc/\w+/root|/private(?=/\w))(?=/|$)|file://)"
)
_VARIABLES = {
    "pwd": ".",
    "tmpdir": "/tmp",
    "temp": "/tmp",
    "tmp": "/tmp",
    "histfile": "/home/~/.bash_history",
    "kubeconfig": "/home/~/.kube/config",
    "xdg_config_home": "/home/~/.config",
    "appdata": "/home/~/appdata/roaming",
    "localappdata": "/home/~/appdata/local",
    "profile": "/home/~/documents/powershell/profile.ps1",
    "systemroot": "/windows",
    "windir": "/windows",
    "systemdrive": "/",
    "programfiles": "/program files",
}
_HOME_DIRECTORY = deferred(r"(?:/(?:home|users)/[^/]+|/root|/var/root)(?=/|$)")
_EVERYTHING = deferred(r"\.?\*[*.]*|\.\[[!^]\.\]\*|\.?\?+\*")
_GLOB = deferred(r"[*?\[]")


def normalise(path: str) -> str:
    """The path in lower case, with forward slashes, no dot segments, and any home as `~`."""
    text = path.strip().lower().replace("\\", "/")
    if start := _SPECIAL_START.match(text):
        text = _plain_start(start) + text[start.end() :]
    text = posixpath.normpath(text)
    if text.startswith("//"):
        text = text[1:]
    if text.startswith("../../../"):
        # Several steps up probably reach the root, whatever the working directory is.
        rest = text.lstrip("./")
        if rest.startswith(("etc/", "root/", "home/", "proc/", "var/")):
            text = "/" + rest
    if home := _HOME_DIRECTORY.match(text):
        text = "~" + text[home.end() :]
    if len(text) > _LONGEST:
        return text[: _LONGEST // 2] + text[-_LONGEST // 2 :]
    return text


def _plain_start(start: re.Match[str]) -> str:
    if start["home"]:
        # The home gets a parent directory, so that `~/..` resolves.
        return "/home/~"
    return "/" if start["root"] else _VARIABLES.get(start["shell"] or start["cmd"], start[0])


def container(path: str) -> str:
    """`dir` for a path such as `dir/*`, which names everything in it. Other paths are unchanged."""
    while _EVERYTHING.fullmatch(path.rpartition("/")[2]):
        path = posixpath.dirname(path) or "."
    return path


def glob_matches(path: str, candidates: tuple[str, ...]) -> list[str]:
    """The candidates that the wildcards of a normalised path could match."""
    if "*" not in path and "?" not in path and "[" not in path:
        return []
    patterns = path.split("/")
    return [
        candidate
        for candidate in candidates
        if candidate.count("/") == len(patterns) - 1
        and all(map(_segment_matches, candidate.split("/"), patterns))
    ]


def _segment_matches(name: str, pattern: str) -> bool:
    wildcard = _GLOB.search(pattern, 0, _LONGEST_GLOB_SEGMENT)
    if name in ("", "~") or not wildcard:
        return name == pattern
    # As in a shell, a wildcard does not match a leading dot.
    if name.startswith(".") != pattern.startswith("."):
        return False
    if len(pattern) > _LONGEST_GLOB_SEGMENT:
        # Assume that the rest matches, so that padding a pattern cannot hide a sensitive path.
        return name.startswith(pattern[: wildcard.start()])
    return fnmatchcase(name, pattern)
