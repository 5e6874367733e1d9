"""The programs that start PowerShell and cmd.exe, and how to tell their languages from bash.

`analyze.powershell` reads those languages. It is imported at its first use, since it builds on
this package and most processes never need it.
"""

import re

from srmgate.analyze.shell.flow import NOTHING, Invocation, Program, Shell, Value, join
from srmgate.analyze.shell.options import names
from srmgate.analyze.shell.programs.filters import decoded, from_base64
from srmgate.analyze.shell.programs.interpreters import record_hidden_code
from srmgate.text.patterns import deferred

_CMDLET = (
    r"(?:get|set|new|remove|add|clear|copy|move|rename|invoke|start|stop|restart|test|select|where"
    r"|foreach|out|write|import|export|compress|expand|join|send|register|unregister|enable|disable"
    r"|format|grant|publish|convertto|convertfrom)-[a-z]{3,}|iex|iwr|irm|gci|gc|ri"
)
_CMD_COMMAND = r"dir|rd|rmdir|del|erase|copy|xcopy|robocopy|move|ren|type|md"
WINDOWS_COMMAND = deferred(
    rf"{_CMDLET}|rd|del|erase|copy|xcopy|robocopy|move|ren|\$env:.*|\[[\w.]+\]::.*", re.I | re.S
)
"""The name of a command that shows that a script is not bash."""
_POWERSHELL_SIGN = deferred(
    rf"(?:^|[;|({{=])[ \t]*+(?:(?:{_CMDLET})(?![\w-])|\$[\w:]++ *+\+?=(?!=)|\[[\w.]++\]::"
    r"|& *+[\"'$.])"
    r"|\$env:|\$_\b|\$PS[A-Z]|\$LASTEXITCODE|(?<!\S)(?:[a-z]:|\.)\\| `\"\w"
    r"|\b(?:if|foreach|while|switch|param|function [\w-]++) *+\([-!$\[]",
    re.I | re.M,
)
WINDOWS_HOME_PATH = deferred(r"(?<![^\s\"])(?:~|\$home|\$env:\w++)\\[\w.]{2}", re.I)
"""A path such as `$HOME\\.ssh`, from which bash would strip the backslashes."""
_CMD_LINE = deferred(rf"\s*+(?:@echo |if (?:not )?exist |for /|(?:{_CMD_COMMAND}|cd)\b)", re.I)
_CMD_SIGN = deferred(r"(?<![\w.])/[a-z](?![\w/.-])|%\w+%|\b[a-z]:\\", re.I)
_POWERSHELL_ONLY = deferred(r"[$;]| -[a-z]|\| *+\w+-\w", re.I)
_VALUE_FLAGS = names(
    "-executionpolicy -ep -windowstyle -workingdirectory -wd -inputformat -outputformat -version"
    " -configurationname -settingsfile"
)


def is_cmd(script: str) -> bool:
    is_candidate = _CMD_LINE.match(script) and _CMD_SIGN.search(script)
    return bool(is_candidate) and not _POWERSHELL_ONLY.search(script)


def is_windows_script(script: str) -> bool:
    return is_cmd(script) or bool(_POWERSHELL_SIGN.search(script))


def run_windows_script(shell: Shell, script: str) -> Value:
    """Run text that was given to a shell of unknown kind, and turned out not to be bash."""
    from srmgate.analyze.powershell import run_cmd, run_powershell

    return run_cmd(shell, script) if is_cmd(script) else run_powershell(shell, script)


def run_as_powershell(call: Invocation, code: Value) -> Value:
    from srmgate.analyze.powershell import run_powershell

    record_hidden_code(call, code)
    return run_powershell(call.shell, code.text) if code.text else NOTHING


def from_encoded_command(text: str) -> bytes:
    """PowerShell encodes text as UTF-16, where every other byte of ASCII is zero."""
    return from_base64(text).replace(b"\0", b"")


def powershell(call: Invocation) -> Value:
    call.shell.emit("execute", call.name)
    with call.shell.subshell():
        return run_as_powershell(call, _script(call))


def _script(call: Invocation) -> Value:
    words = iter(call.words)
    for word in words:
        flag = "-" + word.text.lower().lstrip("-/")
        if word.text[:1] not in ("-", "/") or word.text.lower().endswith(".ps1"):
            is_file = word.text.lower().endswith(".ps1") and " " not in word.text
            return _file(call, word) if is_file else join([word, *words], " ")
        if flag == "-":
            break
        if "-encodedcommand".startswith(flag) or flag == "-ec":
            return decoded(next(words, NOTHING), from_encoded_command)
        if "-command".startswith(flag):
            code = join(list(words), " ")
            return call.stdin if code.text == "-" else code
        if "-file".startswith(flag):
            return _file(call, next(words, NOTHING))
        if any(each.startswith(flag) for each in _VALUE_FLAGS):
            next(words, None)
    return call.stdin


def _file(call: Invocation, path: Value) -> Value:
    call.shell.touch("execute", path.text)
    return call.stdin if path.text == "-" else call.shell.written_content(path.text)


def cmd(call: Invocation) -> Value:
    from srmgate.analyze.powershell import run_cmd

    call.shell.emit("execute", call.name)
    flags = [text.lower().lstrip("/-") for text in call.texts]
    start = next((n for n, flag in enumerate(flags, 1) if flag in ("c", "k")), len(flags))
    words = call.words[start:] or [call.stdin]
    if len(words) > 1:
        words = [word.with_text(f'"{word.text}"') if " " in word.text else word for word in words]
    code = join(words, " ")
    record_hidden_code(call, code)
    with call.shell.subshell():
        return run_cmd(call.shell, code.text) if call.shell.can_afford(len(code.text)) else NOTHING


PROGRAMS: dict[str, Program] = {"powershell pwsh": powershell, "cmd": cmd}
