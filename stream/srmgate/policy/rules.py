"""Which rules fire on a set of facts. A fact is a string such as `effect:send`."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec.structs import asdict

from srmgate.policy.schema import CASE_KEYS, GATE_FACTS, Condition, Rule

Facts = frozenset[str]
_Choices = tuple[Facts, ...]
"""A condition as sets of facts: it holds when it finds one fact of each set."""


class RuleSet:
    """A policy's rules, ordered by code so that the order in a file never matters."""

    def __init__(
        self, rules: tuple[Rule, ...], role_name: Callable[[str], str], *, vetoes: bool
    ) -> None:
        self.by_code = {rule.code: rule for rule in rules}
        self._role_name = role_name
        self.active = [r for r in rules if r.then != "off" and (vetoes or not is_veto(r))]
        self._compiled = [
            (
                rule,
                sum(map(self._choices, rule.when), ()),
                [self._choices(each) for each in rule.unless if not _names_a_case(each)],
            )
            for rule in self.active
        ]
        self._cases = {
            rule.code: (
                list(filter(_names_a_case, rule.when)),
                [(self._choices(each), each) for each in filter(_names_a_case, rule.unless)],
            )
            for rule in self.active
            if any(map(_names_a_case, rule.when + rule.unless))
        }
        self.names_cases = bool(self._cases)
        """Whether what `firing` gives must still pass `fires_on_case`."""
        self._tools = frozenset(
            tool.lower() for rule in rules for each in rule.when + rule.unless for tool in each.tool
        )
        # Few distinct sets of facts occur, so matching costs one look-up however many rules exist.
        self.firing = lru_cache(maxsize=8192)(self._firing)
        self.may_fire = lru_cache(maxsize=8192)(self._may_fire)

    def tool_facts(self, tool: str) -> list[str]:
        """The names and patterns in the rules that this tool goes by."""
        return [f"tool:{each}" for each in self._tools if fnmatchcase(tool.lower(), each)]

    def fires_on_case(
        self, rule: Rule, facts: Facts, meets: Callable[[Condition, bool], bool]
    ) -> bool:
        """`meets` is given each condition that names a case, and whether it is an exception."""
        when, unless = self._cases.get(rule.code, ((), ()))
        return all(meets(each, False) for each in when) and not any(
            _holds(choices, facts) and meets(each, True) for choices, each in unless
        )

    def _firing(self, facts: Facts) -> tuple[Rule, ...]:
        return tuple(
            rule
            for rule, when, unless in self._compiled
            if _holds(when, facts) and not any(_holds(exception, facts) for exception in unless)
        )

    def _may_fire(self, facts: Facts, possible: Facts) -> bool:
        """Whether a rule could fire if any of the `possible` facts turned out to hold too."""
        at_most = facts | possible
        return any(
            _holds(when, at_most) and not any(_holds(exception, facts) for exception in unless)
            for _, when, unless in self._compiled
        )

    def _choices(self, condition: Condition) -> _Choices:
        return tuple(
            frozenset(f"{key}:{self._spelling(key, value)}" for value in values)
            for key, values in asdict(condition).items()
            if values and key not in CASE_KEYS
        )

    def _spelling(self, key: str, value: str) -> str:
        return self._role_name(value) if key == "role" else value.lower()


def is_veto(rule: Rule) -> bool:
    """Whether the rule holds an action on the gate's facts alone, whatever the session."""
    keys = {key for each in rule.when for key, values in asdict(each).items() if values}
    return rule.then != "note" and keys <= GATE_FACTS


def _names_a_case(condition: Condition) -> bool:
    return any(getattr(condition, key) for key in CASE_KEYS)


def _holds(choices: _Choices, facts: Facts) -> bool:
    return not any(map(facts.isdisjoint, choices))
