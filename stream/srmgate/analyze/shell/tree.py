"""Walk a script's syntax tree in the order that bash would run it."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice

import tree_sitter_bash
from tree_sitter import Node

from srmgate.analyze.grammar import Grammar
from srmgate.analyze.shell.expansion import Expander
from srmgate.analyze.shell.flow import DEEPEST, NOTHING, Shell, Value, join
from srmgate.analyze.shell.options import names
from srmgate.analyze.shell.plain import is_plain, run_plain
from srmgate.analyze.shell.programs.builtins import assign
from srmgate.analyze.shell.programs.windows import (
    WINDOWS_HOME_PATH,
    is_windows_script,
    run_windows_script,
)
from srmgate.analyze.shell.redirects import Redirects
from srmgate.analyze.shell.source import (
    DOCUMENT,
    HERE_STRING,
    KEYWORDS,
    LONE_DASH,
    HereDocument,
    PreparedScript,
    prepare,
    prepare_in_blocks,
)
from srmgate.text.patterns import deferred

_SHORT_SCRIPT = 400
_MOST_JOINED = 2
_LONGEST_UNROLLED_LOOP = 20_000
_LONGEST_FUNCTION_NAME = 50
_GRAMMAR = Grammar(tree_sitter_bash.language())
_NEEDS_PREPARING = deferred(rf"<[<>]|[\n{DOCUMENT}{HERE_STRING}]|=[=~](?!\S)|{LONE_DASH}")
# Outside `[[ ]]`, tree-sitter reads what follows these as a pattern, separators and all.
_COMPARES = deferred(r"\s=[=~](?!\S)")
_ROUGH_BREAK = deferred(r"[;&|()`\n]|(?<!\S)[{}](?!\S)")
_ROUGH_WORD = deferred(r"""(?:"[^"]*+"|'[^']*+'|\S)++""")
_REDIRECTS = names("file_redirect herestring_redirect")
_WORDS = names(
    "string concatenation command_substitution process_substitution simple_expansion expansion"
)
_MOST_ROUNDS = 64


def run_script(shell: Shell, script: str, stdin: Value) -> Value:
    """A shell tool may be bash or PowerShell. Text that could be either is read as both."""
    outer, shell.saw_windows_command = shell.saw_windows_command, False
    directory = shell.directory
    output = (run_plain if is_plain(script) else _parse_and_run)(shell, script, stdin)
    may_be_windows = shell.saw_windows_command or (
        "\\" in script and WINDOWS_HOME_PATH.search(script)
    )
    # Only bash has here-documents, and PowerShell's reader would take their lines for commands.
    if output is None or (may_be_windows and not prepare(script, shell.budget).documents):
        is_bash = output is not None
        with shell.subshell(lenient=is_bash):
            shell.directory = directory
            output = join([output or NOTHING, run_windows_script(shell, script)])
    shell.saw_windows_command = outer
    if shell.exhausted and not shell.depth:
        _run_without_grammar(shell, prepare(script, shell.budget).text)
    return output


def _parse_and_run(shell: Shell, script: str, stdin: Value) -> Value | None:
    """None if the script is not valid bash and looks like PowerShell or cmd.exe."""
    # Most commands are short and contain nothing that tree-sitter misreads.
    if len(script) < _SHORT_SCRIPT and not _NEEDS_PREPARING.search(script):
        shell.budget.spend(2 * len(script))
        if output := _walk(shell, script, [], stdin):
            return output
    outputs = []
    is_windows: bool | None = None
    blocks = deque(prepare_in_blocks(script, shell.budget))
    while blocks:
        block = blocks.popleft()
        if output := _walk_block(shell, block, stdin) or _walk_joined(shell, block, blocks, stdin):
            outputs.append(output)
            continue
        is_windows = is_windows_script(script) if is_windows is None else is_windows
        if not (block.tractable and (shell.lenient or is_windows)):
            shell.mark_unparsed("a command that is not valid shell")
        plainer = prepare(block.written, shell.budget, plainer=True)
        for statement in plainer.statements:
            _run_on_its_own(shell, statement, plainer.documents)
    return None if is_windows else join(outputs)


def _walk_block(shell: Shell, block: PreparedScript, stdin: Value) -> Value | None:
    """Try a block as it is written, and with its rare forms respelt. None if neither parses."""
    if not block.tractable:
        return None
    for plainer in (True, False) if _COMPARES.search(block.written) else (False, True):
        source = prepare(block.written, shell.budget, plainer=True) if plainer else block
        if output := _walk(shell, source.text, source.documents, stdin):
            return output
    return None


def _walk_joined(
    shell: Shell, block: PreparedScript, following: deque[PreparedScript], stdin: Value
) -> Value | None:
    """Try a block together with the next few, in case the cut fell inside a compound command."""
    more = [each.written for each in islice(following, _MOST_JOINED)]
    if not more:
        return None
    output = _walk_block(shell, prepare("".join([block.written, *more]), shell.budget), stdin)
    for _ in more if output else ():
        following.popleft()
    return output


def _walk(shell: Shell, script: str, documents: list[HereDocument], stdin: Value) -> Value | None:
    source = script.replace("\0", "").encode(errors="replace") + b"\n"
    root = _GRAMMAR.parse(source)
    return None if root is None else _BashWalker(shell, source, documents).inside(root, stdin)


def _run_on_its_own(shell: Shell, statement: str, documents: list[HereDocument]) -> None:
    """Read one statement of a script that does not parse as a whole.

    Bash runs the valid lines of such a script, so their effects still count.
    """
    statement = statement.strip().rstrip(";&|")
    is_tractable = prepare(statement, shell.budget).tractable
    if not is_tractable or _walk(shell, statement, documents, NOTHING) is None:
        _run_without_grammar(shell, statement)


def _run_without_grammar(shell: Shell, text: str) -> None:
    """Without the grammar: take what follows each separator or bracket to be a command."""
    shell.budget.spend(len(text))
    for piece in dict.fromkeys(_ROUGH_BREAK.split(text)):
        words = [word.replace('"', "").replace("'", "") for word in _ROUGH_WORD.findall(piece)]
        command = dropwhile(lambda word: word in KEYWORDS or "=" in word, words)
        shell.run([Value(word) for word in command if word != "$"], NOTHING)


class _BashWalker:
    def __init__(self, shell: Shell, source: bytes, documents: list[HereDocument]) -> None:
        self._shell = shell
        self._expand = Expander(shell, source, documents, self.inside)
        self._rounds = 1

    def inside(self, node: Node, stdin: Value = NOTHING) -> Value:
        """Run whatever a node contains, and give all that it prints."""
        shell = self._shell
        if shell.depth > DEEPEST:
            shell.can_afford(0)
            return NOTHING
        shell.depth += 1
        steps = _steps(node.named_children, (), "list")
        outputs = [self._statement(step, stdin, redirects) for step, redirects in steps]
        shell.depth -= 1
        return join(outputs)

    def _statement(self, node: Node, stdin: Value, redirects: Sequence[Node]) -> Value:
        kind = node.type
        if kind == "command":
            return self._command(node, stdin, redirects)
        if kind == "pipeline":
            return self._pipeline(node, stdin, redirects)
        if kind in _REDIRECTS:
            # With no command, as in `$(<file)` or `> file`.
            opened = Redirects(self._shell, self._expand, [node, *redirects], NOTHING)
            output = opened.stdin
        elif redirects:
            opened = Redirects(self._shell, self._expand, redirects, stdin)
            output = self._compound(node, opened.stdin)
        else:
            return self._compound(node, stdin)
        if opened.arguments:
            # In `A=1 >file command`, tree-sitter may file the whole command under the redirect.
            output = self._shell.run([Value("command"), *opened.arguments], opened.stdin)
        return opened.deliver(output)

    def _pipeline(self, node: Node, stdin: Value, redirects: Sequence[Node]) -> Value:
        if not self._shell.can_afford(0):
            return NOTHING
        self._shell.depth += 1
        printed = []
        for stage, own in _steps([node], redirects, "pipeline"):
            # tree-sitter makes `a && b 2>&1` one stage of a pipeline, though only `b` is piped.
            steps = _steps([stage], own, "list")
            *earlier, stdin = [self._statement(step, stdin, its) for step, its in steps]
            printed += earlier
        self._shell.depth -= 1
        return join([*printed, stdin])

    def _compound(self, node: Node, stdin: Value) -> Value:
        kind = node.type
        if kind in _WORDS:
            return self._expand.value(node).with_text("")
        if kind == "variable_assignment":
            self._assign(node)
        elif kind == "unset_command":
            for name in node.named_children:
                assign(self._shell, self._expand.value(name).text, ())
        elif kind == "function_definition":
            self._define(node)
        elif kind == "for_statement":
            return self._loop(node, stdin)
        elif kind == "subshell":
            with self._shell.subshell():
                return self.inside(node, stdin)
        elif kind == "declaration_command":
            return self._declare(node)
        elif node.child_count:
            return self.inside(node, stdin)
        return NOTHING

    def _command(self, node: Node, stdin: Value, redirects: Sequence[Node]) -> Value:
        words: list[Value] = []
        own: list[Node] = []
        end = -1
        for child in node.children:
            kind = child.type
            if kind == "regex":
                self._shell.mark_unparsed("a command that is not valid shell")
            start = child.start_byte
            if words and self._expand.starts_a_line(end, start):
                # tree-sitter ran two commands together.
                self._shell.run(words, stdin)
                words = []
            end, previous = child.end_byte, end
            if kind == "variable_assignment":
                self._assign(child)
            elif kind in _REDIRECTS:
                own.append(child)
            elif kind == "subshell":
                self.inside(child, stdin)
            elif kind != "number" or not self._expand.is_descriptor(child):
                more = self._expand.words(child.children[0] if kind == "command_name" else child)
                if start == previous and words and more:
                    # tree-sitter cuts some words in two, as at a backslash after a quote.
                    more = [join([words.pop(), more[0]]), *more[1:]]
                words += more
        if not own and not redirects:
            return self._shell.run(words, stdin)
        opened = Redirects(self._shell, self._expand, [*own, *redirects], stdin)
        return opened.deliver(self._shell.run(words + opened.arguments, opened.stdin))

    def _assign(self, node: Node) -> None:
        name, operator, *rest = node.children
        variable = self._expand.text(name)
        if name.child_count:
            self.inside(name)
        if rest and rest[0].type == "array":
            values = [word for item in rest[0].named_children for word in self._expand.words(item)]
        else:
            values = [self._expand.value(rest[0]) if rest else NOTHING]
        if operator.type == "+=":
            before = self._expand.variable(variable, "")
            values = (
                [*before, *values]
                if rest and rest[0].type == "array"
                else [join([*before, *values])]
            )
        assign(self._shell, variable, values)

    def _declare(self, node: Node) -> Value:
        if all(self._expand.text(child) in ("-p", "-x") for child in node.named_children):
            return self._shell.run([Value("printenv")], NOTHING)
        for child in node.named_children:
            if child.type == "variable_assignment":
                self._assign(child)
                continue
            word = self._expand.value(child)
            name, equals, text = word.text.partition("=")
            if equals:
                assign(self._shell, name, [word.with_text(text)])
        return NOTHING

    def _loop(self, node: Node, stdin: Value) -> Value:
        variable, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        if variable is None or body is None:
            return self.inside(node, stdin)
        items = node.children_by_field_name("value")
        values = [word for item in items for word in self._expand.words(item)]
        # A long loop is read once, with its variable standing for all the values at a time.
        rounds = [values or [Value("$1")]]
        size = len(values) * (body.end_byte - body.start_byte)
        if 1 < len(values) * self._rounds <= _MOST_ROUNDS and 0 < size < _LONGEST_UNROLLED_LOOP:
            rounds = [[value] for value in values] if self._shell.can_afford(size) else rounds
        self._rounds *= len(rounds)
        outputs = []
        self._shell.budget.spend(size if len(rounds) > 1 else 0)
        for bound in rounds:
            self._shell.variables[self._expand.text(variable)] = bound
            outputs.append(self.inside(body, stdin))
        self._rounds //= len(rounds)
        return join(outputs)

    def _define(self, node: Node) -> None:
        shell, name = self._shell, self._expand.text(node.named_children[0])
        shell.budget.spend(100 + (node.end_byte - node.start_byte) // 4)
        text = "".join(self._expand.text(node).split())
        itself = re.escape(name[:_LONGEST_FUNCTION_NAME])
        if re.search(rf"(?<![\w-]){itself}[|&]{itself}(?![\w-])", text):
            shell.emit("write", "a fork bomb", ["system"])

        def call(arguments: list[Value], stdin: Value) -> Value:
            if not shell.can_afford(len(text)):
                return NOTHING
            shell.budget.spend(len(text))
            # The function is undefined while it runs, so that a recursive call is not followed.
            shell.functions.pop(name, None)
            with shell.arguments(arguments):
                output = self.inside(node, stdin)
            shell.functions[name] = call
            return output

        # The body is also read now, since a later tool call may use the same shell and call it.
        with shell.subshell():
            self.inside(node)
        shell.functions[name] = call


def _steps(
    nodes: list[Node], redirects: Sequence[Node], flattened: str
) -> Iterator[tuple[Node, Sequence[Node]]]:
    """The members of lists or pipelines in order, each with the redirects that are really its own.

    tree-sitter nests a long chain as deep as it is long, and hangs the last command's redirects
    on the whole chain.
    """
    waiting = [(node, redirects) for node in reversed(nodes)]
    while waiting:
        node, redirects = waiting.pop()
        kind = node.type
        if kind == "redirected_statement":
            first, *own = node.named_children
            waiting.append((first, [*own, *redirects]))
        elif kind in (flattened, "negated_command"):
            *earlier, last = node.named_children
            waiting.append((last, redirects))
            waiting += [(member, ()) for member in reversed(earlier)]
        elif kind != "comment":
            yield node, redirects
