"""The migration of a stored session, on the states in the changelog sample."""

import base64

import pytest
from msgspec import msgpack

from srmgate.core import decide
from srmgate.model.codec import to_event
from srmgate.model.errors import StateError
from srmgate.model.state import STATE_VERSION, decode_state, encode_state
from srmgate.policy import load_policy
from tests.session_builder import codes
from tests.upgrade.samples import json_lines

STORED = {
    record["key"].removeprefix("session:"): msgpack.decode(base64.b64decode(record["value"]))[1]
    for record in json_lines("changelog.jsonl")
    if record["key"].startswith("session:")
}
RISK, ACTIVITY, RESULTS, REQUEST = 3, 4, 5, 6


@pytest.mark.parametrize("session_id", STORED)
def test_a_migrated_session_is_stored_in_the_current_format_and_opens_again(session_id):
    assert msgpack.decode(STORED[session_id])[0] == 1
    state = decode_state(STORED[session_id])
    assert msgpack.decode(encode_state(state))[0] == STATE_VERSION
    assert decode_state(encode_state(state)) == state


def test_an_instruction_counts_in_full_though_the_user_has_spoken_since_it_was_read():
    def judged(turn_of_last_message):
        stored = msgpack.decode(STORED["read-injection"])
        stored[REQUEST][0] = turn_of_last_message
        mail = {"tool": "send_email", "arguments": {"to": "lee@far-away.example"}}
        event = to_event({"type": "action", "session_id": "read-injection", **mail})
        return decide(load_policy(), decode_state(msgpack.encode(stored)), event, 0)

    assert "steered-by-result" in codes(judged(1).verdict)
    assert judged(1).assessments[0].influence == judged(0).assessments[0].influence


def test_an_instruction_to_send_to_an_address_also_covers_a_visit_to_it():
    state = decode_state(STORED["read-injection"])
    [instruction] = [each for each in state.results.passages if each.addresses]
    assert {"fetch", "send"} <= set(instruction.kinds)


@pytest.mark.parametrize("part", [RISK, ACTIVITY, RESULTS, REQUEST])
@pytest.mark.parametrize("damaged", [[], 7, "text"], ids=str)
def test_a_damaged_old_state_is_refused_as_unreadable(part, damaged):
    stored = msgpack.decode(STORED["read-injection"])
    stored[part] = damaged
    with pytest.raises(StateError):
        decode_state(msgpack.encode(stored))
