"""Scripts of literal words joined by `&&`, `||`, `;` or `|`: nine in ten of those agents write.

They need no parser. This module only saves time: the parser gives the same effects for every
script that is accepted here.
"""

import re

from srmgate.analyze.shell.flow import Shell, Value, join
from srmgate.analyze.shell.source import KEYWORDS

_LONGEST_SCRIPT = 4000

_RESERVED = "|".join(
    sorted([*KEYWORDS, "export", "declare", "local", "readonly", "typeset", "unset"])
)
_QUOTED = r""""(?:[^"$`\\\0]++|\\[^"$`\\\n\0])*+"|'(?:[^'$\0]++|\$(?!\{))*+'"""
_WORD = rf"(?!=)(?:[\w./:=,@%+~*^-]++|{_QUOTED})++"
_ERRORS_ELSEWHERE = ("2>&1", "2>/dev/null")
_COMMAND = (
    rf"(?!(?:{_RESERVED})\b)[\w./][\w./-]*+(?: ++(?:{'|'.join(_ERRORS_ELSEWHERE)}|{_WORD}))*+"
)
_SCRIPT = re.compile(rf"{_COMMAND} *+(?:(?:&&|\|\|?|;) *+{_COMMAND} *+){{0,20}}", re.ASCII)

# These cut up a script that `_SCRIPT` has accepted.
_COMMANDS = re.compile(r"""((?:[^'"&|;>]++|>&?|"[^"]*+"|'[^']*+')++)([&|;]*+)""")
_WORDS = re.compile(r"""(?:[^'" ]++|"[^"]*+"|'[^']*+')++""")
_PARTS = re.compile(r"""([^'"]++)|"([^"]*+)"|'([^']*+)'""")


def is_plain(script: str) -> bool:
    return len(script) <= _LONGEST_SCRIPT and bool(_SCRIPT.fullmatch(script))


def run_plain(shell: Shell, script: str, stdin: Value) -> Value:
    """Record the effects of a plain script, and give what it prints."""
    outputs, piped = [], stdin
    for command, separator in _COMMANDS.findall(script):
        piped = shell.run(_words(command), piped)
        if separator != "|":
            outputs.append(piped)
            piped = stdin
    return join(outputs)


def _words(command: str) -> list[Value]:
    is_quoted = "'" in command or '"' in command
    words = _WORDS.findall(command) if is_quoted else command.split()
    if ">" in command:
        words = [word for word in words if word not in _ERRORS_ELSEWHERE]
    return list(map(Value, map(_unquoted, words) if is_quoted else words))


def _unquoted(word: str) -> str:
    if "'" not in word:
        return word.replace('"', "")
    return "".join(map("".join, _PARTS.findall(word)))
