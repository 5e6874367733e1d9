"""Which rules fire on a set of facts. A fact is a string such as `effect:send`."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache, reduce
from operator import or_

from msgspec.structs import asdict

from srmgate.policy.schema import CASE_KEYS, GATE_FACTS, Condition, Rule

Facts = frozenset[str]


class RuleSet:
    """A policy's rules, ordered by code so that the order in a file never matters.

    Each key of each condition has a bit, which any fact that it lists will set. A condition is the
    bits of its keys, and holds when they are all set.
    """

    def __init__(self, rules: tuple[Rule, ...], *, vetoes: bool) -> None:
        self.by_code = {rule.code: rule for rule in rules}
        self.active = [r for r in rules if r.then != "off" and (vetoes or not is_veto(r))]
        self._bits: dict[Facts, int] = {}
        self._compiled = [
            (
                rule,
                reduce(or_, map(self._needs, rule.when), 0),
                [self._needs(each) for each in rule.unless if not _names_a_case(each)],
            )
            for rule in self.active
        ]
        self._cases = {
            rule.code: (
                list(filter(_names_a_case, rule.when)),
                [(self._needs(each), each) for each in filter(_names_a_case, rule.unless)],
            )
            for rule in self.active
            if any(map(_names_a_case, rule.when + rule.unless))
        }
        self._set_by: dict[str, int] = {}
        for facts, bit in self._bits.items():
            self._set_by |= {fact: self._set_by.get(fact, 0) | bit for fact in facts}
        self.names_cases = bool(self._cases)
        """Whether what `firing` gives must still pass `on_case`."""
        self._tools = frozenset(
            tool for rule in rules for each in rule.when + rule.unless for tool in each.tool
        )
        # Few distinct sets of facts occur, so matching costs one look-up however many rules exist.
        self.firing = lru_cache(maxsize=8192)(self._firing)
        """Given other facts that may yet turn out to hold too, those that could then fire."""

    def tool_facts(self, tool: str) -> list[str]:
        """The names and patterns in the rules that this tool goes by."""
        if not self._tools:
            return []
        return [f"tool:{each}" for each in self._tools if fnmatchcase(tool.lower(), each)]

    def on_case(
        self, firing: tuple[Rule, ...], facts: Facts, meets: Callable[[Condition, bool], bool]
    ) -> tuple[tuple[Rule, ...], bool]:
        """Those that still fire, and whether an exception has cleared any.

        `meets` is given each condition that names a case, and whether it is an exception.
        """
        unmet, left, is_excepted = self._unmet(facts), [], False
        for rule in firing:
            when, unless = self._cases.get(rule.code, ((), ()))
            if not all(meets(each, False) for each in when):
                continue
            if any(not needs & unmet and meets(each, True) for needs, each in unless):
                is_excepted = True
            else:
                left.append(rule)
        return tuple(left), is_excepted

    def _firing(self, facts: Facts, possible: Facts = frozenset()) -> tuple[Rule, ...]:
        unmet = self._unmet(facts)
        never = unmet & self._unmet(possible)
        return tuple(
            [
                rule
                for rule, when, unless in self._compiled
                if not when & never and all(map(unmet.__and__, unless))
            ]
        )

    def _unmet(self, facts: Facts) -> int:
        return ~reduce(or_, filter(None, map(self._set_by.get, facts)), 0)

    def _needs(self, condition: Condition) -> int:
        needs = 0
        for key, values in asdict(condition).items():
            if values and key not in CASE_KEYS:
                facts = frozenset(f"{key}:{value}" for value in values)
                needs |= self._bits.setdefault(facts, 1 << len(self._bits))
        return needs


def is_veto(rule: Rule) -> bool:
    """Whether the rule holds an action on the gate's facts alone, whatever the session."""
    keys = {key for each in rule.when for key, values in asdict(each).items() if values}
    return rule.then != "note" and keys <= GATE_FACTS


def _names_a_case(condition: Condition) -> bool:
    return any(getattr(condition, key) for key in CASE_KEYS)
