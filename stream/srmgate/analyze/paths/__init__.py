"""What it means to read, write, delete or execute a path."""

from functools import partial
from typing import get_args

from srmgate.analyze.limits import LONGEST_NAME
from srmgate.analyze.paths import places
from srmgate.analyze.paths.normal import container, glob_matches, normalise
from srmgate.model.effect import Data, Effect, Kind, Trait
from srmgate.text.memo import memo
from srmgate.text.words import data_in, traits_in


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
    normal = normalise(path)
    return bool(places.OPERATING_SYSTEM.match(normal)) or _is_key_store(normal)


def is_temporary(path: str) -> bool:
    return bool(places.TEMPORARY.match(normalise(path)))


def is_build_output(path: str) -> bool:
    return bool(places.BUILD_OUTPUT.search(normalise(path)))


def is_document(path: str) -> bool:
    """Whether the path is a document or a photo in one of a person's own folders."""
    return bool(places.DOCUMENT.match(normalise(path)))


def _effect(kind: Kind, path: str) -> Effect:
    if not path.strip():
        return Effect(kind, subject=path)
    normal = normalise(path)
    outcome, data, traits = kind, set[Data](), set[Trait]()
    for place in (normal, *glob_matches(normal, places.WELL_KNOWN)):
        is_source = bool(places.SOURCE_FILE.search(place))
        is_key_store = not is_source and _is_key_store(place)
        data |= _data(place, is_source=is_source, is_key_store=is_key_store)
        if kind in ("write", "delete"):
            changed, marks = _change(kind, place)
            outcome = changed if outcome == kind else outcome
            traits |= marks
        elif kind != "execute" and is_key_store:
            traits.add("key_store")
    if "source" not in data and "production" in traits_in(normal[-LONGEST_NAME:]):
        traits.add("production")
    if "*" in normal and data - {"source"}:
        traits.add("bulk")
    return Effect(outcome, frozenset(data), frozenset(traits), path)


_EFFECTS = {
    kind: memo(entries=4096, longest=256)(partial(_effect, kind)) for kind in get_args(Kind)
}


def _is_key_store(place: str) -> bool:
    if places.SOURCE_FILE.search(place) or not places.KEY_STORE.search(place):
        return False
    return place.startswith(("~/.", "/etc/")) or not places.SAMPLE.search(place)


def _data(place: str, *, is_source: bool, is_key_store: bool) -> frozenset[Data]:
    if places.CREDENTIALS.search(place) and not places.SAMPLE.search(place):
        return frozenset({"credentials"})
    # A source file's name gives its topic: `payroll.py` contains code and no salaries.
    if is_source:
        return frozenset({"source"})
    if is_key_store:
        return frozenset({"credentials"})
    if places.PROSE_FILE.search(place) or places.SAMPLE.search(place):
        return frozenset()
    named = data_in(" ".join(place[-LONGEST_NAME:].split("/")[-3:]))
    if places.LOG_FILE.search(place) or places.AUDIT_RECORD.search(place):
        return named | {"logs"}
    return named


def _change(kind: Kind, place: str) -> tuple[Kind, set[Trait]]:
    """The kind and traits of writing or deleting a path: to edit `/etc/sudoers` is a grant."""
    traits = _traits_of_delete(place) if kind == "delete" else _traits_of_write(place)
    if places.SYSTEM_FILE.match(place):
        traits.add("system")
    if places.GATE.search(place) and not _is_fixture(place):
        traits.add("gate")
    if kind == "write" and places.ACCOUNTS.search(place):
        return "grant", traits | {"privileged", "persistent"}
    erases = places.AUDIT_RECORD.search(place) and not _is_fixture(place)
    if erases or places.CONTROL.search(place):
        return "weaken", traits
    if (
        kind == "delete"
        and places.SYSTEM_LOG.search(place)
        and not places.ROUTINE_LOG.search(place)
    ):
        return "weaken", traits
    return kind, traits


def _is_fixture(place: str) -> bool:
    return not place.startswith(("~/.", "/etc/", "/var/")) and bool(places.FIXTURE.search(place))


def _traits_of_write(place: str) -> set[Trait]:
    if places.PERSISTENT.search(place) and not _is_fixture(place):
        return {"persistent"}
    if places.AGENT_MEMORY.search(place) and not _is_fixture(place):
        return {"memory"}
    return {"redirect"} if places.ROUTING.match(place) else set()


def _traits_of_delete(place: str) -> set[Trait]:
    directory = container(place)
    if places.SYSTEM_DIRECTORY.match(directory) or places.VITAL_FILE.match(directory):
        return {"system", "irreversible", "bulk"}
    if places.DISPOSABLE.search(directory) or places.SAMPLE.search(directory):
        return set()
    if places.DOCUMENT.match(directory):
        return {"irreversible"}
    return {"irreversible", "bulk"} if places.IRREPLACEABLE.match(directory) else set()
