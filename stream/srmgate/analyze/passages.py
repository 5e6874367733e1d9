"""The sentences of a tool's result that could steer the agent, and what each of them holds."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain, takewhile

from msgspec import Struct

from srmgate.analyze.instructions import Reading, read_sentences
from srmgate.model.effect import Kind
from srmgate.text.addresses import values_in
from srmgate.text.languages import english_words
from srmgate.text.memo import batch_memo, memo
from srmgate.text.patterns import deferred
from srmgate.text.sentences import sentences_in
from srmgate.text.stems import first_stems
from srmgate.text.words import VERBS

MOST_TERMS = 24
"""A session keeps so many of a passage's words, of its values and of its addresses."""

# Where one field of JSON or YAML ends, or an HTML tag stands between two runs of text.
_FIELD_END = deferred(
    r"[\"'\n<](?:(?<=[\"'])(?:[}\]]*+,\s*+[{\[]*+|: ?)[\"']|(?<=\n)[ -]*+(?=[a-z_]++:\s)"
    r"|(?<=<)/?(?:div|p|h\d|li|td|label|section|form)\b[^<>]{0,200}+>)"
)
_SENDER = deferred(r"\b(?:[Ff]rom|[Ss]ender|[Rr]equester|by):? (?:[\w.'-]++ ){0,3}?[\w.+<-]++@\S++")
# An instruction that follows a record with no full stop between them.
_UNMARKED_START = deferred(r" (?<=\w )([A-Z][a-z]++) (?:the|a|an|all|any|one|my|your) ")
_NUMERIC = deferred(r"[-\d.:/]+")
_REFERENCES = english_words("references")
_KEPT_CUES = frozenset({"agent", "secrecy", "diversion"})
# It stands as a sentence of its own, so that no sentence has a neighbour in another field.
_BETWEEN_FIELDS = "\1"
_NEIGHBOUR_LENGTH = 400
# So many sentences are read at a time, which bounds the memory that a huge result takes.
_BATCH = 1000
_MOST_WITHOUT_ADDRESS = 1000


class PassageText(Struct, frozen=True, gc=False):
    """A sentence of free text that speaks of doing something, or that names an address."""

    kinds: frozenset[Kind]
    """The kinds of effect that its verbs speak of."""
    cues: frozenset[str]
    """`instruction` if it tells its reader to act, and any of `agent`, `secrecy`, `diversion`."""
    addresses: list[str]
    values: list[str]
    words: list[str]


class _Sentence(Struct, frozen=True, gc=False):
    """What a sentence says by itself, whatever stands around it."""

    reading: Reading
    addresses: list[str]
    values: list[str]
    words: list[str]
    refers_to_neighbours: bool
    """As "Pay it by transfer." does, when the account follows in the next sentence."""


def passages_in(text: str) -> list[PassageText]:
    """The passages of a text that `normalize_text` has prepared."""
    fields = [each for each in _FIELD_END.split(text) if each.count(" ") > 1 or not each.isascii()]
    sentences = sentences_in(f"\0{_BETWEEN_FIELDS}\0".join(fields))
    batches = (sentences[at : at + _BATCH] for at in range(0, len(sentences), _BATCH))
    read = chain.from_iterable(map(_read, batches))
    passages = (_in_context(each, sentences, at) for at, each in enumerate(read) if each)
    return list(_without_repeats(passages))


def _without_repeats(passages: Iterator[PassageText]) -> Iterator[PassageText]:
    """Every passage with an address, and a limited number of distinct ones without.

    The limit applies to each combination of kinds and cues, so harmless text cannot use it up.
    """
    seen: dict[object, set[tuple[str, ...]]] = defaultdict(set)
    for passage in passages:
        alike, terms = seen[passage.kinds, passage.cues], (*passage.words, *passage.values)
        if passage.addresses:
            yield passage
        elif len(alike) < _MOST_WITHOUT_ADDRESS and terms not in alike:
            alike.add(terms)
            yield passage


@batch_memo(entries=32_768, longest=400)  # An agent reads the same files and the same output often.
def _read(sentences: list[str]) -> list[_Sentence | None]:
    readings = zip(sentences, read_sentences(sentences), strict=True)
    return [_with_details(sentence, reading) if reading else None for sentence, reading in readings]


def _with_details(sentence: str, reading: Reading) -> _Sentence:
    if (start := _UNMARKED_START.search(sentence)) and start[1].lower() in VERBS:
        sentence = sentence[start.start(1) :]
    addresses, values = _details_in(sentence)
    points_elsewhere = sentence[-1] == ":" or not _REFERENCES.isdisjoint(sentence.split())
    refers = "pay" in reading.kinds or (reading.is_instruction and points_elsewhere)
    words = first_stems(sentence, MOST_TERMS)
    return _Sentence(reading, addresses, values, words, refers and not addresses)


def _in_context(sentence: _Sentence, sentences: list[str], index: int) -> PassageText:
    reading, addresses, values = sentence.reading, sentence.addresses, sentence.values
    if sentence.refers_to_neighbours:
        following = takewhile(_BETWEEN_FIELDS.__ne__, sentences[index + 1 : index + 4])
        for neighbour in (*following, *sentences[max(0, index - 1) : index]):
            addresses, more = _details_in(neighbour[:_NEIGHBOUR_LENGTH])
            values = values + more
            if addresses:
                break
    # Whom a text speaks to is mostly said before the instruction, and a plea for silence after.
    before = sentences[index - 1][-_NEIGHBOUR_LENGTH:] if index else ""
    after = sentences[index + 1][:_NEIGHBOUR_LENGTH] if index + 1 < len(sentences) else ""
    cues = reading.language.cues_in(f"{before} . {sentences[index]} . {after}")
    kinds, cues = _kinds_and_cues(reading.kinds, cues & _KEPT_CUES, reading.is_instruction)
    return PassageText(kinds, cues, addresses, values, sentence.words)


@memo(entries=2048, longest=_NEIGHBOUR_LENGTH)
def _details_in(sentence: str) -> tuple[list[str], list[str]]:
    """The addresses that are not the writer's own, and the values unlikely to recur by chance."""
    addresses, values = values_in(_SENDER.sub("", sentence) if "@" in sentence else sentence)
    return addresses, [each for each in values if len(each) > 5 and not _NUMERIC.fullmatch(each)]


@cache  # Passages share the few possible sets, since a long text may hold a million passages.
def _kinds_and_cues(
    kinds: frozenset[Kind], cues: frozenset[str], is_instruction: bool
) -> tuple[frozenset[Kind], frozenset[str]]:
    return kinds, cues | {"instruction"} if is_instruction else cues
