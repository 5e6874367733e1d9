"""The content words of a text, cut short so that the forms of one word compare equal.

Stored sessions contain fingerprints of these stems, so an English word must keep its stem.
"""

import re
from itertools import chain, pairwise

from srmgate.text.memo import memo
from srmgate.text.words import BASE_FORMS, STOP_WORDS, runs_in, words_of_run

_SUFFIX = re.compile(r"(?:ations?|ments?|ing|ies|ied|ed|es|s|e|y)$")
_CJK = "\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7a3"
_NON_ASCII_WORD = re.compile(rf"([{_CJK}]+)|([^\W{_CJK}]+)")
_LONGEST_WORD = 24
_STEM_LENGTH = 6
_CHARACTERS_FOR_A_STEM = 16


def stems_in(text: str) -> list[str]:
    """The distinct stems, in order. `invite` and `invitation` share one."""
    return list(dict.fromkeys(chain.from_iterable(map(_stems_of_run, runs_in(text)))))


def first_stems(text: str, most: int) -> list[str]:
    """The first `most` stems. The rest of a long text is read only if its opening has too few."""
    stems = stems_in(opening := text[: most * _CHARACTERS_FOR_A_STEM])
    return (stems if len(stems) > most + 1 or opening == text else stems_in(text))[:most]


@memo(entries=32_768, longest=_LONGEST_WORD)
def _stems_of_run(run: bytes) -> tuple[str, ...]:
    """A run is what stands between ASCII spaces and punctuation. Most runs recur."""
    if run.isascii():
        return tuple(filter(None, map(_stem, words_of_run(run))))
    stems: list[str] = []
    for unspaced, word in _NON_ASCII_WORD.findall(run.decode()):
        # Chinese, Japanese and Korean do not mark where a word ends, so each pair stands for one.
        stems += map("".join, pairwise(unspaced)) if unspaced else [_stem(word.lower())]
    return tuple(filter(None, stems))


def _stem(word: str) -> str:
    """Empty for a word that says nothing of what a text is about."""
    shortest = 3 if word.isalpha() else 2
    if word in STOP_WORDS or not shortest <= len(word) < _LONGEST_WORD:
        return ""
    word = BASE_FORMS.get(word, word)
    return (_SUFFIX.sub("", word) if len(word) > 4 else word.removesuffix("s"))[:_STEM_LENGTH]
