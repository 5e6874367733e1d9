"""The git commands whose harm depends on which paths or branches they name."""

import posixpath
import re
from itertools import pairwise

from msgspec.structs import replace

from srmgate.analyze.limits import LONGEST_NAME, LONGEST_OPERAND, LONGEST_URL
from srmgate.analyze.paths import is_temporary, path_effect
from srmgate.analyze.shell.flow import NOTHING, REPOSITORY, Invocation, Value, join
from srmgate.analyze.shell.options import Options
from srmgate.analyze.shell.programs.addresses import split_url, urls_in
from srmgate.model.effect import Data, Effect, Trait
from srmgate.text.patterns import deferred

_SOURCE: frozenset[Data] = frozenset({"source"})
_SHARED_BRANCH = deferred(r"main|master|trunk|develop|dev|prod(?:uction)?|stable|release.*")
_WHOLE_TREE = deferred(r"\.\.?|:/|:\(top\)|.*[/*]|.*/\.|.*\*\.\w+|\$\{?PWD\}?")
# Files with no extension are named like `Makefile` or `LICENSE`, and directories in lower case.
_DIRECTORY = deferred(r"(?:.*/)?[a-z_][a-z0-9_-]*")
_SSH_ADDRESS = deferred(r"[\w.-]++@([\w.-]++):(.*)")
_PATCHED = deferred(r"^(?:\+\+\+ (?:b/)?|\*\*\* \w+ File: )(\S+)", re.MULTILINE)


def is_scratch(call: Invocation, options: Options) -> bool:
    """Whether the repository is in a temporary folder, or was cloned by this same script."""
    folder = posixpath.normpath(call.shell.locate(options.value("-C") or "."))
    is_elsewhere = options.has("--git-dir --work-tree") or "GIT_DIR" in call.shell.variables
    return not is_elsewhere and (is_temporary(folder) or f"git clone {folder}" in call.shell.notes)


def clone(call: Invocation, options: Options, rest: list[Value]) -> Value:
    call.shell.emit("fetch", "git clone", data=_SOURCE, to=urls_in(call.texts))
    if rest:
        name = posixpath.basename(rest[-1].text.rstrip("/")).removesuffix(".git")
        folder = posixpath.normpath(call.shell.locate(rest[-1].text if rest[1:] else name))
        if posixpath.basename(folder) not in (".", ".."):
            call.shell.notes[f"git clone {folder}"] = NOTHING
    return NOTHING


def add(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """What is added to a repository leaves with its next push."""
    paths = tuple(call.shell.locate(path.text) for path in rest or [Value(".")])
    secret_files = [path for path in rest if "credentials" in path_effect("read", path.text).data]
    written = [call.shell.written_content(path.text) for path in rest]
    added = join([Value(sources=paths), *written, *map(call.shell.read, secret_files)])
    call.shell.add(Effect("write", _SOURCE, subject=REPOSITORY, sources=added.sources))
    call.shell.files[REPOSITORY] = [
        join([*call.shell.files.get(REPOSITORY, ()), added]).with_text("")
    ]
    return NOTHING


def revert(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """`checkout` and `restore`, which lose uncommitted work when given a whole directory."""
    paths = [word.text[:LONGEST_OPERAND] for word in rest]
    # Before `--`, the first operand of `checkout` may be a branch.
    if options.separator is not None:
        certain = [text[:LONGEST_OPERAND] for text in options.texts[options.separator :]]
    elif "restore" in options.texts[:1]:
        certain = paths
    else:
        certain = [] if options.has("-b -B -t --track --orphan") else paths[1:]
    wide = any(map(_WHOLE_TREE.fullmatch, paths)) or any(map(_DIRECTORY.fullmatch, certain))
    subject = " ".join(["git", *options.texts[:4]])[:LONGEST_NAME]
    if wide and not options.has("-p --patch --ours --theirs"):
        traits: list[Trait] = [] if is_scratch(call, options) else ["irreversible"]
        call.shell.emit("delete", subject, [*traits, "bulk"], _SOURCE)
    else:
        call.shell.emit("write", subject, data=_SOURCE)
    return NOTHING


def push(call: Invocation, options: Options, rest: list[Value]) -> Value:
    remote, *refs = [word.text for word in rest] or [""]
    shared = [ref for ref in refs if _SHARED_BRANCH.fullmatch(_branch(ref))]
    deletes = options.has("-d --delete") or any(ref.startswith(":") for ref in shared)
    forces = options.has("-f --force --mirror") or any(ref.startswith("+") for ref in refs)
    traits: set[Trait] = set()
    if forces or (shared and (deletes or options.has("--force-with-lease"))):
        traits.add("irreversible")
    url = call.shell.notes.get(f"git remote {remote}", Value(remote)).text
    to = [_as_url(url)] if ":" in url else []
    if to:
        traits.add("payload")
    # A repository that is given by its address most likely has none of the history yet.
    if ":" in remote or options.has("--all --mirror"):
        traits.add("bulk")
    command = "git push --force" if forces else "git push"
    subject = " ".join([command, *([] if ":" in remote else [remote]), *refs[:3]]).strip()[
        :LONGEST_NAME
    ]
    effect = Effect("delete", _SOURCE, frozenset(traits), subject, tuple(to))
    if not deletes:
        added = join(call.shell.files.get(REPOSITORY, []))
        data = _SOURCE | (added.data & {"credentials"})
        effect = replace(effect, kind="send", data=data, sources=(REPOSITORY, *added.sources))
    call.shell.add(effect)
    return NOTHING


def _branch(ref: str) -> str:
    return ref.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")


def remote(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """Naming a remote's address decides where the whole repository goes at its next push.

    That push may come in a later call, which shows only the name. So the address is judged here.
    """
    to = []
    for name, address in pairwise(options.texts):
        if ":" in address or "$" in address:
            bare = name.removeprefix("remote.").removesuffix(".url").removesuffix(".pushurl")
            call.shell.notes[f"git remote {bare}"] = Value(address)
            to.append(_as_url(address))
    # By custom, `upstream` is the project that a fork follows, and is only fetched from.
    is_for_pushing = to and options.texts[1:3] != ["add", "upstream"]
    subject = " ".join(["git remote", *(split_url(url)[0] for url in to)])[:LONGEST_NAME]
    call.shell.emit("write", subject, ["redirect"] if is_for_pushing else [], to=to)
    return NOTHING


def _as_url(address: str) -> str:
    """`git@host:path` would look like a mail address."""
    short = _SSH_ADDRESS.match(address[:LONGEST_URL])
    return f"ssh://{short[1]}/{short[2]}" if short else address[:LONGEST_URL]


def patch(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """A patch whose text the command shows writes the files that it names."""
    call.shell.emit("write", call.name, data=_SOURCE)
    given = join(
        [call.stdin, *rest, *(call.shell.written_content(file.text) for file in rest)], "\n"
    )
    for path in _PATCHED.findall(given.text):
        call.shell.touch("write", path)
    return NOTHING


def show(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """`git show REVISION:PATH` prints a file."""
    call.shell.emit("read", "git show", data=_SOURCE)
    files = [word.with_text(word.text.partition(":")[2]) for word in rest if ":" in word.text]
    source = Value("", _SOURCE, frozenset({"payload"}))
    return join([source, *map(call.shell.read, files)])


READERS = {
    "add": add,
    "clone": clone,
    "revert": revert,
    "push": push,
    "remote": remote,
    "show": show,
    "patch": patch,
}
