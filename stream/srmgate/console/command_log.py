"""Commands that went to the workers, and their rulings. One with no ruling yet is pending."""

import time
from sqlite3 import Connection

from msgspec import Raw
from msgspec.structs import replace

from srmgate.model.codec import encode_json
from srmgate.model.operator_command import Command, Ruling
from srmgate.text.redaction import redact_known

_KEPT_MS = 7 * 24 * 60 * 60 * 1000
# A worker that is running answers within this time, so a younger command is not worth a notice.
_USUAL_WAIT_MS = 1500
_MAX_SHOWN = 50


def note_command(index: Connection, command: Command, when: int) -> None:
    """Stores a command as pending, unless its ruling has been indexed already."""
    safe = replace(command, reason=redact_known(command.reason, 1024) or "?")
    index.execute("DELETE FROM commands WHERE time < ?", (when - _KEPT_MS,))
    index.execute(
        "INSERT OR IGNORE INTO commands VALUES (?, ?, ?, ?, 1, NULL)",
        (command.command_id, when, command.session_id, encode_json(safe)),
    )


def note_ruling(index: Connection, ruling: Ruling, when: int) -> None:
    if ruling.command and ruling.command.command_id:
        note_command(index, ruling.command, when)
        # A command that is sent twice is refused the second time, and its first ruling stands.
        index.execute(
            "UPDATE commands SET is_pending = 0, refused = ? WHERE id = ? AND is_pending",
            (ruling.refused, ruling.command.command_id),
        )


def pending_commands(index: Connection) -> list[dict[str, object]]:
    rows = index.execute(
        "SELECT time, command FROM commands WHERE is_pending AND time < ? ORDER BY time LIMIT ?",
        (time.time() * 1000 - _USUAL_WAIT_MS, _MAX_SHOWN),
    )
    return [{"time": when, "command": Raw(command)} for when, command in rows]


def refused_commands(index: Connection, session_id: str) -> list[dict[str, object]]:
    rows = index.execute(
        """SELECT time, command, refused FROM commands WHERE session_id = ? AND refused NOT NULL
        ORDER BY time DESC LIMIT ?""",
        (session_id, _MAX_SHOWN),
    )
    return [{"time": when, "command": Raw(command), "refused": why} for when, command, why in rows]
