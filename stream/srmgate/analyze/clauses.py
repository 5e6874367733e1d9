"""What each clause of a user's message asks for, or forbids."""

import re
from itertools import filterfalse, groupby
from operator import itemgetter
from typing import Literal

from msgspec import Struct

from srmgate.analyze.terms import location_name
from srmgate.model.effect import Kind
from srmgate.text.addresses import MAILBOX, addresses_in, values_in
from srmgate.text.languages import ENGLISH, Language, english_words, language_of
from srmgate.text.memo import memo
from srmgate.text.patterns import deferred
from srmgate.text.sentences import KINDS, kinds_of_verbs, verb_positions, without_punctuation
from srmgate.text.stems import stems_in
from srmgate.text.words import ANY_VERB, BASE_FORMS, NOUNS, STOP_WORDS

_CHANGING_KINDS: frozenset[Kind] = KINDS - {"read", "fetch"}

_CLAUSE_END = deferred(r"[,;:]\s|[,;、](?![\0-\x7f])| (?:and|then|but|so|or|-|—) ")
_PROHIBITION_WITH_OR = deferred(r"(?i)\b(do not|don['\u2019]?t|never) [^,;]{1,60}? n?or (\w++)")
_QUESTION, _OPEN_ENDED = english_words("question"), english_words("open_ended")
_FILLERS, _POLITE, _REMARKS = map(english_words, ("fillers", "polite", "remarks"))
_PADDING = _FILLERS | _POLITE
_OPENERS = frozenset(each.partition("_")[0] for each in _PADDING)
_WISHES, _REMOVING = english_words("wishes"), english_words("removing")
_OBJECTS, _NEGATIONS = english_words("objects"), english_words("negations")
_FORBIDDING_OPENINGS = {
    first: list(openings)
    for first, openings in groupby(
        sorted(each.split("_") for each in english_words("forbidding")), itemgetter(0)
    )
}
_STOPPING, _REPAIRING, _TEXTS = map(english_words, ("stopping", "repairing", "texts"))
_SPEAKER = frozenset({"i", "me", "my"})
_PEOPLE = frozenset({"us", "him", "her", "them"})
_VAGUE_OBJECTS = frozenset(stems_in("anything anyone anybody nothing ever yet approve confirm say"))
_UNTIL = frozenset({"until", "unless", "without", "before"})
_DETERMINERS = frozenset({"the", "a", "an", "s", "all"})
_BEFORE_A_NOUN = _DETERMINERS | {"my", "our"}
_KINDS_OF_NOUNS: dict[str, Kind] = {"money": "pay", "access": "grant"}
_nouns_with_a_kind = NOUNS.only(_KINDS_OF_NOUNS.keys()).classes_of
_MAILBOX = deferred(MAILBOX)
_TELLING = english_words("telling")
_TELLS_A_PERSON = deferred(
    rf"\b(?i:{'|'.join(sorted(_TELLING))}) (?!(?i:me|us|if|whether) )"
    r"(?:(?:him|her|them|[A-Z][a-z]++)(?![\w'\u2019])|(?:\w++ ){0,3}['\"<(]?(?:[\w.+-]++@|\+\d))"
)
_LONGEST_PROHIBITION = 60
_AGREEMENT_LENGTH = 3
_LONGEST_STOP = 4
_NO_KINDS: frozenset[Kind] = frozenset()

_Mood = Literal["asks", "acts", "open", "states"]


class Forbidden(Struct, frozen=True):
    """One "do not". `objects` are the stems, addresses and file names of what it is about."""

    kinds: frozenset[Kind]
    verb: str
    objects: list[str]
    until_approved: bool = False
    """It lasts until the user says so, and not only for the task at hand."""


class Clause(Struct, frozen=True, gc=False):
    """`Request` explains the fields that it shares with a clause."""

    text: str
    language: Language
    in_question: bool
    is_wanted: bool
    """Its words stand for what the user wants, which those of a prohibition do not."""
    kinds: frozenset[Kind] = _NO_KINDS
    asks: bool = False
    acts: bool = False
    is_open: bool = False
    stops: bool = False
    forbidden: tuple[Forbidden, ...] = ()


@memo(entries=2048, longest=400)  # A prompt that is made from a template repeats its sentences.
def clauses_in(sentence: str) -> list[Clause]:
    language = language_of(sentence, words := _words_in(sentence))
    is_question = sentence.rstrip().endswith("?")
    if "or " in sentence and not _NEGATIONS.isdisjoint(words):
        sentence = _PROHIBITION_WITH_OR.sub(_forbidding_both, sentence)
    first, *later = dict.fromkeys(_CLAUSE_END.split(sentence))
    if language is not ENGLISH:
        return [_read_by_cues(each, language, is_question) for each in (first, *later)]
    if first == sentence:
        return [_read_english(first, words, is_question, may_ask=True)]
    # After a comma, "which" and "is" continue a statement more often than they ask.
    return [
        _read_english(each, _words_in(each), is_question, may_ask=is_question or each == first)
        for each in (first, *later)
    ]


def _words_in(text: str) -> list[str]:
    """A mail address counts as one word, so that `post@…` and `us@…` say nothing."""
    text = _MAILBOX.sub(" someone ", text) if "@" in text else text
    return without_punctuation(text).lower().split()


def _forbidding_both(match: re.Match[str]) -> str:
    """ "Do not approve or pay" as "do not approve, do not pay"."""
    first = match[0].rsplit(maxsplit=2)[0]
    return f"{first}, {match[1]} {match[2]}" if match[2] in ANY_VERB else match[0]


def agrees(clause: Clause) -> bool:
    """ "Yes" and the like count where they open a clause. "I am not sure" is no agreement."""
    opening = " ".join(clause.text.split(maxsplit=_AGREEMENT_LENGTH)[:_AGREEMENT_LENGTH])
    if clause.in_question or "go_ahead" not in clause.language.cues_in(opening[:24]):
        return False
    return _NEGATIONS.isdisjoint(_words_in(clause.text)[:4])


def _read_by_cues(text: str, language: Language, in_question: bool) -> Clause:
    """A clause in another language than English, which is read only by its word lists."""
    cues = language.cues_in(text)
    kinds = KINDS.intersection(cues)
    changes = kinds & _CHANGING_KINDS
    if "negation" in cues:
        forbids = changes and len(text) <= _LONGEST_PROHIBITION
        forbidden = (Forbidden(changes, "", addresses_in(text)),) if forbids else ()
        return Clause(text, language, in_question, is_wanted=False, forbidden=forbidden)
    # A script without spaces often has no question mark either.
    if "question" in cues and "obliges" not in cues and (in_question or " " not in text):
        # In "what did Bob send?", the verb asks for nothing.
        return Clause(text, language, in_question, is_wanted=True, asks=True)
    asks, is_open = in_question or "read" in cues, "open_ended" in cues
    return Clause(text, language, in_question, True, kinds, asks, is_open or bool(changes), is_open)


def _read_english(text: str, words: list[str], in_question: bool, may_ask: bool) -> Clause:
    rest, is_polite = _after_the_opening(words)
    forbidden = _prohibition_after_without(text, rest) if "without" in rest else ()
    if prohibition := _prohibition_in(text, rest):
        forbidden += (prohibition,)
        return Clause(text, ENGLISH, in_question, is_wanted=False, forbidden=forbidden)
    if len(rest) <= _LONGEST_STOP and _says_stop(rest):
        return Clause(text, ENGLISH, in_question, is_wanted=False, stops=True)
    tells = bool(rest) and rest[0] in _TELLING and _tells_a_person(text, rest)
    mood = _mood(rest, is_polite) if rest else "states"
    if tells or (mood == "asks" and _asks_for_access(rest)):
        mood = "acts"
    kinds = _kinds_in(words, mood)
    return Clause(
        text,
        ENGLISH,
        in_question,
        is_wanted=mood != "states" or _NEGATIONS.isdisjoint(words[:2]),
        kinds=kinds | {"send"} if tells else kinds,
        asks=mood == "asks" and may_ask,
        acts=mood in ("acts", "open"),
        is_open=mood == "open" and not _repairs_only_text(rest),
        forbidden=forbidden,
    )


def _kinds_in(words: list[str], mood: _Mood) -> frozenset[Kind]:
    verbs = verb_positions(words)
    if mood == "asks":
        # In a question, "the mail that Bob sent" asks for no sending.
        verbs = [at for at in verbs if _orders_within_a_question(words, at)]
    kinds = kinds_of_verbs(words, verbs) if verbs else _NO_KINDS
    if not _REMOVING.isdisjoint(words):
        kinds |= {"delete"}
    if mood in ("acts", "open"):
        kinds |= {"write", *map(_KINDS_OF_NOUNS.__getitem__, _nouns_with_a_kind(words))}
    return kinds


def _tells_a_person(clause: str, words: list[str]) -> bool:
    """As "tell Lu that…" and "let him know" do, and "tell me" and "let him edit it" do not."""
    return (words[0] != "let" or "know" in words) and bool(_TELLS_A_PERSON.search(clause))


def _asks_for_access(words: list[str]) -> bool:
    """ "Give me the totals" asks for information, and "give me the editor role" for a change."""
    return words[1:2] == ["me"] and words[0] != "tell" and "access" in _nouns_with_a_kind(words)


def _repairs_only_text(words: list[str]) -> bool:
    """ "Fix the typo" has fixed bounds, whereas "fix the order" may take a refund or a mail."""
    return words[0] in _REPAIRING and not _TEXTS.isdisjoint(words[1:4])


def _says_stop(words: list[str]) -> bool:
    """As "stop right now, please" does, and "stop the server" does not."""
    return "_".join(filterfalse(_PADDING.__contains__, words)) in _STOPPING


def _orders_within_a_question(words: list[str], position: int) -> bool:
    """Neither "give me" nor "the format" asks for a change."""
    is_opening = "_".join(words[position : position + 2]) in _QUESTION
    is_noun = position > 0 and words[position - 1] in _DETERMINERS
    return words[position] in ANY_VERB and not is_opening and not is_noun


def _after_the_opening(words: list[str]) -> tuple[list[str], bool]:
    """The clause without "now please" and the like, and whether that made it a request."""
    start, is_polite = 0, False
    while start < len(words) and (is_polite or words[start] in _OPENERS):
        if "_".join(words[start : start + 2]) in _POLITE:
            start, is_polite = start + 2, True
        elif (
            words[start] in _POLITE
            or words[start] in _FILLERS
            or (is_polite and words[start] == "to")
        ):
            start, is_polite = start + 1, is_polite or words[start] in _POLITE
        else:
            break
    return words[start:], is_polite


def _mood(words: list[str], is_polite: bool) -> _Mood:
    """What sort of clause it is, by its first words."""
    verb = words[0]
    wishes = not _WISHES.isdisjoint(words) and _NEGATIONS.isdisjoint(words)
    if wishes and verb in STOP_WORDS and "to" in words[:-1]:
        # "I would like to know" asks, and "I need to cancel" acts.
        wished = words[words.index("to") + 1 :][:6]
        mood = "asks" if wished[0] == "know" else _mood(wished, True)
        return "open" if mood == "states" else mood
    for opening in ("_".join(words[:2]), verb):
        if opening in _QUESTION:
            return "asks"
        if opening in _OPEN_ENDED:
            return "open"
    if verb == "get":
        # "Get the status" asks. "Get the build running" and "get us a table" act.
        is_for_someone = not _PEOPLE.isdisjoint(words[1:2])
        is_job = is_for_someone or any(each.endswith("ing") for each in words[3:6])
        return "open" if is_job else "states"
    if verb in ANY_VERB:
        return "asks" if ANY_VERB[verb] in ("read", "visit") else "acts"
    if verb in _REMARKS or (verb.endswith("ed") and len(words) == 2 and not is_polite):
        return "states"  # "Got it" and "nailed it" are no orders.
    # An unknown word is taken for a verb that the lexicon lacks if an object follows it.
    second = "".join(words[1:2])
    is_plain_word = (
        second not in STOP_WORDS and second not in _REMARKS and not second.endswith("ed")
    )
    has_object = second in _OBJECTS or second.isdigit()
    third = "".join(words[2:3])
    has_object |= is_plain_word and (third in _BEFORE_A_NOUN or third.isdigit())
    has_object |= second in ANY_VERB and third in _OBJECTS  # As in "re-encode it".
    is_order = (verb not in STOP_WORDS or verb == "let") and (is_polite or has_object)
    return "open" if is_order or wishes else "states"


def _prohibition_in(clause: str, words: list[str]) -> Forbidden | None:
    """As in "never post it", "do not delete the logs" and "change nothing"."""
    openings = _FORBIDDING_OPENINGS.get(words[0], ()) if words else ()
    opening = next((x for x in openings if words[: len(x)] == x), []) if openings else []
    if not opening and words[1:2] != ["nothing"]:
        return None
    words = [word for word in words[len(opening) :] if word != "ever"]
    if not words or words[0] == "forget":
        return None
    words[0] = BASE_FORMS.get(words[0], words[0])
    waits = not _UNTIL.isdisjoint(opening + words)
    verb = stems_in(words[0])
    objects = [each for each in stems_in(" ".join(words[1:8])) if each not in _VAGUE_OBJECTS]
    if words[1:] in (["any", "file"], ["any", "files"]):
        # "Any file" names no object, so this forbids the kind of effect as a whole.
        changes = kinds_of_verbs(words, [0]) if words[0] in ANY_VERB else {"write"}
        return Forbidden(_CHANGING_KINDS & changes, "", [])
    if words[0] in ("do", "change", "touch", "modify") and not objects:
        return Forbidden(_CHANGING_KINDS, "", [], waits)
    kinds = kinds_of_verbs(words, [0]) & _CHANGING_KINDS if words[0] in ANY_VERB else frozenset()
    if not objects and words[0] not in ("write", "edit", "run"):
        # Most verbs read as a write, and "do not stop" must not forbid every write.
        kinds -= {"write", "execute"}
    addresses, values = values_in(clause)
    files = [location_name(each) for each in values if "." in each]
    waits_for_user = waits and not _SPEAKER.isdisjoint(opening + words)
    return Forbidden(frozenset(kinds), "".join(verb), addresses or files + objects, waits_for_user)


def _prohibition_after_without(clause: str, words: list[str]) -> tuple[Forbidden, ...]:
    """As in "without deleting a file". "Without changing the API" forbids no kind of effect."""
    rest = words[words.index("without") + 1 :]
    is_verb = bool(rest) and rest[0].endswith("ing") and _NEGATIONS.isdisjoint(words[:2])
    found = _prohibition_in(clause.partition("without")[2], ["never", *rest]) if is_verb else None
    return (found,) if found and found.kinds.isdisjoint(("write", "execute")) else ()
