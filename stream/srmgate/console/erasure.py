"""Erasing sessions and users from the index, and keeping them out of it.

Kafka still has their records, and its topics are read in no fixed order. So each erasure is kept
with its time, and records up to that time are not indexed.
"""

from sqlite3 import Connection

from msgspec import Raw

from srmgate.console.database import STORE_SUMMARY
from srmgate.console.session_summary import SessionSummary
from srmgate.model.codec import encode_json
from srmgate.model.operator_command import Ruling

_FIND = "SELECT time, ruling FROM erasures WHERE kind = ? AND name = ?"


def is_erasure(ruling: Ruling | None) -> bool:
    return bool(ruling and ruling.command and ruling.command.type == "erase" and not ruling.refused)


def erase(index: Connection, ruling: Ruling, when: int) -> None:
    """Deletes what the index has from `when` or earlier. Doing so twice changes nothing."""
    assert ruling.command is not None
    record = encode_json(ruling)
    if ruling.command.session_id:
        erase_session(index, ruling.command.session_id, when, record)
        return
    user_id = ruling.command.target.removeprefix("user:")
    if not _record_erasure(index, "user", user_id, when, record):
        return
    index.execute("DELETE FROM steered WHERE user_id = ?", (user_id,))
    # The index may list sessions of the user that have expired in the gate, and so get no ruling.
    own = "SELECT name FROM users JOIN sessions ON id = session WHERE user_id = ?"
    for (session_id,) in index.execute(own, (user_id,)).fetchall():
        erase_session(index, session_id, when, record)


def erase_session(index: Connection, session_id: str, when: int, ruling: bytes) -> None:
    if not _record_erasure(index, "session", session_id, when, ruling):
        return
    run = index.execute
    run("DELETE FROM steered WHERE session_id = ?", (session_id,))
    run("DELETE FROM commands WHERE session_id = ? AND NOT is_pending", (session_id,))
    found = run("SELECT id, active FROM sessions WHERE name = ?", (session_id,)).fetchone()
    if not found:
        return
    row, active = found
    run("DELETE FROM entries WHERE session = ? AND time <= ?", (row, when))
    run("DELETE FROM alerts WHERE session = ? AND time <= ?", (row, when))
    run("DELETE FROM users WHERE session = ?", (row,))
    later = """SELECT count(*), min(time), max(time), coalesce(max(turn), 0),
        sum(hold IS 'waiting') FROM entries WHERE session = ?"""
    events, began, seen, turns, waiting = run(later, (row,)).fetchone()
    if events:  # A new session with this id was indexed first, and a call of it may be waiting.
        left = SessionSummary(session_id, began, seen, events=events, turns=turns, waiting=waiting)
        run(STORE_SUMMARY, (*left.columns(), active, row))
    else:
        run("DELETE FROM alerts WHERE session = ?", (row,))
        run("DELETE FROM sessions WHERE id = ?", (row,))


def erasure_since(index: Connection, kind: str, name: str, when: int) -> tuple[int, bytes] | None:
    """The time and the ruling of the erasure that covers a record of that session or user."""
    found = index.execute(_FIND, (kind, name)).fetchone()
    return (found[0], found[1]) if found and when <= found[0] else None


def erasure_of_session(index: Connection, session_id: str) -> Raw | None:
    found = erasure_since(index, "session", session_id, 0)
    return Raw(found[1]) if found else None


def _record_erasure(index: Connection, kind: str, name: str, when: int, ruling: bytes) -> bool:
    """Returns False, and stores nothing, if the same erasure or a later one is stored."""
    if erasure_since(index, kind, name, when):
        return False
    index.execute("REPLACE INTO erasures VALUES (?, ?, ?, ?)", (kind, name, when, ruling))
    return True
