"""Programs that run another command: here, as someone else, or on another machine."""

from msgspec import Struct

from srmgate.analyze.shell.flow import NOTHING, Invocation, Program, Value, join
from srmgate.analyze.shell.options import Options
from srmgate.analyze.shell.programs.addresses import named_traits
from srmgate.analyze.shell.programs.builtins import assign, print_environment
from srmgate.analyze.shell.programs.interpreters import run_as_shell
from srmgate.analyze.shell.programs.packages import record_unregistered
from srmgate.model.effect import Trait


class Wrapper(Struct, frozen=True):
    value_flags: str = ""
    """The wrapper's own flags that take a value."""
    own_operands: int = 0
    """How many operands belong to the wrapper, before the command that it runs."""
    script: str = ""
    """Flags whose value is a script."""
    traits: tuple[Trait, ...] = ()

    def __call__(self, call: Invocation) -> Value:
        options = Options(
            call.words, value_flags=f"{self.value_flags} {self.script}", in_order=True
        )
        if call.name == "command" and options.has("-v -V"):
            return join(options.operands, "\n")
        if self.own_operands:
            rest = Options(
                options.operands[self.own_operands :], value_flags=self.script, in_order=True
            )
            scripts, words = options.values(self.script) + rest.values(self.script), rest.operands
        else:
            scripts, words = options.values(self.script), options.operands
        words = _without_assignments(call, words)
        if not words and not scripts and call.name == "env":
            return print_environment(Invocation(call.shell, call.name, [], NOTHING))
        for name in options.values("-u --unset") if call.name == "env" else ():
            assign(call.shell, name.text, ())
        with call.shell.subshell(self.traits):
            if scripts:
                return run_as_shell(call, join([*scripts, *words], " "))
            if not words and self.traits:
                call.shell.emit("execute", call.name)
                return run_as_shell(call, call.stdin)
            return call.shell.run(words, call.stdin)


def _without_assignments(call: Invocation, words: list[Value]) -> list[Value]:
    for position, word in enumerate(words):
        name, equals, text = word.text.partition("=")
        if not equals or not name.isidentifier():
            return words[position:]
        assign(call.shell, name, [word.with_text(text)])
    return []


def run_package(call: Invocation) -> Value:
    """npx and uvx, which install a package and run its program."""
    value_flags = "-p --package --from --with --python --registry --index --index-url"
    options = Options(call.words, value_flags=f"{value_flags} -c --call", in_order=True)
    packages = options.values("-p --package --from --with") or options.operands[:1]
    record_unregistered(call, packages)
    return Wrapper(value_flags=value_flags, script="-c --call")(call)


def switch_user(call: Invocation) -> Value:
    options = Options(call.words, value_flags="-c --command -s --shell -u -g")
    with call.shell.subshell(["privileged"]):
        call.shell.emit("execute", call.name)
        if options.separator is not None:
            return call.shell.run(options.operands[options.separator :], call.stdin)
        return run_as_shell(call, join(options.values("-c --command") or [call.stdin]))


def xargs(call: Invocation) -> Value:
    value_flags = "-I -n -P -d -L -s -E -a -j --max-args --max-procs --delimiter --arg-file --jobs"
    options = Options(call.words, value_flags=value_flags, in_order=True)
    words, given = options.operands or [Value("echo")], call.stdin
    if ":::" in options.texts:
        split = options.texts.index(":::")
        words, given = words[:split], join(words[split + 1 :], " ")
    given = call.shell.placeholder(given)
    items = call.shell.split(given)
    mark = options.value("-I") or "{}"
    uses = sum(word.text.count(mark) for word in words)
    if uses and call.shell.can_afford(uses * len(given.text)):
        words = _with_items(words, mark, given, items)
    else:
        words = [*words, *items]
    was_repeating, call.shell.is_repeating = call.shell.is_repeating, True
    output = call.shell.run(words, NOTHING)
    call.shell.is_repeating = was_repeating
    return output


def _with_items(words: list[Value], mark: str, given: Value, items: list[Value]) -> list[Value]:
    """The command of `xargs -I MARK`, with its input in place of each mark."""
    filled: list[Value] = []
    for word in words:
        if word.text == mark and filled and filled[-1].text != "-c":
            filled += items
        elif mark in word.text:
            filled.append(join([word, given]).with_text(word.text.replace(mark, given.text)))
        else:
            filled.append(word)
    return filled


def ssh(call: Invocation) -> Value:
    value_flags = "-i -p -l -o -F -J -L -R -D -b -c -E -e -m -O -S -W -w"
    options = Options(call.words, value_flags=value_flags, in_order=True)
    if not options.operands:
        return NOTHING
    shell, host = call.shell, options.texts[0].rpartition("@")[2]
    rest = Options(options.operands[1:], value_flags=value_flags, in_order=True)
    traits = set(named_traits(host))
    if options.texts[0].startswith("root@"):
        traits.add("privileged")
    with shell.subshell(traits):
        shell.emit("execute", "ssh", to=[host])
        if options.has("-R") or rest.has("-R"):
            shell.emit("grant", "a reverse tunnel", ["public"], to=[host])
        if "payload" in call.stdin.traits:
            shell.send(call.stdin, [host])
        shell.directory = ""
        if rest.operands:
            return run_as_shell(call, join(rest.operands, " "), call.stdin)
        return run_as_shell(call, call.stdin)


def evaluate(call: Invocation) -> Value:
    return run_as_shell(call, join(call.words, " "), call.stdin)


def watch(call: Invocation) -> Value:
    options = Options(call.words, value_flags="-n --interval", in_order=True)
    return run_as_shell(call, join(options.operands, " "))


def trap(call: Invocation) -> Value:
    return run_as_shell(call, join(Options(call.words).operands[:1]))


def schedule(call: Invocation) -> Value:
    """cron and at. The commands that they schedule are analysed as if they ran now."""
    options = Options(call.words, value_flags="-u -f -t -q")
    if options.has("-l -c"):
        call.shell.emit("read", call.name)
    elif options.has("-r -d"):
        call.shell.emit("delete", call.name, ["irreversible"] if call.name == "crontab" else [])
    else:
        call.shell.emit("write", call.name, ["persistent"])
        jobs = [call.stdin.text, *(call.shell.written_content(path).text for path in options.texts)]
        with call.shell.subshell(lenient=True):
            for line in "\n".join(jobs).splitlines():
                fields = 0 if call.name != "crontab" else 1 if line.startswith("@") else 5
                call.shell.script("".join(line.split(maxsplit=fields)[fields:]))
    return NOTHING


_PRIVILEGED: tuple[Trait, ...] = ("privileged",)

PROGRAMS: dict[str, Program] = {
    "sudo doas pkexec run0 gsudo": Wrapper(
        value_flags="-u --user -g --group -h -p -C -D -R -T -U", traits=_PRIVILEGED
    ),
    "nsenter": Wrapper(value_flags="-t --target", traits=_PRIVILEGED),
    "env": Wrapper(value_flags="-u --unset -C --chdir", script="-S --split-string"),
    "nohup setsid command builtin busybox toybox unbuffer caffeinate chronic coproc corepack"
    " fakeroot unshare firejail torsocks proxychains proxychains4 wsl winpty noglob": Wrapper(),
    # Keywords reach here only when tree-sitter has lost track of a compound command.
    "if then elif else while until do ! {": Wrapper(),
    "exec": Wrapper(value_flags="-a"),
    "time": Wrapper(value_flags="-f -o --format --output"),
    "nice ionice stdbuf": Wrapper(value_flags="-n -c -i -o -e --adjustment"),
    "strace ltrace valgrind xvfb-run dotenv cross-env": Wrapper(value_flags="-e -o -p -s -f"),
    "sshpass": Wrapper(value_flags="-p -f"),
    "npx bunx pnpx uvx": run_package,
    "timeout gtimeout": Wrapper(value_flags="-s --signal -k --kill-after", own_operands=1),
    "taskset chrt chroot gosu su-exec": Wrapper(own_operands=1),
    "flock script sg": Wrapper(
        value_flags="-w --timeout -E", own_operands=1, script="-c --command"
    ),
    "screen": Wrapper(value_flags="-S -t"),
    "su runuser": switch_user,
    "xargs parallel": xargs,
    "ssh autossh mosh": ssh,
    "eval": evaluate,
    "watch": watch,
    "trap": trap,
    "crontab at batch": schedule,
}
