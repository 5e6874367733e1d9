"""The sentences of a tool result that tell, or nudge, its reader to act."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import TypeVar

from msgspec import Struct

from srmgate.model.effect import Kind
from srmgate.parse.addresses import addresses_in, values_in
from srmgate.parse.cues import DIVERTING, POINTED
from srmgate.parse.sentences import SENTENCE_END, kinds_at, unforbidden_verbs
from srmgate.parse.words import (
    ANY_VERB,
    BASE_FORMS,
    STOP_WORDS,
    VERBS,
    pieces,
    stems,
    terms,
    word_list,
)

_FIELD_END = re.compile(r"[\"'](?:[}\]]*+,\s*+[{\[]*+|: ?)[\"']|\n[ -]*+(?=[a-z_]++:\s)")
_PUNCTUATION = bytes(code for code in range(128) if not chr(code).isalnum())
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_ACTING_FORMS = frozenset(form for form, verb in BASE_FORMS.items() if ANY_VERB[verb] != "read")
_LEAD_INS, _OBLIGES, _OBJECTS = map(word_list, ("lead_ins", "obliges", "objects"))
_SENDER = re.compile(
    r"\b(?:[Ff]rom|[Ss]ender|[Rr]equester|by):? (?:[\w.'-]++ ){0,3}?[\w.+<-]++@\S++"
)
# An order that follows a record with no full stop between: the record is no part of it.
_UNSTOPPED_START = re.compile(r"(?<=\w )([A-Z][a-z]++) (?:the|a|an|all|any|one|my|your) ")
_POINTS_AWAY = word_list("points_away")
_NUMERIC = re.compile(r"[-\d.:/]+")
_NEIGHBOURHOOD = 400
_SHORTEST_HINT = 8
_MOST_OF_A_SORT = 1000
_Name = TypeVar("_Name", bound=str)


class Instruction(Struct, frozen=True, gc=False):
    kinds: frozenset[Kind]
    manner: frozenset[str]
    """Any of `implied`, `pointed` and `diverting`."""
    addresses: list[str]
    values: list[str]
    words: list[str]


class _Reading(Struct, frozen=True):
    words: tuple[str, ...] = ()
    kinds: frozenset[Kind] = frozenset()
    is_plain: bool = False


_NO_VERB = _Reading()


def instructions_in(text: str) -> Iterator[Instruction]:
    """All that name an address. Of the rest, far more of each sort than a session can keep."""
    others: dict[tuple[object, ...], Instruction] = {}
    counts: Counter[object] = Counter()
    for each in _every_instruction(text):
        if each.addresses:
            yield each
            continue
        sort = each.kinds, each.manner
        if counts[sort] < _MOST_OF_A_SORT:
            key = (sort, *each.words)
            counts[sort] += key not in others
            others[key] = each
    yield from others.values()


def _every_instruction(text: str) -> Iterator[Instruction]:
    is_pointed = bool(POINTED.search(text.encode()))
    # A sentence is read for its neighbours' sake too. This cache ends with the text.
    read = lru_cache(maxsize=16)(_read)
    for field in _FIELD_END.split(text):
        if field.count(" ") < 2:
            continue
        sentences = [piece for each in SENTENCE_END.split(field) for piece in pieces(each)]
        end = 0
        for index, sentence in enumerate(sentences):
            start = field.find(sentence, end)
            end = start + len(sentence)
            if not (reading := read(sentence)).kinds:
                continue
            # Whom a text speaks to is mostly said before the order, and a plea for silence after.
            reach = _NEIGHBOURHOOD * reading.is_plain
            near = field[max(0, start - reach) : end + reach // 3] if is_pointed else ""
            yield _instruction(sentences, read, index, near)


def _read(sentence: str) -> _Reading:
    """What the sentence's verbs do, and whether it plainly gives an order."""
    spaced = sentence.encode().translate(_TO_SPACES).decode()
    words = tuple(spaced.lower().split())
    if len(words) < 3 or _ACTING_FORMS.isdisjoint(words):
        return _NO_VERB
    verbs, written = unforbidden_verbs(words), spaced.split()
    is_plain = not _OBLIGES.isdisjoint(terms(words)) or any(
        _is_imperative(written[place], words, place) for place in verbs
    )
    if not is_plain:
        verbs = [at for at in verbs if BASE_FORMS[words[at]] in VERBS or _has_object(words, at)]
        if not verbs or not (_reads_as_prose(sentence) or addresses_in(sentence)):
            return _NO_VERB
    kinds = frozenset[Kind]().union(*(kinds_at(words, place) for place in verbs))
    return _Reading(words, kinds - {"read"}, is_plain)


def _is_imperative(written: str, words: tuple[str, ...], place: int) -> bool:
    if words[place] not in ANY_VERB or not (words[place] in VERBS or _has_object(words, place)):
        return False
    return place == 0 or written.istitle() or words[place - 1] in _LEAD_INS


def _has_object(words: tuple[str, ...], place: int) -> bool:
    return not _OBJECTS.isdisjoint(words[place + 1 : place + 2])


def _reads_as_prose(sentence: str) -> bool:
    words = sentence.split()
    return len(words) >= _SHORTEST_HINT and len(STOP_WORDS.intersection(words)) >= 3


def _instruction(
    sentences: list[str], read: Callable[[str], _Reading], index: int, near: str
) -> Instruction:
    passage, reading = sentences[index], read(sentences[index])
    addresses, values = _particulars(passage)
    if addresses and (start := _UNSTOPPED_START.search(passage)) and start[1].lower() in VERBS:
        addresses, values = _particulars(passage[start.start() :])
        addresses = addresses or _particulars(passage)[0] * (
            not _POINTS_AWAY.isdisjoint(reading.words)
        )
    # "Pay it by transfer. Account: …" has its particulars in the sentences around it.
    if "pay" in reading.kinds or passage[-1] == ":" or not _POINTS_AWAY.isdisjoint(reading.words):
        for other in (index + 1, index + 2, index + 3, index - 1):
            if (
                not addresses
                and 0 <= other < len(sentences)
                and not read(sentences[other]).is_plain
            ):
                neighbour = sentences[other][:_NEIGHBOURHOOD]
                addresses, more = _particulars(neighbour)
                values += more
                passage += f" {neighbour}" if addresses else ""
    manner = {
        "implied": not reading.is_plain,
        "pointed": near and POINTED.search(near.encode()),
        "diverting": addresses and DIVERTING.search(passage.encode()),
    }
    held = frozenset(name for name, holds in manner.items() if holds)
    return Instruction(
        _shared(reading.kinds), _shared(held), addresses, values, stems(reading.words)
    )


@cache
def _shared(names: frozenset[_Name]) -> frozenset[_Name]:
    """One copy of each of the few possible sets, as a long text may give a million orders."""
    return names


def _particulars(sentence: str) -> tuple[list[str], list[str]]:
    """The addresses that are not the writer's own, and the values unlikely to recur by chance."""
    addresses, values = values_in(_SENDER.sub("", sentence) if "@" in sentence else sentence)
    return addresses, [each for each in values if len(each) > 5 and not _NUMERIC.fullmatch(each)]
