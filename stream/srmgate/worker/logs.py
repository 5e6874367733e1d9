"""The worker's log: its own few lines, and its libraries' errors without their floods."""

import logging

from aiokafka.errors import GroupCoordinatorNotAvailableError, KafkaError

from srmgate.telemetry.logs import LogFormat, start_logging

_REPEAT_SECONDS = 10


class _Throttle(logging.Filter):
    """While a broker is away, aiokafka reports each retry, ten times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._shown_at: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        # aiokafka shields its commits, so nobody hears the end of one that was given up.
        if record.name == "asyncio" and record.exc_info:
            return not isinstance(record.exc_info[1], KafkaError)
        if not record.name.startswith("aiokafka"):
            return True
        # Every new cluster answers so once, while it creates its offsets topic.
        if any(isinstance(each, GroupCoordinatorNotAvailableError) for each in record.args or ()):
            return False
        place = (record.pathname, record.lineno)
        if record.created - self._shown_at.get(place, 0) < _REPEAT_SECONDS:
            return False
        self._shown_at[place] = record.created
        return True


def start_worker_logging(style: LogFormat) -> None:
    start_logging(style).addFilter(_Throttle())
    # Faust's services log each step of their lives under the module of their subclass.
    for name in ("srmgate.worker.app", "srmgate.worker.faust_parts"):
        logging.getLogger(name).setLevel(logging.ERROR)
