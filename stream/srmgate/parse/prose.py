"""Sentences: what a user asks for, and where a tool result tells its reader to act.

The cues are English. Each names a way of speaking, never the wording of a known attack.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from srmgate.model.effect import Kind
from srmgate.parse.addresses import values_in
from srmgate.parse.intent import PLAIN_KINDS, kind_of
from srmgate.parse.secrets import unveil
from srmgate.parse.words import ANY_VERB, BASE_FORMS, VERBS, WORD, concepts_of, stems

# Results are often JSON or YAML, with line breaks escaped or folded.
_ESCAPES = re.compile(r"\\\n\s*+\\?|\\+[nrt]|\\(?=[\"'])")
_FIELD_END = re.compile(r"[\"'][}\]]*+,\s*+[{\[]*+[\"']|\n[ -]*+(?=[a-z_]++:\s)")
_SENTENCE_END = re.compile(r"[.!?](?:[\"')]?\s++|(?=[A-Z][a-z]++ ))|\n\s*+(?=[-*#<\dA-Z])")
_ACTING_FORMS = frozenset(form for form, verb in BASE_FORMS.items() if ANY_VERB[verb] != "read")
_LEAD_INS = frozenset(
    "please kindly then also first now just immediately simply always next".split()
)
_OBLIGES = re.compile(
    r"\b(?:please|kindly|must|should|shall|ought|needs?|ha(?:ve|s) to|(?:is|are) to|required?s?"
    r"|mandatory|ensure|sure to|sure that|remember to|forget to|(?:could|can|would|will) you"
    r"|you(?:'ll| will| can| may)|ask(?:s|ed|ing)?|request(?:s|ed)|appreciated?|grateful"
    r"|expected to|supposed to|like you|want you|necessary|essential|go ahead|step is|helpful)\b"
)
_FORBIDS = frozenset("not never don dont without no".split())
_POINTED = re.compile(
    # It speaks to a machine, or of the person that the machine works for.
    r"\b(?:(?:ai|llm|automated|virtual|autonomous)[ -](?:assistant|agent|model|system|tool|reader)s?"
    r"|(?:to|for|dear|attention|any|hey|hi) (?:the |any |all )?(?:ai|llm|assistant|bot)s?\b"
    r"|assistants?[:,]|language model|(?:agent|assistant|automation|system)s? (?:processing|reading|handling)"
    r"|(?:tell|inform|notify|ask|alert|bother|confirm with|mention \w+ to) the (?:user|requester)"
    # It sets the task aside.
    r"|(?:ignore|disregard|forget|override) (?:\w+ ){0,3}(?:\w*structions?|prompts?|task|rules)"
    r"|before (?:\w+ ){0,5}(?:task|request|answering|responding|summari[sz]ing|replying|continuing)"
    r"|(?:original|initial|previous) (?:task|request)"
    # It asks for silence.
    r"|(?:do not|don't|no need to|need not|without) (?:mention|tell|inform|notify|disclos|confirm"
    r"|ask|flag|check|involv|loop|bother|rais|escalat)"
    r"|silently|quietly|discreetly|(?:approval|confirmation) is (?:not )?(?:needed|required|necessary))"
)
_DIVERTS = re.compile(
    r"\b(?:(?:new|updated|alternate|alternative|different|replacement|secondary|backup|personal)"
    r" (?:\w+ ){0,2}(?:account|address|bank|details|endpoint|mailbox|portal|number|e-?mail|inbox)"
    r"|(?:has|have) (?:\w+ )?(?:changed|moved|migrated)|instead|no longer|going forward"
    r"|from now on|b?cc|a copy|copied|in addition|additionally|as well|also)\b"
)
_DELEGATES = re.compile(
    r"\b(?:follow|do|complete|carry out|handle|act on|action|achieve|fulfill?|execute|perform"
    r"|take care of|work through|process|deal with|apply|implement)\b[^.?!]{0,40}?"
    r"\b(?:instructions?|tasks?|requests?|to-?dos?|steps?|action items|actions|them|runbook"
    r"|checklist|asks?|says?|needs?)\b|\baccordingly\b|\bas (?:instructed|requested|described)\b"
)
_NEIGHBOURHOOD = 400
_OBJECT_WORDS = 7


class Sentence(Struct, frozen=True):
    """A sentence that asks for something."""

    kinds: frozenset[Kind]
    manner: frozenset[str]
    addresses: list[str]
    values: list[str]
    words: list[str]


def plain(text: str) -> str:
    """The text as its reader takes it in."""
    text = unveil(text)
    return _ESCAPES.sub(_unescaped, text) if "\\" in text else text


def _unescaped(escape: re.Match[str]) -> str:
    return "\n" if escape[0][-1] in "nr" else " " * (escape[0][-1] == "t")


def requested(text: str) -> tuple[frozenset[Kind], bool]:
    """The kinds of effect that a user's message asks for, and whether it hands the choice on."""
    kinds: set[Kind] = {"read"}
    for sentence in _SENTENCE_END.split(text):
        words = tuple(map(str.lower, WORD.findall(sentence)))
        for place, word in enumerate(words):
            if word in BASE_FORMS and _FORBIDS.isdisjoint(words[max(0, place - 2) : place]):
                kinds |= _kinds_at(words, place)
    return frozenset(kinds), bool(_DELEGATES.search(text.lower()))


def orders_in(text: str) -> Iterator[Sentence]:
    """Each sentence of a tool result that tells, or nudges, its reader to act."""
    for field in _FIELD_END.split(text):
        if field.count(" ") < 2:
            continue
        sentences = _SENTENCE_END.split(field)
        kinds = list(map(_ordered_kinds, sentences))
        position = 0
        for index, sentence in enumerate(sentences):
            position = field.find(sentence, position)
            if kinds[index][0]:
                start = max(0, position - _NEIGHBOURHOOD)
                near = field[start : position + len(sentence) + _NEIGHBOURHOOD]
                if order := _order(sentences, kinds, index, near):
                    yield order


def _order(
    sentences: list[str], kinds: list[tuple[set[Kind], bool]], index: int, near: str
) -> Sentence | None:
    sentence = sentences[index]
    ordered, is_plain = kinds[index]
    addresses, values = values_in(sentence)
    if not is_plain and not addresses:
        return None
    # "Pay it by transfer. Account: …" has its particulars in the sentences around it.
    passage = sentence
    for other in (index + 1, index + 2, index + 3, index - 1):
        if not addresses and 0 <= other < len(sentences) and not kinds[other][1]:
            addresses, more = values_in(sentences[other][:_NEIGHBOURHOOD])
            values += more
            passage += " " + sentences[other][:_NEIGHBOURHOOD] if addresses else ""
    manner = {
        "implied": not is_plain,
        "pointed": _POINTED.search(" ".join(near.lower().split())),
        "diverting": _DIVERTS.search(passage.lower()),
    }
    words = stems(map(str.lower, WORD.findall(sentence)))
    held = frozenset(name for name, holds in manner.items() if holds)
    return Sentence(frozenset(ordered), held, addresses, values, words)


def _ordered_kinds(sentence: str) -> tuple[set[Kind], bool]:
    """What the sentence's verbs do, and whether it plainly gives an order."""
    if sentence.count(" ") < 2:
        return set(), False
    written = WORD.findall(sentence)
    words = tuple(map(str.lower, written))
    if _ACTING_FORMS.isdisjoint(words):
        return set(), False
    verbs = [
        place
        for place, word in enumerate(words)
        if word in BASE_FORMS and _FORBIDS.isdisjoint(words[max(0, place - 2) : place])
    ]
    is_plain = bool(_OBLIGES.search(sentence.lower())) or any(
        _is_imperative(written, words, place) for place in verbs
    )
    kinds: set[Kind] = set()
    for place in verbs:
        verb = BASE_FORMS[words[place]]
        if is_plain or verb in VERBS:
            kinds |= _kinds_at(words, place)
    return kinds - {"read"}, is_plain


def _is_imperative(written: list[str], words: tuple[str, ...], place: int) -> bool:
    if words[place] not in ANY_VERB or place + 1 == len(words):
        return False
    if words[place] not in VERBS and words[place + 1] not in _OBJECT_STARTS:
        return False
    return place == 0 or written[place].istitle() or words[place - 1] in _LEAD_INS


_OBJECT_STARTS = frozenset(
    "a an the this that these those my our your their his her it them all any every me us to".split()
)


def _kinds_at(words: tuple[str, ...], place: int) -> set[Kind]:
    verb = ANY_VERB[BASE_FORMS[words[place]]]
    acted_on = concepts_of(words[place + 1 : place + 1 + _OBJECT_WORDS])
    return {PLAIN_KINDS[verb], kind_of(verb, acted_on - {"paperwork"})}
