"""Follow names, strings and data through a syntax tree, and record what its calls do.

Every statement is read once, in the order in which it is written, as if it ran.
"""

import ast
import json
from collections.abc import Iterable

from msgspec.structs import replace

from srmgate.analyze.code.calls import MODULES, environment_variable, interpret
from srmgate.analyze.code.clients import CLIENT_WORDS
from srmgate.analyze.code.operands import (
    LONGEST_BUILT_TEXT,
    NO_OPERAND,
    UNKNOWN,
    CodeCall,
    Operand,
    Source,
    merged,
    or_unknown,
)
from srmgate.analyze.code.web import navigate
from srmgate.analyze.limits import LONGEST_IDENTIFIER, LONGEST_NAME
from srmgate.analyze.shell.flow import Invocation, Value, join
from srmgate.text.patterns import Rare, deferred

# Code that mentions none of these can make no call that we know, and need not be parsed.
_MAY_HAVE_EFFECTS = Rare(
    r"\b(?:os|subprocess|shutil|pathlib|Path|open|requests|httpx|urllib3?|socket|smtplib|pty|exec"
    r"|eval|evaluate|execute\w*|read_\w+|to_\w+|sql|query|urlopen|__import__|importlib|aiohttp"
    r"|HTTPS?Connection|fetch|axios|fs|\w+Sync|child_process|Deno|Bun|bun|zx|execa|\w+Storage"
    rf"|cookieStore|storage_?[sS]tate|WebSocket|{CLIENT_WORDS})\b"
    r"|\b(?:require|import|Function|goto|\w*cookies) ?\(|\bfrom ?[\"']|\.(?:env|cookie|stdin)\b"
)
_CALLS_THE_GATE = Rare(
    r"\b(?:from|import)\s+srmgate\b|\bsrmgate\.(?:actions|control|verdicts)\b|\bgate\.sock\b"
)
_GLOBAL_OBJECTS = ("window", "globalThis")
_FORMAT_MARK = deferred(r"%(?:\(\w+\))?[sdr]")
_IMPORTING = ("__import__", "importlib.import_module", "require", "import")
_ENVIRONMENTS = ("os.environ", "process.env", "Bun.env", "Deno.env")
_ENVIRONMENT = Value("", frozenset({"credentials"}), frozenset({"payload"}), "the environment")
_BROWSER_STORES = ("document.cookie", "localStorage", "sessionStorage", "cookieStore")
_LEAVES = (ast.Name, ast.Constant, ast.Import, ast.ImportFrom)


def is_worth_parsing(call: Invocation, source: str) -> bool:
    """Whether the source may have effects. If so, this charges the budget for reading it."""
    if not source:
        return False
    if _CALLS_THE_GATE.occurs_in(source):
        call.shell.emit("execute", "srmgate", ["gate"])
    if not _MAY_HAVE_EFFECTS.occurs_in(source) or not call.shell.can_afford(len(source)):
        return False
    call.shell.budget.spend(3 * len(source))
    return True


class Tracer:
    def __init__(self, call: Invocation, source: str, interpreter: tuple[str, str]) -> None:
        self._shell, self._stdin = call.shell, call.stdin
        self._source, self._interpreter = Source(source), interpreter
        self._operands: dict[ast.AST, Operand] = {}
        self._variables: dict[str, Operand] = {}
        self._printed: list[Operand] = []

    def run(self, statements: Iterable[ast.AST]) -> Value:
        """Record the effects of the code, and give what it may print."""
        for statement in statements:
            # Children before parents, with no recursion: a long sum is a very deep tree.
            order, waiting = [], [statement]
            while waiting:
                order.append(node := waiting.pop())
                waiting += _children(node)
            for node in reversed(order):
                if isinstance(node, ast.expr):
                    self._operands[node] = self._evaluate(node)
                else:
                    self._bind(node)
            # Objects that stay alive make the garbage collector's work grow faster than the code.
            self._operands.clear()
        return merged(self._printed)

    def _bind(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            self._variables |= {n.asname: Operand(name=n.name) for n in node.names if n.asname}
        elif isinstance(node, ast.ImportFrom):
            for each in node.names:
                name = f"{node.module}.{each.name}"
                self._variables[each.asname or each.name] = Operand(name=name)
        elif isinstance(node, ast.Assign):
            for target in node.targets:
                self._assign(target, self._operands[node.value])
        elif isinstance(node, ast.AnnAssign) and node.value:
            self._assign(node.target, self._operands[node.value])
        elif isinstance(node, ast.AugAssign):
            before = self._variables.get(self._operands[node.target].name, NO_OPERAND)
            self._assign(node.target, self._binary(node.op, before, self._operands[node.value]))
        elif isinstance(node, ast.withitem) and node.optional_vars:
            self._assign(node.optional_vars, self._operands[node.context_expr])

    def _assign(self, target: ast.expr, operand: Operand) -> None:
        if isinstance(target, ast.Attribute) and target.attr in ("src", "href", "location"):
            navigate(self._shell, operand.value)
        if not isinstance(target, ast.Name | ast.Attribute):
            return
        name = self._operands[target].name
        if name == "location":
            navigate(self._shell, operand.value)
        # `os = load("os")` is still most likely the module that its name says.
        is_module = name in MODULES and operand.name.partition(".")[0] not in MODULES
        keeps_its_name = is_module or not operand.name
        self._variables[name] = replace(operand, name=name) if keeps_its_name else operand

    def _evaluate(self, node: ast.expr) -> Operand:
        match node:
            case ast.Constant():
                return _constant(node.value)
            case ast.Name():
                return self._named(node.id, node.ctx, NO_OPERAND)
            case ast.Attribute():
                return self._member(self._operands[node.value], node.attr, node.ctx)
            case ast.Call():
                return self._call(node)
            case ast.Dict():
                return self._object(node)
            case ast.BinOp():
                return self._binary(node.op, self._operands[node.left], self._operands[node.right])
            case ast.NamedExpr():
                self._assign(node.target, self._operands[node.value])
                return self._operands[node.value]
        parts = [self._operands[c] for c in ast.iter_child_nodes(node) if c in self._operands]
        return self._compound(node, parts)

    def _compound(self, node: ast.expr, parts: list[Operand]) -> Operand:
        match node:
            case ast.List() | ast.Tuple():
                return Operand(merged(parts), items=tuple(parts))
            case ast.Await() | ast.FormattedValue():
                return parts[0]
            case ast.JoinedStr():
                return self._concatenated(parts)
            case ast.Subscript():
                owner, key = parts[0], parts[1].value.text
                if owner.name in _ENVIRONMENTS:
                    return Operand(environment_variable(key))
                return owner.fields.get(key) or Operand(merged(parts), owner.name)
        return Operand(merged(parts))

    def _named(self, name: str, context: ast.expr_context, owner: Operand) -> Operand:
        """A variable or an attribute, by its dotted name."""
        if isinstance(context, ast.Store):
            return Operand(name=name)
        if name in _BROWSER_STORES:
            if name == "document.cookie":
                self._shell.emit("read", name, data=_ENVIRONMENT.data)
            return Operand(replace(_ENVIRONMENT, origin=name), name)
        if name in _ENVIRONMENTS:
            return Operand(_ENVIRONMENT, name)
        if name in ("sys.stdin", "process.stdin"):
            return Operand(self._stdin, name)
        return self._variables.get(name) or Operand(owner.value.with_text(""), name)

    def _member(self, owner: Operand, attribute: str, context: ast.expr_context) -> Operand:
        is_global = owner.name in _GLOBAL_OBJECTS
        name = attribute if is_global else f"{owner.name}.{attribute}"[-LONGEST_NAME:]
        if owner.name in _ENVIRONMENTS and attribute.isupper():
            return Operand(environment_variable(attribute))
        if attribute in owner.fields and isinstance(context, ast.Load):
            return owner.fields[attribute]
        return self._named(name, context, owner)

    def _binary(self, operator: ast.operator, left: Operand, right: Operand) -> Operand:
        if left.items and isinstance(operator, ast.Add):
            self._shell.budget.spend(len(left.items) + len(right.items))
            return Operand(merged([left, right]), items=left.items + (right.items or (right,)))
        if isinstance(operator, ast.Mod) and len(left.value.text) < LONGEST_BUILT_TEXT:
            self._shell.budget.spend(len(left.value.text) // 32)
            return Operand(
                merged([left, right]).with_text(_FORMAT_MARK.sub(UNKNOWN, left.value.text))
            )
        if isinstance(operator, ast.Add | ast.Div) and (left.value.text or right.value.text):
            return self._concatenated([left, right], "/" if isinstance(operator, ast.Div) else "")
        return Operand(merged([left, right]))

    def _concatenated(self, parts: list[Operand], separator: str = "") -> Operand:
        values = [or_unknown(self._copied(part)) for part in parts if part.literal != ""]
        return Operand(join(values, separator))

    def _copied(self, operand: Operand) -> Value:
        """A value to put into a longer text. To bound the work, a very long one is unknown."""
        if len(operand.value.text) > LONGEST_BUILT_TEXT:
            return operand.value.with_text("")
        self._shell.budget.spend(len(operand.value.text) // 32)
        return operand.value

    def _object(self, node: ast.Dict) -> Operand:
        fields: dict[str, Operand] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            # JavaScript that is also valid Python has names for keys: `{method: "POST"}`.
            name = key and (self._operands[key].value.text or self._operands[key].name)
            fields |= (
                {name[:LONGEST_IDENTIFIER]: self._operands[value]} if name else self._spread(value)
            )
        members = [f"{json.dumps(name)}: {self._as_json(each)}" for name, each in fields.items()]
        content = merged(self._operands[value] for value in node.values)
        return Operand(content.with_text(f"{{{', '.join(members)}}}"), fields=fields)

    def _spread(self, node: ast.expr) -> dict[str, Operand]:
        self._shell.budget.spend(len(self._operands[node].fields))
        return dict(self._operands[node].fields)

    def _as_json(self, operand: Operand) -> str:
        text = or_unknown(self._copied(operand)).text
        is_json = text.startswith("{") and (operand.fields or text == "{}")
        return text if is_json or isinstance(operand.literal, int) else json.dumps(text)

    def _call(self, node: ast.Call) -> Operand:
        name = self._operands[node.func].name
        arguments = [self._operands[argument] for argument in node.args]
        keywords: dict[str, Operand] = {}
        for given in node.keywords:
            operand = self._operands[given.value]
            keywords |= (
                {given.arg: operand} if given.arg else {"": operand} | self._spread(given.value)
            )
        if name in _IMPORTING and arguments:
            module = arguments[0].value.text[:LONGEST_NAME].rpartition(":")[2]
            return Operand(name=module.removesuffix("/promises"))
        if name == "getattr" and len(arguments) > 1:
            return self._member(arguments[0], arguments[1].value.text, ast.Load())
        if name in ("print", "console.log"):
            self._print(arguments)
        is_method = isinstance(node.func, ast.Attribute)
        owner = self._operands[node.func.value] if is_method else NO_OPERAND  # type: ignore[attr-defined]
        call = CodeCall(
            self._shell, self._source, self._interpreter, name, owner, arguments, keywords
        )
        return Operand(interpret(call), name)

    def _print(self, arguments: list[Operand]) -> None:
        self._printed += arguments
        if (shown := merged(arguments)).origin == _ENVIRONMENT.origin:
            self._shell.emit("read", shown.origin, data=shown.data)


def _children(node: ast.AST) -> Iterable[ast.AST]:
    """A node's parts, in the order in which they are read."""
    if isinstance(node, _LEAVES):
        return ()
    if isinstance(node, ast.Attribute | ast.Expr):
        return (node.value,)
    if isinstance(node, ast.Call):
        return (node.func, *node.args, *[each.value for each in node.keywords])
    if isinstance(node, ast.For | ast.AsyncFor):
        # The loop's variable carries the data of what it runs over.
        return [ast.Assign([node.target], ast.Set([node.iter])), *node.body, *node.orelse]
    return ast.iter_child_nodes(node)


def _constant(value: object) -> Operand:
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if isinstance(value, str):
        return Operand(Value(value), literal=value)
    if isinstance(value, int) and abs(value) < 10**18:
        return Operand(Value(json.dumps(value)), literal=value)
    return NO_OPERAND
