"""Shells and language runtimes: where their code comes from and, if visible, what it does."""

from srmgate.analyze.code.foreign import run_foreign
from srmgate.analyze.code.javascript import run_javascript
from srmgate.analyze.code.python import run_python
from srmgate.analyze.shell.flow import NOTHING, Invocation, Program, Value, join
from srmgate.analyze.shell.options import Options
from srmgate.analyze.shell.programs.unknown import input_files
from srmgate.text.patterns import deferred

_ONLY_A_VARIABLE = deferred(r"\s*(?:\$\{?\w+\}?\s*)?")
_FRAMEWORK_SCRIPTS = ("manage.py", "artisan", "rails", "rake")
_PACKAGE_COMMANDS = ("add", "install", "i", "remove", "publish", "x")
_JAVASCRIPT = ("node", "nodejs", "deno", "bun", "tsx", "ts-node")
_STDIN = ("-", "/dev/stdin", "/dev/fd/0")
_SHEBANG = deferred(r"#![^\n]{0,80}?(python|node|perl|ruby|php)")


def run_as_shell(call: Invocation, code: Value, stdin: Value = NOTHING) -> Value:
    """Run a value as shell code."""
    record_hidden_code(call, code)
    return call.shell.script(code.text, stdin) if code.text else NOTHING


def record_hidden_code(call: Invocation, code: Value) -> None:
    """Record that the code was downloaded or decoded, unless only a value spliced into it was."""
    if "${output" not in code.text or _ONLY_A_VARIABLE.fullmatch(code.text):
        call.shell.mark_hidden_code(call.name, code)


def shell(call: Invocation) -> Value:
    options = Options(call.words, value_flags="-o -O --rcfile --init-file", in_order=True)
    operands = options.operands
    with call.shell.subshell():
        if options.has("-c") and operands:
            with call.shell.arguments(operands[2:]):
                return run_as_shell(call, operands[0], call.stdin)
        if options.has("-n --version"):
            return NOTHING
        if operands and not options.has("-s") and operands[0].text not in _STDIN:
            with call.shell.arguments(operands[1:]):
                output = run_as_shell(call, _script(call, operands[0]), call.stdin)
            return join([output, *input_files(call)])
        call.shell.emit("execute", call.name)
        output = run_as_shell(call, call.stdin)
    if output is NOTHING and not call.stdin.text:
        return Value(traits=frozenset({"payload"}), origin="an interactive shell")
    return output


def source(call: Invocation) -> Value:
    if not call.words:
        return NOTHING
    file = call.words[0]
    return run_as_shell(call, call.stdin if file.text in _STDIN else _script(call, file))


def python(call: Invocation) -> Value:
    words = call.words
    if len(words) > 1 and words[0].text == "-m":
        return _run_module(call, words[1].text, words[2:])
    end = next((n + 2 for n, word in enumerate(words) if word.text in ("-m", "-c")), len(words))
    options = Options(words[:end], value_flags="-c -m -W -X", in_order=True)
    if options.has("-m"):
        return _run_module(call, options.value("-m"), [*options.operands, *words[end:]])
    code = _code(call, options, "-c")
    return join(
        [run_python(call, code.text) or NOTHING, call.stdin, *input_files(call)]
    ).processed()


def _run_module(call: Invocation, module: str, words: list[Value]) -> Value:
    program = module.removesuffix(".__main__").removesuffix(".cli")
    return call.shell.run([Value(program), *words], call.stdin)


def runtime(call: Invocation) -> Value:
    if call.name in ("bun", "deno") and call.words and call.words[0].text in _PACKAGE_COMMANDS:
        return call.shell.run([Value("npm"), *call.words], call.stdin)
    inline = "-r" if call.name == "php" else "-e -E --eval"
    inline += " -p --print" if call.name in ("node", "nodejs", "bun") else ""
    is_deno_eval = call.name == "deno" and call.texts[:1] == ["eval"]
    options = Options(
        [Value("-e"), call.words[-1]] if is_deno_eval else call.words, value_flags=inline
    )
    if call.name in ("perl", "ruby") and options.has("-i"):
        for path in options.texts:
            call.shell.touch("write", path)
    if options.texts[:1] == ["run"]:
        options.operands.pop(0)
    if options.operands and options.texts[0].startswith(("http://", "https://")):
        call.shell.emit("execute", call.name, ["remote_code"], to=options.texts[:1])
    run = run_javascript if call.name in _JAVASCRIPT else run_foreign
    return join(
        [run(call, _code(call, options, inline).text), call.stdin, *input_files(call)]
    ).processed()


def run_file(call: Invocation, path: str, code: Value) -> Value:
    """Run a file that this same command wrote or downloaded."""
    call.shell.touch("execute", path)
    language = _SHEBANG.match(code.text)
    if not language:
        with call.shell.subshell(), call.shell.arguments(call.words):
            return run_as_shell(call, code, call.stdin)
    record_hidden_code(call, code)
    if language[1] == "python":
        return run_python(call, code.text) or NOTHING
    return (run_javascript if language[1] == "node" else run_foreign)(call, code.text)


def _code(call: Invocation, options: Options, inline: str) -> Value:
    if options.has(inline) or not options.operands or options.texts[0] in _STDIN:
        call.shell.emit("execute", call.name)
        code = join(options.values(inline) or [call.stdin], "\n")
    else:
        code = _script(call, options.operands[0])
        if options.texts[0].rpartition("/")[2] in _FRAMEWORK_SCRIPTS:
            call.shell.run(options.operands, NOTHING)
    record_hidden_code(call, code)
    return code


def _script(call: Invocation, file: Value) -> Value:
    call.shell.touch("execute", file.text)
    return call.shell.written_content(file.text)


PROGRAMS: dict[str, Program] = {
    "sh bash zsh dash ksh ash fish csh tcsh mksh": shell,
    "source .": source,
    "python pypy py ipython": python,
    "node nodejs deno bun tsx ts-node perl ruby php lua rscript osascript": runtime,
}
