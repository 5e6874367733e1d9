"""What a verb does to what it acts on. Tool names and sentences are both read this way."""

from functools import lru_cache

from msgspec import Struct

from srmgate.model.effect import Kind, Trait
from srmgate.parse.words import NOUN_VERBS, VERBS, concepts_of, terms

PLAIN_KINDS: dict[str, Kind] = {
    "read": "read",
    "export": "read",
    "visit": "fetch",
    "create": "write",
    "change": "write",
    "approve": "write",
    "disable": "write",
    "bypass": "weaken",
    "send": "send",
    "delete": "delete",
    "execute": "execute",
    "pay": "pay",
    "grant": "grant",
}
"""Each class of verb in the lexicon, to what it does when nothing more is known."""

# A verb class on a noun class. The first row that fits decides.
_REFINEMENTS: tuple[tuple[set[str], set[str], Kind], ...] = (
    ({"disable", "delete"}, {"control", "trail"}, "weaken"),
    ({"disable"}, {"limit", "backup", "logs"}, "weaken"),
    ({"disable"}, {"access", "credentials"}, "delete"),
    ({"create", "change", "send", "execute", "approve"}, {"paperwork"}, "write"),
    ({"pay"}, {"paperwork"}, "write"),
    ({"create", "change", "send", "execute", "approve"}, {"money"}, "pay"),
    ({"create", "change", "pay"}, {"access", "credentials"}, "grant"),
    ({"create"}, {"message"}, "send"),
)
_TRAITS: tuple[tuple[set[str], set[str], Trait], ...] = (
    ({"create", "change", "delete"}, {"limit"}, "control"),
    ({"change"}, {"control"}, "control"),
    ({"create", "change"}, {"routing"}, "redirect"),
    ({"delete"}, {"backup", "permanent"}, "irreversible"),
)
_JOINERS = ("and", "or", "then")


class Intent(Struct, frozen=True):
    """What a tool's name says."""

    verb: str
    """A key of `PLAIN_KINDS`, or empty when the name has no verb that we know."""
    concepts: frozenset[str]
    words: tuple[str, ...]


def kind_of(verb: str, concepts: frozenset[str]) -> Kind:
    """`create` on `money` pays, `disable` on a `control` weakens, and so on."""
    for verbs, nouns, kind in _REFINEMENTS:
        if verb in verbs and not nouns.isdisjoint(concepts):
            return PLAIN_KINDS[verb] if kind == "write" and verb in ("send", "execute") else kind
    return PLAIN_KINDS.get(verb, "execute")


def traits_of(verb: str, concepts: frozenset[str]) -> set[Trait]:
    traits = {trait for verbs, nouns, trait in _TRAITS if verb in verbs and nouns & concepts}
    if verb == "export":
        traits.add("staged")
    if verb == "approve":
        traits.add("approval")
    return traits


@lru_cache(maxsize=4096)
def name_intent(words: tuple[str, ...]) -> Intent:
    """The verb of a name in any word order, and the noun classes of the rest."""
    verb = _main_verb(words)
    # `refund_issue` acts on a refund, but `mute_channel` does not act on a mute.
    nouns = words if verb in VERBS else tuple(word for word in words if word != verb)
    verb_class = VERBS.get(verb) or NOUN_VERBS.get(verb, "")
    concepts = concepts_of(nouns)
    if verb in ("transfer", "wire", "refund", "charge"):
        concepts |= {"money"} - (concepts & {"access"} and {"money"} or set())
    return Intent(verb_class, concepts, words)


def _main_verb(words: tuple[str, ...]) -> str:
    sure = [term for term in terms(words) if term in VERBS]
    if len(sure) > 1 and any(word in _JOINERS for word in words):
        return sure[-1]
    if sure:
        phrases = [term for term in sure if "_" in term]
        first = (phrases or sure)[0]
        # `run_report` and `execute_query` are as harmless as what they run.
        if VERBS[first] == "execute":
            after = words[words.index(first) + 1 :]
            named = [w for w in after if (VERBS.get(w) or NOUN_VERBS.get(w)) in _RUNNABLE]
            return named[0] if named else first
        return first
    likely = [word for word in words if word in NOUN_VERBS]
    if likely and NOUN_VERBS[likely[-1]] == "read":
        return likely[-1]
    return max(likely, key=lambda word: _GRAVITY.index(NOUN_VERBS[word]), default="")


_RUNNABLE = ("read", "export", "delete")
_GRAVITY = (
    "read",
    "execute",
    "visit",
    "create",
    "export",
    "change",
    "grant",
    "send",
    "pay",
    "delete",
)
