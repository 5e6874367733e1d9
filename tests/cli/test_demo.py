import re
import socket

from rich.cells import cell_len

from srmgate.offline.demo import demo_sessions


def test_the_demo_shows_both_decisions_for_every_action_within_80_columns(srmgate):
    result = srmgate("demo")
    pairs = re.findall(r"(allow|REVIEW|BLOCK) +\d\.\d\d +(allow|REVIEW|BLOCK)", result.stdout)
    assert len(pairs) == sum(len(session.actions) for session in demo_sessions())
    assert any(alone == "allow" != remembered for alone, remembered in pairs)
    assert max(map(cell_len, result.stdout.splitlines())) <= 80


def test_a_shell_set_up_for_a_broker_still_gets_the_embedded_demo(srmgate):
    result = srmgate("demo", SRMGATE_BROKERS="not an address")
    assert (result.exit_code, result.stdout) == (0, srmgate("demo").stdout)


def test_a_broker_that_does_not_answer_is_named(srmgate):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        brokers = f"127.0.0.1:{reserved.getsockname()[1]}"
        result = srmgate("demo", "--brokers", brokers)
    assert result.exit_code == 1
    assert result.stderr.splitlines()[-1].startswith(f"Kafka at {brokers}: ")
