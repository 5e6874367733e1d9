import re

from srmgate.policy import load_policy
from srmgate.policy.migration import retired_rules
from srmgate.policy.reference import describe_reason
from tests.policy.test_rule_reference import SECTIONS

ONLY_IN_ALERTS = ("nearing-threshold", "exception")


def test_every_code_has_a_meaning_in_words_and_a_way_out():
    policy = load_policy()
    for code in [*SECTIONS, *policy.rules.by_code, *retired_rules()]:
        found = describe_reason(policy, code)
        assert not re.search(r"\{\w+\}|\]\(|\*\*|your own", found.meaning), code
        assert found.successors or found.decision or code in ONLY_IN_ALERTS
        assert found.successors or found.remedy or found.conditions
    assert describe_reason(policy, "no-such-code") is None


def test_an_operators_own_rule_is_described_by_its_conditions():
    policy = load_policy({"rules": [{"code": "mine", "when": {"tool": "x"}, "then": "block"}]})
    found = describe_reason(policy, "mine")
    assert (found.decision, found.conditions) == ("block", "when:\n- tool: [x]")
