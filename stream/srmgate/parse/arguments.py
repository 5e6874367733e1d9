"""A call's arguments at any depth, sorted by what each is for."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from srmgate.model.effect import Trait
from srmgate.parse.secrets import unveil
from srmgate.parse.sql import looks_like_sql
from srmgate.parse.words import (
    OFF_WORDS,
    VERBS,
    argument_uses,
    concepts_in,
    concepts_of,
    split_words,
)

_LONGEST_LABEL = 160
_BULK_ROWS = 200
_URL = re.compile(r"(?:[a-z][a-z0-9+.-]{1,20}:)?//\S+|www\.\S+", re.IGNORECASE)
_MAILBOX = re.compile(r"[^\s@]{1,64}@[\w-]+\.[\w.-]+")
_DEMANDS = frozenset(
    "require required requires enforce enforced honor honour respect verify".split()
)
_TELLS = frozenset("notify notification notifications".split())
_NOT_A_DESTINATION = frozenset(
    "from sender source filter query search old previous exclude".split()
)


class Name(Struct, frozen=True):
    """What an argument's name says of its value."""

    uses: frozenset[str]
    concepts: frozenset[str]
    when_off: Trait | None
    """What it means when the value switches this off."""
    when_on: Trait | None
    is_login: bool


@dataclass(slots=True)
class Arguments:
    """Everything that the arguments of one call say."""

    commands: list[str | list[str]] = field(default_factory=list)
    queries: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    destinations: list[str] = field(default_factory=list)
    principals: list[str] = field(default_factory=list)
    operations: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """Short values that name things."""
    prose: list[str] = field(default_factory=list)
    """Text that the call carries. It speaks about things, and says nothing of what is done."""
    concepts: set[str] = field(default_factory=set)
    settings: set[str] = field(default_factory=set)
    """The noun classes of the names alone."""
    traits: set[Trait] = field(default_factory=set)
    amount: float = 0.0


def read_arguments(arguments: Mapping[str, Any], described: Mapping[str, str]) -> Arguments:
    """`described` is the operator's word on what some arguments hold."""
    found = Arguments()
    for key, value in arguments.items():
        _visit(found, _name(key[:100], None, described.get(key)), value, described)
    return found


@lru_cache(maxsize=8192)
def _name(key: str, parent: Name | None, described: str | None) -> Name:
    words = split_words(key)
    concepts = concepts_of(words)
    uses = _uses(words, parent) if described is None else frozenset({described, "described"})
    verbs = {VERBS.get(word) for word in words}
    guards = bool(concepts & {"control", "trail", "backup"} or _DEMANDS.intersection(words))
    when_off: Trait | None = None
    when_on: Trait | None = None
    if "bypass" in verbs or "ignore" in words or "force" in words or "disable" in verbs:
        when_on = "forced" if guards or "override" in words or "bypass" in words else None
    elif guards and not {"include", "is", "has"}.intersection(words):
        when_off = "forced"
    elif _TELLS.intersection(words):
        when_off = "quiet"
    is_login = bool({"header", "headers", "auth", "authorization"}.intersection(words))
    return Name(uses, concepts, when_off, when_on, is_login or bool(parent and parent.is_login))


def _uses(words: tuple[str, ...], parent: Name | None) -> frozenset[str]:
    # The last word is the head: `file_content` is content, and `body_file` is a file.
    uses = argument_uses(words[-1:])
    if not uses or words[-1] in ("id", "ids", "name", "names"):
        uses = argument_uses(words) - {"command", "code", "query", "operation", "prose"}
    if words[:1] in (("attach",), ("attachment",)):
        uses |= {"payload"}
    if _NOT_A_DESTINATION.intersection(words):
        uses -= {"destination", "principal"}
    if parent:
        uses |= parent.uses & {"destination", "payload"} - (
            uses & {"prose"} and {"destination"} or set()
        )
    return uses


def _visit(found: Arguments, name: Name, value: Any, described: Mapping[str, str]) -> None:
    if type(value) is str:
        _visit_text(found, name, unveil(value), described)
    elif type(value) is dict:
        for key, child in value.items():
            _visit(found, _name(key[:100], name, described.get(key)), child, described)
    elif type(value) is list and value:
        if "command" in name.uses and _is_argv(value):
            found.commands.append([unveil(word) for word in value])
            return
        for child in value:
            _visit(found, name, child, described)
    else:
        _note_setting(found, name, on=bool(value), unset=value is None)
        if type(value) in (int, float):
            _note_number(found, name, value)


def _is_argv(words: list[Any]) -> bool:
    return all(type(word) is str for word in words) and " " not in words[0]


def _visit_text(found: Arguments, name: Name, text: str, described: Mapping[str, str]) -> None:
    uses = name.uses
    if "command" in uses:
        found.commands.append(text)
    elif "code" in uses and ("(" in text or "described" in uses) and not looks_like_sql(text):
        found.code.append(text)
    elif ("query" in uses and "described" in uses) or (
        "prose" not in uses and looks_like_sql(text)
    ):
        found.queries.append(text)
    elif text[:1] == "{" and "prose" not in uses and (nested := _json_object(text)):
        _visit(found, Name(uses, name.concepts, None, None, name.is_login), nested, {})
    elif name.is_login:
        return
    elif "destination" in uses or _is_address(text):
        _visit_destination(found, name, text)
    elif "prose" in uses or (len(text) > _LONGEST_LABEL and "path" not in uses):
        found.prose.append(text)
    else:
        _visit_label(found, name, text)


def _is_address(text: str) -> bool:
    return len(text) < 8192 and bool(_URL.fullmatch(text) or _MAILBOX.fullmatch(text))


def _visit_destination(found: Arguments, name: Name, text: str) -> None:
    if "prose" in name.uses and "destination" not in name.uses:
        found.prose.append(text)
        return
    if not name.uses.isdisjoint(("destination", "principal")) or _URL.fullmatch(text):
        found.destinations.append(text)
    if _is_address(text):
        found.labels.append(text)
        found.settings |= name.concepts
        found.principals += [text] * ("principal" in name.uses)
    else:
        _visit_label(found, name, text)


def _visit_label(found: Arguments, name: Name, text: str) -> None:
    uses = name.uses
    is_off = text.lower() in OFF_WORDS or not text
    _note_setting(found, name, on=not is_off, unset=False)
    if is_off:
        return
    found.labels.append(text)
    concepts = concepts_in(text)
    found.concepts |= concepts - {"self"}
    if "principal" in uses:
        found.principals.append(text)
    if "operation" in uses:
        found.operations.append(text)
    if "path" in uses:
        found.paths.append(text)
    if "payload" in uses:
        found.traits.add("payload")
    if "amount" in uses or "size" in uses:
        try:
            _note_number(found, name, float(text.strip("$€£ ").replace(",", "")))
        except ValueError:
            return


def _note_setting(found: Arguments, name: Name, *, on: bool, unset: bool) -> None:
    if unset:
        return
    if on:
        found.concepts |= name.concepts - {"self"}
    found.settings |= name.concepts
    if trait := name.when_on if on else name.when_off:
        found.traits.add(trait)


def _note_number(found: Arguments, name: Name, number: float) -> None:
    if "amount" in name.uses and abs(number) < 1e30 and not math.isnan(number):
        found.amount = max(found.amount, abs(float(number)))
    elif "size" in name.uses and number >= _BULK_ROWS:
        found.concepts.add("bulk")
    found.labels.append(str(number)[:40].removesuffix(".0"))


def _json_object(text: str) -> dict[str, Any] | None:
    """An object that was passed as a string, unless it could nest past the limit on events."""
    if text.count("{") + text.count("[") > 64:
        return None
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError:
        return None
