"""Cutting text into sentences, and finding what the verbs of one do."""

import re
from collections.abc import Sequence
from itertools import compress, count

from srmgate.model.effect import Kind
from srmgate.parse.intent import PLAIN_KINDS, kind_of
from srmgate.parse.patterns import deferred
from srmgate.parse.secrets import unveil
from srmgate.parse.words import ANY_VERB, BASE_FORMS, concepts_of, word_list

# It opens with one set of characters, which `re` skips to at a fifth of the cost of a choice.
SENTENCE_END = deferred(
    r"[.!?\n](?:(?<!\n)(?:[\"')]?\s++|(?=[A-Z][a-z]++ ))"
    r"|(?<=\n)(?:\s{0,32}+|[^\S\n]*+)(?=[-*#<\dA-Z]))"
)

# Results are often JSON or YAML, with line breaks escaped or folded. A run of backslashes that
# escapes nothing is matched too, or it would be read again from each of them.
_ESCAPES = deferred(r"\\(?:\n\s*+\\?|\\*+[nrt]|\\*+(?=[\"'])|(?P<idle>\\*(?=\\)))")
_COLOUR = deferred(r"\x1b\[[\d;]*+[mK]")
_FORBIDS = word_list("forbids")
_OBJECT_WORDS = 7


def plain(text: str) -> str:
    """The text as its reader takes it in."""
    text = unveil(text)
    text = _COLOUR.sub("", text) if "\x1b" in text else text
    return _ESCAPES.sub(_unescaped, text) if "\\" in text else text


def _unescaped(escape: re.Match[str]) -> str:
    if escape["idle"] is not None:
        return escape[0]
    return "\n" if escape[0][-1] in "nr" else " " * (escape[0][-1] == "t")


def unforbidden_verbs(words: Sequence[str]) -> list[int]:
    """The places of the verbs, but for those after "do not" and the like."""
    places = compress(count(), map(BASE_FORMS.__contains__, words))
    if _FORBIDS.isdisjoint(words):
        return list(places)
    return [place for place in places if _FORBIDS.isdisjoint(words[max(0, place - 2) : place])]


def kinds_at(words: Sequence[str], place: int) -> set[Kind]:
    """What the verb at this place does: "send a payment" both sends and pays."""
    verb = ANY_VERB[BASE_FORMS[words[place]]]
    if verb == "read":
        return {"read"}
    acted_on = concepts_of(words[place + 1 : place + 1 + _OBJECT_WORDS])
    return {PLAIN_KINDS[verb], kind_of(verb, acted_on - {"paperwork"})}
