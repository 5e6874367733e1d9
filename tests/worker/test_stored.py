"""What is on disks and in topics today must open in every later release."""

import pytest
from aiokafka import ConsumerRecord

from srmgate.model.errors import StateError
from srmgate.worker.arrival import Arrival
from srmgate.worker.stored import StoredSession, decode_stored

TOPIC_ID = bytes(range(16))
FROZEN_SESSION = bytes.fromhex(f"94 01 c4057374617465 81 92 c410{TOPIC_ID.hex()} 03 29 cd03e8")
FROZEN_ORIGIN = bytes.fromhex(f"{TOPIC_ID.hex()} 00000003 0000000000000029 00000000000003e8")


def test_a_session_of_the_first_format_opens():
    assert decode_stored(FROZEN_SESSION) == StoredSession(1, b"state", {(TOPIC_ID, 3): 41}, 1000)


@pytest.mark.parametrize("raw", [b"", FROZEN_SESSION[:-1], b"\x94\x02" + FROZEN_SESSION[2:]])
def test_a_damaged_or_later_session_is_an_error_and_not_a_new_session(raw):
    with pytest.raises(StateError):
        decode_stored(raw)


def test_a_forwarded_record_of_the_first_format_keeps_its_place_and_time():
    headers = [("srmgate-origin", FROZEN_ORIGIN)]
    record = ConsumerRecord("forwarded", 0, 7, 9999, 0, b"s", b"{}", None, 1, 2, headers)
    assert Arrival.of_forwarded(record, bytes(16)) == Arrival(b"{}", TOPIC_ID, 3, 41, 1000)
