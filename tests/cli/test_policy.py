import pytest

from srmgate.policy import load_policy

RULE = """
rules:
  - code: no-deploys
    when: {tool: deploy}
    examples:
      stops: [[{tool: deploy}]]
      allows: [[{tool: %s}]]
"""


@pytest.mark.parametrize("name", ["default", "paper"])
def test_every_example_of_a_built_in_policy_passes(srmgate, name):
    result = srmgate("policy", "test", name)
    assert result.stdout.endswith(" 0 failed\n"), result.stdout
    assert result.exit_code == 0


def test_every_built_in_rule_has_examples_of_both_sorts_and_its_technique_ids():
    for rule in load_policy().rules.active:
        parts = rule.examples.stops, rule.examples.allows, rule.attacks, rule.owasp
        assert all(parts), rule.code
        assert rule.message or rule.then == "note", rule.code


def test_a_users_rule_is_tested_too(srmgate, tmp_path):
    path = tmp_path / "policy.yaml"
    path.write_text(RULE % "build")
    assert srmgate("policy", "test", path).exit_code == 0
    path.write_text(RULE % "deploy")
    result = srmgate("policy", "test", path)
    assert result.stdout.startswith("no-deploys: `allows` example 1 failed: the rule fired")
    assert result.exit_code == 1


def test_a_mistake_is_reported_with_its_file_line_and_cause(srmgate, tmp_path):
    path = tmp_path / "policy.yaml"
    path.write_text("extends: default\nroles:\n  finanse: {srm: {threshold: 0.3}}\n")
    result = srmgate("policy", "test", path)
    assert result.stderr.startswith(f'{path}:3: unknown role "finanse". Did you mean "finance"?')
    assert result.exit_code == 1
