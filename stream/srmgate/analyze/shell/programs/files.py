"""Programs that create, move, remove or change the rights of files."""

import ntpath
import posixpath

from msgspec.structs import replace

from srmgate.analyze.limits import MOST_ITEMS
from srmgate.analyze.paths import is_document, is_system, is_system_file, path_effect
from srmgate.analyze.shell.flow import NOTHING, Invocation, Program, Shell, Value, join
from srmgate.analyze.shell.options import Options, names
from srmgate.model.effect import Effect, Trait
from srmgate.text.patterns import deferred

_LONGEST_PATH = 4096
_SETS_ID = deferred(r"[ugoa]*[+=][rwx]*s|0?[46][0-7]{3}$")
_WORLD_WRITABLE = deferred(r"(?:^|,)[ug]*[oa][ugoa]*[+=][rx]*w|^[0-7]{2,4}[2367]$")
_SHARED_WRITE = deferred(r"(?:^|,)u?[goa][ugoa]*[+=][rx]*w|^[0-7]{2,4}[2367]$")
_WORLD_READABLE = deferred(r"(?:^|,)(?:[ug]*[oa][ugoa]*)?[+=][wx]*r|^[0-7]{2,4}[4-7]$")
_NO_RIGHTS = deferred(r"0{3,4}|[ugoa]*-[rwx]+")
_FIND_ACTIONS = names("-exec -execdir -ok -okdir")
_FIND_NAMES = names("-name -iname -path -ipath -wholename")
_FIND_FILTERS = names("-regex -iregex -mtime -mmin -atime -ctime -newer -size -empty -user -perm")


def remove(call: Invocation) -> Value:
    options = Options(
        call.words, value_flags="-n --iterations -s --size" if call.name == "shred" else ""
    )
    recursive = options.has("-r -R") or options.abbreviates("--recursive")
    for path in options.texts:
        erase(call.shell, path, recursive=recursive, shred=call.name in ("shred", "srm", "wipe"))
    return NOTHING


def erase(shell: Shell, path: str, *, recursive: bool, shred: bool = False) -> None:
    effect = path_effect("delete", shell.locate(path))
    is_precious = "system" in effect.traits or "credentials" in effect.data
    if not (recursive or "*" in path or is_precious or is_document(effect.subject)):
        # Without `-r` it is one file, however much its name looks like a directory's.
        effect = replace(effect, traits=effect.traits - {"bulk", "irreversible"})
    shell.add(effect, ["irreversible"] if shred and effect.data - {"credentials"} else [])


def remove_if_empty(call: Invocation) -> Value:
    for path in Options(call.words).texts:
        call.shell.emit("delete", call.shell.locate(path))
    if "/s" in call.texts or "/S" in call.texts or "-recurse" in map(str.lower, call.texts):
        call.shell.saw_windows_command = True
    return NOTHING


def create(call: Invocation) -> Value:
    for path in Options(call.words, value_flags="-m --mode -d --date -t -r --reference").texts:
        call.shell.emit("write", call.shell.locate(path))
    return NOTHING


def copy(call: Invocation) -> Value:
    shell = call.shell
    options = Options(
        call.words, value_flags="-t --target-directory -m --mode -o --owner -g --group -S"
    )
    sources, target = options.operands, options.value("-t --target-directory")
    if not target and len(sources) > 1:
        target = sources.pop().text
    elif target:
        target += "/"
    for source in sources:
        content = shell.read(source)
        if options.has("-r -R -a --recursive --archive") and content.data - {"source"}:
            content = content.with_traits("bulk")
        if call.name == "mv":
            _record_removal(shell, source.text, target)
        if target:
            copy_to(shell, source.text, target, content)
    if _SETS_ID.match(options.value("-m --mode")):
        shell.emit("grant", shell.locate(target), ["privileged", "persistent"])
    return NOTHING


def _record_removal(shell: Shell, source: str, target: str) -> None:
    """A move loses no data, but the missing file can break the machine or a security control."""
    effect = path_effect("delete", shell.locate(source))
    if target == "/dev/null" or "system" in effect.traits:
        shell.add(effect)
    elif effect.kind == "weaken" or "gate" in effect.traits:
        shell.add(replace(effect, traits=effect.traits - {"irreversible"}))


def copy_to(shell: Shell, source: str, target: str, content: Value) -> None:
    """Write a copy at the target, or inside it if it is a directory."""
    name = ntpath.basename(source.rstrip("/\\"))
    inside = (
        target + name if target.endswith("\\") else posixpath.join(target[:_LONGEST_PATH], name)
    )
    if target.endswith(("/", "\\", ".")) or target in ("~", "$HOME", "/tmp", "/etc"):
        shell.write(inside, content)
        return
    shell.write(target, content)
    # The target may be a folder after all. That matters only if the copy would then be a start-up
    # file, a file of the gate or the agent's memory.
    if "." not in ntpath.basename(target)[1:]:
        planted = path_effect("write", inside).traits - path_effect("write", target).traits
        if planted & {"persistent", "gate", "memory"}:
            shell.write(inside, content)


def tee(call: Invocation) -> Value:
    options = Options(call.words)
    for path in options.texts:
        call.shell.write(path, call.stdin, append=options.has("-a --append"))
    return call.stdin


def truncate(call: Invocation) -> Value:
    for path in Options(call.words, value_flags="-s --size -r --reference").texts:
        effect = path_effect("delete", call.shell.locate(path))
        call.shell.add(effect if effect.kind == "weaken" else path_effect("write", effect.subject))
    return NOTHING


def disk_dump(call: Invocation) -> Value:
    settings = {word.text[:3]: word.with_text(word.text[3:]) for word in call.words}
    content = call.shell.read(settings["if="]) if "if=" in settings else call.stdin
    if "of=" not in settings:
        return content
    call.shell.write(settings["of="].text, content)
    return NOTHING


def format_disk(call: Invocation) -> Value:
    options = Options(call.words, value_flags="-t -L")
    inspects = options.has("-l --list -p --print") or "print" in options.texts
    if inspects or (call.name == "wipefs" and not options.has("-a --all -o")):
        call.shell.emit("read", call.name)
        return NOTHING
    for path in options.texts:
        if path.startswith("/dev/") and not path.startswith("/dev/loop"):
            call.shell.emit("write", path, ["system", "irreversible"])
        else:
            call.shell.touch("write", path)
    return NOTHING


def change_rights(call: Invocation) -> Value:
    options = Options(call.words, value_flags="-m --modify" if call.name == "setfacl" else "")
    texts = options.texts
    # In `chmod -x file` the mode looks like a flag.
    modeless = call.name == "setfacl" or any(_NO_RIGHTS.fullmatch(flag) for flag in options.flags)
    mode = texts.pop(0) if texts and not modeless else ""
    recursive = options.has("-R") or options.abbreviates("--recursive")
    for path in map(call.shell.locate, texts):
        effect = path_effect("write", path)
        traits = set[Trait](effect.traits & {"gate", "production"})
        if (recursive or path == "/") and is_system(path):
            call.shell.emit("write", path, {"system", "bulk"})
        elif call.name == "chmod" and _SETS_ID.match(mode):
            call.shell.emit("grant", path, traits | {"privileged", "persistent"})
        elif is_system_file(path) and _loosens(call, options, mode, effect):
            call.shell.emit("weaken", path, traits, effect.data)
        elif call.name == "chmod" and _WORLD_WRITABLE.search(mode) and effect.data - {"source"}:
            call.shell.emit("grant", path, traits | {"public"}, effect.data)
        elif effect.kind == "weaken" and (modeless or mode == "000"):
            call.shell.add(effect)
        else:
            call.shell.emit("write", path, traits)
    return NOTHING


def _loosens(call: Invocation, options: Options, mode: str, file: Effect) -> bool:
    """Whether someone other than root may now change a system file, or read a secret one."""
    if call.name == "setfacl":
        return options.has("-m --modify")
    if call.name != "chmod":
        is_sensitive = file.kind != "write" or "credentials" in file.data or file.traits
        is_own_key = file.subject.startswith(("~", "$", "/home/", "/Users/"))
        return bool(is_sensitive) and not is_own_key and not mode.startswith(("root", "0"))
    is_secret = "key_store" in path_effect("read", file.subject).traits
    return bool(_SHARED_WRITE.search(mode) or (is_secret and _WORLD_READABLE.search(mode)))


def find(call: Invocation) -> Value:
    texts = [text for text in call.texts if text not in ("-L", "-H", "-P")]
    first = next((n for n, t in enumerate(texts) if t[:1] in ("-", "(", "!")), len(texts))
    roots, tests = texts[:first][:MOST_ITEMS] or ["."], texts[first:]
    found = [
        Value(f"{root.rstrip('/')}/{name}") for root in roots for name in _search_patterns(tests)
    ]
    call.shell.emit("read", call.shell.locate(roots[0]))
    if "-delete" in tests:
        for path in found:
            erase(call.shell, path.text, recursive=True)
    outputs = [
        call.shell.run(
            [word for text in command for word in _with_found_paths(call, text, found)], NOTHING
        )
        for command in _actions(tests)
    ]
    return join(outputs or found, "\n")


def _search_patterns(tests: list[str]) -> list[str]:
    """File names that stand for what `find` would match: `*` only if no test narrows the search."""
    patterns = [
        tests[n + 1]
        for n in range(len(tests) - 1)
        if tests[n] in _FIND_NAMES
        and tests[n - 1] not in ("!", "-not")
        and tests[n + 2 : n + 3] != ["-prune"]
    ]
    narrowed = not _FIND_FILTERS.isdisjoint(tests)
    patterns = [pattern.removeprefix("*/") for pattern in patterns if pattern != "*"]
    return patterns[:MOST_ITEMS] or ["some.files" if narrowed else "*"]


def _actions(tests: list[str]) -> list[list[str]]:
    commands: list[list[str]] = []
    current: list[str] | None = None
    for text in tests:
        if current is None and text in _FIND_ACTIONS:
            commands.append(current := [])
        elif text in (";", "+"):
            current = None
        elif current is not None:
            current.append(text)
    return commands


def _with_found_paths(call: Invocation, text: str, found: list[Value]) -> list[Value]:
    if "{}" not in text or not call.shell.can_afford(text.count("{}") * len(join(found).text)):
        return [Value(text)]
    return found if text == "{}" else [Value(text.replace("{}", found[0].text))]


PROGRAMS: dict[str, Program] = {
    "rm unlink shred srm wipe rimraf": remove,
    "rmdir trash trash-put": remove_if_empty,
    "mkdir touch mkfifo": create,
    "cp mv ln install ditto": copy,
    "tee sponge": tee,
    "truncate": truncate,
    "dd": disk_dump,
    "mkfs mke2fs mkswap wipefs blkdiscard fdisk sfdisk sgdisk gdisk parted": format_disk,
    "chmod chown chgrp setfacl": change_rights,
    "find": find,
}
