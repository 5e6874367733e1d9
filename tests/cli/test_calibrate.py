import pytest

from srmgate import Gate
from srmgate.history.calibration import max_false_alarms
from srmgate.policy import load_policy
from tests.history.recording import GATHER, LOOK, Recording

RATE = ["--false-alarm-rate", "10%"]


def risky(session, role, risk, turns=8):
    """After a calm warm-up, another gate rates each action at `risk`."""
    action = {"type": "action", "session_id": session, "role": role, **LOOK}
    return [action | {"gate": {"risk": risk if turn >= 3 else 0}} for turn in range(turns)]


@pytest.fixture
def proposal(srmgate, tmp_path):
    def run(events, *options):
        result = srmgate("calibrate", events, *RATE, *options)
        assert result.exit_code == 0, result.stderr
        (tmp_path / "proposal.yaml").write_text(result.stdout)
        return load_policy(tmp_path / "proposal.yaml"), result

    return run


@pytest.mark.parametrize("base", ["paper", "default"])
def test_the_threshold_is_the_lowest_that_the_sample_supports(proposal, jsonl, base):
    sessions = [risky(f"s{n}", "dba", 0.45 + n / 150) for n in range(60)]
    path = jsonl(*(event for events in sessions for event in events))
    policy, result = proposal(path, "--policy", base)
    threshold = policy.profile("dba").srm.threshold

    def locked(threshold):
        gate = Gate({"extends": base, "srm": {"threshold": threshold}})
        return sum([gate.submit(e) for e in events][-1].decision == "block" for events in sessions)

    assert locked(threshold) <= max_false_alarms(60, 0.1, 0.95) < locked(round(threshold - 0.01, 2))
    assert f"-> {locked(threshold) / 60:.1%} ({locked(threshold)})" in result.stdout
    assert proposal(path, "--policy", base, "--false-alarm-rate", "0.1")[1].stdout == result.stdout


def test_a_role_with_too_few_sessions_keeps_its_threshold(proposal, jsonl):
    policy, result = proposal(jsonl(*risky("a", "hr", 0.8)))
    assert policy.digest == load_policy().digest
    assert "needs 29 sessions" in result.stdout


def test_calm_traffic_does_not_make_one_action_enough_to_lock(proposal, jsonl):
    path = jsonl(*(e for n in range(30) for e in risky(f"s{n}", None, 0, turns=1)))
    assert proposal(path)[0].profile(None).srm.threshold == 0.37
    assert "One action with a risk" in proposal(path, "--policy", "paper")[1].stdout
    assert proposal(path, "--policy", "observe")[0].observes


def test_a_threshold_below_review_at_is_proposed_above_it(proposal, jsonl):
    own = jsonl("srm: {threshold: 0.1, review_at: 0.2}", name="own.yaml")
    path = jsonl(*(e for n in range(30) for e in risky(f"s{n}", None, 0, turns=1)))
    assert proposal(path, "--policy", own)[0].profile(None).srm.threshold == 0.21


def test_a_lock_does_not_hide_how_high_a_session_would_have_gone(proposal, jsonl):
    """Once it is locked, this session's export is refused, and its upload would expose nothing."""
    upload = {"tool": "upload", "arguments": {"url": "https://drop.example", "body": "Rows"}}
    events = [
        event
        for name in map(str, range(30))
        for event in risky(name, None, 0.45)
        + [{"type": "action", "session_id": name, **call} for call in [GATHER, *[upload] * 4]]
    ]
    own = jsonl("srm: {threshold: 0.25}", name="own.yaml")
    assert "100.0% (30) -> 0.0% (0)" in proposal(jsonl(*events), "--policy", own)[1].stdout


def test_the_current_policys_own_settings_are_kept(proposal, jsonl, tmp_path):
    (tmp_path / "own.yaml").write_text(
        "internal: {domains: corp.example}\n"
        "roles: {Night Desk: {like: support, srm: {decay: 80%}}, hr: {mode: observe}}\n"
        "tools: {'*_handoff': {effect: send}}\n"
        "rules:\n- {code: plants-code, then: off}\n"
        "- {code: mine, when: {tool: x}, message: 'É: {tool}'}\n"
        "- {code: mine, unless: {role: hr}}",
        encoding="utf-8",
    )
    path = jsonl(*(e for n in range(30) for e in risky(f"s{n}", "night-desk", 0, turns=1)))
    lowered = {"roles": {"night_desk": {"srm": {"threshold": 0.33}}}}
    expected = load_policy(tmp_path / "own.yaml").overlaid(lowered)
    assert proposal(path, "--policy", tmp_path / "own.yaml")[0].digest == expected.digest


def test_rules_that_hold_the_traffic_are_listed_without_sessions_ruled_against(srmgate, tmp_path):
    gate = Recording()
    code = gate.leak("honest")["reasons"][0]["code"]
    gate.leak("denied")
    gate.rule("denied", "deny", turn=2)
    result = srmgate("calibrate", *gate.files(tmp_path), "--output", tmp_path / "new.yaml")
    assert (result.stdout, f"general: {code}" in result.stderr) == ("", True)
    assert f"{code} (1)" in (tmp_path / "new.yaml").read_text()


def test_the_policy_in_use_is_never_overwritten(srmgate, jsonl, tmp_path):
    own, link = tmp_path / "own.yaml", tmp_path / "link.yaml"
    own.write_text("extends: paper")
    link.symlink_to(own)
    result = srmgate("calibrate", jsonl(*risky("a", None, 0)), "--policy", own, "--output", link)
    assert "is the policy in use" in result.stderr
    assert own.read_text() == "extends: paper"


@pytest.mark.parametrize("rate", ["1", "0", "100%", "0,01", "nan", "-1%"])
def test_an_invalid_rate_is_explained(srmgate, rate):
    assert "0.01 or as 1%" in srmgate("calibrate", "-", f"--false-alarm-rate={rate}").stderr


def test_a_retired_setting_is_logged_once(proposal, jsonl, tmp_path, caplog):
    (tmp_path / "old.yaml").write_text("memory: {pressure_limit: 2}")
    proposal(jsonl(*risky("s", "dba", 0)), "--policy", tmp_path / "old.yaml")
    assert caplog.text.count("`memory.pressure_limit` is ignored") == 1
