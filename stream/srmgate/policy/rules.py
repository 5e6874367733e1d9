"""Which rules fire on a set of facts. A fact is a string such as `effect:send`."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec.structs import asdict

from srmgate.policy.schema import CASE_KEYS, GATE_FACTS, Condition, Rule

Facts = frozenset[str]


class RuleSet:
    """A policy's rules, ordered by code so that their order in a file never matters."""

    def __init__(self, rules: tuple[Rule, ...], *, stateless: bool) -> None:
        """Without `stateless`, the built-in rules that judge an action by itself are off."""
        self.by_code = {rule.code: rule for rule in rules}
        self.stateless_codes = frozenset(
            rule.code for rule in rules if _is_built_in_stateless(rule)
        )
        """The codes of the built-in gate's rules, which judge an action with no session."""
        self.active = [
            rule
            for _, rule in sorted(self.by_code.items())
            if rule.then != "off" and (stateless or rule.code not in self.stateless_codes)
        ]
        conditions = [each for rule in self.active for each in rule.when + rule.unless]
        self._needs = {each: _facts_needed(each) for each in conditions}
        self._tests = [
            (
                rule,
                [facts for each in rule.when for facts in self._needs[each]],
                [self._needs[each] for each in rule.unless if not _names_a_case(each)],
            )
            for rule in self.active
        ]
        self._tools = frozenset(tool for each in conditions for tool in each.tool)
        self.names_cases = any(map(_names_a_case, conditions))
        """Whether the rules that `firing` gives must still pass `on_case`."""
        # Few distinct sets of facts occur, so matching costs one look-up however many rules exist.
        self.firing = lru_cache(maxsize=8192)(self._firing)
        self.tool_facts = lru_cache(maxsize=4096)(self._tool_facts)

    def _tool_facts(self, tool: str) -> tuple[str, ...]:
        """A fact for each tool name or pattern in the rules that this tool matches."""
        return tuple(f"tool:{each}" for each in self._tools if fnmatchcase(tool.lower(), each))

    def on_case(
        self, firing: tuple[Rule, ...], facts: Facts, matches: Callable[[Condition, bool], bool]
    ) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
        """The rules that still fire on this very call, and those that an exception has cleared.

        `matches` is given each condition that names a case, and whether it is an exception.
        """
        left: list[Rule] = []
        cleared: list[Rule] = []
        for rule in firing:
            if all(matches(each, False) for each in filter(_names_a_case, rule.when)):
                exceptions = filter(_names_a_case, rule.unless)
                is_excepted = any(self._is_met(e, facts) and matches(e, True) for e in exceptions)
                (cleared if is_excepted else left).append(rule)
        return tuple(left), tuple(cleared)

    def _firing(self, facts: Facts) -> tuple[Rule, ...]:
        lacks = facts.isdisjoint
        return tuple(
            [
                rule
                for rule, needs, exceptions in self._tests
                if not any(map(lacks, needs)) and all(any(map(lacks, each)) for each in exceptions)
            ]
        )

    def _is_met(self, condition: Condition, facts: Facts) -> bool:
        return not any(map(facts.isdisjoint, self._needs[condition]))


def _is_built_in_stateless(rule: Rule) -> bool:
    keys = {key for each in rule.when for key, values in asdict(each).items() if values}
    return rule.question == "severity" and keys <= GATE_FACTS


def _facts_needed(condition: Condition) -> list[Facts]:
    """For each key of the condition, the facts of which one must be true."""
    keys = {key: values for key, values in asdict(condition).items() if key not in CASE_KEYS}
    return [frozenset(f"{key}:{each}" for each in values) for key, values in keys.items() if values]


def _names_a_case(condition: Condition) -> bool:
    return bool(condition.to or condition.subject or condition.command)
