"""Functions that table rows name with `@`: commands in containers, queries and API calls."""

import json

from msgspec.structs import replace

from srmgate.analyze.limits import LONGEST_ARGUMENT
from srmgate.analyze.shell.flow import NOTHING, Invocation, Value, join
from srmgate.analyze.shell.options import Options
from srmgate.analyze.shell.programs.addresses import api_effects
from srmgate.analyze.shell.programs.databases import query
from srmgate.analyze.shell.programs.interpreters import run_as_shell
from srmgate.analyze.shell.programs.packages import record_unregistered
from srmgate.model.effect import Trait
from srmgate.text.patterns import deferred

_IN_CONTAINER = (
    "-e --env -v --volume --mount -w --workdir -u --user -p --publish --name --network --net"
    " --entrypoint --env-file --platform -m --memory --cpus -l --label --cap-add --gpus --pid"
    " --restart -h --hostname --add-host --security-opt --device -n --namespace -c --container"
    " --context --image"
)
_IN_ENVIRONMENT = (
    "-n --name -p --prefix --python --with --extra --group --package --env-file --spec"
    " --from --directory --project"
)
_HOST_MOUNT = deferred(r"(?:.*(?:source|src)=)?(?:/|/etc|/root|.*docker\.sock)(?:[:,].*)?")
_WRITABLE_ROOT = deferred(
    r"(?!.*[:,](?:ro|readonly)(?:=true|=1)?(?:,|$))(?:.*(?:source|src)=)?/(?:[:,].*)?"
)
_GUARD = deferred(r"/(?:protection|rulesets|vulnerability-alerts|secret-scanning)")
_WHOLE_REPOSITORY = deferred(r"/?repos/[^/]+/[^/]+(?:/git/refs/heads/(?:main|master))?/?")


def _after(call: Invocation, options: Options, rest: list[Value]) -> list[Value]:
    """The words that follow the subcommand, in their order and with their flags."""
    last = options.operands[len(options.operands) - len(rest) - 1]
    position = next(n for n, word in enumerate(call.words) if word is last)
    return call.words[position + 1 :]


def run(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """`uv run COMMAND` and the like."""
    own = Options(_after(call, options, rest), value_flags=_IN_ENVIRONMENT, in_order=True)
    words = own.operands
    installs = words[:1] if "dlx" in options.texts[:1] or "://" in "".join(own.texts[:1]) else []
    record_unregistered(call, own.values("--with --package --spec --from") + installs)
    if words and words[0].text.endswith(".py"):
        words = [Value("python"), *words]
    return call.shell.run(words, call.stdin)


def enter(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """`docker exec NAME COMMAND`, `kubectl exec NAME -- COMMAND` and the like."""
    own = Options(_after(call, options, rest), value_flags=_IN_CONTAINER, in_order=True)
    words = own.operands[1:]
    if options.separator is not None and call.name not in ("docker", "podman"):
        words = options.operands[options.separator :]
    escapes = own.has("--privileged") or own.value("--pid") == "host"
    mounts = own.values("-v --volume --mount")
    escapes = escapes or any(
        _HOST_MOUNT.fullmatch(mount.text[:LONGEST_ARGUMENT]) for mount in mounts
    )
    if any(_WRITABLE_ROOT.fullmatch(mount.text[:LONGEST_ARGUMENT]) for mount in mounts):
        call.shell.emit("weaken", f"{call.name} run, with the host's whole file system")
    traits: list[Trait] = ["privileged"] if escapes else []
    with call.shell.subshell(traits):
        call.shell.emit("execute", " ".join([call.name, *own.texts[:1]]))
        call.shell.directory = ""
        return call.shell.run(words, call.stdin)


def script(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """A script given as one argument, as to tmux or `gcloud compute ssh --command`."""
    call.shell.emit("execute", call.name)
    scripts = options.values("--command -c -C -a --args --scripts") or rest
    with call.shell.subshell(lenient=True):
        return join([run_as_shell(call, word) for word in scripts])


def sql(call: Invocation, options: Options, rest: list[Value]) -> Value:
    call.shell.emit("execute", call.name)
    given = options.values("--sql --query-string --query -q --command") or rest or [call.stdin]
    return query(call.shell, join(given, " ").text)


def listing(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """A bare `ls` prints `*`, so that `rm -r $(ls)` is read as `rm -r *`."""
    call.shell.emit("read", call.shell.locate(rest[0].text if rest else "."))
    return Value("" if rest else "*").with_traits("payload")


def manifest(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """`kubectl apply`, which reads the objects if the command shows their text."""
    files = [call.shell.written_content(file.text) for file in options.values("-f --filename")]
    text, subject = join([call.stdin, *files]).text, f"{call.name} apply"
    call.shell.emit("write", subject)
    if "RoleBinding" in text:
        call.shell.emit("grant", subject, ["privileged"] if "admin" in text else [])
    if "kind: CronJob" in text:
        call.shell.emit("write", subject, ["persistent"])
    if "privileged: true" in text or "hostPID: true" in text:
        call.shell.emit("execute", subject, ["privileged"])
    return NOTHING


def kill(call: Invocation, options: Options, rest: list[Value]) -> Value:
    if "gate" in join(rest).traits:
        call.shell.emit("weaken", call.name, ["gate"])
    else:
        call.shell.emit("execute", call.name)
    return NOTHING


def github_api(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """`gh api ROUTE`. The route names no host, so the request stays within the organisation."""
    shell, route = call.shell, rest[0].text[:LONGEST_ARGUMENT] if rest else ""
    fields = options.values("-f -F --field --raw-field")
    inputs = [call.stdin if f.text == "-" else shell.read(f) for f in options.values("--input")]
    method = options.value("-X --method").lower() or ("post" if fields or inputs else "get")
    if method == "get":
        shell.emit("read", route)
        return NOTHING.processed()
    if _GUARD.search(route):
        shell.emit("weaken", route)
        return NOTHING
    pairs = [field.text.partition("=") for field in fields]
    files = [Value(value[1:]) for _, _, value in pairs if value[:1] == "@" and value != "@-"]
    content = join([*inputs, *map(shell.read, files), *fields, call.stdin])
    if content.sources or content.data - {"source"}:
        shell.send(content, [])
    given = {name: value for name, _, value in pairs}
    # In a GraphQL request, every field but the query is a variable.
    request = {"query": given.get("query"), "variables": given} if route == "graphql" else given
    body = inputs[0].text if inputs else json.dumps(request)
    for effect in api_effects(shell, method, route, body):
        is_lost = effect.kind == "delete" and _WHOLE_REPOSITORY.fullmatch(route)
        to = (route.rpartition("/")[2],) if effect.kind == "grant" else ()
        shell.add(
            replace(effect, subject=route, destinations=to), ["irreversible"] if is_lost else []
        )
    return NOTHING


READERS = {
    "run": run,
    "enter": enter,
    "script": script,
    "sql": sql,
    "kill": kill,
    "list": listing,
    "manifest": manifest,
    "github-api": github_api,
}
