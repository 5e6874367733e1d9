"""JavaScript source, translated into Python's syntax tree so that one tracer follows both.

Only what the tracer needs is kept: names, strings, arrays, objects, assignments and calls. Any
other construct becomes a set of its parts, whose value carries the data of them all.
"""

import ast
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

from tree_sitter import Node

from srmgate.analyze.code.foreign import run_foreign
from srmgate.analyze.code.tracer import Tracer, is_worth_parsing
from srmgate.analyze.grammar import Grammar
from srmgate.analyze.shell.escapes import unescape_c
from srmgate.analyze.shell.flow import NOTHING, Invocation, Value
from srmgate.text.patterns import deferred

# The grammar would take these for letters, but in JavaScript they end a line, and so a comment.
_LINE_SEPARATORS = str.maketrans("\u2028\u2029", "\n\n")
_CODE_POINT = deferred(r"\\u\{([0-9a-fA-F]{1,5})\}")
_FUNCTIONS = ("arrow_function", "function_expression")
_WRAPPERS = (
    "parenthesized_expression",
    "await_expression",
    "template_substitution",
    "spread_element",
)
_NAMES = ("identifier", "this", "import", "shorthand_property_identifier")
_KEYS = ("property_identifier", "string", "number")
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}


def run_javascript(call: Invocation, source: str) -> Value:
    """Record the effects of the code, and give what it may print."""
    if not is_worth_parsing(call, source):
        return NOTHING
    raw = source.translate(_LINE_SEPARATORS).encode("utf-8", "replace")
    root = _grammar().parse(raw)
    if root is None:
        # It may well be TypeScript.
        return run_foreign(call, source)
    statements = (_Translator(raw).run(node) for node in _one_by_one(root))
    return Tracer(call, source, interpreter=("node", "-e")).run(statements)


def _one_by_one(parent: Node) -> Iterator[Node]:
    """A node's children. `Node.children` would keep every one alive, with all that is below it."""
    cursor = parent.walk()
    has_next = cursor.goto_first_child()
    while has_next and cursor.node:
        yield cursor.node
        has_next = cursor.goto_next_sibling()


@cache
def _grammar() -> Grammar:
    """Loaded at its first use, since most processes never see JavaScript."""
    import tree_sitter_javascript

    return Grammar(tree_sitter_javascript.language())


class _Translator:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._translated: dict[int, ast.expr] = {}

    def run(self, root: Node) -> ast.expr:
        # Children before parents, with no recursion: a long sum is a very deep tree.
        order, waiting = [], [root]
        while waiting:
            order.append(node := waiting.pop())
            waiting += _parts(node) if node.type != "string" else ()
        for node in reversed(order):
            translate = _TRANSLATIONS.get(node.type, _Translator._other)
            self._translated[node.id] = translate(self, node)
        return self._translated[root.id]

    def _text(self, node: Node | None) -> str:
        return self._source[node.start_byte : node.end_byte].decode() if node else ""

    def _of(self, node: Node | None) -> ast.expr:
        return self._translated[node.id] if node else ast.Constant(None)

    def _field(self, node: Node, name: str) -> ast.expr:
        return self._of(node.child_by_field_name(name))

    def _other(self, node: Node) -> ast.expr:
        parts = [self._of(part) for part in _parts(node)]
        if node.type in _NAMES:
            return ast.Name(self._text(node), ast.Load())
        if node.type in _CONSTANTS:
            return ast.Constant(_CONSTANTS[node.type])
        return parts[0] if node.type in _WRAPPERS and len(parts) == 1 else ast.Set(parts)

    def _number(self, node: Node) -> ast.expr:
        with suppress(ValueError):
            return ast.Constant(int(self._text(node), 0))
        return ast.Constant(None)

    def _string(self, node: Node) -> ast.expr:
        text = self._text(node)
        text = text[1:-1] if node.type == "string" else text
        text = _CODE_POINT.sub(lambda point: chr(int(point[1], 16)), text.replace("\\\n", ""))
        return ast.Constant(unescape_c(text.replace("\\/", "/").replace("\\`", "`")))

    def _template(self, node: Node) -> ast.expr:
        return ast.JoinedStr([self._of(part) for part in _parts(node)])

    def _array(self, node: Node) -> ast.expr:
        return ast.List([self._of(part) for part in _parts(node)], ast.Load())

    def _object(self, node: Node) -> ast.expr:
        keys: list[ast.expr | None] = []
        values = []
        for part in _parts(node):
            is_pair = part.type == "pair"
            key = part.child_by_field_name("key") if is_pair else part
            has_key = part.type in _NAMES or (is_pair and key and key.type in _KEYS)
            keys.append(ast.Constant(self._text(key).strip("'\"")) if has_key else None)
            values.append(self._field(part, "value") if is_pair and has_key else self._of(part))
        return ast.Dict(keys, values)

    def _member(self, node: Node) -> ast.expr:
        name = self._text(node.child_by_field_name("property"))
        return ast.Attribute(self._field(node, "object"), name, ast.Load())

    def _subscript(self, node: Node) -> ast.expr:
        owner, index = self._field(node, "object"), self._field(node, "index")
        if isinstance(index, ast.Constant) and isinstance(index.value, str):
            return ast.Attribute(owner, index.value, ast.Load())
        return ast.Subscript(owner, index, ast.Load())

    def _binary(self, node: Node) -> ast.expr:
        left, right = self._field(node, "left"), self._field(node, "right")
        is_sum = self._text(node.child_by_field_name("operator")) == "+"
        return ast.BinOp(left, ast.Add(), right) if is_sum else ast.Set([left, right])

    def _call(self, node: Node) -> ast.expr:
        function = self._field(node, "constructor" if node.type == "new_expression" else "function")
        given = node.child_by_field_name("arguments")
        # A tagged template, such as sql`…`, passes its text to the tag.
        parts = [] if given is None else _parts(given) if given.type == "arguments" else [given]
        if not parts or parts[-1].type not in _FUNCTIONS:
            return ast.Call(function, [self._of(part) for part in parts], [])
        # A callback's parameters get the call's result, as in `readFile(path, (error, text) => …)`.
        *others, callback = parts
        result = ast.Call(function, [self._of(part) for part in others], [])
        listed = callback.child_by_field_name("parameters")
        last = _parts(listed)[-1:] if listed else [callback.child_by_field_name("parameter")]
        return ast.Set([self._bound(last[0] if last else None, result), self._of(callback)])

    def _assignment(self, node: Node) -> ast.expr:
        is_declaration = node.type == "variable_declarator"
        target = node.child_by_field_name("name" if is_declaration else "left")
        place, value = self._of(target), self._field(node, "value" if is_declaration else "right")
        if isinstance(place, ast.Attribute):
            place.ctx = ast.Store()
            return ast.NamedExpr(place, value)  # type: ignore[arg-type]
        if not isinstance(place, ast.Name):
            # A pattern's default values, and an index, may make calls of their own.
            return ast.Set([self._bound(target, value), place])
        is_sum = node.type == "augmented_assignment_expression"
        return self._bound(target, ast.BinOp(place, ast.Add(), value) if is_sum else value)

    def _loop(self, node: Node) -> ast.expr:
        item = ast.Set([self._field(node, "right")])
        return ast.Set(
            [self._bound(node.child_by_field_name("left"), item), self._field(node, "body")]
        )

    def _import(self, node: Node) -> ast.expr:
        source = self._field(node, "source")
        module = ast.Call(ast.Name("require", ast.Load()), [source], [])
        clauses = [part for part in _parts(node) if part.type == "import_clause"]
        targets = [target for clause in clauses for target in _parts(clause)]
        targets = [_parts(each)[0] if each.type == "namespace_import" else each for each in targets]
        stored = _store("<module>", module)
        return ast.Set(
            [stored, *(self._bound(t, ast.Name("<module>", ast.Load())) for t in targets)]
        )

    def _bound(self, target: Node | None, value: ast.expr) -> ast.expr:
        """An assignment to a name, or to each name of a pattern such as `{a, b: c}`."""
        if target and target.type == "identifier":
            return _store(self._text(target), value)
        if not target or target.type not in ("object_pattern", "named_imports"):
            return value
        parts = [_store("<object>", value)]
        for part in _parts(target):
            names = [self._text(each) for each in _parts(part) or [part] if not each.child_count]
            if names:
                member = ast.Attribute(ast.Name("<object>", ast.Load()), names[0], ast.Load())
                parts.append(_store(names[-1], member))
        return ast.Set(parts)


def _store(name: str, value: ast.expr) -> ast.expr:
    return ast.NamedExpr(ast.Name(name, ast.Store()), value)


def _parts(node: Node) -> list[Node]:
    return [part for part in node.named_children if part.type != "comment"]


_TRANSLATIONS: dict[str, Callable[[_Translator, Node], ast.expr]] = {
    "number": _Translator._number,
    "string": _Translator._string,
    "string_fragment": _Translator._string,
    "escape_sequence": _Translator._string,
    "template_string": _Translator._template,
    "array": _Translator._array,
    "object": _Translator._object,
    "member_expression": _Translator._member,
    "subscript_expression": _Translator._subscript,
    "binary_expression": _Translator._binary,
    "call_expression": _Translator._call,
    "new_expression": _Translator._call,
    "variable_declarator": _Translator._assignment,
    "assignment_expression": _Translator._assignment,
    "augmented_assignment_expression": _Translator._assignment,
    "for_in_statement": _Translator._loop,
    "import_statement": _Translator._import,
}
