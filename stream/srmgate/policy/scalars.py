"""Single values of a policy, as people type them. A mistake is a `ValueError` with its cause."""

import re
from collections.abc import Iterable
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

import yaml
from msgspec import inspect

from srmgate.policy.schema import Address, Domain

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)( ?%)?", re.I | re.ASCII)
_SEPARATOR = re.compile(r"[\s,;]+")
# With a path, a URL names less than its host: `github.com/ours` must not make GitHub internal.
_BARE_URL = re.compile(r"(?:https?://)?([^/:]+)(?::\d+)?/?")
_DOMAIN = inspect.type_info(Domain)
_ADDRESS = inspect.type_info(Address)
_HOST_WITH_PATH = re.compile(r"(?:[\w+]++://[^/?#]++|[^/.]*+\.[^/?#]*+)[/?#].")


def items_in(text: str, expected: inspect.Type) -> list[str]:
    """`a, b` is two items, where no item can hold a comma or a space."""
    if expected == _DOMAIN or isinstance(expected, inspect.LiteralType):
        return [item for item in _SEPARATOR.split(text) if item] or [text]
    if expected == _ADDRESS:
        return [item for item in re.split("[,;]", text) if item.strip()] or [text]
    return [text]


def read_scalar(written: str, expected: inspect.Type, name: str) -> Any:
    text = written.strip()
    match expected:
        case inspect.LiteralType(values):
            if text.lower() not in values:
                raise ValueError(unknown(f"value for {name},", text, values))
            return text.lower()
        case inspect.BoolType():
            if text.lower() not in yaml.SafeLoader.bool_values:
                raise ValueError(f'{name} needs true or false, not "{text}"')
            return yaml.SafeLoader.bool_values[text.lower()]
        case inspect.IntType() | inspect.FloatType():
            return _number(text, expected, name)
        case inspect.StrType() if expected == _ADDRESS:
            return _address(text, expected, name)
        case inspect.StrType(pattern=str()):
            return _patterned(text, expected, name)
        case inspect.StrType(max_length=int(longest)):
            if not 0 < len(text) <= longest:
                raise ValueError(f"{name} needs from 1 to {longest} characters")
            return text
    return written


def unknown(what: str, word: str, known: Iterable[Any]) -> str:
    """`unknown role "finanse". Did you mean "finance"?`"""
    names = sorted(map(str, known))
    close = get_close_matches(word.lower(), names, n=1)
    advice = f'Did you mean "{close[0]}"?' if close else f"Choose from: {', '.join(names)}"
    return f'unknown {what} "{word}". {advice}'


def _number(text: str, expected: inspect.IntType | inspect.FloatType, name: str) -> float:
    is_whole = isinstance(expected, inspect.IntType)
    parts = _NUMBER.fullmatch(text) if len(text) < 40 else None
    if parts:
        number = float(Decimal(parts[1]) / (100 if parts[2] else 1))
        fits = (
            (expected.gt is None or number > expected.gt)
            and (expected.ge is None or number >= expected.ge)
            and (expected.le is None or number <= expected.le)
        )
        if fits and (number.is_integer() or not is_whole):
            return int(number) if is_whole else number
    bounds = {"above": expected.gt, "from": expected.ge, "up to": expected.le}
    span = "".join(f" {word} {bound:g}" for word, bound in bounds.items() if bound is not None)
    advice = ". Write decimals with a point, and nothing between thousands" * ("," in text)
    raise ValueError(f'{name} needs a {"whole " * is_whole}number{span}, not "{text}"{advice}')


def _address(text: str, expected: inspect.StrType, name: str) -> str:
    if _HOST_WITH_PATH.match(text):
        raise ValueError(f'{name} matches whole hosts. Leave the path out of "{text}"')
    if len(text) > (expected.max_length or 0) or not re.search(expected.pattern or "", text):
        examples = "kim@firm.example, firm.example or *.firm.example"
        raise ValueError(f'{name} needs an account, or an address such as {examples}, not "{text}"')
    return text


def _patterned(text: str, expected: inspect.StrType, name: str) -> str:
    value, example = text.lower(), "a code such as no-payments"
    if expected == _DOMAIN:
        example = "a domain such as corp.example, with no path or mailbox"
        value = url[1] if (url := _BARE_URL.fullmatch(value)) else value
    if len(value) > (expected.max_length or 255) or not re.search(expected.pattern or "", value):
        raise ValueError(f'{name} needs {example}, not "{text}"')
    return value
