"""The queries behind the console's pages."""

import time
from collections.abc import Collection
from sqlite3 import Connection, Row
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from srmgate.console.command_log import refused_commands
from srmgate.console.integration_health import warning_signs
from srmgate.console.records import EventLocation
from srmgate.console.search import parse_search
from srmgate.console.session_summary import STATUSES, decode_summary
from srmgate.model.operator_command import Ruling

Page = dict[str, Any]

LIST_LENGTH, _QUEUE_LENGTH, _TIMELINE_LENGTH, _MAX_ALERTS = 50, 20, 100, 200
_CURVE_POINTS = 240
# `retries` lists the other attempts at a waiting call that wait too.
_ENTRY_COLUMNS = """entries.id, time, kind, tool, role, agent, place IS NOT NULL AS has_event,
    turn, decision, observed, gate_risk, risk, reasons, digest, hold, operator, iif(
        hold = 'waiting', (
            SELECT CAST(json_group_array(other.turn) AS BLOB) FROM entries other INDEXED BY waiting
            WHERE other.session = entries.session AND other.hold = 'waiting'
            AND other.digest = entries.digest AND other.turn != entries.turn
        ), NULL
    ) AS retries"""
_HELD_CALLS = f"""SELECT {_ENTRY_COLUMNS}, name AS session_id,
    (SELECT min(user_id) FROM users WHERE users.session = sessions.id) AS user_id,
    (SELECT min(campaign) FROM steered WHERE steered.session_id = name) AS campaign,
    status = {STATUSES.index("blocked")} AS blocked
    FROM entries INDEXED BY {{}} JOIN sessions ON sessions.id = session WHERE hold = 'waiting'"""
_COUNT_CARDS = "SELECT count(*) FROM entries WHERE hold = 'waiting' AND retried = 0"


class ShownEntry(NamedTuple):
    """A timeline entry whose text is wanted. It has no `digest` until it has a verdict."""

    id: int
    digest: str | None
    held_for: list[str]
    """The codes of its reasons. Empty unless it is an action that was held or blocked."""


def counts(index: Connection) -> Page:
    count = "SELECT count(*) FROM sessions WHERE status = ?"
    sessions = {name: _select_integer(index, count, rank) for rank, name in enumerate(STATUSES)}
    return {
        "counts": sessions,
        "waiting": _select_integer(index, _COUNT_CARDS),
        "campaign_count": _select_integer(index, "SELECT count(*) FROM campaigns"),
    }


def news(index: Connection, since: int | None) -> Page:
    """The open sessions and the campaigns that have had an alert after `since`.

    It gives their count, the gravest of the sessions and the latest of the campaigns.
    """
    alerted = "FROM sessions INDEXED BY by_alert WHERE alerted > 0"
    latest = max(
        _select_integer(index, f"SELECT coalesce(max(alerted), 0) {alerted}"),
        _select_integer(index, "SELECT coalesce(max(time), 0) FROM campaigns"),
    )
    since = latest if since is None else since
    campaigns, campaign, _ = index.execute(
        "SELECT count(*), id, max(time) FROM campaigns WHERE time > ?", (since,)
    ).fetchone()
    count, gravest, _ = index.execute(
        f"SELECT count(*), id, max(score) {alerted} AND alerted > ? AND status > 0",
        (since,),
    ).fetchone()
    found = index.execute("SELECT summary FROM sessions WHERE id = ?", (gravest,)).fetchone()
    about = {"gravest": found and Raw(found[0]), "campaign": campaign}
    return {"latest": latest, "count": count + campaigns} | about


def sessions(
    index: Connection, search: str = "", status: str = "", start: int = 0, sort: str = "risk"
) -> Page:
    """A page of sessions: exact matches of `search` first, and then the gravest or the latest."""
    wanted = parse_search(search)
    conditions = [wanted.condition, status in STATUSES and f"status = {STATUSES.index(status)}"]
    # Only `by_risk` has the words, so a search reads that index whatever the order.
    source = "by_time" if sort == "time" and not wanted.condition else "by_risk"
    where = " AND ".join(each for each in conditions if each) or "1"
    matching = f"FROM sessions INDEXED BY {source} WHERE {where}"
    order = [wanted.exactness, "" if sort == "time" else "score", "seen"]
    (matches,) = index.execute(f"SELECT count(*) {matching}", wanted.values).fetchone()
    start = start_in_range(start, matches, LIST_LENGTH)
    ids = index.execute(
        f"""SELECT id {matching} ORDER BY {", ".join(f"{each} DESC" for each in order if each)}
        LIMIT {min(matches, LIST_LENGTH + 1)} OFFSET {start}""",
        wanted.values,
    )
    find = "SELECT summary FROM sessions WHERE id = ?"
    found = [decode_summary(index.execute(find, (row,)).fetchone()[0]) for (row,) in ids]
    page = paged(found, start, LIST_LENGTH)
    return page | {"matches": matches, "warning_signs": warning_signs(index)}


def queue(index: Connection, start: int = 0) -> Page:
    """A page of held calls, each with its retries. The newest come first."""
    start = start_in_range(start, _select_integer(index, _COUNT_CARDS), _QUEUE_LENGTH)
    rows = index.execute(
        f"{_HELD_CALLS.format('queue')} AND retried = 0 ORDER BY time DESC LIMIT ? OFFSET ?",
        (_QUEUE_LENGTH + 1, start),
    )
    return paged([as_fields(row) for row in rows], start, _QUEUE_LENGTH)


def held_calls(index: Connection, name: str) -> list[Page]:
    """Each action of one session that awaits review, the latest first."""
    row = "(SELECT id FROM sessions WHERE name = ?)"
    find = f"{_HELD_CALLS.format('waiting')} AND session = {row} ORDER BY turn DESC"
    return [as_fields(each) for each in index.execute(find, (name,))]


def entry(index: Connection, number: int) -> Page | None:
    find = f"SELECT {_ENTRY_COLUMNS}, name AS session_id FROM entries, sessions"
    found = index.execute(f"{find} WHERE sessions.id = session AND entries.id = ?", (number,))
    return next(map(as_fields, found), None)


def session(index: Connection, name: str, start: int | None = None, turn: int = 0) -> Page:
    """One session, with a page of its timeline.

    The page begins at `start`. With no `start` it is the page around `turn`, or else the last one.
    """
    found = index.execute("SELECT id, summary FROM sessions WHERE name = ?", (name,)).fetchone()
    if not found:
        return {"session": None}
    row, count = found["id"], "SELECT count(*) FROM entries WHERE session = ?1"
    total = _select_integer(index, count, row)
    if start is None and turn:
        turn_entry = (
            "SELECT time, sequence FROM entries WHERE session = ?1 AND turn > 0 AND turn = ?2"
        )
        place = _select_integer(index, f"{count} AND (time, sequence) < ({turn_entry})", row, turn)
        # Rounded to half a page, so that following a link to a nearby turn keeps the same page.
        start = max(
            0, (place - _TIMELINE_LENGTH // 4) // (_TIMELINE_LENGTH // 2) * (_TIMELINE_LENGTH // 2)
        )
    elif start is None or start >= total:
        # Half of the page is left for the entries that come while it is open.
        start = total - _TIMELINE_LENGTH // 2 if total > _TIMELINE_LENGTH else 0
    entries = index.execute(
        f"""SELECT {_ENTRY_COLUMNS} FROM entries WHERE id IN (
            SELECT id FROM entries WHERE session = ? ORDER BY time, sequence LIMIT ? OFFSET ?
        ) ORDER BY time, sequence""",
        (row, _TIMELINE_LENGTH + 1, start),
    )
    latest = "FROM alerts WHERE session = ? AND ruling {} ORDER BY time DESC, rowid DESC LIMIT ?"
    alerts, stored_rulings = (
        index.execute(f"SELECT {columns} {latest.format(test)}", (row, _MAX_ALERTS))
        for columns, test in (("time, uid, severity, title", "IS NULL"), ("ruling", "NOT NULL"))
    )
    rulings = [msgspec.json.decode(each[0], type=Ruling) for each in stored_rulings]
    items = [_with_approval_status(index, as_fields(each), rulings) for each in entries]
    waiting = {each["digest"]: each for each in reversed(held_calls(index, name))}
    return paged(items, start, _TIMELINE_LENGTH) | {
        "session": decode_summary(found["summary"]),
        "incident_update": _incident_update(index, row),
        "held": [{"turn": each["turn"], "tool": each["tool"]} for each in waiting.values()],
        "refused": refused_commands(index, name),
        "total": total,
        "curve": _risk_curve(index, row),
        "alerts": [as_fields(each) for each in alerts],
        "rulings": rulings,
    }


def places(index: Connection, entries: Collection[int]) -> dict[EventLocation, list[ShownEntry]]:
    """Groups timeline entries by the location of their text."""
    found: dict[EventLocation, list[ShownEntry]] = {}
    find = "SELECT digest, reasons, place FROM entries WHERE id = ? AND place IS NOT NULL"
    for entry in entries:
        for digest, reasons, place in index.execute(find, (entry,)):
            codes = [each["code"] for each in msgspec.json.decode(reasons or "[]")]
            shown = ShownEntry(entry, digest, codes)
            found.setdefault(msgspec.msgpack.decode(place, type=EventLocation), []).append(shown)
    return found


def _incident_update(index: Connection, row: int) -> int | None:
    """The number in the id of the latest alert, for a command's `incident_update`."""
    find = "SELECT uid FROM alerts WHERE session = ? ORDER BY rowid DESC LIMIT 1"
    found = index.execute(find, (row,)).fetchone()
    number = found[0].partition("-")[2].partition("-")[0] if found else ""
    return int(number) if number.isdecimal() and len(number) < 10 else None


def _with_approval_status(index: Connection, entry: Page, rulings: list[Ruling]) -> Page:
    """Marks an unused approval as withdrawn or expired, or else adds when it will expire.

    A block gives an approved action no new verdict, so this is worked out from the rulings.
    """
    if entry["hold"] != "approved":
        return entry
    is_approved, ends_ms, status = False, 0, "expired"
    for ruling in reversed(rulings):
        if not (command := ruling.command):
            continue
        is_in_force = is_approved and (not ends_ms or ruling.time < ends_ms)
        if command.type == "approve" and command.turn == entry["turn"]:
            is_approved, ends_ms = True, ruling.expires_ms
        elif is_in_force and (command.type == "block" or command.turn == entry["turn"]):
            ends_ms, status = ruling.time, "withdrawn" if command.type == "block" else "expired"
    result = """SELECT 1 FROM entries held JOIN entries result USING (session, call)
        WHERE held.id = ? AND result.kind = 'result' AND result.time BETWEEN held.time AND ?"""
    if not ends_ms or index.execute(result, (entry["id"], ends_ms)).fetchone():
        return entry
    return entry | ({"hold": status} if ends_ms <= time.time() * 1000 else {"until": ends_ms})


def _risk_curve(index: Connection, row: int) -> list[Page]:
    """The points of a session's risk chart.

    In a long session, each is the worst of several turns.
    """
    judged = "FROM entries INDEXED BY by_turn WHERE session = ? AND turn > 0"
    turns_per_point = (
        _select_integer(index, f"SELECT coalesce(max(turn), 0) {judged}", row) // _CURVE_POINTS + 1
    )
    points = index.execute(
        f"""SELECT coalesce(min(iif(decision = 'allow', NULL, turn)), max(turn)) AS turn,
        max(risk) AS risk, max(gate_risk) AS gate_risk, min(threshold) AS threshold,
        coalesce(min(nullif(decision, 'allow')), 'allow') AS decision, max(observed) AS observed
        {judged} GROUP BY (entries.turn - 1) / ?""",
        (row, turns_per_point),
    )
    return [as_fields(each) for each in points]


def start_in_range(start: int, total: int, length: int) -> int:
    """`start`, or the start of the last page if the list has become too short for it."""
    return start if start < total else max(0, total - 1) // length * length


def paged(items: list[Any], start: int, length: int) -> Page:
    """`items` was queried with a limit of `length + 1`, to learn whether there is another page."""
    return {"items": items[:length], "start": start, "length": length, "more": len(items) > length}


def as_fields(row: Row) -> Page:
    """A row as a dict. Columns of bytes already contain JSON, and are passed through."""
    return {
        name: Raw(value) if type(value) is bytes else value for name, value in dict(row).items()
    }


def _select_integer(index: Connection, query: str, *values: int) -> int:
    return int(index.execute(query, values).fetchone()[0])
