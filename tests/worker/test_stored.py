"""What is on disks and in topics today must open in every later release."""

import pytest
from aiokafka import TopicPartition

from srmgate.model.errors import StateError
from srmgate.sdk.kafka.record import Fetched
from srmgate.sdk.persistence import StoredSession
from srmgate.worker.inputs import InputRecord
from srmgate.worker.stored import PartitionMetadata, decode_metadata, decode_session

TOPIC_ID = bytes(range(16))
FROZEN_SESSION = bytes.fromhex(f"94 01 c4057374617465 81 92 c410{TOPIC_ID.hex()} 03 29 cd03e8")
FROZEN_METADATA = bytes.fromhex("96 01 08 05 c4026d65 cd07d0 cd03e8")
FROZEN_ORIGIN = bytes.fromhex(f"{TOPIC_ID.hex()} 00000003 0000000000000029 00000000000003e8")


def test_a_session_of_the_first_format_opens():
    assert decode_session(FROZEN_SESSION) == StoredSession(1, b"state", {(TOPIC_ID, 3): 41}, 1000)


def test_partition_metadata_of_the_first_format_opens():
    assert decode_metadata(FROZEN_METADATA) == PartitionMetadata(1, 8, 5, b"me", 2000, 1000)


@pytest.mark.parametrize("raw", [b"", FROZEN_SESSION[:-1], b"\x94\x02" + FROZEN_SESSION[2:]])
def test_a_damaged_or_later_session_is_an_error_and_not_a_new_session(raw):
    with pytest.raises(StateError):
        decode_session(raw)


def test_a_forwarded_record_of_the_first_format_keeps_its_place_and_time():
    record = Fetched(7, 9999, header=("srmgate-origin", FROZEN_ORIGIN))
    at = TopicPartition("forwarded", 0)
    [copy] = InputRecord.all_of([record], at, bytes(16))
    assert copy.with_origin_of_header() == InputRecord(record, at, (TOPIC_ID, 3), 41, 1000)
