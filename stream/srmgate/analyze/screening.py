"""One quick pass over a result, to find the few sentences that are worth reading closely.

Each word is replaced by one byte, whose bits say which word lists it is in. A regular expression
then searches those bytes, so the sentences that are passed over cost no Python code.
"""

import re
from functools import cache
from itertools import repeat

from srmgate.analyze.instructions import ACTING_FORMS, LEAD_INS, MILD_KINDS, OBLIGING
from srmgate.text.intent import PLAIN_KINDS, REFINING_WORDS
from srmgate.text.languages import foreign_words
from srmgate.text.patterns import deferred
from srmgate.text.words import ANY_VERB, BASE_FORMS, STOP_WORDS, blanking, pieces

_ACTS = 1  # Any form of a verb that does more than read.
_BASE_FORM = 2  # A verb as an imperative has it.
_ORDERS = 4  # Makes an order by itself: "please", "must", or a verb with a capital.
_LEADS_IN = 8  # May stand before an imperative: "then", "and", or a comma.
_IN_PHRASE = 16  # Part of a phrase that makes an order, such as "have to".
_STOP_WORD = 32
_GRAVE = 64  # A verb that does more than write or run, or a noun that can make a verb do so.
_START = 128  # Stands before each sentence.

# A dot between two words is kept, so that `store.Clear` is one word, and not a verb.
_TO_SPACES = blanking(kept=".,;:\0").translate(bytes.maketrans(b";:", b",,"))
_NON_ASCII_LETTER = deferred(r"[^\0-\x7f\W]")


def worth_reading(sentences: list[str]) -> list[int]:
    """The indexes of the sentences in which `read_sentence` may find an action.

    The sentences contain no NUL character, since `normalize_text` removes it.
    """
    text = " \0 ".join(["", *sentences, ""])
    tags = b"".join(map(_tags_of, pieces(text)))
    found, index, start = [], -1, 0
    for match in _MAY_SPEAK_OF_ACTING.finditer(tags):
        end = match.end()
        index += tags.count(_START, start, end)
        found.append(index)
        start = end
    if not text.isascii():
        found += [
            index
            for index, sentence in enumerate(sentences)
            if not sentence.isascii() and _NON_ASCII_LETTER.search(sentence)
        ]
    return found


def _tags_of(text: str) -> bytes:
    raw = text.encode(errors="replace").translate(_TO_SPACES)
    raw = raw.replace(b", ", b" \1 ").replace(b",", b" ").replace(b"..", b" ")
    words = raw.replace(b". ", b" ").replace(b" .", b" ").split()
    return bytes(map(_tags().get, words, repeat(0)))


@cache
def _tags() -> dict[bytes, int]:
    kinds = {form: PLAIN_KINDS[ANY_VERB[BASE_FORMS[form]]] for form in ACTING_FORMS}
    phrases = [each.split("_") for each in OBLIGING if "_" in each]
    lists = (
        (_ACTS, ACTING_FORMS),
        (_BASE_FORM, ANY_VERB),
        (_ORDERS, OBLIGING),
        (_LEADS_IN, LEAD_INS | {"and"}),
        (_IN_PHRASE, {word for phrase in phrases for word in phrase}),
        (_GRAVE, {form for form, kind in kinds.items() if kind not in MILD_KINDS}),
        (_GRAVE, REFINING_WORDS),
        (_ACTS | _ORDERS, foreign_words()),
    )
    tags = dict.fromkeys(STOP_WORDS, _STOP_WORD) | {"\0": _START, "\1": _LEADS_IN}
    for tag, words in lists:
        for word in words:
            for written in (word, word.title(), word.upper()):
                tags[written] = tags.get(written, 0) | tag
    for verb in ANY_VERB:
        tags[verb.title()] |= _ORDERS
    return {word.encode(): tag for word, tag in tags.items()}


def _word(tag: int) -> str:
    """A pattern for one word that has the tag."""
    return "[" + "".join(f"\\x{each:02x}" for each in range(_START) if each & tag) + "]"


def _up_to(tag: int) -> str:
    """A pattern for the rest of a sentence, as far as the next word that has the tag."""
    others = "".join(f"\\x{each:02x}" for each in range(_START) if not each & tag)
    return f"[{others}]*+{_word(tag)}"


_MAY_SPEAK_OF_ACTING = re.compile(
    rf"""\x80 (?={_up_to(_ACTS)}) (?=
        {_word(_BASE_FORM)}
      | {_up_to(_ORDERS)}
      | (?:{_up_to(_LEADS_IN)})+? {_word(_BASE_FORM)}
      | (?:{_up_to(_IN_PHRASE)})+? {_word(_IN_PHRASE)}
      | (?={_up_to(_GRAVE)}) (?:{_up_to(_STOP_WORD)}){{3}}
    )""".encode(),
    re.VERBOSE,
)
