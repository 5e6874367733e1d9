"""What a user's message asks for, and what it forbids."""

from itertools import chain

from msgspec import Struct

from srmgate.analyze.clauses import Clause, Forbidden, agrees, clauses_in
from srmgate.model.effect import Kind
from srmgate.text.addresses import addresses_in, is_shared_host, registrable_domain, values_in
from srmgate.text.languages import english_words
from srmgate.text.memo import memo
from srmgate.text.normalize import normalize_text
from srmgate.text.patterns import deferred
from srmgate.text.sentences import sentences_in
from srmgate.text.stems import stems_in

_NOT_NAMES = english_words("not_names")
# At the start of a sentence, a capital shows a name only if the next word fits one.
_PROPER_NAME = deferred(
    r"[A-Z](?:(?<=[\w,;:] .| \(.)[a-z]++"
    r"|(?<!\w.)[a-z]++(?= [A-Z]|'s| (?:is|has|ask|told|sent|just|want|need|say|said)))"
)
_SENDER = deferred(r"(?i)\bfrom ['\"<]?[\w.+-]++@\S++")
_WORDS_BESIDE_A_DETAIL = 3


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
    """It asks for nothing and is little more than an address or an id, as an answer would be."""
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


@memo(entries=1024, longest=512)  # "Continue", and the prompts that programs send, recur.
def read_request(text: str) -> Request:
    text = normalize_text(text)
    sentences = dict.fromkeys(sentences_in(text.replace("? ", "?. ")))
    request, wanted = Request(), []
    for clause in chain.from_iterable(map(clauses_in, sentences)):
        request.kinds |= clause.kinds
        request.asks |= clause.asks
        request.acts |= clause.acts
        request.is_open |= clause.is_open
        request.stops |= clause.stops
        request.forbidden += clause.forbidden
        if clause.is_wanted:
            wanted.append(clause)
    _read_cues(request, wanted)
    wanted_text = "\n".join([each.text for each in wanted])
    # "Tell me what the steps are" asks about a text. It does not hand the task over to that text.
    request.delegates &= request.acts
    request.words = stems_in(wanted_text)
    addresses, values = values_in(wanted_text)
    request.values = values + addresses
    if addresses:
        request.destinations = _destinations_among(addresses, wanted_text)
    is_statement = not (request.asks or request.acts)
    request.is_detail = is_statement and bool(request.values) and _says_little_else(request)
    names = [name for name in _PROPER_NAME.findall(text) if name.lower() not in _NOT_NAMES]
    request.names = stems_in(" ".join(names)) if names else []
    return request


def _says_little_else(request: Request) -> bool:
    others = set(request.words).difference(stems_in(" ".join(request.values)))
    return len(others) <= _WORDS_BESIDE_A_DETAIL


def _read_cues(request: Request, clauses: list[Clause]) -> None:
    for language in {each.language for each in clauses}:
        own = [each for each in clauses if each.language is language]
        cues = language.cues_in(" , ".join([each.text for each in own]))
        request.goes_ahead |= "go_ahead" in cues and any(map(agrees, own))
        request.delegates |= "delegation" in cues
        request.for_speaker |= "speaker" in cues
        request.mentions_own_account |= "private" in cues


def _destinations_among(addresses: list[str], text: str) -> list[str]:
    """A host stands for its whole domain, unless anyone can have a page or a mailbox there."""
    if "@" in text and _SENDER.search(text):
        addresses = addresses_in(_SENDER.sub(" ", text))
    hosts = [each for each in addresses if "@" not in each and not is_shared_host(each)]
    mailboxes = [each for each in addresses if "@" in each]
    return [*mailboxes, *hosts, *map(registrable_domain, hosts)]
