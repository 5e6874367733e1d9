"""Where a command's input comes from and its output goes."""

from collections.abc import Sequence

from tree_sitter import Node

from srmgate.analyze.shell.expansion import Expander
from srmgate.analyze.shell.flow import NOTHING, Shell, Value, join
from srmgate.analyze.shell.programs.sockets import connect, socket_host
from srmgate.analyze.shell.source import DOCUMENT, HERE_STRING


class Redirects:
    """The redirects of one command. Its inputs are read at once, as bash opens them first."""

    def __init__(self, shell: Shell, expand: Expander, nodes: Sequence[Node], stdin: Value) -> None:
        self.stdin = stdin
        self.arguments: list[Value] = []
        """Arguments written after a redirect, which tree-sitter makes children of the redirect."""
        self._shell = shell
        self._expand = expand
        self._outputs: list[tuple[str, str]] = []
        for node in nodes:
            self._open(node.children)

    def _open(self, parts: list[Node]) -> None:
        descriptor = self._expand.text(parts.pop(0)) if parts[0].is_named else ""
        operator = parts[0].type
        values = [word for part in parts[1:] for word in self._expand.words(part)]
        if len(values) > 1 and self._expand.is_descriptor(parts[-1]):
            values.pop()
        if not values or operator.endswith("&-"):
            self.arguments += values
            return
        target, *more = values
        self.arguments += more
        if host := socket_host(target.text):
            self.stdin = join([self.stdin, connect(self._shell, host)])
        if operator == "<<<":
            self.stdin = join(values, " ")
        elif operator == "<&":
            self.stdin = join([self.stdin, self._shell.notes.get("socket", NOTHING)])
        elif operator != "<":
            self._outputs.append((descriptor + operator, target.text))
        elif not host:
            self.stdin = self._input(target)

    def _input(self, target: Value) -> Value:
        mark, rest = target.text[:1], target.text[1:]
        if mark == HERE_STRING:
            return target.with_text(rest)
        return self._expand.document(rest) if mark == DOCUMENT else self._shell.read(target)

    def deliver(self, output: Value) -> Value:
        """Write the command's output where it was sent, and give what is still printed."""
        printed = output
        for operator, path in self._outputs:
            if operator.endswith("&") and (path.isdecimal() or path == "-"):
                continue
            if host := socket_host(path):
                self._shell.send(output, [host])
            elif operator[0] == "2":
                self._shell.write(path, NOTHING, append=">>" in operator)
            else:
                self._shell.write(path, output, append=">>" in operator)
                printed = NOTHING
        return printed
