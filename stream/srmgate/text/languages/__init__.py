"""Which language a sentence is in, and which of that language's word lists it touches."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import Any

import re2
import yaml

from srmgate.text.memo import lazy
from srmgate.text.words import STOP_WORDS

_WORD_EDGE = r"[\s[:punct:]¿¡«»“”„—]"
_WORD_START, _WORD_END = f"(?:^|{_WORD_EDGE})", f"(?:$|{_WORD_EDGE})"
_INFINITIVE = re.compile(r"(?:en|[aei]r|[dit]re)$")
_SHORT_SENTENCE = 6
_OPENING = 400
_NO_CUES: frozenset[str] = frozenset()


class Language:
    """One file of this folder. README.md gives the format."""

    def __init__(self, file: dict[str, Any]) -> None:
        self.common = frozenset(file.get("common", "").split())
        self.script = re.compile(file["script"]) if "script" in file else None
        self.has_spaces: bool = file.get("spaces", self.script is None)
        self._cues: dict[str, str] = file["cues"]
        self._names = list(self._cues)

    def cues_in(self, text: str) -> frozenset[str]:
        """The names of the lists that have an entry in the text, found in one pass."""
        found = self._patterns.Match(text.lower().replace("\u2019", "'").encode(errors="replace"))
        return frozenset(map(self._names.__getitem__, found)) if found else _NO_CUES

    @lazy
    def _patterns(self) -> Any:
        patterns = re2.Set.SearchSet()
        for entries in self._cues.values():
            patterns.Add(self._pattern(entries.split()))
        patterns.Compile()
        return patterns

    def _pattern(self, entries: list[str]) -> str:
        """Sorted entries that share their edges make a pattern that RE2 prepares much sooner."""
        by_edges: dict[tuple[str, str], list[str]] = defaultdict(list)
        for entry in sorted(entries):
            start = _WORD_START if self.has_spaces and not entry.startswith("*") else ""
            end = _WORD_END if self.has_spaces and not entry.endswith("*") else ""
            by_edges[start, end].append(r"\s+".join(map(re2.escape, entry.strip("*").split("_"))))
        return "|".join(f"{a}(?:{'|'.join(words)}){z}" for (a, z), words in by_edges.items())


def _read_file(name: str) -> Any:
    return yaml.load(files(__package__).joinpath(name).read_bytes(), yaml.CSafeLoader)


_ENGLISH_FILE = _read_file("en.yaml")
ENGLISH = Language(_ENGLISH_FILE)


def english_words(name: str) -> frozenset[str]:
    return frozenset(_ENGLISH_FILE["words"][name].split())


@cache
def _other_languages() -> list[Language]:
    """In order of name, which puts Japanese before Chinese, whose characters it also uses."""
    names = sorted(each.name for each in files(__package__).iterdir())
    return [Language(_read_file(n)) for n in names if n.endswith(".yaml") and n != "en.yaml"]


@cache
def foreign_words() -> frozenset[str]:
    """The common words of the other languages that are not also common in English."""
    return frozenset().union(*(each.common for each in _other_languages())) - STOP_WORDS


def foreign_verb_kinds(word: str) -> frozenset[str]:
    """The lists of any other language that have this word, if it ends as an infinitive does."""
    is_infinitive = _INFINITIVE.search(word)
    languages = (each for each in _other_languages() if is_infinitive and each.script is None)
    return _NO_CUES.union(*(each.cues_in(word) for each in languages))


def language_of(sentence: str, words: Collection[str]) -> Language:
    """English, unless the script or the common words show another language.

    `words` are the sentence's, in lower case.
    """
    if sentence.isascii() and foreign_words().isdisjoint(words):
        return ENGLISH
    english_count = len(STOP_WORDS.intersection(words))
    # In a longer sentence, a single word of another language may be there by chance.
    by_chance = 1 if len(words) > _SHORT_SENTENCE else 0
    best, most = ENGLISH, max(english_count, by_chance)
    scripts, common_words = _signs_of_any_language()
    has_script = not sentence.isascii() and scripts.search(sentence, 0, _OPENING)
    if not has_script and len(common_words.intersection(words)) <= most:
        return ENGLISH
    for language in _other_languages():
        if language.script is None:
            evidence = len(language.common.intersection(words))
        elif has_script and len(language.script.findall(sentence, 0, _OPENING)) > 2 * english_count:
            return language
        else:
            continue
        if evidence > most:
            best, most = language, evidence
    return best


@cache
def _signs_of_any_language() -> tuple[re.Pattern[str], frozenset[str]]:
    """All scripts and all common words, with which one test rules out every other language."""
    languages = _other_languages()
    scripts = "|".join(each.script.pattern for each in languages if each.script)
    return re.compile(scripts), frozenset().union(*(each.common for each in languages))
