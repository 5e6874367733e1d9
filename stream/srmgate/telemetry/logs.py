"""The log on standard error, as lines for a person or as JSON for a collector."""

import json
import logging
from datetime import UTC, datetime
from typing import Literal

LogFormat = Literal["text", "json"]


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def start_logging(style: LogFormat) -> logging.Handler:
    """Our own lines, and libraries' errors. JSON also shows `extra={"fields": {...}}`."""
    handler = logging.StreamHandler()
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    handler.setFormatter(_Json() if style == "json" else plain)
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    logging.getLogger("srmgate").setLevel(logging.INFO)
    return handler
