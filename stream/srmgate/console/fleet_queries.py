"""The queries behind the pages for a user, for campaigns and for stop switches."""

from sqlite3 import Connection

from msgspec import Raw

from srmgate.console.command_log import refused_commands
from srmgate.console.fleet_index import POLICY_TARGET
from srmgate.console.queries import LIST_LENGTH, Page, as_fields, entry, paged, start_in_range
from srmgate.console.session_summary import decode_summary

_MAX_RULINGS, _MAX_RECALLED = 100, 20
_CAMPAIGNS = """SELECT id, began, time, count, message,
    (SELECT count(*) FROM steered WHERE campaign = id) AS listed,
    (SELECT count(DISTINCT user_id) FROM steered WHERE campaign = id) AS users FROM campaigns"""


def user(index: Connection, name: str, start: int = 0) -> Page:
    """A user's sessions, the latest first, and the held calls that their memory affected."""
    own = "FROM users JOIN sessions ON sessions.id = users.session WHERE user_id = ?"
    (total,) = index.execute(f"SELECT count(*) {own}", (name,)).fetchone()
    start = start_in_range(start, total, LIST_LENGTH)
    rows = index.execute(
        f"SELECT summary {own} ORDER BY seen DESC LIMIT ? OFFSET ?", (name, LIST_LENGTH + 1, start)
    )
    recalled = index.execute(
        """SELECT name AS session_id, turn, tool, time, recalled FROM users
        JOIN entries INDEXED BY with_memory USING (session) JOIN sessions ON sessions.id = session
        WHERE user_id = ? AND recalled IS NOT NULL ORDER BY time DESC LIMIT ?""",
        (name, _MAX_RECALLED),
    )
    return paged([decode_summary(row[0]) for row in rows], start, LIST_LENGTH) | {
        "total": total,
        "recalled": list(map(as_fields, recalled)),
        "campaigns": campaigns_with(index, "user_id", name),
        "rulings": _rulings(index, "target = ?", f"user:{name}"),
    }


def campaigns(index: Connection, start: int = 0) -> Page:
    find = f"{_CAMPAIGNS} ORDER BY time DESC LIMIT ? OFFSET ?"
    rows = index.execute(find, (LIST_LENGTH + 1, start))
    return paged(list(map(as_fields, rows)), start, LIST_LENGTH)


def campaign(index: Connection, name: str, start: int = 0) -> Page:
    """A campaign's sessions, and its latest call, in which an operator can read the address."""
    found = index.execute(f"{_CAMPAIGNS} WHERE id = ?", (name,)).fetchone()
    rows = index.execute(
        """SELECT session_id, user_id, steered.turn, steered.tool, does, decision, observed, hold,
            operator, entries.id AS entry FROM steered LEFT JOIN sessions ON name = session_id
        LEFT JOIN entries ON session = sessions.id AND entries.turn > 0
            AND entries.turn = steered.turn
        WHERE campaign = ? ORDER BY steered.rowid DESC LIMIT ? OFFSET ?""",
        (name, LIST_LENGTH + 1, start),
    )
    steered = list(map(as_fields, rows))
    latest = next((each["entry"] for each in steered if each["entry"]), 0)
    about = {"campaign": found and as_fields(found), "call": entry(index, latest)}
    return paged(steered, start, LIST_LENGTH) | about


def campaigns_with(index: Connection, column: str, name: str) -> list[Page]:
    """The campaigns that have steered one session or one user."""
    steered = f"SELECT campaign FROM steered WHERE {column} = ?"
    find = f"{_CAMPAIGNS} WHERE id IN ({steered}) ORDER BY time DESC LIMIT ?"
    return list(map(as_fields, index.execute(find, (name, LIST_LENGTH))))


def stop_history(index: Connection) -> Page:
    rulings = _rulings(index, "target != ?", POLICY_TARGET)
    return {"rulings": rulings, "refused": refused_commands(index, "")}


def added_exceptions(index: Connection) -> list[Raw]:
    return _rulings(index, "target = ?", POLICY_TARGET)


def latest_target_ruling(index: Connection) -> int:
    return int(index.execute("SELECT coalesce(max(rowid), 0) FROM target_rulings").fetchone()[0])


def _rulings(index: Connection, condition: str, target: str) -> list[Raw]:
    find = f"SELECT ruling FROM target_rulings WHERE {condition} ORDER BY time DESC LIMIT ?"
    return [Raw(raw) for (raw,) in index.execute(find, (target, _MAX_RULINGS))]
