"""Cutting text into sentences, and finding the kinds of effect that their verbs speak of."""

from collections.abc import Container, Iterable, Sequence
from itertools import chain
from typing import get_args

from srmgate.model.effect import Kind
from srmgate.text.intent import PLAIN_KINDS, REFINING_WORDS, kind_of
from srmgate.text.languages import english_words
from srmgate.text.patterns import deferred
from srmgate.text.words import ANY_VERB, BASE_FORMS, LONGEST_PIECE, blanking, concepts_of, pieces

KINDS: frozenset[Kind] = frozenset(get_args(Kind))

# The pattern opens with one character class, because `re` finds that five times as fast as it
# tries alternatives. A line break ends a sentence only if the next line starts like a new one.
_SENTENCE_END = deferred(
    r"[.!?。\n\0](?:(?<=[。\0])|(?<!\n)(?:[\"')]?\s++|(?=[A-Z][a-z]++ |[\u3040-\ud7a3]))"
    r"|(?<=\n)(?:\s{0,32}+|[^\S\n]*+)(?=[-*#<\dA-Z\u0400-\u042f\u3040-\ud7a3]))"
)

_TO_SPACES = blanking(kept="\0")
_OTHER_PUNCTUATION = deferred("[¿¡«»\u2010-\u2027]")
_NEGATIONS = english_words("negations")
_OBJECT_LENGTH = 7


def sentences_in(text: str) -> list[str]:
    """A NUL also ends a sentence, and one that runs on without end is cut into pieces."""
    sentences = _SENTENCE_END.split(text)
    if len(text) <= LONGEST_PIECE:
        return sentences
    return list(chain.from_iterable(map(pieces, sentences)))


def without_punctuation(sentence: str) -> str:
    sentence = sentence if sentence.isascii() else _OTHER_PUNCTUATION.sub(" ", sentence)
    return sentence.encode(errors="replace").translate(_TO_SPACES).decode()


def verb_positions(words: Sequence[str], forms: Container[str] = BASE_FORMS) -> list[int]:
    """Where the English verbs stand, except those that follow "do not" and the like."""
    positions = [at for at, word in enumerate(words) if word in forms]
    if not positions or _NEGATIONS.isdisjoint(words):
        return positions
    return [at for at in positions if not is_negated(words, at)]


def is_negated(words: Sequence[str], at: int) -> bool:
    return not _NEGATIONS.isdisjoint(words[max(0, at - 2) : at])


def kinds_of_verbs(words: Sequence[str], positions: Iterable[int]) -> frozenset[Kind]:
    """What the English verbs at these positions do. "Send a payment" both sends and pays."""
    kinds: list[Kind] = []
    for at in positions:
        base = BASE_FORMS[words[at]]
        if base == "download":
            kinds.append("fetch")
            continue
        verb, after = ANY_VERB[base], words[at + 1 : at + 1 + _OBJECT_LENGTH]
        kinds.append(PLAIN_KINDS[verb])
        if verb != "read" and not REFINING_WORDS.isdisjoint(after):
            kinds.append(kind_of(verb, concepts_of(after) - {"paperwork"}))
    return frozenset(kinds)
