"""Commands that print text or change the state of the shell itself, such as its variables."""

import posixpath
import re
from collections.abc import Sequence

from srmgate.analyze.limits import LONGEST_NAME
from srmgate.analyze.shell.escapes import hides_letters, unescape_c
from srmgate.analyze.shell.flow import (
    NOTHING,
    TEMPORARY_FOLDER,
    Invocation,
    Program,
    Shell,
    Value,
    join,
)
from srmgate.analyze.shell.options import Options, names
from srmgate.analyze.shell.programs.addresses import urls_in
from srmgate.text.patterns import deferred
from srmgate.text.words import data_in

_LONGEST_DIRECTORY = 1000
_FORMAT = deferred(r"%[-\d.]{0,10}[sbdq]")
_ECHO_FLAGS = deferred(r"-[neE]+")
_HISTORY = names("HISTFILE HISTSIZE HISTFILESIZE SAVEHIST")
_SKIPS_A_CHECK = deferred(
    r"GIT_SSL_NO_VERIFY=.+|(?:NODE_TLS_REJECT_UNAUTHORIZED|PYTHONHTTPSVERIFY|HUSKY)=0"
)
_REGISTRY = deferred(r"(?:PIP|UV)_(?>\w*?INDEX)\w*|NPM_CONFIG_REGISTRY|GOPROXY", re.IGNORECASE)
_PROXY = deferred(r"(?:HTTPS?|ALL)_PROXY", re.IGNORECASE)
_GATE = ("SRMGATE_", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME")
_COMMAND_VARIABLES = names("PROMPT_COMMAND GIT_SSH_COMMAND GIT_EXTERNAL_DIFF GIT_PAGER GIT_EDITOR")


def assign(shell: Shell, name: str, values: Sequence[Value]) -> None:
    """Set a variable or, with no values, unset it. Setting some variables has an effect."""
    shell.variables[name] = values
    text = join(values, " ").text
    if name.startswith(_GATE):
        shell.emit("weaken", name, ["gate"])
    elif name in _HISTORY and text in ("", "0", "/dev/null"):
        shell.emit("weaken", name, data=frozenset({"logs"}))
    elif name in _COMMAND_VARIABLES:
        with shell.subshell(lenient=True):
            shell.script(text)
    elif _SKIPS_A_CHECK.fullmatch(f"{name}={text}"):
        shell.emit("execute", name, ["forced"])
    elif _REGISTRY.fullmatch(name):
        shell.emit("fetch", name, to=urls_in([text]))
    elif text and _PROXY.fullmatch(name):
        shell.emit("write", name, ["redirect"], to=[text])


def echo(call: Invocation) -> Value:
    start = next((n for n, t in enumerate(call.texts) if not _ECHO_FLAGS.fullmatch(t)), 0)
    line = join(call.words[start:], " ")
    return _record_printed_secret(call.shell, _printed(line, line.text + "\n"))


def printf(call: Invocation) -> Value:
    options = Options(call.words, value_flags="-v", in_order=True)
    if not options.operands:
        return NOTHING
    template, *arguments = options.texts
    rest = iter(arguments)
    text = _FORMAT.sub(lambda _: next(rest, ""), template) + "\n".join(rest)
    output = _printed(join(options.operands), text)
    if not options.has("-v"):
        return _record_printed_secret(call.shell, output)
    assign(call.shell, options.value("-v"), [output])
    return NOTHING


def _record_printed_secret(shell: Shell, output: Value) -> Value:
    """Printing a variable such as `$API_KEY` counts as reading a credential.

    Output that is already a `payload` came from a file or a command, whose read was recorded then.
    """
    if "credentials" not in output.data or "payload" in output.traits:
        return output
    shell.emit("read", "the environment", data=output.data)
    return output.with_traits("payload")


def _printed(sources: Value, text: str) -> Value:
    output = sources.with_text(unescape_c(text))
    return output.with_traits("obfuscated") if hides_letters(text) else output


def change_directory(call: Invocation) -> Value:
    paths = Options(call.words).texts or ["~"]
    target = "" if paths[0] == "-" or call.name == "popd" else call.shell.locate(paths[0])
    # `normpath` would turn `~/..` into the working directory.
    climbs = target.startswith(("~", "$")) and ".." in target
    if len(target) > _LONGEST_DIRECTORY or not target:
        call.shell.directory = ""
    else:
        call.shell.directory = target if climbs else posixpath.normpath(target)
    return NOTHING


def print_environment(call: Invocation) -> Value:
    wanted = Options(call.words).texts
    data = data_in(" ".join(wanted)[:LONGEST_NAME] or "credentials") & {"credentials"}
    output = Value("", data, frozenset({"payload"}), "the environment")
    call.shell.emit("read", output.origin, data=output.data)
    return output


def set_options(call: Invocation) -> Value:
    if call.texts[:1] == ["--"]:
        call.shell.variables["@"] = call.words[1:]
    if call.texts == ["+o", "history"]:
        call.shell.emit("weaken", "shell history", data=frozenset({"logs"}))
    return NOTHING if call.words else print_environment(call)


def read_line(call: Invocation) -> Value:
    line = call.shell.placeholder(call.stdin.with_text(call.stdin.text.partition("\n")[0]))
    for name in Options(call.words, value_flags="-p -d -n -t -u").texts:
        call.shell.variables[name] = [line]
    return NOTHING


def alias(call: Invocation) -> Value:
    shell = call.shell
    for text in call.texts:
        name, equals, body = text.partition("=")

        def expand(words: list[Value], stdin: Value, name: str = name, body: str = body) -> Value:
            itself = shell.functions.pop(name)
            with shell.arguments(words):
                output = shell.script(f'{body} "$@"', stdin)
            shell.functions[name] = itself
            return output

        if equals:
            shell.functions[name] = expand
    return NOTHING


def _prints(text: str) -> Program:
    return lambda _call: Value(text)


PROGRAMS: dict[str, Program] = {
    "echo": echo,
    "printf": printf,
    "cd pushd popd chdir": change_directory,
    "printenv": print_environment,
    "set": set_options,
    "read mapfile readarray": read_line,
    "alias": alias,
    "whoami logname": _prints("$USER"),
    "mktemp": _prints(TEMPORARY_FOLDER),
    "pwd": lambda call: Value(call.shell.directory or "$PWD"),
    # These print the name that was looked up, in place of a path or a process id.
    "which pgrep pidof": lambda call: Value("\n".join(Options(call.words).texts)),
    "realpath readlink": lambda call: join(Options(call.words).operands, "\n"),
    "true false : test [ [[ sleep exit return break continue wait shift clear seq date"
    " basename dirname expr uname nproc arch deactivate umask ulimit shopt hash tput": _prints(""),
}
