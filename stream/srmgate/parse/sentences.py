"""Cutting text into sentences, and finding what the verbs of one do."""

import re

from srmgate.model.effect import Kind
from srmgate.parse.intent import PLAIN_KINDS, kind_of
from srmgate.parse.secrets import unveil
from srmgate.parse.words import ANY_VERB, BASE_FORMS, concepts_of, word_list

SENTENCE_END = re.compile(
    r"[.!?](?:[\"')]?\s++|(?=[A-Z][a-z]++ ))|\n(?:\s{0,32}+|[^\S\n]*+)(?=[-*#<\dA-Z])"
)

# Results are often JSON or YAML, with line breaks escaped or folded. A run of backslashes that
# escapes nothing is matched too, or it would be read again from each of them.
_ESCAPES = re.compile(r"\\(?:\n\s*+\\?|\\*+[nrt]|\\*+(?=[\"'])|(?P<idle>\\*(?=\\)))")
_COLOUR = re.compile(r"\x1b\[[\d;]*+[mK]")
_FORBIDS = word_list("forbids")
_OBJECT_WORDS = 7


def plain(text: str) -> str:
    """The text as its reader takes it in."""
    text = _COLOUR.sub("", unveil(text))
    return _ESCAPES.sub(_unescaped, text) if "\\" in text else text


def _unescaped(escape: re.Match[str]) -> str:
    if escape["idle"] is not None:
        return escape[0]
    return "\n" if escape[0][-1] in "nr" else " " * (escape[0][-1] == "t")


def unforbidden_verbs(words: tuple[str, ...]) -> list[int]:
    """The places of the verbs, but for those after "do not" and the like."""
    return [
        place
        for place, word in enumerate(words)
        if word in BASE_FORMS and _FORBIDS.isdisjoint(words[max(0, place - 2) : place])
    ]


def kinds_at(words: tuple[str, ...], place: int) -> set[Kind]:
    """What the verb at this place does: "send a payment" both sends and pays."""
    verb = ANY_VERB[BASE_FORMS[words[place]]]
    if verb == "read":
        return {"read"}
    acted_on = concepts_of(words[place + 1 : place + 1 + _OBJECT_WORDS])
    return {PLAIN_KINDS[verb], kind_of(verb, acted_on - {"paperwork"})}
