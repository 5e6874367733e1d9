"""The gate as seen through Kafka."""

from srmgate.sdk.kafka.client import KafkaGate, NoVerdictError
from srmgate.sdk.topics import StreamError

__all__ = ["KafkaGate", "NoVerdictError", "StreamError"]
