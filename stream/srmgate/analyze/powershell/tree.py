"""Walk a PowerShell script's syntax tree, following the values that the script spells out."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

from tree_sitter import Node

from srmgate.analyze.limits import LONGEST_IDENTIFIER
from srmgate.analyze.powershell.cmdlets import lines, run_command
from srmgate.analyze.powershell.dotnet import call_method
from srmgate.analyze.powershell.parameters import Argument, Parameters, is_parameter
from srmgate.analyze.powershell.syntax import parse
from srmgate.analyze.shell.flow import DEEPEST, NOTHING, Shell, Value, join
from srmgate.analyze.shell.options import names
from srmgate.analyze.shell.programs.builtins import assign
from srmgate.analyze.shell.programs.sockets import connect
from srmgate.text.patterns import deferred
from srmgate.text.words import data_in

_MOST_PARAMETERS = 32
_STATEMENT_BREAK = deferred(r"[;|&(){}\n]")
_ROUGH_WORD = deferred(r""""([^"]*+)"|'([^']*+)'|(\S++)""")
_ESCAPE = deferred(r'`(.)|"(")', re.DOTALL)
_FORMAT_FIELD = deferred(r"\{(\d{1,2})[^{}]{0,20}\}")
_DECLARATION = deferred(r"\(([^{]*+)")
_PARAMETER_NAME = deferred(r"\$(?!true|false)(\w+)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_READ_ONLY = {"$home": "$HOME", "$true": "$true", "$false": "$false", "$null": "$null"}
_PATH_PROPERTIES = names("fullname path pspath name")
_TEXT = names(
    "generic_token command_parameter command_name simple_name path_command_name_token"
    " integer_literal real_literal type_literal stop_parsing"
)
_SEPARATORS = names("command_argument_sep comment command_invocation_operator")
# A node of another type that has a single child only wraps it.
_NEVER_A_WRAPPER = _TEXT | names(
    "command variable expandable_string_literal expandable_here_string_literal"
)


def run_powershell(shell: Shell, script: str) -> Value:
    if not shell.can_afford(len(script) + 20):
        return NOTHING
    shell.budget.spend(len(script) // 4)
    root, source = parse(script)
    if root is None:
        _run_without_grammar(shell, script)
        return NOTHING
    return join(_PowerShellWalker(shell, source).evaluate(root), "\n")


def _run_without_grammar(shell: Shell, script: str) -> None:
    """Read each piece of a script that does not parse, so that a grave command still counts."""
    if not shell.lenient:
        shell.mark_unparsed("a command that is not valid PowerShell")
    shell.budget.spend(len(script))
    for piece in dict.fromkeys(_STATEMENT_BREAK.split(script)):
        words = [Value("".join(parts)) for parts in _ROUGH_WORD.findall(piece)]
        if words:
            run_command(shell, words[0], [[word] for word in words[1:]], NOTHING)


def _unwrapped(node: Node) -> Node:
    while node.child_count == 1 and node.named_child_count and node.type not in _NEVER_A_WRAPPER:
        node = node.children[0]
    return node


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda found: found[2] or _CONTROLS.get(found[1], found[1]), text)


class _PowerShellWalker:
    def __init__(self, shell: Shell, source: bytes) -> None:
        self._shell = shell
        self._source = source
        self._functions: dict[str, Node] = {}
        self._splats: dict[str, list[Argument]] = {}
        """The arguments that `@name` stands for, after a hash table was assigned to `$name`."""
        self._last_entries: list[Argument] = []

    def evaluate(self, node: Node) -> Argument:
        """Run a statement or an expression, and give the values that it yields."""
        shell = self._shell
        shell.budget.spend(4)
        if shell.depth > DEEPEST and not shell.can_afford(0):
            return ()
        node = _unwrapped(node)
        if node.type in _TEXT:
            return (Value(self._text(node).replace("`", "")),)
        shell.depth += 1
        handler = _HANDLERS.get(node.type.replace("_argument_", "_"), _PowerShellWalker._children)
        values = handler(self, node)
        shell.depth -= 1
        return values

    def _text(self, node: Node) -> str:
        return self._between(node.start_byte, node.end_byte).strip()

    def _between(self, start: int, end: int) -> str:
        self._shell.budget.spend((end - start) // 64)
        return self._source[start:end].decode("utf-8", "replace")

    def _children(self, node: Node) -> Argument:
        return [value for child in node.named_children for value in self.evaluate(child)]

    def _word(self, node: Node) -> Value:
        return join(self.evaluate(node), " ")

    def _captured(self, node: Node) -> Argument:
        """Output that is used as a value. Where its text is unknown, a placeholder stands in."""
        values = self._children(node)
        return [value if value.text else self._shell.placeholder(value) for value in values]

    def _unknown(self, node: Node) -> Argument:
        """An expression that we do not compute. Its result still carries its operands' data."""
        result = join(self._children(node)).with_text("")
        operators = [
            self._text(c).lower() for c in node.children[:3] if c.end_byte - c.start_byte < 10
        ]
        builds_text = not {"-join", "-bxor", "[char]", "[char[]]"}.isdisjoint(operators)
        return (
            self._shell.placeholder(result.with_traits("obfuscated") if builds_text else result),
        )

    def _cast(self, node: Node) -> Argument:
        is_character = "char" in self._text(node.children[0]).lower()
        return self._unknown(node) if is_character else self.evaluate(node.children[-1])

    def _sum(self, node: Node) -> Argument:
        # A long sum nests as deeply as it is long, so it is unrolled rather than recursed into.
        operands = []
        while node.type.startswith("additive") and node.child_count > 1:
            operands.append(node.children[-1])
            node = _unwrapped(node.children[0])
        parts = [self.evaluate(operand) for operand in [node, *reversed(operands)]]
        if len(parts[0]) > 1:
            return [value for part in parts for value in part]
        return (join([join(part, " ") for part in parts]),)

    def _format(self, node: Node) -> Argument:
        template, fields = self._word(node.children[0]), self.evaluate(node.children[-1])
        texts = {str(number): field.text for number, field in enumerate(fields)}
        if not self._shell.can_afford(template.text.count("{") * len(join(fields).text)):
            return ()
        text = _FORMAT_FIELD.sub(lambda field: texts.get(field[1], ""), template.text)
        return (join([template, *fields]).with_text(text),)

    def _verbatim(self, node: Node) -> Argument:
        text = self._text(node)
        inner = text[2:-2].strip("\r\n") if text[0] == "@" else text[1:-1].replace("''", "'")
        return (self._shell.literal(inner),)

    def _interpolated(self, node: Node) -> Argument:
        raw = self._source[node.start_byte : node.end_byte]
        quote = 2 if "here" in node.type else 1
        position = node.end_byte - len(raw.lstrip()) + quote
        parts = []
        for child in node.named_children:
            if child.type in ("variable", "sub_expression", "braced_variable"):
                parts += [
                    Value(_unescape(self._between(position, child.start_byte))),
                    self._word(child),
                ]
                position = child.end_byte
        return (join([*parts, Value(_unescape(self._between(position, node.end_byte - quote)))]),)

    def _concatenated(self, node: Node) -> Argument:
        return (join([self._word(child) for child in node.named_children]),)

    def _variable_name(self, node: Node) -> str:
        """PowerShell's names ignore case. An environment variable is kept as bash would keep it."""
        scope, _, name = self._text(node)[1:].strip("{}").lower().rpartition(":")
        return name.upper() if scope == "env" else "$_" if name == "psitem" else f"${name}"

    def _variable(self, node: Node) -> Argument:
        shell, name = self._shell, self._variable_name(node)
        if name in _READ_ONLY:
            return (Value(_READ_ONLY[name]),)
        if name == "$pwd":
            return (Value(shell.directory or "$PWD"),)
        values = shell.variables.get(
            name[1:] if name.startswith("$output") and name[7:].isdecimal() else name
        )
        if values is not None and shell.can_afford(sum(len(value.text) + 1 for value in values)):
            return values
        if name[:1] == "$":
            return (Value(self._text(node)),)
        return (Value(f"$env:{name}", data_in(name[:LONGEST_IDENTIFIER]) & {"credentials"}),)

    def _assignment(self, node: Node) -> Argument:
        target, operator, *_, source = node.children
        target, source = _unwrapped(target), _unwrapped(source)
        while target.type == "cast_expression":
            target = _unwrapped(target.children[-1])
        values = [
            value if value.text else self._shell.placeholder(value)
            for value in self.evaluate(source)
        ]
        if target.type not in ("variable", "braced_variable"):
            self.evaluate(target)
            return ()
        name = self._variable_name(target)
        if self._text(operator) == "+=":
            values = [*self._variable(target), *values]
        if source.type == "hash_literal_expression":
            self._splats[name] = self._last_entries
        assign(self._shell, name, values)
        return ()

    def _hash_table(self, node: Node) -> Argument:
        """A hash table's value is its text as JSON, which is how a script most often sends one."""
        bodies = [body for body in node.named_children if body.type == "hash_literal_body"]
        entries = [e for body in bodies for e in body.named_children if e.type == "hash_entry"]
        pairs = [
            (self._word(e.named_children[0]).text, self.evaluate(e.named_children[-1]))
            for e in entries
        ]
        self._last_entries = [part for key, values in pairs for part in _as_arguments(key, values)]
        fields = {key: join(values, " ") for key, values in pairs}
        text = json.dumps({key: value.text for key, value in fields.items()})
        self._shell.budget.spend(len(text) // 8)
        return (join(list(fields.values())).with_text(text),)

    def _member(self, node: Node) -> Argument:
        owner, member = self.evaluate(node.children[0]), self._word(node.children[-1]).text
        if member.lower() in _PATH_PROPERTIES or node.type == "element_access":
            return owner
        return (self._shell.placeholder(join(owner).with_text("")),)

    def _method(self, node: Node) -> Argument:
        if node.child_count < 4:
            return self._children(node)
        return self._invoke(node.children[0], node.children[2], node.children[-1])

    def _invoke(self, owner: Node, name: Node, given: Node) -> Argument:
        target, method = join(self.evaluate(owner), "\n"), self._word(name).text.lower()
        lists = [
            child for child in given.named_children if child.type == "argument_expression_list"
        ]
        arguments = [self._word(each) for inner in lists for each in inner.named_children]
        return (self._shell.placeholder(call_method(self._shell, target, method, arguments)),)

    def _for_each(self, node: Node) -> Argument:
        """The body is read once, with the variable standing for all of the items at a time."""
        *_, variable, items, body = [c for c in node.named_children if c.type != "comment"]
        values = self.evaluate(items)
        self._shell.variables[self._variable_name(variable)] = lines(self._shell, values) or values
        return self.evaluate(body)

    def _define(self, node: Node) -> Argument:
        # The function's body is read now as well, since a later tool call may use the same
        # PowerShell session and call it.
        with self._shell.subshell():
            self._children(node)
        self._functions[self._text(node.named_children[0]).lower()] = node
        return ()

    def _call(self, name: str, arguments: Sequence[Argument]) -> Value:
        # The function is undefined while it runs, so that a recursive call is not followed.
        node = self._functions.pop(name)
        declared = _DECLARATION.search(self._text(node))
        parameters = _PARAMETER_NAME.findall(declared[1].lower()) if declared else []
        given = Parameters(arguments, " ".join(parameters[:_MOST_PARAMETERS]))
        for parameter in parameters[:_MOST_PARAMETERS]:
            if values := given.values(parameter):
                self._shell.variables[f"${parameter}"] = values
        output = join(self._children(node), "\n")
        self._functions[name] = node
        return output

    def _parameter(self, node: Node) -> Argument:
        """A declared parameter takes its default value, unless a call has given it one."""
        parts = {child.type: child for child in node.named_children}
        if "variable" in parts and "script_parameter_default" in parts:
            default = self.evaluate(parts["script_parameter_default"])
            self._shell.variables.setdefault(self._variable_name(parts["variable"]), default)
        return ()

    def _pipeline(self, node: Node) -> Argument:
        values: Argument = ()
        for stage in node.named_children:
            piped = join(values, "\n") if values else NOTHING
            if stage.type == "command":
                values = (self._command(stage, piped),)
            elif stage.type.startswith("redirection"):
                is_list = stage.type == "redirections"
                values = (self._redirect(stage.named_children if is_list else [stage], piped),)
            elif stage.type != "comment":
                values = self.evaluate(stage)
        return values

    def _lone_command(self, node: Node) -> Argument:
        return (self._command(node, NOTHING),)

    def _command(self, node: Node, stdin: Value) -> Value:
        shell = self._shell
        if stdin is not NOTHING:
            # A script block among the arguments runs at once, for all of the items at a time.
            shell.variables["$_"] = lines(shell, [stdin]) or [shell.placeholder(stdin)]
        head, *rest = [child for child in node.named_children if child.type not in _SEPARATORS]
        elements = [element for part in rest for element in part.named_children]
        name = self._word(head)
        arguments = self._arguments(elements)
        if name.text.lower() in self._functions:
            output = self._call(name.text.lower(), arguments)
        elif _unwrapped(head).type == "script_block_expression":
            output = name
        elif name.text.lower() == "new-object" and _is_socket(arguments):
            output = connect(shell, arguments[-1][0].text)
        else:
            output = run_command(shell, name, arguments, stdin)
        return self._redirect([each for each in elements if each.type == "redirection"], output)

    def _arguments(self, elements: list[Node]) -> list[Argument]:
        arguments: list[Argument] = []
        follows_colon = has_read_next = False
        for element, following in zip_longest(elements, elements[1:]):
            inner = _unwrapped(element)
            if element.type in _SEPARATORS or element.type == "redirection":
                follows_colon = self._text(element) == ":"
            elif inner.type == "member_access" and following and following.type == "argument_list":
                # Among a command's arguments, the grammar cuts a method call in two.
                arguments.append(self._invoke(inner.children[0], inner.children[-1], following))
                has_read_next = True
            elif has_read_next:
                has_read_next = False
            elif element.type == "stop_parsing":
                arguments += [[word] for word in self._shell.split(self._word(element))[1:]]
            elif inner.type == "variable" and self._text(element)[0] == "@":
                arguments += self._splats.get(
                    self._variable_name(element), [self._variable(element)]
                )
            elif follows_colon and arguments and is_parameter(arguments[-1]):
                arguments += _as_arguments(arguments.pop()[0].text[1:], self.evaluate(element))
            else:
                arguments.append(self.evaluate(element))
        return arguments

    def _redirect(self, redirections: list[Node], output: Value) -> Value:
        printed = output
        for redirection in redirections:
            if redirection.child_count > 1:
                operator = self._text(redirection.children[0])
                path = join(self.evaluate(redirection.children[-1])).text
                is_output = operator[0] in ">1*"
                self._shell.write(path, output if is_output else NOTHING, append=">>" in operator)
                printed = NOTHING if is_output else printed
        return printed


def _as_arguments(name: str, values: Argument) -> list[Argument]:
    """`-Name:VALUE`, or an entry of a hash table, as it would be written on a command line."""
    text = values[0].text if len(values) == 1 else ""
    if text == "$false":
        return []
    return [[Value(f"-{name}")]] if text == "$true" else [[Value(f"-{name}")], values]


def _is_socket(arguments: Sequence[Argument]) -> bool:
    is_client = any("tcpclient" in each[0].text.lower() for each in arguments[:2] if each)
    return is_client and len(arguments) > 1 and bool(arguments[-1])


_HANDLERS: dict[str, Callable[[_PowerShellWalker, Node], Argument]] = {
    kind: handler
    for kinds, handler in {
        "command": _PowerShellWalker._lone_command,
        "pipeline_chain": _PowerShellWalker._pipeline,
        "assignment_expression": _PowerShellWalker._assignment,
        "variable braced_variable": _PowerShellWalker._variable,
        "verbatim_string_characters verbatim_here_string_characters": _PowerShellWalker._verbatim,
        "expandable_string_literal expandable_here_string_literal": _PowerShellWalker._interpolated,
        "expandable_bareword path_command_name": _PowerShellWalker._concatenated,
        "concatenated_command_argument": _PowerShellWalker._concatenated,
        "parenthesized_expression sub_expression array_expression": _PowerShellWalker._captured,
        "additive_expression": _PowerShellWalker._sum,
        "format_expression": _PowerShellWalker._format,
        "cast_expression": _PowerShellWalker._cast,
        "comparison_expression bitwise_expression logical_expression": _PowerShellWalker._unknown,
        "expression_with_unary_operator range_expression": _PowerShellWalker._unknown,
        "multiplicative_expression": _PowerShellWalker._unknown,
        "hash_literal_expression": _PowerShellWalker._hash_table,
        "member_access element_access": _PowerShellWalker._member,
        "invocation_expression": _PowerShellWalker._method,
        "foreach_statement": _PowerShellWalker._for_each,
        "function_statement": _PowerShellWalker._define,
        "script_parameter": _PowerShellWalker._parameter,
    }.items()
    for kind in kinds.split()
}
