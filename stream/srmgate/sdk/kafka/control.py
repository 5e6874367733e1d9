"""Send an operator's command to the workers, and await their ruling."""

import asyncio
import time
import uuid
from collections.abc import Callable

import msgspec
from aiokafka import AIOKafkaClient
from aiokafka.errors import KafkaError

from srmgate.fleet.commands import switches_after
from srmgate.model.codec import encode_json
from srmgate.model.fleet import STOPS_KEY, StopSwitch, command_key
from srmgate.model.operator_command import Command, Ruling
from srmgate.sdk.kafka.cluster import Connection, topic_configs
from srmgate.sdk.kafka.producing import discard_producer, start_producer
from srmgate.sdk.kafka.reading import EARLIEST, LATEST, reading
from srmgate.sdk.remains import remains_in_kafka
from srmgate.sdk.topics import StreamError, Topics

_decode_ruling = msgspec.json.Decoder(Ruling).decode


async def send_command(
    connection: Connection,
    topics: Topics,
    command: Command,
    timeout: float = 30.0,
    on_sent: Callable[[Command], object] = lambda _: None,
) -> Ruling:
    """The workers' ruling, even if it is a refusal. Raises `StreamError` if none arrives.

    `on_sent` is called once Kafka has the command, which from then on cannot be taken back.
    """
    command = msgspec.structs.replace(command, command_id=command.command_id or uuid.uuid4().hex)
    try:
        async with asyncio.timeout(timeout), reading(connection) as reader:
            starts = await reader.offsets_of([topics.rulings], LATEST)
            remains = await _remains(reader.client, topics) if command.type == "erase" else ()
            producer = await start_producer(connection, topics.control)
            try:
                key = command_key(command).encode()
                await producer.send_and_wait(topics.control, encode_json(command), key)
            finally:
                await discard_producer(producer)
            on_sent(command)
            async for _, records in reader.follow(starts):
                for ruling in (_decode_ruling(each.value or b"") for each in records):
                    if ruling.command and ruling.command.command_id == command.command_id:
                        return msgspec.structs.replace(ruling, remains=remains)
    except (KafkaError, msgspec.DecodeError) as error:
        raise StreamError(f"the command was not confirmed: {error}") from error
    except TimeoutError:
        pass
    raise StreamError(
        f"no worker answered in {timeout:g} s. If the command reached {topics.control}, "
        "it will be carried out when one has caught up"
    )


async def _remains(client: AIOKafkaClient, topics: Topics) -> tuple[str, ...]:
    return remains_in_kafka(topics, await topic_configs(client, msgspec.structs.astuple(topics)))


async def read_stop_switches(connection: Connection, topics: Topics) -> list[StopSwitch]:
    """The switches that are on, worked out from the rulings topic, which is kept for ever."""
    try:
        async with reading(connection) as reader:
            starts = await reader.offsets_of([topics.rulings], EARLIEST)
            ends = await reader.offsets_of([topics.rulings], LATEST)
            rulings = [
                _decode_ruling(each.value or b"")
                async for _, records in reader.follow(starts, ends)
                for each in records
                if each.key == STOPS_KEY.encode()
            ]
    except (KafkaError, msgspec.DecodeError) as error:
        raise StreamError(f"{topics.rulings} cannot be read: {error}") from error
    return switches_after(rulings).active(int(time.time() * 1000))
