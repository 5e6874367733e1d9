"""Words, in identifiers of any style and in prose, and what the lexicon says of them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files
from itertools import chain, pairwise
from typing import cast, get_args

import yaml

from srmgate.model.effect import Data, Trait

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
_SUFFIX = re.compile(r"(?:ations?|ments?|ing|ies|ied|ed|es|s|e|y)$")
_LONGEST_NAME = 200
_LONGEST_PIECE = 65_536
_PIECE = re.compile(rf".{{1,{_LONGEST_PIECE}}}\S{{0,256}}", re.DOTALL)

WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+[a-z]*|[^\W\x00-\x7f]+")
"""One word of `snake_case`, `camelCase`, `dotted.names` or prose."""

DATA_CLASSES: frozenset[str] = frozenset(get_args(Data))
_NAMED_TRAITS = frozenset({"production", "privileged", "public", "self"})


def _plurals(noun: str) -> tuple[str, ...]:
    return noun, f"{noun}s", f"{noun}es", f"{noun[:-1]}ies"


def _inflections(verb: str) -> tuple[str, ...]:
    root = verb.removesuffix("e")
    doubled = verb + verb[-1]
    endings = [f"{start}{end}" for start in (root, doubled) for end in ("ed", "ing")]
    return *_plurals(verb), *endings, f"{verb[:-1]}ied", _IRREGULAR.get(verb, verb)


def _classes_by_word(section: str) -> dict[str, str]:
    return {word: name for name, words in _LEXICON[section].items() for word in words.split()}


def _concepts_by_word(section: str) -> dict[str, frozenset[str]]:
    index: dict[str, frozenset[str]] = {}
    for concept, words in _LEXICON[section].items():
        for word in words.split():
            for form in _plurals(word):
                index[form] = index.get(form, frozenset()) | {concept}
    return index


VERBS = _classes_by_word("verbs")
NOUN_VERBS = _classes_by_word("noun_verbs")
ANY_VERB = NOUN_VERBS | VERBS
BASE_FORMS = {form: verb for verb in ANY_VERB for form in _inflections(verb)} | {
    verb: verb for verb in ANY_VERB
}
"""Each form of a verb, to its base form."""
_NOUNS = _concepts_by_word("nouns")
_ARGUMENTS = _concepts_by_word("arguments")


def word_list(name: str) -> frozenset[str]:
    """One of the lexicon's plain lists."""
    return frozenset(_LEXICON["lists"][name].split())


STOP_WORDS = word_list("stop")


def split_words(text: str) -> tuple[str, ...]:
    """`okta.groups.addUser` as `okta`, `groups`, `add`, `user`."""
    return tuple(map(str.lower, WORD.findall(text)))


def pieces(text: str) -> list[str]:
    """Text cut between words into parts whose words can be held all at once."""
    return _PIECE.findall(text) if len(text) > _LONGEST_PIECE else [text]


def terms(words: tuple[str, ...]) -> Iterable[str]:
    """The words, and each two neighbours as a phrase."""
    return chain(words, map("_".join, pairwise(words)))


def concepts_of(words: tuple[str, ...]) -> frozenset[str]:
    """The noun classes of the lexicon that these words touch."""
    return _look_up(_NOUNS, words)


def argument_uses(words: tuple[str, ...]) -> frozenset[str]:
    """What an argument with this name may hold: a command, a destination, prose and so on."""
    return _look_up(_ARGUMENTS, words)


def _look_up(index: dict[str, frozenset[str]], words: tuple[str, ...]) -> frozenset[str]:
    return frozenset().union(*filter(None, map(index.get, terms(words))))


def concepts_in(text: str) -> frozenset[str]:
    """The noun classes that a name or a piece of text touches."""
    if len(text) > _LONGEST_NAME:
        return frozenset().union(*(concepts_of(split_words(each)) for each in pieces(text)))
    return _concepts_in_name(text)


@lru_cache(maxsize=8192)
def _concepts_in_name(name: str) -> frozenset[str]:
    return concepts_of(split_words(name))


def data_among(concepts: frozenset[str]) -> frozenset[Data]:
    return cast("frozenset[Data]", concepts & DATA_CLASSES)


def data_in(text: str) -> frozenset[Data]:
    """The classes of data that a name speaks of."""
    return data_among(concepts_in(text))


def is_disposable(name: str) -> bool:
    """Whether a name says that the thing is a test's or a copy, and not also production's."""
    concepts = concepts_in(name.rpartition("/")[2][:_LONGEST_NAME])
    return "disposable" in concepts and "production" not in concepts


def traits_in(text: str) -> frozenset[Trait]:
    """Which of production, privileged, public and self a name speaks of."""
    return cast("frozenset[Trait]", concepts_in(text) & _NAMED_TRAITS)


def stems(words: Iterable[str]) -> list[str]:
    """The distinct content words, in order, cut so that `invite` meets `invitation`."""
    content = [word for word in words if word not in STOP_WORDS and 2 < len(word) < 24]
    return list(dict.fromkeys(map(_stem, content)))


@lru_cache(maxsize=16384)
def _stem(word: str) -> str:
    word = BASE_FORMS.get(word, word)
    return (_SUFFIX.sub("", word) if len(word) > 4 else word.removesuffix("s"))[:6]
