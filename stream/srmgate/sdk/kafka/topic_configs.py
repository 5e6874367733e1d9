"""Reading topics' settings from the cluster."""

from collections.abc import Iterable

from aiokafka import AIOKafkaClient
from aiokafka.protocol.admin import DescribeConfigsRequest

from srmgate.sdk.kafka.cluster import request_any_broker

_TOPIC_RESOURCE = 2


async def topic_configs(
    client: AIOKafkaClient, topics: Iterable[str], settings: list[str]
) -> dict[str, dict[str, str]]:
    """By topic. One that the ACLs do not let the client describe has no settings."""
    request = DescribeConfigsRequest([(_TOPIC_RESOURCE, name, settings) for name in topics])
    response = await request_any_broker(client, request)
    return {
        name: {setting: value for setting, value, *_ in entries if value is not None}
        for *_, name, entries in response.resources
    }
