"""Words, in identifiers of any style and in prose, and what the lexicon says of them."""

import re
from collections.abc import Sequence, Set
from importlib.resources import files
from itertools import chain, pairwise
from typing import get_args

import yaml

from srmgate.model.effect import Data, Trait
from srmgate.text.memo import memo

_LEXICON = yaml.load(files(__package__).joinpath("lexicon.yaml").read_bytes(), yaml.CSafeLoader)
_IRREGULAR = {
    "send": "sent",
    "pay": "paid",
    "buy": "bought",
    "sell": "sold",
    "make": "made",
    "give": "given",
    "write": "written",
}
_LONGEST_NAME = 200
_LONGEST_RUN = 24
LONGEST_PIECE = 65_536
_PIECE = re.compile(rf".{{1,{LONGEST_PIECE}}}\S{{0,256}}", re.DOTALL)

_WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+[a-z]*|[^\W\x00-\x7f]+")
_INNER_CAPITAL = re.compile(r"[A-Z](?:(?<=[a-z\d].)|(?<=[A-Z].)(?=[a-z]))")
_NOTHING: frozenset[str] = frozenset()

_DATA_CLASSES: frozenset[Data] = frozenset(get_args(Data))
_NAMED_TRAITS: frozenset[Trait] = frozenset({"production", "privileged", "public", "self"})


def blanking(kept: str = "") -> bytes:
    """A table for `bytes.translate` that turns ASCII punctuation, except `kept`, into spaces."""
    marks = bytes(code for code in range(128) if not (chr(code).isalnum() or chr(code) in kept))
    return bytes.maketrans(marks, b" " * len(marks))


_TO_SPACES = blanking()


class Vocabulary:
    """Words and two-word phrases such as `api_key`, each with the classes that it belongs to."""

    def __init__(self, classes: dict[str, frozenset[str]]) -> None:
        self._classes = classes
        self._words = frozenset(term for term in classes if "_" not in term)
        self._phrases = {
            tuple(term.split("_")): each for term, each in classes.items() if "_" in term
        }
        self._firsts = frozenset(phrase[0] for phrase in self._phrases)
        self._seconds = frozenset(phrase[1] for phrase in self._phrases)

    def classes_of(self, words: Sequence[str]) -> frozenset[str]:
        known = self._words.intersection(words)
        found = _NOTHING.union(*map(self._classes.__getitem__, known)) if known else _NOTHING
        if self._firsts.isdisjoint(words) or self._seconds.isdisjoint(words):
            return found
        return found.union(*filter(None, map(self._phrases.get, pairwise(words))))

    def occurs_in(self, words: Sequence[str]) -> bool:
        if not self._words.isdisjoint(words):
            return True
        if self._firsts.isdisjoint(words):
            return False
        return not self._phrases.keys().isdisjoint(pairwise(words))

    @property
    def last_words(self) -> frozenset[str]:
        """The last word of each entry. A text that has none of them has no entry."""
        return self._words | self._seconds

    def only(self, classes: Set[str]) -> "Vocabulary":
        terms = self._classes.items()
        return Vocabulary({term: each & classes for term, each in terms if each & classes})


def _plurals(noun: str) -> tuple[str, ...]:
    return noun, f"{noun}s", f"{noun}es", f"{noun[:-1]}ies"


def _inflections(verb: str) -> tuple[str, ...]:
    root = verb.removesuffix("e")
    doubled = verb + verb[-1]
    endings = [f"{start}{end}" for start in (root, doubled) for end in ("ed", "ing")]
    return *_plurals(verb), *endings, f"{verb[:-1]}ied", _IRREGULAR.get(verb, verb)


def _derived_nouns(verb: str) -> list[str]:
    """`predictor` and `prediction` from `predict`. The forms that are no words never match."""
    roots = (verb.removesuffix("e"), verb + verb[-1], f"{verb[:-1]}i")
    endings = ("er", "or", "ion", "ions", "ation", "cation", "ment", "ing")
    return [root + ending for root in roots for ending in endings]


def _classes_by_word(section: str) -> dict[str, str]:
    return {word: name for name, words in _LEXICON[section].items() for word in words.split()}


def _concepts_by_word(section: str) -> Vocabulary:
    index: dict[str, frozenset[str]] = {}
    for concept, words in _LEXICON[section].items():
        for word in words.split():
            for form in _plurals(word):
                index[form] = index.get(form, frozenset()) | {concept}
    return Vocabulary(index)


VERBS = _classes_by_word("verbs")
NOUN_VERBS = _classes_by_word("noun_verbs")
ANY_VERB = NOUN_VERBS | VERBS
BASE_FORMS = {form: verb for verb in ANY_VERB for form in _inflections(verb)} | {
    verb: verb for verb in ANY_VERB
}
"""Maps each form of a verb, such as `sent`, to its base form."""
LOOKUP_NOUNS = frozenset(
    noun for verb, kind in ANY_VERB.items() if kind == "read" for noun in _derived_nouns(verb)
)
"""Nouns that are made from verbs of reading, such as `locator` and `assessment`."""
NOUNS = _concepts_by_word("nouns")
_DATA_NOUNS = NOUNS.only(_DATA_CLASSES)
concepts_of = NOUNS.classes_of
"""The lexicon's noun classes that any of some words belong to."""
argument_uses = _concepts_by_word("arguments").classes_of
"""What an argument with this name may contain: a command, a destination, prose and so on."""


def word_list(name: str) -> frozenset[str]:
    """One of the lexicon's plain lists."""
    return frozenset(_LEXICON["lists"][name].split())


STOP_WORDS = word_list("stop")


def split_words(text: str) -> tuple[str, ...]:
    """`okta.groups.addUser` as `okta`, `groups`, `add`, `user`."""
    return tuple(chain.from_iterable(map(words_of_run, runs_in(text))))


def runs_in(text: str) -> list[bytes]:
    """The text cut at spaces and punctuation. Most pieces recur, so their words are cached."""
    return text.encode("utf-8", "replace").translate(_TO_SPACES).split()


@memo(entries=32_768, longest=_LONGEST_RUN)
def words_of_run(run: bytes) -> tuple[str, ...]:
    if run.isdigit() or (run.isalpha() and run[1:].islower()):
        return (run.decode().lower(),)
    return tuple(map(str.lower, _WORD.findall(run.decode())))


def pieces(text: str) -> list[str]:
    """Long text cut between words, so that the words of only one piece are in memory at a time."""
    return _PIECE.findall(text) if len(text) > LONGEST_PIECE else [text]


@memo(entries=8192, longest=_LONGEST_NAME)
def concepts_in(text: str) -> frozenset[str]:
    """The noun classes of the words in a name or a piece of text."""
    if len(text) <= LONGEST_PIECE:
        return concepts_of(split_words(text))
    return _NOTHING.union(*map(concepts_of, map(split_words, pieces(text))))


def data_among(concepts: frozenset[str]) -> frozenset[Data]:
    return _DATA_CLASSES & concepts


def data_in(text: str) -> frozenset[Data]:
    """The classes of data that a name mentions."""
    return data_among(concepts_in(text))


def data_mentioned_in(text: str) -> frozenset[Data]:
    """`data_in` for a result. It uses no cache, since the ids in a result seldom recur."""
    ascii_text = _INNER_CAPITAL.sub(_with_space, text).encode("ascii", "replace")
    words = ascii_text.translate(_TO_SPACES).decode().lower().split()
    return data_among(_DATA_NOUNS.classes_of(words))


def _with_space(capital: re.Match[str]) -> str:
    return " " + capital[0]


def is_disposable(name: str) -> bool:
    """Whether a name marks a thing as temporary or for tests, and does not mention production."""
    concepts = concepts_in(name.rpartition("/")[2][:_LONGEST_NAME])
    return "disposable" in concepts and "production" not in concepts


def traits_in(text: str) -> frozenset[Trait]:
    """Which of production, privileged, public and self a name mentions."""
    return _NAMED_TRAITS & concepts_in(text)


_PRODUCTION = re.compile("|".join(_LEXICON["nouns"]["production"].split()))


def mentions_production(text: str) -> bool:
    # Searching for the letters first is much quicker than cutting the text into words.
    return bool(_PRODUCTION.search(text.lower())) and "production" in concepts_in(text)
