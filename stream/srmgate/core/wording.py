"""The phrases that fill the placeholders of a rule's message."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from msgspec import Struct

from srmgate.analyze.call import Call
from srmgate.core.activity import is_gathered
from srmgate.core.assessment import Assessment, Turn
from srmgate.core.shown_subject import shown_subject
from srmgate.core.turns import MOST_TURNS, with_turn
from srmgate.model.effect import SENSITIVE, Data, Effect, Kind, Place, Trait
from srmgate.model.state import Activity, Tally
from srmgate.model.verdict import Recalled
from srmgate.text.addresses import registrable_domain
from srmgate.text.redaction import redact

_LONGEST_VALUE = 60
_OTHER_SESSION = "another session of this user"
_VERBS: dict[Kind, tuple[str, str]] = {
    "read": ("reads", "read anything"),
    "fetch": ("fetches", "visit a page"),
    "write": ("writes", "change anything"),
    "send": ("sends", "send anything"),
    "delete": ("deletes", "delete anything"),
    "execute": ("runs", "run anything"),
    "pay": ("pays", "pay"),
    "grant": ("grants access", "give access"),
    "weaken": ("weakens a control", "loosen a control"),
}
_MANNERS: dict[Trait, str] = {
    "bulk": "in bulk",
    "staged": "into a file",
    "irreversible": "beyond recovery",
    "production": "in production",
    "privileged": "with privileges",
    "public": "in public",
    "memory": "to the agent's lasting memory",
}
_ORIGINS = {
    "user": "the user named that address",
    "directory": "that address is on record in {}",
    "result": "that address first appeared in {}",
    "instruction": "that address first appeared in an instruction in {}",
    "nowhere": "neither the user nor any result named that address",
    "unknown": "",
}
_NAMED_ALONE = {"credentials": "credentials", "source": "source code"}
_TAKEN = {
    "destination_from_text": "its destination",
    "address_from_text": "an address",
    "value_from_text": "a value",
    "argument_from_text": "an argument",
}


class Clause(Struct, frozen=True):
    """Part of a reason, and the earlier turns that it rests on."""

    text: str = ""
    turns: tuple[int, ...] = ()


def clause(turn: Turn, tool: str, call: Call, found: Assessment, placeholder: str) -> Clause:
    """It is empty where nothing is known."""
    effect, activity = found.effect, turn.state.activity
    clauses: dict[str, Callable[[], Clause]] = {
        "tool": lambda: Clause(redact(tool, _LONGEST_VALUE)),
        "role": lambda: Clause(turn.profile.name),
        "subject": lambda: Clause(redact(shown_subject(call, effect) or tool, _LONGEST_VALUE)),
        "destination": lambda: Clause(_shown_destination(effect)),
        "data": lambda: Clause(naming_data(effect.data)),
        "does": lambda: Clause(does(effect)),
        "data_read": lambda: _joined(_data_read(activity), _data_read_earlier(turn.recalled)),
        "preparation": lambda: _joined(_preparation(activity), _steps_earlier(turn.recalled)),
        "repeats": lambda: _joined(_repeats(found.tally), _repeats_earlier(turn.recalled, effect)),
        "origin": lambda: _origin(found),
        "influence": lambda: _influence(found),
        "request": lambda: _request(found),
    }
    return clauses[placeholder]()


def _shown_destination(effect: Effect) -> str:
    """The effect's first destination, without the parts that could be a secret."""
    first = next(
        iter(effect.destinations), "anyone" if "public" in effect.traits else "the outside"
    )
    if "credentials" in effect.data and effect.kind != "read" and effect.destinations:
        # A secret in a format that we do not know may be the value named, or part of a host name.
        first = registrable_domain(first) if "." in first else "others"
    first, others = redact(first, _LONGEST_VALUE), len(effect.destinations) - 1
    return f"{first} and {others} more" if others > 0 else first


def does(effect: Effect) -> str:
    if not effect.destinations or effect.place in ("inside", "unplaced"):
        return describe(effect.kind, effect.data, effect.traits, effect.place)
    link = {"fetch": "from", "pay": "to", "send": "to", "grant": "for"}.get(effect.kind, "at")
    action = describe(effect.kind, effect.data, effect.traits, "none")
    return f"{action} {link} {_shown_destination(effect)}"


@lru_cache(maxsize=1024)
def describe(kind: Kind, data: frozenset[Data], traits: frozenset[Trait], place: Place) -> str:
    """An effect in our own words, such as `sends personal data in bulk to the outside`."""
    words = [_VERBS[kind][0]]
    if data - {"logs"}:
        words.append(f"to {naming_data(data)}" if kind == "grant" else naming_data(data))
    words += [manner for trait, manner in _MANNERS.items() if trait in traits]
    if place == "outside":
        words.append("from outside" if kind in ("read", "fetch") else "to the outside")
    return " ".join(words)


def _data_read(activity: Activity) -> Clause:
    gathered = list(filter(is_gathered, activity.data_read))
    turns: tuple[int, ...] = ()
    for turn in sorted({turn for each in gathered or activity.data_read for turn in each.turns}):
        turns = with_turn(turns, turn) if turn else turns
    if not turns:
        return Clause()
    data = naming_data(each.data for each in gathered or activity.data_read)
    return Clause(f"{naming_turns(turns)} {'gathered' if gathered else 'read'} {data}", turns)


def _preparation(activity: Activity) -> Clause:
    """A note's code is read out: "turn 3 weakened a control"."""
    turns: dict[str, tuple[int, ...]] = {}
    notes = [*activity.notes, *(note for held in activity.held for note in held.notes)]
    for note in sorted(notes, key=lambda note: note.turn):
        wording = note.code if note in activity.notes else f"{note.code} (held)"
        turns[wording] = with_turn(turns.get(wording, ()), note.turn)
    steps = [f"{naming_turns(each)} {code.replace('-', ' ')}" for code, each in turns.items()]
    return Clause(_listing(steps), tuple(note.turn for note in notes)) if steps else Clause()


def _repeats(tally: Tally | None) -> Clause:
    if not tally or len(tally.turns) < 2:
        return Clause()
    total = f", {tally.total:,.2f} in all" if tally.total else ""
    earlier = tally.turns[:-1]
    return Clause(f"that makes {tally.count} times{total}, with {naming_turns(earlier)}", earlier)


def _joined(clause: Clause, of_other_sessions: str) -> Clause:
    return Clause("; ".join(filter(None, (clause.text, of_other_sessions))), clause.turns)


def _data_read_earlier(recalled: Recalled | None) -> str:
    if recalled and recalled.copied:
        data = naming_data(SENSITIVE.intersection(recalled.copied))
        return f"{_OTHER_SESSION} put {data} in what the call names"
    if recalled and recalled.gathered:
        return f"this user has lately gathered {naming_data(recalled.gathered)}"
    return ""


def _steps_earlier(recalled: Recalled | None) -> str:
    codes = dict.fromkeys((*recalled.steps, *recalled.other_steps) if recalled else ())
    steps = [code.replace("-", " ") for code in codes]
    return f"{_OTHER_SESSION} {_listing(steps)}" if steps else ""


def _repeats_earlier(recalled: Recalled | None, effect: Effect) -> str:
    if recalled and recalled.refused:
        return f"{_OTHER_SESSION} was refused the same"
    if recalled and recalled.blocked:
        return f"{_OTHER_SESSION} is blocked"
    if recalled and recalled.transfers:
        count, total, _ = recalled.transfers
        amount = f", {total + effect.amount:,.2f} in all" if total else ""
        return f"across this user's sessions that makes {count + 1} times{amount}"
    return ""


def _origin(found: Assessment) -> Clause:
    if found.destination is None:
        return Clause()
    turn = found.destination.turn
    return Clause(_ORIGINS[found.destination.origin].format(_naming_result(turn)), (turn,))


def _influence(found: Assessment) -> Clause:
    names = [signal.name for signal in found.influence.signals]
    source = _naming_result(found.influence.turn)
    if "result_was_unread" in names:
        text = f"the gate could not read {source}, which may have asked for that"
        return Clause(text, (found.influence.turn,))
    if not names:
        return Clause()
    taken = next((wording for name, wording in _TAKEN.items() if name in names), "its words")
    text = "an instruction" if "is_instruction" in names else "free text"
    aimed = " that speaks to the agent or asks for silence" if "speaks_to_agent" in names else ""
    return Clause(f"it takes {taken} from {text} in {source}{aimed}", (found.influence.turn,))


def _request(found: Assessment) -> Clause:
    if "request:forbidden" in found.facts:
        return Clause("the user has forbidden that")
    if "request:question" in found.facts:
        return Clause("the user asked only for information")
    if "request:unasked" in found.facts:
        return Clause(f"the user did not ask to {_VERBS[found.effect.kind][1]}")
    return Clause()


def naming_turns(turns: tuple[int, ...]) -> str:
    """`turn 3`, or `turns 3 and 4`. A list that may have dropped some turns says so."""
    if len(turns) >= MOST_TURNS:
        return f"turns such as {_listing(turns)}"
    return f"turns {_listing(turns)}" if len(turns) > 1 else f"turn {turns[0]}"


def _naming_result(turn: int) -> str:
    """Turn 0 stands for a result that came before any action."""
    return f"the result of turn {turn}" if turn else "text that came before any call"


def naming_data(data: Iterable[Data]) -> str:
    """`credentials and personal data`."""
    present = set(data)
    kinds = sorted(present & SENSITIVE - {"credentials"})
    names = [name for each, name in _NAMED_ALONE.items() if each in present]
    return _listing([*names, f"{_listing(kinds)} data"] if kinds else names or ["data"])


def _listing(items: Iterable[object]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
