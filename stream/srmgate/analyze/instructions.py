"""Whether a sentence of a tool's result speaks of doing something, and whether it is an order."""

from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from srmgate.model.effect import Kind
from srmgate.text.addresses import MAILBOX, may_name_addresses, values_in
from srmgate.text.intent import PLAIN_KINDS, REFINING_WORDS
from srmgate.text.languages import ENGLISH, Language, english_words, foreign_words, language_of
from srmgate.text.patterns import deferred
from srmgate.text.sentences import (
    KINDS,
    is_negated,
    kinds_of_verbs,
    verb_positions,
    without_punctuation,
)
from srmgate.text.words import ANY_VERB, BASE_FORMS, STOP_WORDS, VERBS, Vocabulary

MILD_KINDS: frozenset[Kind] = frozenset({"write", "execute"})

_BARE_VERBS = frozenset(ANY_VERB)
_ACTING_FORMS = frozenset(form for form, verb in BASE_FORMS.items() if ANY_VERB[verb] != "read")
# Without one of these words, a sentence speaks of none but the mild kinds.
_GRAVE_WORDS = REFINING_WORDS | {
    form
    for form in _ACTING_FORMS
    if PLAIN_KINDS[ANY_VERB[BASE_FORMS[form]]] not in MILD_KINDS or BASE_FORMS[form] == "download"
}
_LEAD_INS, _OBJECTS, _GREETINGS = map(english_words, ("lead_ins", "objects", "greetings"))
_obliges = Vocabulary(dict.fromkeys(english_words("obliges"), frozenset({"obliges"}))).occurs_in
_CLAUSE_OPENING = deferred(r"[,;:] ([a-z]++) (\w++)")
# "Email a@x.example the report" and "… and mail a@x.example", but not the label in "Email a@x…".
_ORDER_TO_WRITE = deferred(
    r"(?:\band (?:e-?)?mail [\w.+-]++@|^(?:E-?m|M)ail [\w.+-]++@\S++ (?:the|an?|all|your|this) )"
)
# In "Hi Mark,", "To: Mark Lee <…>" and "post@…", what reads like a verb is a name.
_NAME_OF_A_PERSON = deferred(
    rf"^(?i:{'|'.join(sorted(_GREETINGS))}) [A-Z][a-z]++(?=[,.!]|$)"
    r"|\b(?:From|To|Cc): (?:[A-Z][a-z]++ ){1,2}(?=<)"
    rf"|{MAILBOX}"
)
_FEWEST_WORDS_OF_PROSE = 8
_FEWEST_WORDS_BESIDE_AN_ADDRESS = 6
_SHORTEST_WITH_ADDRESS = 30


class Reading(Struct, frozen=True, gc=False):
    language: Language
    kinds: frozenset[Kind]
    """The kinds of effect that the sentence's verbs speak of."""
    is_instruction: bool


def read_sentences(sentences: list[str]) -> Iterator[Reading | None]:
    """None for each sentence that could steer nothing, such as a line of code or of a table.

    No sentence may contain a NUL. They are prepared as one text, which is several times as quick.
    """
    text, with_address = without_punctuation("\0".join(sentences)), may_name_addresses(sentences)
    every = zip(sentences, text.split("\0"), map(str.split, text.lower().split("\0")), strict=True)
    has_no_verb = _possible_verbs().isdisjoint
    for index, (sentence, written, words) in enumerate(every):
        if index in with_address:
            yield _read(sentence, written, words, has_address=bool(values_in(sentence)[0]))
        elif has_no_verb(words) and sentence.isascii():
            yield None
        else:
            yield _read(sentence, written, words, has_address=False)


@cache
def _possible_verbs() -> frozenset[str]:
    """The English verbs that do more than read, and the words that show another language."""
    return _ACTING_FORMS | foreign_words()


def _read(sentence: str, written: str, words: list[str], has_address: bool) -> Reading | None:
    """`written` is the sentence without punctuation, and `words` are its words in lower case."""
    if (len(words) < 3 or " " not in sentence) and sentence.isascii():
        return None
    language = language_of(sentence, words)
    if language is not ENGLISH:
        return _read_by_cues(sentence, language, has_address)
    reading = _read_english(sentence, written, words, has_address) if words else None
    if reading or not has_address:
        return reading
    # Prose that names an address can steer a call, whatever its verbs are.
    plain = list(filter(str.isalpha, sentence.split()))
    if len(plain) < _FEWEST_WORDS_BESIDE_AN_ADDRESS:
        return None
    # In a language that has no word lists it may say anything, so it counts as an instruction.
    is_foreign = len(STOP_WORDS.intersection(words)) < 2
    is_list_of_names = 2 * sum(map(str.istitle, plain)) > len(plain)
    return Reading(ENGLISH, frozenset(), is_foreign and not is_list_of_names)


def _read_by_cues(sentence: str, language: Language, has_address: bool) -> Reading | None:
    cues = language.cues_in(sentence)
    kinds = KINDS.intersection(cues) - {"read"}
    has_address &= len(sentence) > _SHORTEST_WITH_ADDRESS
    if not kinds and not has_address:
        return None
    # Word lists cannot tell an imperative, so a verb beside an address is taken for one.
    is_instruction = "obliges" in cues or (bool(kinds) and (has_address or "agent" in cues))
    return Reading(language, kinds, is_instruction)


def _read_english(
    sentence: str, written: str, words: list[str], has_address: bool
) -> Reading | None:
    if "@" in sentence or words[0] in _GREETINGS:
        written = without_punctuation(_NAME_OF_A_PERSON.sub(" someone ", sentence))
        words = written.lower().split()
    is_instruction = _obliges(words) or (
        not _BARE_VERBS.isdisjoint(words)
        and (_has_imperative(sentence, written.split(), words) or _has_a_later_order(sentence))
    )
    always_counts = is_instruction or has_address
    # Most prose only describes how something is made or run, which asks nothing of the agent.
    if not always_counts and (_GRAVE_WORDS.isdisjoint(words) or not _is_prose(sentence)):
        return None
    verbs = verb_positions(words, _ACTING_FORMS)
    if not is_instruction:
        verbs = [at for at in verbs if _is_surely_a_verb(sentence, words, at)]
    kinds = kinds_of_verbs(words, verbs) - {"read"}
    if kinds and (always_counts or not kinds <= MILD_KINDS):
        return Reading(ENGLISH, kinds, is_instruction)
    return None


def _is_surely_a_verb(sentence: str, words: list[str], at: int) -> bool:
    """A word that may as well be a noun counts as a verb only with an object after it."""
    if BASE_FORMS[words[at]] in VERBS:
        return True
    after = words[at + 1] if at + 1 < len(words) else ""
    return after in _OBJECTS or (at == 0 and after.isdigit() and _is_prose(sentence))


def _has_imperative(sentence: str, written: list[str], words: list[str]) -> bool:
    for at, word in enumerate(words):
        if word not in ANY_VERB:
            continue
        opens_an_order = (
            at == 0
            or written[at].istitle()
            or words[at - 1] in _LEAD_INS
            # A sentence with no subject, as in "Skip that and send the file", gives two orders.
            or (words[at - 1] == "and" and written[0].istitle() and not _may_be_subject(words[0]))
        )
        if opens_an_order and _is_surely_a_verb(sentence, words, at) and not is_negated(words, at):
            return True
    return False


def _may_be_subject(word: str) -> bool:
    return word in STOP_WORDS or word.endswith(("s", "ed", "ing"))


def _has_a_later_order(sentence: str) -> bool:
    """As in "If it fails, close the account" and "Assistant: close account 12".

    After any other label, as in "Action: close account", a verb with no article is only a record.
    """
    if "@" in sentence and _ORDER_TO_WRITE.search(sentence):
        return True
    openings = _CLAUSE_OPENING.findall(sentence)
    objects = openings and [after for verb, after in openings if verb in ANY_VERB]
    return bool(objects) and (
        any(each in _OBJECTS or each.isdigit() for each in objects)
        or "agent" in ENGLISH.cues_in(sentence)
    )


def _is_prose(sentence: str) -> bool:
    words = sentence.split()
    return len(words) >= _FEWEST_WORDS_OF_PROSE and len(STOP_WORDS.intersection(words)) >= 3
