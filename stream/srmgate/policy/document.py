"""A YAML document read against the policy's types, keeping the line of every value."""

import re
from functools import cache
from typing import Any, NoReturn

import yaml
from msgspec import inspect
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from srmgate.model.errors import PolicyError
from srmgate.policy.scalars import items_in, read_scalar, unknown
from srmgate.policy.schema import PolicyFile

Path = tuple[str | int, ...]

MAX_POLICY_BYTES = 4 * 1024 * 1024
# Aliases can multiply a small file, so values are counted as they are read.
_MAX_VALUES = 500_000
_MAX_DEPTH = 64
_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")
_ADVICE = (
    (r"'\t'", "Use spaces, not tabs"),
    ("scanning an alias", "Put quotes around a value that starts with *"),
    ("'@'", "Put quotes around a value that starts with @"),
)


class Document:
    """The settings in one file, as plain data that is known to fit `PolicyFile`."""

    def __init__(self, name: str, source: bytes) -> None:
        self.name = name
        self._lines: dict[Path, int] = {}
        self._values = 0
        self._loader = yaml.SafeLoader("")
        if len(source) > MAX_POLICY_BYTES:
            self.fail((), f"the file is larger than {MAX_POLICY_BYTES >> 20} MiB")
        try:
            root = self._only_document(source)
            self.settings: dict[str, Any] = self._read(root, _policy_type(), ()) if root else {}
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            cause = ", ".join(filter(None, (error.context, error.problem)))
            cause += next((f". {advice}" for sign, advice in _ADVICE if sign in cause), "")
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

    def _only_document(self, source: bytes) -> Node | None:
        nodes = [node for node in yaml.compose_all(source, yaml.SafeLoader) if not _is_null(node)]
        if len(nodes) > 1:
            self._lines[()] = nodes[1].start_mark.line + 1
            self.fail((), "a second document starts here. Remove the `---` above it")
        return nodes[0] if nodes else None

    def _count(self, node: Node, path: Path) -> None:
        self._lines.setdefault(path, node.start_mark.line + 1)
        self._values += 1
        if self._values > _MAX_VALUES or len(path) > _MAX_DEPTH:
            self.fail(path, "the file holds too many values, or nests too deeply")
        if isinstance(node, ScalarNode) and _HALF_CHARACTER.search(node.value):
            self._lines[path] = node.start_mark.line + 1
            self.fail(path, "an escape names half of a character. Write the character itself")

    def _read(self, node: Node, expected: inspect.Type, path: Path) -> Any:
        self._count(node, path)
        match expected:
            case inspect.UnionType(types):
                return self._read_union(node, types, path)
            case inspect.StructType() | inspect.DictType():
                return self._read_mapping(node, expected, path)
            case inspect.VarTupleType(item_type):
                items = _items(node, item_type)
                return [self._read(item, item_type, (*path, i)) for i, item in enumerate(items)]
            case inspect.AnyType():
                return self._read_any(node, expected, path)
        if not isinstance(node, ScalarNode) or _is_null(node):
            self.fail(path, f"{_name(path)} needs a single value")
        try:
            return read_scalar(node.value, expected, _name(path))
        except ValueError as error:
            self.fail(path, str(error))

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
        pairs = self._pairs(node, isinstance(expected, inspect.StructType), path)
        settings = {
            key: self._read(value, self._type_of(key, expected, path), (*path, key))
            for key, value in pairs.items()
        }
        for field in getattr(expected, "fields", ()):
            if field.required and field.name not in settings:
                self.fail(path, f'"{field.name}" is missing')
        return settings

    def _pairs(self, node: Node, has_fixed_keys: bool, path: Path) -> dict[str, Node]:
        """A mapping's own pairs, over those that `<<` merges in."""
        self._count(node, path)
        if _is_null(node) or node.value == []:
            return {}
        if not isinstance(node, MappingNode):
            self.fail(path, f"{_name(path)} needs `key: value` pairs")
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key_node, value in node.value:
            self._count(key_node, path)
            if key_node.tag.endswith(":merge"):
                for other in value.value if isinstance(value, SequenceNode) else [value]:
                    merged = self._pairs(other, has_fixed_keys, path) | merged
                continue
            key = key_node.value if isinstance(key_node, ScalarNode) else "?"
            key = key.lower().replace("-", "_") if has_fixed_keys else key
            self._lines[(*path, key)] = key_node.start_mark.line + 1
            if key in own:
                self.fail((*path, key), f'"{key}" is given twice. Merge the two')
            own[key] = value
        return merged | own

    def _type_of(
        self, key: str, expected: inspect.StructType | inspect.DictType, path: Path
    ) -> inspect.Type:
        if isinstance(expected, inspect.DictType):
            return expected.value_type
        fields = {field.name: field.type for field in expected.fields}
        if key not in fields:
            self.fail((*path, key), unknown("key", key, fields))
        return fields[key]

    def _construct(self, node: Node, path: Path) -> Any:
        try:
            return self._loader.construct_object(node)
        except (ValueError, KeyError, IndexError):
            self.fail(path, f'"{node.value}" does not fit its YAML tag')


@cache
def _policy_type() -> inspect.Type:
    return inspect.type_info(PolicyFile)


def _items(node: Node, expected: inspect.Type) -> list[Node]:
    """The items of a list, which needs no brackets around one value or `a, b`."""
    items: list[Node] = []
    for item in node.value if isinstance(node, SequenceNode) else [node]:
        if not isinstance(item, ScalarNode):
            items.append(item)
        elif not _is_null(item):
            texts = items_in(item.value, expected)
            items += [ScalarNode(item.tag, text, item.start_mark) for text in texts]
    return items


def _is_null(node: Node) -> bool:
    return isinstance(node, ScalarNode) and node.tag.endswith(":null")


def _name(path: Path) -> str:
    keys = [key for key in path if isinstance(key, str)]
    return f"`{'.'.join(keys)}`" if keys else "a policy"
