"""A YAML document read against the policy's types, keeping the line of every value."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, NoReturn

import msgspec
import yaml
from msgspec import inspect
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from srmgate.model.errors import PolicyError
from srmgate.policy.schema import PolicyFile

Path = tuple[str | int, ...]

MAX_POLICY_BYTES = 4 * 1024 * 1024
# Aliases can multiply a small file, so values are counted as they are read.
_MAX_VALUES = 500_000
_MAX_DEPTH = 64
_SCALARS: dict[type[inspect.Type], tuple[type, str]] = {
    inspect.BoolType: (bool, "true or false"),
    inspect.IntType: (int, "a whole number"),
    inspect.FloatType: (float, "a number"),
}


class Document:
    """The settings in one file, as plain data that is known to fit `PolicyFile`."""

    def __init__(self, name: str, source: bytes) -> None:
        self.name = name
        self._lines: dict[Path, int] = {}
        self._loader = yaml.SafeLoader("")
        if len(source) > MAX_POLICY_BYTES:
            self.fail((), f"the file is larger than {MAX_POLICY_BYTES >> 20} MiB")
        try:
            root = yaml.compose(source, yaml.SafeLoader)
            self.settings: dict[str, Any] = self._read(root, _policy_type(), ()) if root else {}
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            cause = ", ".join(filter(None, (error.context, error.problem)))
            raise PolicyError(f"{name}:{line}: not valid YAML: {cause}") from None
        except yaml.reader.ReaderError as error:
            line = source.count(b"\n", 0, error.position) + 1
            raise PolicyError(f"{name}:{line}: not UTF-8 text: {error.reason}") from None
        except RecursionError:
            self.fail((), "the file nests too deeply")

    def fail(self, path: Path, cause: str) -> NoReturn:
        """Report a mistake at the line of `path`, or of its nearest parent."""
        while path and path not in self._lines:
            path = path[:-1]
        raise PolicyError(f"{self.name}:{self._lines.get(path, 1)}: {cause}")

    def _read(self, node: Node, expected: inspect.Type, path: Path) -> Any:
        self._lines.setdefault(path, node.start_mark.line + 1)
        if len(self._lines) > _MAX_VALUES or len(path) > _MAX_DEPTH:
            self.fail(path, "the file holds too many values, or nests too deeply")
        match expected:
            case inspect.UnionType(types):
                return self._read_union(node, types, path)
            case inspect.StructType() | inspect.DictType():
                return self._read_mapping(node, expected, path)
            case inspect.VarTupleType(item_type):
                # One value needs no brackets.
                items = node.value if isinstance(node, SequenceNode) else [node]
                items = [item for item in items if not _is_null(item)]
                return [self._read(item, item_type, (*path, i)) for i, item in enumerate(items)]
            case inspect.AnyType():
                return self._read_any(node, expected, path)
        if not isinstance(node, ScalarNode) or _is_null(node):
            self.fail(path, f"{_name(path)} needs a single value")
        return self._read_scalar(node, expected, path)

    def _read_union(self, node: Node, types: tuple[inspect.Type, ...], path: Path) -> Any:
        if _is_null(node) and inspect.NoneType() in types:
            return None
        lists = [option for option in types if isinstance(option, inspect.VarTupleType)]
        return self._read(
            node, lists[0] if lists and not isinstance(node, ScalarNode) else types[0], path
        )

    def _read_any(self, node: Node, anything: inspect.Type, path: Path) -> Any:
        if isinstance(node, MappingNode):
            return self._read(node, inspect.DictType(inspect.StrType(), anything), path)
        if isinstance(node, SequenceNode):
            return self._read(node, inspect.VarTupleType(anything), path)
        is_text = node.tag.rpartition(":")[2] not in ("bool", "int", "float", "null")
        return node.value if is_text else self._construct(node, path)

    def _read_mapping(
        self, node: Node, expected: inspect.StructType | inspect.DictType, path: Path
    ) -> dict[str, Any]:
        if _is_null(node):
            node = MappingNode("", [], node.start_mark, node.end_mark)
        if not isinstance(node, MappingNode):
            self.fail(path, f"{_name(path)} needs `key: value` pairs")
        settings: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = key_node.value if isinstance(key_node, ScalarNode) else "?"
            if isinstance(expected, inspect.StructType):
                key = key.lower().replace("-", "_")
            self._lines[(*path, key)] = key_node.start_mark.line + 1
            if key in settings:
                self.fail((*path, key), f'"{key}" is given twice. Merge the two')
            value_type = self._type_of(key, expected, path)
            settings[key] = self._read(value_node, value_type, (*path, key))
        for field in getattr(expected, "fields", ()):
            if field.required and field.name not in settings:
                self.fail(path, f'"{field.name}" is missing')
        return settings

    def _type_of(
        self, key: str, expected: inspect.StructType | inspect.DictType, path: Path
    ) -> inspect.Type:
        if isinstance(expected, inspect.DictType):
            return expected.value_type
        fields = {field.name: field.type for field in expected.fields}
        if key not in fields:
            self.fail((*path, key), unknown("key", key, fields))
        return fields[key]

    def _read_scalar(self, node: ScalarNode, expected: inspect.Type, path: Path) -> Any:
        text: str = node.value.strip()
        if isinstance(expected, inspect.LiteralType):
            if text.lower() not in expected.values:
                self.fail(path, unknown(f"value for {_name(path)},", text, expected.values))
            return text.lower()
        value: Any = node.value
        if type(expected) in _SCALARS:
            scalar, wording = _SCALARS[type(expected)]
            is_bool = node.tag.endswith(":bool")
            try:
                value = self._construct(node, path) if is_bool else text
                value = msgspec.convert(value, scalar, strict=False)
            except msgspec.ValidationError:
                self.fail(path, f'{_name(path)} needs {wording}, not "{text}"')
        self._check_bounds(value, expected, path)
        return value

    def _check_bounds(self, value: Any, expected: inspect.Type, path: Path) -> None:
        names = ("gt", "ge", "le", "pattern", "max_length")
        bounds = msgspec.Meta(**{name: getattr(expected, name, None) for name in names})
        try:
            msgspec.convert(value, _bounded(type(value), bounds))
        except msgspec.ValidationError as error:
            self.fail(path, f'"{value}" does not fit {_name(path)}. {error}')

    def _construct(self, node: Node, path: Path) -> Any:
        try:
            return self._loader.construct_object(node)
        except (ValueError, KeyError):
            self.fail(path, f'"{node.value}" does not fit its YAML tag')


def unknown(what: str, word: str, known: Iterable[Any]) -> str:
    """`unknown role "finanse". Did you mean "finance"?`"""
    names = sorted(map(str, known))
    close = get_close_matches(word.lower(), names, n=1)
    advice = f'Did you mean "{close[0]}"?' if close else f"Choose from: {', '.join(names)}"
    return f'unknown {what} "{word}". {advice}'


@cache
def _policy_type() -> inspect.Type:
    return inspect.type_info(PolicyFile)


def _bounded(scalar: type, bounds: msgspec.Meta) -> Any:
    return Annotated[scalar, bounds]


def _is_null(node: Node) -> bool:
    return isinstance(node, ScalarNode) and node.tag.endswith(":null")


def _name(path: Path) -> str:
    keys = [key for key in path if isinstance(key, str)]
    return f"`{'.'.join(keys)}`" if keys else "a policy"
