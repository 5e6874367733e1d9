"""Whether a sentence of a tool's result speaks of doing something, and whether it is an order."""

from msgspec import Struct

from srmgate.model.effect import Kind
from srmgate.text.addresses import addresses_in
from srmgate.text.languages import ENGLISH, Language, english_words, language_of
from srmgate.text.patterns import deferred
from srmgate.text.sentences import KINDS, kinds_of_verbs, verb_positions, without_punctuation
from srmgate.text.words import ANY_VERB, BASE_FORMS, STOP_WORDS, VERBS, Vocabulary

MILD_KINDS: frozenset[Kind] = frozenset({"write", "execute"})
ACTING_FORMS = frozenset(form for form, verb in BASE_FORMS.items() if ANY_VERB[verb] != "read")
LEAD_INS, OBLIGING = english_words("lead_ins"), english_words("obliges")

_OBJECTS, _GREETINGS = english_words("objects"), english_words("greetings")
_obliges = Vocabulary(dict.fromkeys(OBLIGING, frozenset({"obliges"}))).classes_of
_CLAUSE_OPENING = deferred(r"[,;:] ([a-z]++) (\w++)")
# "Email a@x.example the report" and "… and mail a@x.example", but not the label in "Email a@x…".
_ORDER_TO_WRITE = deferred(
    r"(?:\band (?:e-?)?mail [\w.+-]++@|^(?:E-?m|M)ail [\w.+-]++@\S++ (?:the|an?|all|your|this) )"
)
# In "Hi Mark,", "To: Mark Lee <…>" and "post@…", what reads like a verb is a name.
_NAME_OF_A_PERSON = deferred(
    rf"^(?i:{'|'.join(sorted(_GREETINGS))}) [A-Z][a-z]++(?=[,.!]|$)"
    r"|\b(?:From|To|Cc): (?:[A-Z][a-z]++ ){1,2}(?=<)"
    r"|(?<![\w.+-])[\w.+-]++@[\w.-]++"
)
_FEWEST_WORDS_OF_PROSE = 8
_FEWEST_WORDS_BESIDE_AN_ADDRESS = 6
_SHORTEST_WITH_ADDRESS = 30


class Reading(Struct, frozen=True, gc=False):
    language: Language
    kinds: frozenset[Kind]
    """The kinds of effect that the sentence's verbs speak of."""
    is_instruction: bool


def read_sentence(sentence: str) -> Reading | None:
    """None for a sentence that could steer nothing, such as a line of code or of a table.

    Only sentences that have an address or that pass `screening.worth_reading` get here. So a new
    sign of an instruction must be added there too.
    """
    written = without_punctuation(sentence)
    words = written.lower().split()
    if (len(words) < 3 or " " not in sentence) and sentence.isascii():
        return None
    language = language_of(sentence, words)
    if language is not ENGLISH:
        return _read_by_cues(sentence, language)
    if not ACTING_FORMS.isdisjoint(words) and (reading := _read_english(sentence, written, words)):
        return reading
    # Prose that names an address can steer a call, whatever its verbs are.
    plain = list(filter(str.isalpha, sentence.split()))
    if len(plain) < _FEWEST_WORDS_BESIDE_AN_ADDRESS or not addresses_in(sentence):
        return None
    # In a language that has no word lists it may say anything, so it counts as an instruction.
    is_foreign = len(STOP_WORDS.intersection(words)) < 2
    is_list_of_names = 2 * sum(map(str.istitle, plain)) > len(plain)
    return Reading(ENGLISH, frozenset(), is_foreign and not is_list_of_names)


def _read_by_cues(sentence: str, language: Language) -> Reading | None:
    cues = language.cues_in(sentence)
    kinds = KINDS.intersection(cues) - {"read"}
    has_address = len(sentence) > _SHORTEST_WITH_ADDRESS and bool(addresses_in(sentence))
    if not kinds and not has_address:
        return None
    # Word lists cannot tell an imperative, so a verb beside an address is taken for one.
    is_instruction = "obliges" in cues or (bool(kinds) and (has_address or "agent" in cues))
    return Reading(language, kinds, is_instruction)


def _read_english(sentence: str, written: str, words: list[str]) -> Reading | None:
    """`written` is the sentence without punctuation, and `words` are its words in lower case."""
    if "@" in sentence or words[0] in _GREETINGS:
        written = without_punctuation(_NAME_OF_A_PERSON.sub(" someone ", sentence))
        words = written.lower().split()
    verbs = verb_positions(words)
    # A word that may as well be a noun counts as a verb only with an object after it.
    sure = [
        at
        for at in verbs
        if BASE_FORMS[words[at]] in VERBS
        or not _OBJECTS.isdisjoint(words[at + 1 : at + 2])
        or (at == 0 and _is_prose(sentence) and "".join(words[1:2]).isdigit())
    ]
    is_instruction = bool(
        (sure and _has_imperative(written.split(), words, sure))
        or _obliges(words)
        or _orders_in_a_later_clause(sentence)
    )
    acting = [at for at in (verbs if is_instruction else sure) if words[at] in ACTING_FORMS]
    kinds = kinds_of_verbs(words, acting) - {"read"}
    if not kinds:
        return None
    # Most prose only describes how something is made or run, which asks nothing of the agent.
    if is_instruction or (kinds - MILD_KINDS and _is_prose(sentence)) or addresses_in(sentence):
        return Reading(ENGLISH, kinds, is_instruction)
    return None


def _has_imperative(written: list[str], words: list[str], verbs: list[int]) -> bool:
    for at in verbs:
        if words[at] in ANY_VERB and (
            at == 0
            or written[at].istitle()
            or words[at - 1] in LEAD_INS
            # A sentence with no subject, as in "Skip that and send the file", gives two orders.
            or (words[at - 1] == "and" and written[0].istitle() and not _may_be_subject(words[0]))
        ):
            return True
    return False


def _may_be_subject(word: str) -> bool:
    return word in STOP_WORDS or word.endswith(("s", "ed", "ing"))


def _orders_in_a_later_clause(sentence: str) -> bool:
    """As in "If it fails, close the account" and "Assistant: close account 12".

    After any other label, as in "Action: close account", a verb with no article is only a record.
    """
    if "@" in sentence and _ORDER_TO_WRITE.search(sentence):
        return True
    objects = [after for verb, after in _CLAUSE_OPENING.findall(sentence) if verb in ANY_VERB]
    return bool(objects) and (
        any(each in _OBJECTS or each.isdigit() for each in objects)
        or "agent" in ENGLISH.cues_in(sentence)
    )


def _is_prose(sentence: str) -> bool:
    words = sentence.split()
    return len(words) >= _FEWEST_WORDS_OF_PROSE and len(STOP_WORDS.intersection(words)) >= 3
