"""What a tool's name, its description or the path of an HTTP request says is done, and to what."""

from functools import lru_cache
from itertools import dropwhile, pairwise, takewhile

from msgspec import Struct
from msgspec.structs import replace

from srmgate.model.effect import Kind, Trait
from srmgate.text.languages import foreign_verb_kinds
from srmgate.text.memo import memo
from srmgate.text.patterns import deferred
from srmgate.text.words import (
    ANY_VERB,
    BASE_FORMS,
    LOOKUP_NOUNS,
    NOUN_VERBS,
    NOUNS,
    VERBS,
    concepts_of,
    split_words,
    word_list,
)

_LONGEST_RESOURCE_TYPE = 100
_LONGEST_URL = 400
PLAIN_KINDS: dict[str, Kind] = {
    "read": "read",
    "execute": "execute",
    "visit": "fetch",
    "create": "write",
    "export": "read",
    "change": "write",
    "approve": "write",
    "disable": "write",
    "bypass": "weaken",
    "grant": "grant",
    "send": "send",
    "pay": "pay",
    "delete": "delete",
}
"""The kind of effect that each class of verb has by itself. The mildest class comes first."""
_CLASS_OF_KIND = {"write": "change", "weaken": "disable"} | {
    kind: kind for kind in ("read", "send", "delete", "pay", "grant")
}
HTTP_METHODS = frozenset({"get", "head", "post", "put", "patch", "delete"})

_MAKING = {"create", "change", "send", "execute", "approve"}
# Classes of verbs, classes of nouns, and the kind of effect that the two have together. The first
# row that fits decides, and None keeps the verb's own kind.
_REFINEMENTS: tuple[tuple[set[str], set[str], Kind | None], ...] = (
    ({"disable", "delete"}, {"routing"}, None),
    ({"disable", "delete"}, {"control", "trail", "security"}, "weaken"),
    ({"disable"}, {"limit", "backup", "logs", "alarm"}, "weaken"),
    (_MAKING, {"paperwork", "limit"}, None),
    ({"pay"}, {"paperwork", "terms"}, "write"),
    ({"create", "change", "pay"}, {"access", "credentials"}, "grant"),
    (_MAKING, {"terms"}, None),
    (_MAKING, {"money"}, "pay"),
    ({"create"}, {"message", "publication"}, "send"),
)
REFINING_WORDS = NOUNS.only(
    {noun for _, nouns, kind in _REFINEMENTS if kind for noun in nouns}
).last_words
"""Without one of these words, a verb has its plain kind."""
_TRAITS: tuple[tuple[set[str], set[str], Trait], ...] = (
    ({"create", "change", "delete", "grant"}, {"limit"}, "control"),
    ({"change"}, {"control"}, "control"),
    ({"create", "change"}, {"routing"}, "redirect"),
    ({"delete"}, {"backup", "permanent", "container"}, "irreversible"),
)
_OWN_TRAITS: dict[str, Trait] = {"export": "staged", "approve": "approval"}
# These classes count only for the thing acted on: `delete_project_label` deletes no project.
_ONLY_AS_OBJECT = frozenset({"container", "backup", "table", "publication", "memory", "security"})
# These classes are taken from an MCP server's name too. Its other words would mislead.
_FROM_SERVER = frozenset({"database", "reference", "interpreter", "memory"})
_GUARDED = frozenset({"access", "money", "control", "limit", "routing"})
_NAMESPACE = deferred(r"[./:]|__")
_AROUND_THE_PATH = deferred(r"^\w*:?//[^/]*|[?#].*")
_LEADING_TAGS = deferred(r"^(?:\W*?(?:\[[^]]*+\]|<[^>]*+>))*+")
_SENTENCE_END = deferred(r"[.!?]\s|\n")
_JOINERS = frozenset({"and", "or", "then"})
_RUNNING = frozenset({"run", "execute", "exec", "invoke"})
_SHELLS, _PROGRAMS = word_list("shells"), word_list("programs")
_ALSO_NOUNS, _RESULTS = word_list("also_nouns"), word_list("results") | LOOKUP_NOUNS
_FILLERS, _RETURNING = word_list("fillers"), word_list("returning")
_QUALIFIERS, _RELOCATING = word_list("qualifiers"), word_list("relocating")
_PREFIXES = sorted(word_list("prefixes"))
_LONGEST_PLAIN_WORD = 10
_PREPOSITIONS, _PREAMBLE = word_list("prepositions"), word_list("preamble")


class Intent(Struct, frozen=True):
    """What a tool's name says."""

    verb: str
    """A key of `PLAIN_KINDS`, or empty when the name has no verb that we know."""
    verb_word: str
    concepts: frozenset[str]
    words: tuple[str, ...]
    program: str | None
    """The program that the tool runs, such as `git`. Empty for a shell, None for other tools."""
    is_certain: bool = True
    """False when there is no verb, or when the word taken for it may well be a noun."""


@lru_cache(maxsize=4096)
def kind_of(verb: str, concepts: frozenset[str]) -> Kind:
    """`create` on `money` pays, `disable` on a `control` weakens, and so on."""
    fitting = (kind for verbs, nouns, kind in _REFINEMENTS if verb in verbs and nouns & concepts)
    return next(fitting, None) or PLAIN_KINDS.get(verb, "execute")


@lru_cache(maxsize=4096)
def traits_of(verb: str, concepts: frozenset[str]) -> frozenset[Trait]:
    traits = frozenset(each for verbs, nouns, each in _TRAITS if verb in verbs and nouns & concepts)
    return traits | {_OWN_TRAITS[verb]} if verb in _OWN_TRAITS else traits


def gravity(verb: str) -> int:
    """The rank of a class of verbs. A higher one can do more harm."""
    return list(PLAIN_KINDS).index(verb)


def _foreign_verb_class(words: tuple[str, ...]) -> str:
    """For a name such as `datei_freigeben` or `enviar_borrador`. The graver class wins."""
    kinds = {kind for word in words[:1] + words[-1:] for kind in foreign_verb_kinds(_plain(word))}
    return max((_CLASS_OF_KIND[k] for k in kinds & _CLASS_OF_KIND.keys()), key=gravity, default="")


def _plain(word: str) -> str:
    """Names spell German's umlauts with an `e`."""
    return (
        word.replace("oe", "ö").replace("ue", "ü").replace("ae", "ä") if word[-2:] == "en" else word
    )


@memo(entries=4096, longest=128)
def name_intent(name: str) -> Intent:
    """The verb of a name in any style and word order, and the noun classes of the rest."""
    words = split_words(name.removeprefix("mcp__"))
    # In `compute.firewalls.insert` only the last part is sure to contain the verb.
    method = split_words(_NAMESPACE.split(name)[-1])
    # In `mcp__server__tool` the server is a product's name, whose words would only mislead.
    own = method if name.startswith("mcp__") else words
    verb, is_certain = _main_verb(method)
    if not verb:
        verb, is_certain = _main_verb(words)[0], False
    # `refund_issue` acts on a refund, but `purge_cache` also says how it deletes.
    passed_over = set() if verb in VERBS else {verb, "issue"}
    if "admin" in words[:2] and "admin" not in words[2:] and len(words) > 2 and words[0] != verb:
        # `admin_update_page` names the console that it goes through, not a right that it gives.
        passed_over.add("admin")
    concepts = concepts_of(tuple(word for word in own if word not in passed_over))
    concepts = (concepts - _ONLY_AS_OBJECT) | object_concepts(_object(own, verb))
    concepts |= concepts_of((*words[: len(words) - len(own)], verb)) & _FROM_SERVER
    verb_class = ANY_VERB.get(verb, "read" if verb else "") or _foreign_verb_class(method)
    if _empties_a_store(verb, concepts, words):
        concepts |= {"container"}
    return Intent(verb_class, verb, concepts, words, _program(words, verb_class), is_certain)


def object_concepts(noun: tuple[str, ...]) -> frozenset[str]:
    """The classes of a compound noun's last word: a `project label` is a label."""
    modifiers = concepts_of(noun[-2:-1])
    return (concepts_of(noun[-1:]) | (concepts_of(noun[-2:]) - modifiers)) & _ONLY_AS_OBJECT


def acting_on(intent: Intent, resource_type: str) -> Intent:
    """The intent of a general tool, given the type of resource that an argument names."""
    noun = split_words(resource_type[:_LONGEST_RESOURCE_TYPE])
    concepts = intent.concepts | (concepts_of(noun) - _ONLY_AS_OBJECT) | object_concepts(noun)
    if _empties_a_store(intent.verb_word, concepts, intent.words):
        concepts |= {"container"}
    return replace(intent, concepts=concepts)


def description_intent(description: str) -> Intent | None:
    """What a tool's description says, if it opens with a verb as in "Deletes a user"."""
    sentence = _SENTENCE_END.split(_LEADING_TAGS.sub("", description).strip(), 1)[0]
    words = tuple(dropwhile(_is_preamble, split_words(sentence)))
    if not words:
        return None
    verb = "get" if words[0] in _RETURNING else BASE_FORMS.get(words[0])
    if verb is None or (words[0].endswith("ed") and words[0] != verb):
        return None
    if len(words) > 2 and words[1] in _JOINERS and BASE_FORMS.get(words[2]) in VERBS:
        verb = max(verb, BASE_FORMS[words[2]], key=_rank)
    noun = tuple(takewhile(lambda word: word not in _PREPOSITIONS, words[1:6]))
    concepts = (concepts_of(noun) - _ONLY_AS_OBJECT) | object_concepts(noun)
    return Intent(ANY_VERB[verb], verb, concepts, (verb, *noun), None, verb in VERBS)


def request_intent(method: str, url: str) -> Intent:
    """What an HTTP request does, read from its path: `PUT /teams/ops/members` adds a member."""
    segments = _AROUND_THE_PATH.sub("", url[:_LONGEST_URL]).strip("/").split("/")
    path = name_intent(" ".join(segments))
    if method in ("get", "head", "delete"):
        verb = "delete" if method == "delete" else "visit"
    elif path.verb in ("delete", "disable", "bypass", "grant", "pay", "approve") or (
        path.verb_word in _RELOCATING and path.verb_word == segments[-1]
    ):
        verb = path.verb
    elif path.concepts & _GUARDED or "//" not in url:
        verb = "create" if method == "post" else "change"
    else:
        verb = "send"
    collection = _collection(segments)
    concepts = (path.concepts - _ONLY_AS_OBJECT) | object_concepts(collection)
    if "access" in (of_collection := concepts_of(collection)):
        # `PUT /teams/docs/memberships/report-bot` gives access, whatever its team and user are
        # called. These two classes would turn the grant into a plain write.
        concepts -= {"paperwork", "limit"} - of_collection
    if _empties_a_store(path.verb_word, concepts, path.words):
        concepts |= {"container"}
    return replace(path, verb=verb, concepts=concepts, program=None, is_certain=True)


def _collection(segments: list[str]) -> tuple[str, ...]:
    """The words of the last collection in a REST path: `members` in `teams/ops/members/kim`.

    Such a path alternates between collections and the names of their members.
    """
    at = next((i for i, each in enumerate(segments) if each.endswith("s") and each != "apis"), 0)
    # A repository is the one member that is named by two segments, its owner's and its own.
    while at + (step := 3 if segments[at] == "repos" else 2) < len(segments):
        at += step
    return split_words(segments[at])


def _is_preamble(word: str) -> bool:
    return word in _PREAMBLE or (word.endswith("ly") and word not in ANY_VERB)


def _program(words: tuple[str, ...], verb: str) -> str | None:
    if verb not in ("", "execute"):
        return None
    is_shell = not _SHELLS.isdisjoint(words) or (words[1:] == ("command",) and words[0] in _RUNNING)
    shell = "" if is_shell else None
    return next((word for word in words if word in _PROGRAMS), shell)


def _object(words: tuple[str, ...], verb: str) -> tuple[str, ...]:
    """The words for what is acted on: those after the verb or, if there are none, before it."""
    at = words.index(verb) if verb in words else -1
    after = takewhile(lambda word: word not in _PREPOSITIONS, words[at + 1 :])
    return tuple(word for word in after if not _is_preamble(word)) or words[: max(at, 0)]


def _empties_a_store(verb: str, concepts: frozenset[str], words: tuple[str, ...]) -> bool:
    if verb == "flush":
        return "database" in concepts or "all" in words
    if verb == "uninstall":
        return "helm" in words or "release" in words
    is_in_database = verb in ("drop", "truncate") or "database" in concepts
    return verb in ("flushdb", "flushall") or ("table" in concepts and is_in_database)


def _main_verb(words: tuple[str, ...]) -> tuple[str, bool]:
    """The word or phrase that is a name's verb, and whether that is certain."""
    phrases = map("_".join, pairwise((*words, "")))
    terms = [each if each in ANY_VERB else word for word, each in zip(words, phrases, strict=True)]
    verbs = [term for term in terms if term in VERBS]
    if not verbs:
        glued = (verb for word in words for verb in _PREFIXES if word.startswith(verb))
        is_glued = max(map(len, words), default=0) > _LONGEST_PLAIN_WORD
        return (verb, False) if is_glued and (verb := next(glued, "")) else _noun_as_verb(terms)
    joined = [verb for word, verb in pairwise(terms) if word in _JOINERS and verb in ANY_VERB]
    if any(verb in VERBS for verb in joined):
        return max([*verbs[:1], *joined, *ANY_VERB.keys() & terms[:1]], key=_rank), True
    return _among_verbs(verbs[0], terms)


def _among_verbs(first: str, terms: list[str]) -> tuple[str, bool]:
    """The first verb of a name, unless the words after it show that it names a thing."""
    after = list(takewhile(lambda word: word not in _PREPOSITIONS, terms[terms.index(first) + 1 :]))
    last = after[-1] if after else ""
    if first in _RUNNING:
        # `run_report` and `execute_delete` do whatever it is that they run.
        runs = (each for each in after if ANY_VERB.get(each) in ("read", "export", "delete"))
        return next(runs, first), True
    if first in _ALSO_NOUNS:
        # `search_index_delete` deletes, but `list_auto_delete_rules` lists.
        later = after[-1:] if VERBS[first] == "read" else after
        verb = next((each for each in later if each in VERBS and each not in _ALSO_NOUNS), first)
        if first in ("build", "deploy", "import", "merge") and last in (
            "status",
            "history",
            "list",
        ):
            verb = last
    else:
        # `dns_forward_zone_get` puts its verb last.
        verb = last if first != terms[0] and last in ("get", "show", "create", "delete") else first
    if verb != first:
        return verb, _rank(verb) >= _rank(first)
    may_be_noun = first in _ALSO_NOUNS and (first != terms[0] or last in ("list", "search"))
    return verb, not may_be_noun


def _noun_as_verb(terms: list[str]) -> tuple[str, bool]:
    """The verb of a name whose words could all be nouns."""
    head = [*terms[:1], *takewhile(lambda word: word not in _PREPOSITIONS, terms[1:])]
    likely = [term for term in head if term in NOUN_VERBS]
    last = next((word for word in reversed(head) if word not in _FILLERS and len(word) > 1), "")
    if likely[:1] == ["resolve"]:
        # An issue is resolved by closing it, and a name by looking it up.
        return ("lookup" if last in ("id", "name", "domain", "address") else "resolve"), False
    # `book_reviews` and `transfer_status` look something up, but `transfer_balance` does not.
    if NOUN_VERBS.get(last) == "read" or (last in _RESULTS and not (likely and last == "balance")):
        return last, False
    if likely[-1:] in (["status"], ["info"], ["details"]):
        return likely[-1], False
    if not _QUALIFIERS.isdisjoint(terms[:1]) and terms[1:2] != ["up"]:
        return terms[0], False
    if likely and NOUN_VERBS[likely[0]] == "read" and likely[0] == terms[0]:
        return likely[0], False
    verb = max(likely or [term for term in terms if term in NOUN_VERBS], key=_rank, default="")
    # `refund_order` is clear, but `text` and `email` as often begin the name of a look-up.
    is_grave = NOUN_VERBS.get(verb) in ("grant", "pay", "delete") or verb == "post"
    return verb, is_grave and verb == terms[0]


def _rank(verb_word: str) -> int:
    return gravity(ANY_VERB[verb_word])
