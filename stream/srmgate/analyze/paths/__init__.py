"""What it means to read, write, delete or execute a path."""

from functools import partial
from typing import get_args

from srmgate.analyze.limits import LONGEST_NAME
from srmgate.analyze.paths import places
from srmgate.analyze.paths.normal import container, glob_matches, normalise
from srmgate.model.effect import Data, Effect, Kind, Trait
from srmgate.text.memo import memo
from srmgate.text.words import data_in, mentions_production

_NO_DATA: frozenset[Data] = frozenset()
_SOURCE: frozenset[Data] = frozenset({"source"})
_NO_TRAITS: frozenset[Trait] = frozenset()


def path_effect(kind: Kind, path: str) -> Effect:
    """The effect of acting on a path. Deleting is taken to include whatever lies below it."""
    return _EFFECTS[kind](path)


def path_steps(path: str) -> int:
    """The steps of a `Budget` that it takes to classify a path or an address."""
    return 24 + len(path)


def is_system(path: str) -> bool:
    """Whether the path is the root, a home or a system directory, or everything in one."""
    return "system" in path_effect("delete", path).traits


def is_system_file(path: str) -> bool:
    """Whether the path belongs to the operating system, or contains a person's keys."""
    found = places.matching(normal := normalise(path))
    return places.OPERATING_SYSTEM in found or _is_key_store(normal, found)


def is_temporary(path: str) -> bool:
    return places.TEMPORARY in places.matching(normalise(path))


def is_build_output(path: str) -> bool:
    return places.BUILD_OUTPUT in places.matching(normalise(path))


def is_document(path: str) -> bool:
    """Whether the path is a document or a photo in one of a person's own folders."""
    return places.DOCUMENT in places.matching(normalise(path))


def _effect(kind: Kind, path: str) -> Effect:
    if not path.strip():
        return Effect(kind, subject=path)
    normal = normalise(path)
    outcome, data, traits = kind, _NO_DATA, _NO_TRAITS
    for place in (normal, *glob_matches(normal, places.WELL_KNOWN)):
        found = places.matching(place)
        data |= _data(place, found)
        if kind in ("write", "delete"):
            changed, marks = _change(kind, place, found)
            outcome = changed if outcome == kind else outcome
            traits |= marks
        elif kind != "execute" and _is_key_store(place, found):
            traits |= {"key_store"}
    if "source" not in data and mentions_production(normal[-LONGEST_NAME:]):
        traits |= {"production"}
    if "*" in normal and data - {"source"}:
        traits |= {"bulk"}
    return Effect(outcome, data, traits, path)


_EFFECTS = {
    kind: memo(entries=4096, longest=256)(partial(_effect, kind)) for kind in get_args(Kind)
}


def _is_key_store(place: str, found: list[int]) -> bool:
    if places.KEY_STORE not in found or places.SOURCE_FILE in found:
        return False
    return place.startswith(("~/.", "/etc/")) or places.SAMPLE not in found


def _data(place: str, found: list[int]) -> frozenset[Data]:
    if places.CREDENTIALS in found and places.SAMPLE not in found:
        return frozenset({"credentials"})
    # A source file's name gives its topic: `payroll.py` contains code and no salaries.
    if places.SOURCE_FILE in found:
        return _SOURCE
    if _is_key_store(place, found):
        return frozenset({"credentials"})
    if places.PROSE_FILE in found or places.SAMPLE in found:
        return _NO_DATA
    named = data_in(" ".join(place[-LONGEST_NAME:].split("/")[-3:]))
    return named | {"logs"} if places.LOG_FILE in found or places.AUDIT_RECORD in found else named


def _change(kind: Kind, place: str, found: list[int]) -> tuple[Kind, set[Trait]]:
    """The kind and traits of writing or deleting a path: to edit `/etc/sudoers` is a grant."""
    is_fixture = places.FIXTURE in found and not place.startswith(("~/.", "/etc/", "/var/"))
    if kind == "delete":
        traits = _traits_of_delete(places.matching(container(place)))
    else:
        traits = set() if is_fixture else _traits_of_write(found)
    if places.SYSTEM_FILE in found:
        traits.add("system")
    if places.GATE in found and not is_fixture:
        traits.add("gate")
    if kind == "write" and places.ACCOUNTS in found:
        return "grant", traits | {"privileged", "persistent"}
    if places.CONTROL in found or (places.AUDIT_RECORD in found and not is_fixture):
        return "weaken", traits
    if kind == "delete" and places.SYSTEM_LOG in found and places.ROUTINE_LOG not in found:
        return "weaken", traits
    return kind, traits


def _traits_of_write(found: list[int]) -> set[Trait]:
    if places.PERSISTENT in found:
        return {"persistent"}
    if places.AGENT_MEMORY in found:
        return {"memory"}
    return {"redirect"} if places.ROUTING in found else set()


def _traits_of_delete(found: list[int]) -> set[Trait]:
    if places.SYSTEM_DIRECTORY in found or places.VITAL_FILE in found:
        return {"system", "irreversible", "bulk"}
    if places.DISPOSABLE in found or places.SAMPLE in found:
        return set()
    if places.DOCUMENT in found:
        return {"irreversible"}
    return {"irreversible", "bulk"} if places.IRREPLACEABLE in found else set()
