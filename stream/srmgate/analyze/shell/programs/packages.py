"""Package managers: what they install, and from where."""

from srmgate.analyze.limits import LONGEST_IDENTIFIER, LONGEST_NAME, LONGEST_URL
from srmgate.analyze.shell.catalog import table_for
from srmgate.analyze.shell.flow import NOTHING, Invocation, Value
from srmgate.analyze.shell.options import Options, names
from srmgate.analyze.shell.programs.addresses import argument_urls, urls_in
from srmgate.analyze.shell.programs.unknown import read_subcommand
from srmgate.text.patterns import deferred

_FORGES = {
    "github": "github.com",
    "gist": "gist.github.com",
    "gitlab": "gitlab.com",
    "bitbucket": "bitbucket.org",
}
_TAKES_GITHUB_SHORTHAND = names("npm pnpm yarn npx pnpx bunx gh")
_OWNER_AND_REPOSITORY = deferred(r"\w[\w-]*+/[\w.-]++(?<!\.tgz)(?<!\.gz)(?<!\.js)(?:#.*)?")
# Programs whose names are more often those of a project's own scripts.
_ALSO_SCRIPT_NAMES = names("format history security migrate reboot shutdown")
_FORGE_SHORTHAND = deferred(rf"(?:^|@)({'|'.join(_FORGES)}):(\S+)")
_SSH_ADDRESS = deferred(r"(?:^|[@+ ])git@([\w.-]++):")
_NAMES_A_REGISTRY = deferred(r"index|registry|proxy|source|channel|mirror|repo|links")


def install(call: Invocation, options: Options, rest: list[Value]) -> Value:
    urls = argument_urls(call)
    first = len(options.operands) - len(rest)
    call.shell.emit("fetch", " ".join([call.name, *options.texts[:first][-1:]]), to=urls)
    packages = [
        package
        for position, package in enumerate(rest, first)
        if not _NAMES_A_REGISTRY.search(
            options.after_unknown_flag.get(position, "")[:LONGEST_IDENTIFIER]
        )
    ]
    record_unregistered(call, packages + options.values("--git --from --spec -r --requirement"))
    return NOTHING.processed()


def record_unregistered(call: Invocation, packages: list[Value]) -> None:
    """Record each package that comes from a URL or a git address rather than from a registry."""
    for package in packages:
        if address := _address(package.text[:LONGEST_URL], call.name):
            call.shell.emit("execute", f"{call.name} install", ["remote_code"], to=[address])


def _address(package: str, manager: str) -> str:
    if urls := urls_in([package]):
        url = urls[0].removeprefix("git+")
        return "" if url.startswith("file:") else url
    if forge := _FORGE_SHORTHAND.search(package):
        return f"https://{_FORGES[forge[1]]}/{forge[2]}"
    if ssh := _SSH_ADDRESS.search(package):
        return ssh[1]
    if manager in _TAKES_GITHUB_SHORTHAND and _OWNER_AND_REPOSITORY.fullmatch(package):
        return f"https://github.com/{package}"
    return ""


def run_script(call: Invocation, options: Options, rest: list[Value]) -> Value:
    """`yarn NAME` and `pnpm run NAME` start a project's script, or else an installed program."""
    if rest and table_for(rest[0].text) and rest[0].text not in _ALSO_SCRIPT_NAMES:
        start = next(n for n, word in enumerate(call.words) if word is rest[0])
        return call.shell.run(call.words[start:], call.stdin)
    call.shell.emit("execute", " ".join([call.name, *options.texts[:2]])[:LONGEST_NAME])
    read_subcommand(call, rest[:1])
    return call.stdin.processed()


READERS = {"install": install, "package-script": run_script}
