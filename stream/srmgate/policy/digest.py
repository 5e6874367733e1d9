"""A name for a policy's meaning: the same however its file spells or orders the settings."""

from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Struct

_encode = msgspec.json.Encoder(order="sorted").encode


def digest_of(settings: Any) -> str:
    return sha256(_encode(_canonical(settings))).hexdigest()[:16]


def _canonical(value: Any) -> Any:
    """Every list of a policy is a set. Defaults are left out, so a new setting renames nothing."""
    if isinstance(value, Struct):
        names, defaults = value.__struct_fields__, value.__struct_defaults__
        usual = dict(zip(reversed(names), reversed(defaults), strict=False))
        given = ((name, getattr(value, name)) for name in names)
        return {
            name: _canonical(each)
            for name, each in given
            if name not in usual or each != usual[name]
        }
    if isinstance(value, dict):
        return {name: _canonical(each) for name, each in value.items()}
    if isinstance(value, tuple | frozenset):
        return [msgspec.Raw(each) for each in sorted({_encode(_canonical(v)) for v in value})]
    return value
