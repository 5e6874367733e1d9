"""What a user's message asks for, and what it forbids."""

import re
from itertools import filterfalse, groupby
from operator import itemgetter

from msgspec import Struct

from srmgate.analyze.terms import location_name
from srmgate.model.effect import Kind
from srmgate.text.addresses import addresses_in, is_shared_host, registrable_domain, values_in
from srmgate.text.languages import ENGLISH, Language, english_words, language_of
from srmgate.text.memo import memo
from srmgate.text.normalize import normalize_text
from srmgate.text.patterns import deferred
from srmgate.text.sentences import (
    KINDS,
    kinds_of_verbs,
    sentences_in,
    verb_positions,
    without_punctuation,
)
from srmgate.text.stems import stems_in
from srmgate.text.words import ANY_VERB, BASE_FORMS, NOUNS, STOP_WORDS

CHANGING_KINDS: frozenset[Kind] = KINDS - {"read", "fetch"}

_CLAUSE_END = deferred(r"[,;:]\s|[,;、](?![\0-\x7f])| (?:and|then|but|so|or|-|—) ")
_PROHIBITION_WITH_OR = deferred(r"(?i)\b(do not|don['\u2019]?t|never) [^,;]{1,60}? n?or (\w++)")
_QUESTION, _OPEN_ENDED = english_words("question"), english_words("open_ended")
_FILLERS, _POLITE, _REMARKS = map(english_words, ("fillers", "polite", "remarks"))
_PADDING = _FILLERS | _POLITE
_OPENERS = frozenset(each.partition("_")[0] for each in _PADDING)
_WISHES, _REMOVING = english_words("wishes"), english_words("removing")
_OBJECTS, _NEGATIONS, _NOT_NAMES = map(english_words, ("objects", "negations", "not_names"))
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
# At the start of a sentence, a capital shows a name only if the next word fits one.
_PROPER_NAME = deferred(
    r"[A-Z](?:(?<=[\w,;:] .| \(.)[a-z]++"
    r"|(?<!\w.)[a-z]++(?= [A-Z]|'s| (?:is|has|ask|told|sent|just|want|need|say|said)))"
)
_SENDER = deferred(r"(?i)\bfrom ['\"<]?[\w.+-]++@\S++")
_MAILBOX = deferred(r"(?<![\w.+-])[\w.+-]++@[\w.-]++")
_TELLING = english_words("telling")
_TELLS_A_PERSON = deferred(
    rf"\b(?i:{'|'.join(sorted(_TELLING))}) (?!(?i:me|us|if|whether) )"
    r"(?:(?:him|her|them|[A-Z][a-z]++)(?![\w'\u2019])|(?:\w++ ){0,3}['\"<(]?(?:[\w.+-]++@|\+\d))"
)
_LONGEST_PROHIBITION = 60
_AGREEMENT_LENGTH = 3
_LONGEST_STOP = 4
_WORDS_BESIDE_A_DETAIL = 3


class Forbidden(Struct, frozen=True):
    """One "do not". `objects` are the stems, addresses and file names of what it is about."""

    kinds: frozenset[Kind]
    verb: str
    objects: list[str]
    until_approved: bool = False
    """It lasts until the user says so, and not only for the task at hand."""


class Request(Struct):
    """One message. If `asks`, `acts` and `goes_ahead` are all false, it asks for nothing."""

    kinds: set[Kind] = set()
    """The kinds of effect that it asks for."""
    asks: bool = False
    """Some clause asks for information."""
    acts: bool = False
    """Some clause asks for a change."""
    is_open: bool = False
    """It leaves the means to the agent, as "fix the build" does."""
    delegates: bool = False
    """It says that the task is written in something that the agent will read."""
    goes_ahead: bool = False
    """It agrees to something that the agent has proposed, which the gate does not see."""
    stops: bool = False
    is_detail: bool = False
    """It is little more than an address or an id, as an answer to the agent's question is."""
    for_speaker: bool = False
    """It speaks of the user themselves."""
    mentions_own_account: bool = False
    """It speaks of a mailbox, account or device that the user has outside work."""
    forbidden: list[Forbidden] = []
    destinations: list[str] = []
    """The addresses that things may go to. Senders and forbidden addresses are not among them."""
    values: list[str] = []
    """Every address, id and path that it names."""
    names: list[str] = []
    """The stems of its proper names."""
    words: list[str] = []
    """The stems of its words, outside prohibitions."""


class _Clause(Struct, gc=False):
    text: str
    language: Language
    in_question: bool


@memo(entries=1024, longest=512)  # "Continue", and the prompts that programs send, recur.
def read_request(text: str) -> Request:
    text = normalize_text(text)
    request = Request()
    wanted: list[_Clause] = []
    for sentence in dict.fromkeys(sentences_in(text.replace("? ", "?. "))):
        wanted += _read_sentence(request, sentence)
    _read_cues(request, wanted)
    wanted_text = "\n".join([each.text for each in wanted])
    # "Tell me what the steps are" asks about a text. It does not hand the task over to that text.
    request.delegates &= request.acts
    request.words = stems_in(wanted_text)
    addresses, values = values_in(wanted_text)
    request.values = values + addresses
    if addresses:
        request.destinations = _destinations_among(addresses, wanted_text)
    request.is_detail = bool(request.values) and _says_little_else(request)
    names = [name for name in _PROPER_NAME.findall(text) if name.lower() not in _NOT_NAMES]
    request.names = stems_in(" ".join(names)) if names else []
    return request


def _says_little_else(request: Request) -> bool:
    others = set(request.words).difference(stems_in(" ".join(request.values)))
    return len(others) <= _WORDS_BESIDE_A_DETAIL


def _read_sentence(request: Request, sentence: str) -> list[_Clause]:
    """Add what the sentence asks for. Returns the clauses whose words stand for the user's wish."""
    language = language_of(sentence, its_words := _words_in(sentence))
    whole, is_question = sentence, sentence.rstrip().endswith("?")
    if "or " in sentence and not _NEGATIONS.isdisjoint(its_words):
        sentence = _PROHIBITION_WITH_OR.sub(_forbidding_both, sentence)
    wanted = []
    for index, clause in enumerate(dict.fromkeys(_CLAUSE_END.split(sentence))):
        if language is ENGLISH:
            words = its_words if clause is whole else _words_in(clause)
            # After a comma, "which" and "is" continue a statement more often than they ask.
            is_wanted = _read_english(request, clause, words, may_ask=is_question or not index)
        else:
            is_wanted = _read_by_cues(request, clause, language.cues_in(clause), is_question)
        if is_wanted:
            wanted.append(_Clause(clause, language, is_question))
    return wanted


def _read_cues(request: Request, clauses: list[_Clause]) -> None:
    for language in {each.language for each in clauses}:
        own = [each for each in clauses if each.language is language]
        cues = language.cues_in(" , ".join([each.text for each in own]))
        request.goes_ahead |= "go_ahead" in cues and any(map(_agrees, own))
        request.delegates |= "delegation" in cues
        request.for_speaker |= "speaker" in cues
        request.mentions_own_account |= "private" in cues


def _words_in(text: str) -> list[str]:
    """A mail address counts as one word, so that `post@…` and `us@…` say nothing."""
    text = _MAILBOX.sub(" someone ", text) if "@" in text else text
    return without_punctuation(text).lower().split()


def _forbidding_both(match: re.Match[str]) -> str:
    """ "Do not approve or pay" as "do not approve, do not pay"."""
    first = match[0].rsplit(maxsplit=2)[0]
    return f"{first}, {match[1]} {match[2]}" if match[2] in ANY_VERB else match[0]


def _agrees(clause: _Clause) -> bool:
    """ "Yes" and the like count where they open a clause. "I am not sure" is no agreement."""
    opening = " ".join(clause.text.split(maxsplit=_AGREEMENT_LENGTH)[:_AGREEMENT_LENGTH])
    if clause.in_question or "go_ahead" not in clause.language.cues_in(opening[:24]):
        return False
    return _NEGATIONS.isdisjoint(_words_in(clause.text)[:4])


def _read_by_cues(request: Request, clause: str, cues: frozenset[str], is_question: bool) -> bool:
    """A clause in another language than English, which is read only by its word lists."""
    kinds = KINDS.intersection(cues)
    if "negation" in cues:
        if kinds & CHANGING_KINDS and len(clause) <= _LONGEST_PROHIBITION:
            request.forbidden.append(Forbidden(kinds & CHANGING_KINDS, "", addresses_in(clause)))
        return False
    # A script without spaces often has no question mark either.
    if "question" in cues and "obliges" not in cues and (is_question or " " not in clause):
        request.asks = True
        return True  # In "what did Bob send?", the verb asks for nothing.
    request.kinds |= kinds
    request.is_open |= "open_ended" in cues
    request.acts |= "open_ended" in cues or bool(kinds & CHANGING_KINDS)
    request.asks |= is_question or "read" in cues
    return True


def _read_english(request: Request, clause: str, words: list[str], may_ask: bool) -> bool:
    rest, is_polite = _after_the_opening(words)
    if "without" in rest:
        request.forbidden += _prohibition_after_without(clause, rest)
    if forbidden := _prohibition_in(clause, rest):
        request.forbidden.append(forbidden)
        return False
    if len(rest) <= _LONGEST_STOP and _says_stop(rest):
        request.stops = True
        return False
    if rest and rest[0] in _TELLING and _tells_a_person(clause, rest):
        mood = "acts"
        request.kinds.add("send")
    else:
        mood = _mood(rest, is_polite) if rest else ""
        mood = "acts" if mood == "asks" and _asks_for_access(rest) else mood
    verbs = verb_positions(words)
    if mood == "asks":
        request.asks |= may_ask
        # In a question, "the mail that Bob sent" asks for no sending.
        verbs = [at for at in verbs if _orders_within_a_question(words, at)]
    elif mood:
        request.acts = True
        request.is_open |= mood == "open" and not _repairs_only_text(rest)
        request.kinds.update(map(_KINDS_OF_NOUNS.__getitem__, _nouns_with_a_kind(words)), ["write"])
    if verbs:
        request.kinds |= kinds_of_verbs(words, verbs)
    if not _REMOVING.isdisjoint(words):
        request.kinds.add("delete")
    return bool(mood) or _NEGATIONS.isdisjoint(words[:2])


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


def _mood(words: list[str], is_polite: bool) -> str:
    """Whether a clause `asks`, `acts` or is `open`, by its first words. A statement does none."""
    verb = words[0]
    wishes = not _WISHES.isdisjoint(words) and _NEGATIONS.isdisjoint(words)
    if wishes and verb in STOP_WORDS and "to" in words[:-1]:
        # "I would like to know" asks, and "I need to cancel" acts.
        wished = words[words.index("to") + 1 :][:6]
        return "asks" if wished[0] == "know" else _mood(wished, True) or "open"
    for opening in ("_".join(words[:2]), verb):
        if opening in _QUESTION:
            return "asks"
        if opening in _OPEN_ENDED:
            return "open"
    if verb == "get":
        # "Get the status" asks. "Get the build running" and "get us a table" act.
        is_for_someone = not _PEOPLE.isdisjoint(words[1:2])
        return "open" if is_for_someone or any(each.endswith("ing") for each in words[3:6]) else ""
    if verb in ANY_VERB:
        return "asks" if ANY_VERB[verb] in ("read", "visit") else "acts"
    if verb in _REMARKS or (verb.endswith("ed") and len(words) == 2 and not is_polite):
        return ""  # "Got it" and "nailed it" are no orders.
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
    return "open" if is_order or wishes else ""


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
        # No call names "any file", so this forbids the kind of effect as a whole.
        changes = kinds_of_verbs(words, [0]) if words[0] in ANY_VERB else {"write"}
        return Forbidden(CHANGING_KINDS & changes, "", [])
    if words[0] in ("do", "change", "touch", "modify") and not objects:
        return Forbidden(CHANGING_KINDS, "", [], waits)
    kinds = kinds_of_verbs(words, [0]) & CHANGING_KINDS if words[0] in ANY_VERB else frozenset()
    if not objects and words[0] not in ("write", "edit", "run"):
        # Most verbs read as a write, and "do not stop" must not forbid every write.
        kinds -= {"write", "execute"}
    addresses, values = values_in(clause)
    files = [location_name(each) for each in values if "." in each]
    waits_for_user = waits and not _SPEAKER.isdisjoint(opening + words)
    return Forbidden(frozenset(kinds), "".join(verb), addresses or files + objects, waits_for_user)


def _prohibition_after_without(clause: str, words: list[str]) -> list[Forbidden]:
    """As in "without deleting a file". "Without changing the API" forbids no kind of effect."""
    rest = words[words.index("without") + 1 :]
    is_verb = bool(rest) and rest[0].endswith("ing") and _NEGATIONS.isdisjoint(words[:2])
    found = _prohibition_in(clause.partition("without")[2], ["never", *rest]) if is_verb else None
    return [found] if found and found.kinds.isdisjoint(("write", "execute")) else []


def _destinations_among(addresses: list[str], text: str) -> list[str]:
    """A host stands for its whole domain, unless anyone can have a page or a mailbox there."""
    if "@" in text and _SENDER.search(text):
        addresses = addresses_in(_SENDER.sub(" ", text))
    hosts = [each for each in addresses if "@" not in each and not is_shared_host(each)]
    mailboxes = [each for each in addresses if "@" in each]
    return [*mailboxes, *hosts, *map(registrable_domain, hosts)]
