"""What a worker keeps for its whole life, whichever partitions it has."""

from aiokafka import AIOKafkaClient, AIOKafkaProducer
from msgspec import Struct

from srmgate.policy import Policy
from srmgate.sdk.kafka.cluster import Connection
from srmgate.worker.layout import Layout
from srmgate.worker.settings import Settings


class Site(Struct, frozen=True):
    settings: Settings
    policy: Policy
    layout: Layout
    connection: Connection
    client: AIOKafkaClient
    fetcher: AIOKafkaClient
    """For fetches alone, which keep a connection waiting."""
    producer: AIOKafkaProducer
