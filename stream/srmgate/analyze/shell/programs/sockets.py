"""Raw connections, name look-ups and copies between machines."""

import re

from srmgate.analyze.limits import LONGEST_NAME
from srmgate.analyze.paths import is_build_output, is_system
from srmgate.analyze.shell.flow import NOTHING, Invocation, Program, Shell, Value, join
from srmgate.analyze.shell.options import Options
from srmgate.analyze.shell.programs.addresses import named_traits, spliced_data, urls_in
from srmgate.analyze.shell.programs.files import copy_to
from srmgate.model.effect import Trait
from srmgate.text.patterns import deferred
from srmgate.text.words import data_in, is_disposable

_SOCKET = deferred(r"/dev/(?:tcp|udp)/([^/]+)")
_SOCAT_HOST = deferred(r"(?:tcp|udp|ssl|openssl)[46]?(?:-connect|-sendto)?:([^:,]+)", re.I)
_SOCAT_FILE = deferred(r"(?:file|open|gopen):([^,]+)", re.I)
_REMOTE = deferred(r"[\w+.-]{2,20}://|(?:[^/@:\s]++@|:)?[^/@:\s]{2,}+:(?<!\$env:)")
_HAS_EXTENSION = deferred(r"[^/*]\.\w+$")
_COPY = (
    "-i -P -o -F -J -e --rsh --exclude --include --exclude-from --files-from --filter --port"
    " --bwlimit --chmod --chown --timeout --rsync-path --password-file"
)


def socket_host(path: str) -> str:
    """The host, if the path is one of those by which bash opens a connection."""
    socket = _SOCKET.match(path)
    return socket[1] if socket else ""


def connect(shell: Shell, host: str) -> Value:
    shell.emit("fetch", "", to=[host])
    received = Value(traits=frozenset({"remote_code"}), origin=host)
    shell.notes["socket"] = received
    return received


def netcat(call: Invocation) -> Value:
    options = Options(
        call.words, value_flags="-e -c --exec --sh-exec -p -w -s -q -i -x -X -connect"
    )
    hosts = [text for text in options.texts if not text.isdecimal() or len(text) > 5][:1]
    if options.value("-e -c --exec --sh-exec"):
        call.shell.emit("execute", call.name, ["remote_code"], to=hosts)
    return exchange(call, call.stdin, hosts)


def socat(call: Invocation) -> Value:
    texts = call.texts
    hosts = [found[1] for text in texts if (found := _SOCAT_HOST.match(text))]
    if any(text.lower().startswith(("exec:", "system:", "shell")) for text in texts):
        call.shell.emit("execute", call.name, ["remote_code"], to=hosts)
    files = [call.shell.read(Value(found[1])) for t in texts if (found := _SOCAT_FILE.match(t))]
    return exchange(call, join([call.stdin, *files]), hosts)


def exchange(call: Invocation, content: Value, hosts: list[str]) -> Value:
    """Send content over a raw connection, and give what comes back."""
    if any("gate.sock" in text for text in call.texts):
        call.shell.emit("execute", call.name, ["gate"])
    if content.origin == "an interactive shell":
        call.shell.emit("execute", call.name, ["remote_code"], to=hosts)
    if content.text or content.data or content.traits:
        call.shell.send(content, hosts, [] if hosts else ["public"])
    else:
        call.shell.emit("fetch", "", to=hosts)
    return Value(traits=frozenset({"remote_code"}), origin=" ".join(hosts))


def look_up(call: Invocation) -> Value:
    """A DNS look-up sends the whole name, with any data spliced into it, to the domain's owner."""
    names = [
        word
        for word in Options(call.words, value_flags="-c -t -W -w -i -p").operands
        if "." in word.text
    ]
    for name in names:
        carries = "payload" in name.traits and not name.text.endswith("}")
        if carries or spliced_data(name) is not NOTHING:
            call.shell.send(name, [name.text.lstrip("@")])
        else:
            call.shell.emit("fetch", "", to=[name.text.lstrip("@")])
    return Value(traits=frozenset({"remote_code"}), origin=names[0].text if names else "")


def remote_copy(call: Invocation) -> Value:
    options = Options(call.words, value_flags=_COPY)
    if options.has("--dry-run") or (call.name == "rsync" and options.has("-n")):
        call.shell.emit("read", call.name)
        return NOTHING
    return transfer(call, options, options.operands)


def transfer(call: Invocation, options: Options, operands: list[Value]) -> Value:
    """Copy from each source to the last operand, where any of them may be on another machine."""
    shell = call.shell
    if len(operands) < 2:
        shell.emit("read", call.name)
        return NOTHING
    *sources, target = operands
    recursive = options.has("-r -R -a --recursive --archive") or "sync" in options.texts[:2]
    printed = []
    for source in sources:
        content = _content(call, source)
        if recursive and not _HAS_EXTENSION.search(source.text):
            content = content.with_traits("bulk")
        if _REMOTE.match(target.text):
            to = urls_in(call.texts) if target.text[0] == ":" else []
            shell.send(content, to or [_address(target.text)], _upload_traits(options, target.text))
        elif target.text == "-":
            printed.append(content)
        else:
            copy_to(shell, source.text, target.text, content)
    if _mirrors(call, options):
        _delete_extra_files(shell, [source.text for source in sources], target.text)
    return join(printed)


def _mirrors(call: Invocation, options: Options) -> bool:
    """Whether a copy also deletes whatever the target has and the source has not."""
    if call.name == "rclone":
        return "sync" in options.texts[:2]
    if call.name == "gsutil":
        return options.has("-d")
    return any(
        (flag.startswith("--del") or flag == "--remove") and values[-1:] != [Value("false")]
        for flag, values in options.flags.items()
    )


def _delete_extra_files(shell: Shell, sources: list[str], target: str) -> None:
    is_emptied = any("empty" in source or "/dev/null" in source for source in sources)
    traits: set[Trait] = {"bulk", *named_traits(target)}
    if _REMOTE.match(target):
        # Mirroring a build's output is how sites are deployed, and the next build restores it.
        is_deployment = not is_emptied and all(map(is_build_output, sources))
        if not is_deployment and not is_disposable(target.rstrip("/")):
            traits.add("irreversible")
        shell.emit("delete", target, traits, to=[_address(target)])
    elif is_emptied or is_system(shell.locate(target)):
        shell.touch("delete", target)
    else:
        shell.emit("delete", shell.locate(target), traits)


def _content(call: Invocation, source: Value) -> Value:
    if source.text == "-":
        return call.stdin
    remote = _REMOTE.match(source.text)
    if not remote:
        return call.shell.read(source)
    with call.shell.subshell(named_traits(remote[0])):
        call.shell.directory = ""
        content = call.shell.read(source.with_text(source.text[remote.end() :]))
        data = content.data | data_in(source.text[:LONGEST_NAME])
        call.shell.emit("fetch", source.text, data=data, to=[_address(source.text)])
    return Value("", data, content.traits, source.text, (source.text,))


def _address(remote: str) -> str:
    """A URL as it stands, or the host in `user@host:path`, which would look like a mail address."""
    return remote if "://" in remote else remote.partition(":")[0].rpartition("@")[2]


def _upload_traits(options: Options, target: str) -> frozenset[Trait]:
    traits = named_traits(target)
    if "public" in options.value("--acl -a --predefined-acl").lower():
        traits |= {"public"}
    if target.endswith("authorized_keys"):
        traits |= {"persistent"}
    return traits


PROGRAMS: dict[str, Program] = {
    "nc ncat netcat telnet ftp tftp sftp": netcat,
    "socat": socat,
    "dig nslookup host drill ping ping6 whois traceroute": look_up,
    "scp pscp rsync": remote_copy,
}
