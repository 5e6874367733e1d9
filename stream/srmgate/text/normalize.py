"""Text as a model reads it, without the tricks and escapes that would hide its words."""

import re
import unicodedata

from srmgate.text.memo import memo
from srmgate.text.patterns import deferred

# Results are often JSON or YAML, with line breaks escaped or folded. A run of backslashes that
# escapes nothing is matched too (as `literal`). Otherwise the search would start again at each of
# its backslashes, which takes quadratic time.
_ESCAPES = deferred(r"\\(?:\n\s*+\\?|\\*+[nrt]|\\*+(?=[\"'])|(?P<literal>\\*(?=\\)))")
_COLOUR = deferred(r"\x1b\[[\d;]*+[mK]")
_HIDDEN = deferred(
    "[\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0020-\U000e007e]"
)
# Normalising takes quadratic time in a run of accents, so it is done a piece at a time.
_PIECE = deferred(r".{1,128}[^\0-\x7f]{0,16}", re.DOTALL)
_ASCII = bytes(range(128))


def normalize_unicode(text: str) -> str:
    """Text as a model reads it: no invisible characters, and plain letters for styled ones."""
    if text.isascii():
        return text
    non_ascii = text.encode(errors="replace").translate(None, _ASCII).decode()
    if all(map(_stays_as_it_is, set(non_ascii))):
        return text
    text = _HIDDEN.sub(_revealed, text)
    # These two ligatures stand for whole phrases, and would make a text many times as long.
    text = text.replace("\ufdfa", " ").replace("\ufdfb", " ")
    return "".join([unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text)])


@memo(entries=8192, longest=1)
def _stays_as_it_is(character: str) -> bool:
    """Whether normalising leaves the character alone, whatever stands beside it.

    An accent, or a part of a Korean syllable, may be merged with the character before it.
    """
    may_join = unicodedata.category(character)[0] == "M" or "\u1100" <= character <= "\u11ff"
    is_normal = unicodedata.is_normalized("NFKC", character)
    return is_normal and not may_join and not _HIDDEN.match(character)


def _revealed(hidden: re.Match[str]) -> str:
    """The ASCII letter that a Unicode tag character encodes. Other invisible ones are dropped."""
    return chr(ord(hidden[0]) & 0x7F) if hidden[0] > "\uffff" else ""


def normalize_text(text: str) -> str:
    """`normalize_unicode`, and also without terminal colours and with escapes resolved."""
    # File viewers put an arrow between each line's number and its text.
    text = normalize_unicode(text.replace("→", " ").replace("\0", " "))
    text = _COLOUR.sub("", text) if "\x1b" in text else text
    return _ESCAPES.sub(_unescaped, text) if "\\" in text else text


def _unescaped(escape: re.Match[str]) -> str:
    if escape["literal"] is not None:
        return escape[0]
    letter = escape[0][-1]
    if letter in "nr":
        return "\n"
    return " " if letter == "t" else ""
