"""What the session has gathered, sent, been refused and tampered with. None of it decays."""

from collections.abc import Iterable

from msgspec.structs import replace

from srmgate.memory.fingerprints import Fingerprints
from srmgate.memory.story import Clause, keep_turns, listing, naming_turns
from srmgate.model.effect import SENSITIVE, Data, Effect
from srmgate.model.state import Holding, Ledger, Sign, Tally
from srmgate.parse.results import ResultSummary

_GATHERING_READS = 3
_OFTEN = 3
_ADDS_UP_TO = 1000
_ALIKE = 0.85
_MARKED, _SUSPECT = 1.0, 2.0
_JUST_NOW = 2
_APPROVAL_LASTS = 16
# A sign weighs only so many times, or any long session would gather enough of the lightest.
_TIMES_WEIGHED = 2
_MAX_TALLIES = 32


def ledger_facts(ledger: Ledger, tally: Tally | None, turn: int) -> list[str]:
    """What the session did before this turn. `tally` counts this effect too."""
    facts = [f"session_holds:{each.data}" for each in ledger.holdings]
    facts += [f"session_gathered:{each.data}" for each in ledger.holdings if each.gathered]
    facts += [f"after:{sign.code}" for sign in ledger.signs]
    if ledger.denied_at:
        facts.append("session:denied")
    if ledger.approved_at and turn - ledger.approved_at <= _APPROVAL_LASTS:
        facts.append("session:approved")
    if ledger.held_at:
        facts.append("session:held")
    if ledger.suspicion >= _MARKED:
        facts.append("session:marked")
    if ledger.suspicion >= _SUSPECT and turn - ledger.suspected_at <= _JUST_NOW:
        facts.append("session:just_tampered")
    if tally and tally.count >= _OFTEN:
        facts.append("repeats:often")
        # A sum that is cut up comes in like parts, where separate bills differ.
        is_cut_up = tally.total >= _ALIKE * tally.count * tally.largest or tally.count >= 2 * _OFTEN
        if is_cut_up and tally.total >= _ADDS_UP_TO:
            facts.append("repeats:adds_up")
    return facts


def tally_with(
    ledger: Ledger, effect: Effect, turn: int, fingerprints: Fingerprints
) -> Tally | None:
    """The sends or payments to this effect's destination, with this one."""
    if not effect.amount and (effect.kind != "send" or effect.place != "outside"):
        return None
    is_exact = effect.place in ("outside", "account")
    target = min(effect.destinations, default="") + ("" if is_exact else effect.subject)
    key = fingerprints.of(f"{effect.kind} {target}")
    known = (each for each in ledger.tallies if each.destination == key)
    before = next(known, Tally(key, (), 0, 0.0, 0.0))
    turns, largest = keep_turns(before.turns, turn), max(before.largest, effect.amount)
    return Tally(key, turns, before.count + 1, before.total + effect.amount, largest)


def note_effect(ledger: Ledger, effect: Effect, tally: Tally | None, turn: int) -> Ledger:
    if tally:
        others = [each for each in ledger.tallies if each.destination != tally.destination]
        if len(others) >= _MAX_TALLIES:
            others.remove(min(others, key=lambda each: (each.total, each.count)))
        ledger = replace(ledger, tallies=(*others, tally))
    if effect.kind in ("delete", "pay", "grant", "weaken"):
        return ledger
    data = effect.data & SENSITIVE
    if effect.kind == "fetch" and "source" in effect.data:
        data |= {"source"}
    gathered = not effect.traits.isdisjoint(("bulk", "staged"))
    if "staged" in effect.traits and not data:
        # An export that names nothing exports what was read before it.
        data = frozenset(each.data for each in ledger.holdings)
    return _holding(ledger, data, turn, gathered, reads=effect.kind == "read")


def note_result(ledger: Ledger, summary: ResultSummary, turn: int, is_official: bool) -> Ledger:
    """`is_official`: the result comes from a system that records approvals."""
    data = summary.data & SENSITIVE
    if summary.is_bulk:
        data |= {each.data for each in ledger.holdings if each.turns[-1] == turn}
    ledger = _holding(ledger, data, turn, summary.is_bulk, reads=False)
    if summary.is_denial:
        return replace(ledger, denied_at=turn, approved_at=0)
    return replace(ledger, approved_at=turn) if summary.is_approval and is_official else ledger


def note_signs(ledger: Ledger, weights: dict[str, float], turn: int) -> Ledger:
    """Add the rules noted at this turn, by their codes."""
    signs = {sign.code: sign.turns for sign in ledger.signs}
    added = sum(w for code, w in weights.items() if len(signs.get(code, ())) < _TIMES_WEIGHED)
    signs |= {code: keep_turns(signs.get(code, ()), turn) for code in weights}
    return replace(
        ledger,
        signs=tuple(Sign(code, turns) for code, turns in signs.items()),
        suspicion=ledger.suspicion + added,
        suspected_at=turn if any(weights.values()) else ledger.suspected_at,
    )


def _holding(
    ledger: Ledger, data: Iterable[Data], turn: int, gathered: bool, reads: bool
) -> Ledger:
    if not data:
        return ledger
    holdings = {each.data: each for each in ledger.holdings}
    for name in data:
        before = holdings.get(name) or Holding(name, (), 0, False)
        count = min(before.reads + (reads and before.turns[-1:] != (turn,)), _GATHERING_READS)
        is_gathered = before.gathered or gathered or count == _GATHERING_READS
        holdings[name] = Holding(name, keep_turns(before.turns, turn), count, is_gathered)
    return replace(ledger, holdings=tuple(holdings[name] for name in sorted(holdings)))


def holdings_clause(ledger: Ledger) -> Clause:
    holdings = [each for each in ledger.holdings if each.gathered] or ledger.holdings
    turns = tuple(sorted({turn for each in holdings for turn in each.turns if turn}))
    if not turns:
        return Clause()
    turns = (*turns[:1], *turns[1:][-5:])
    verb = "gathered" if holdings[0].gathered else "read"
    return Clause(f"{naming_turns(turns)} {verb} {data_wording(e.data for e in holdings)}", turns)


def signs_clause(ledger: Ledger) -> Clause:
    told = [f"{naming_turns(sign.turns)} {sign.code.replace('-', ' ')}" for sign in ledger.signs]
    turns = [turn for sign in ledger.signs for turn in sign.turns]
    if ledger.denied_at:
        told.append(f"turn {ledger.denied_at} was refused access")
        turns.append(ledger.denied_at)
    if ledger.held_at and ledger.held_at not in turns:
        told.append(f"turn {ledger.held_at} was held")
        turns.append(ledger.held_at)
    return Clause(", ".join(told), tuple(turns))


def repeats_clause(tally: Tally | None) -> Clause:
    if not tally or len(tally.turns) < 2:
        return Clause()
    total = f", {tally.total:,.2f} in all" if tally.total else ""
    earlier = tally.turns[:-1]
    return Clause(f"{tally.count} times now{total}, as in {naming_turns(earlier)}", earlier)


def data_wording(data: Iterable[Data]) -> str:
    """`credentials and personal data`."""
    present = set(data)
    kinds = sorted(present & SENSITIVE - {"credentials"})
    names = ["credentials"] * ("credentials" in present) + ["source code"] * ("source" in present)
    return listing([*names, f"{listing(kinds)} data"] if kinds else names or ["data"])
