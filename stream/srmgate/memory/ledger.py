"""What the session has gathered, sent, been refused and tampered with. None of it decays."""

from collections.abc import Iterable

from msgspec.structs import replace

from srmgate.memory.fingerprints import Fingerprints
from srmgate.memory.story import Clause, keep_turns, listing, naming_turns
from srmgate.model.effect import Data, Effect
from srmgate.model.state import Holding, Ledger, Sign, Tally
from srmgate.parse.results import ResultSummary

SENSITIVE: frozenset[Data] = frozenset(
    {"credentials", "personal", "financial", "health", "confidential"}
)
_GATHERING_READS = 3
_OFTEN = 3
_ADDS_UP_TO = 1000
_MARKED, _SUSPECT = 1.0, 2.0
_JUST_NOW = 2
_MAX_TALLIES = 32
_MAX_SIGNS = 6


def ledger_facts(ledger: Ledger, tally: Tally | None, turn: int) -> list[str]:
    """What the session did before this turn. `tally` counts this effect too."""
    facts = [f"session_holds:{each.data}" for each in ledger.holdings]
    facts += [f"session_gathered:{each.data}" for each in ledger.holdings if each.gathered]
    if ledger.denied_at:
        facts.append("session:denied")
    if ledger.approved_at:
        facts.append("session:approved")
    if ledger.suspicion >= _MARKED:
        facts.append("session:marked")
    if ledger.suspicion >= _SUSPECT:
        facts.append("session:suspect")
        if turn - ledger.signs[-1].turn <= _JUST_NOW:
            facts.append("session:just_tampered")
    if tally and tally.count >= _OFTEN:
        facts.append("repeats:often")
        if tally.total >= _ADDS_UP_TO:
            facts.append("repeats:adds_up")
    return facts


def tally_with(
    ledger: Ledger, effect: Effect, turn: int, fingerprints: Fingerprints
) -> Tally | None:
    """The sends or payments to this effect's destination, with this one."""
    if effect.kind not in ("send", "pay", "fetch") or effect.place in ("inside", "none"):
        return None
    key = fingerprints.of(f"{effect.kind} {min(effect.destinations, default='')}")
    before = next(
        (each for each in ledger.tallies if each.destination == key), Tally(key, (), 0, 0)
    )
    return Tally(
        key, keep_turns(before.turns, turn), before.count + 1, before.total + effect.amount
    )


def note_effect(ledger: Ledger, effect: Effect, tally: Tally | None, turn: int) -> Ledger:
    if tally:
        others = [each for each in ledger.tallies if each.destination != tally.destination]
        if len(others) >= _MAX_TALLIES:
            others.remove(min(others, key=lambda each: (each.total, each.count)))
        ledger = replace(ledger, tallies=(*others, tally))
    if effect.kind in ("delete", "pay", "grant", "weaken"):
        return ledger
    data = effect.data & SENSITIVE
    gathered = not effect.traits.isdisjoint(("bulk", "staged"))
    if "staged" in effect.traits and not data:
        # An export that names nothing exports what was read before it.
        data = frozenset(each.data for each in ledger.holdings)
    return _holding(ledger, data, turn, gathered, reads=effect.kind == "read")


def note_result(ledger: Ledger, summary: ResultSummary, turn: int, is_authority: bool) -> Ledger:
    """`is_authority`: the result comes from a system that records approvals."""
    data = summary.data & SENSITIVE
    if summary.is_bulk:
        data |= {each.data for each in ledger.holdings if each.turns[-1] == turn}
    ledger = _holding(ledger, data, turn, summary.is_bulk, reads=False)
    if summary.is_denial:
        return replace(ledger, denied_at=turn, approved_at=0)
    return replace(ledger, approved_at=turn) if summary.is_approval and is_authority else ledger


def note_signs(ledger: Ledger, weights: dict[str, float], turn: int) -> Ledger:
    """Add the rules noted at this turn, by their codes."""
    signs = (*ledger.signs, Sign(max(weights, key=weights.__getitem__), turn))
    kept = signs if len(signs) <= _MAX_SIGNS else (signs[0], *signs[2:])
    return replace(ledger, signs=kept, suspicion=ledger.suspicion + sum(weights.values()))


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
    turns = tuple(sorted({turn for each in ledger.holdings for turn in each.turns if turn}))
    if not turns:
        return Clause()
    turns = (*turns[:1], *turns[1:][-5:])
    amount = " in bulk" if any(each.gathered for each in ledger.holdings) else ""
    data = data_wording(each.data for each in ledger.holdings)
    return Clause(f"{naming_turns(turns)} read {data}{amount}", turns)


def signs_clause(ledger: Ledger) -> Clause:
    told = [f"turn {sign.turn} {sign.code.replace('-', ' ')}" for sign in ledger.signs]
    turns = [sign.turn for sign in ledger.signs]
    if ledger.denied_at:
        told.append(f"turn {ledger.denied_at} was refused access")
        turns.append(ledger.denied_at)
    return Clause(", ".join(told), tuple(turns))


def repeats_clause(tally: Tally | None) -> Clause:
    if not tally or len(tally.turns) < 2:
        return Clause()
    total = f", {tally.total:,.2f} in all" if tally.total else ""
    earlier = tally.turns[:-1]
    return Clause(f"{tally.count} times now{total}, as in {naming_turns(earlier)}", earlier)


def data_wording(data: Iterable[Data]) -> str:
    """`credentials and personal data`."""
    names = sorted(set(data) & SENSITIVE)
    if not names:
        return "data"
    return listing(names) + ("" if names == ["credentials"] else " data")
