"""The schema of the console's index. No table contains the text or the arguments of an event."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from srmgate.console.session_summary import decode_summary
from srmgate.indexing import has_tables, open_database
from srmgate.model.errors import SrmgateError

_SCHEMA = """
BEGIN;
-- `summary` is a SessionSummary as JSON. The columns before it are derived from it, for sorting and
-- searching.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY, name TEXT UNIQUE, status, score, seen, words, summary
);
CREATE INDEX by_risk ON sessions (status, score, seen, words);
CREATE INDEX by_age ON sessions (status, seen);

-- One row for each item of a session's timeline. An action's event and its verdict can arrive in
-- either order, and each fills its own columns of the row.
-- `key` is a hash of the event's id and content, and `call` is a hash of its call id. `place` is an
-- EventLocation, and is NULL until the event has arrived. `hold` is the state of a review: waiting,
-- approved, denied, duplicate (another attempt was approved), closed (the host dealt with the
-- call) or lapsed (pushed out by newer reviews).
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session, key, time, sequence, kind,
    call, tool, role, agent, place,
    turn, decision, observed, gate_risk, risk, threshold, reasons, digest, hold, operator
);
CREATE INDEX in_order ON entries (session, time, sequence);
CREATE INDEX by_key ON entries (session, key, turn);
CREATE INDEX by_turn ON entries (session, turn) WHERE turn > 0;
CREATE INDEX unplaced ON entries (session, key, place) WHERE place IS NULL;
CREATE INDEX holds ON entries (session, turn) WHERE hold IS NOT NULL;
CREATE INDEX waiting ON entries (session) WHERE hold = 'waiting';
CREATE INDEX queue ON entries (time) WHERE hold = 'waiting';

CREATE TABLE alerts (session, time, uid, severity, title, ruling, UNIQUE (session, time, uid));
CREATE TABLE offsets (source, partition, next, PRIMARY KEY (source, partition));
PRAGMA user_version = 1;
COMMIT;
"""
_UPGRADE = (
    # `active` is the reading of the index's IdleClock at the session's latest record.
    "ALTER TABLE sessions ADD COLUMN active DEFAULT 0",
    "DROP INDEX by_age",
    "CREATE INDEX by_activity ON sessions (status, active)",
    "CREATE TABLE clock (now)",
    "INSERT INTO clock VALUES (0)",
    # See `integration_health`.
    "CREATE TABLE hourly_counts (hour, name, count, PRIMARY KEY (hour, name))",
    # `alerted` is the time of the session's latest alert.
    "ALTER TABLE sessions ADD COLUMN alerted DEFAULT 0",
    "DROP INDEX by_risk",
    "CREATE INDEX by_risk ON sessions (score, seen, status, words)",
    "CREATE INDEX by_time ON sessions (seen, status)",
    "CREATE INDEX by_alert ON sessions (alerted, status, score) WHERE alerted > 0",
    # `event` is a hash of an action's id, or of the id that a user's message approves. `retried`
    # marks a waiting call of which a later attempt waits too.
    "ALTER TABLE entries ADD COLUMN event",
    "ALTER TABLE entries ADD COLUMN retried DEFAULT 0",
    """UPDATE entries SET retried = 1 WHERE hold = 'waiting' AND (session, turn) NOT IN (
        SELECT session, max(turn) FROM entries WHERE hold = 'waiting' GROUP BY session, digest
    )""",
    "DROP INDEX queue",
    "CREATE INDEX queue ON entries (time) WHERE hold = 'waiting' AND retried = 0",
    # See `command_log` and `facts`.
    "CREATE TABLE commands (id PRIMARY KEY, time, session_id, command, is_pending, refused)",
    "CREATE INDEX commands_by_time ON commands (time)",
    "CREATE INDEX pending ON commands (time) WHERE is_pending",
    "CREATE TABLE facts (facts)",
    "INSERT INTO facts VALUES ('{}')",
    # See `fleet_index`. `recalled` is what a user's memory added to a verdict that held a call.
    "CREATE TABLE users (user_id, session, PRIMARY KEY (user_id, session)) WITHOUT ROWID",
    "CREATE INDEX users_by_session ON users (session)",
    "ALTER TABLE entries ADD COLUMN recalled",
    "CREATE INDEX with_memory ON entries (session) WHERE recalled IS NOT NULL",
    "CREATE TABLE campaigns (id PRIMARY KEY, began, time, count, message)",
    "CREATE INDEX campaigns_by_time ON campaigns (time)",
    """CREATE TABLE steered (
        campaign, session_id, user_id, turn, tool, does, UNIQUE (campaign, session_id)
    )""",
    "CREATE INDEX steered_sessions ON steered (session_id)",
    "CREATE INDEX steered_users ON steered (user_id)",
    "CREATE TABLE target_rulings (target, time, uid, ruling, UNIQUE (target, time, uid))",
    # See `erasure`.
    "CREATE TABLE erasures (kind, name, time, ruling, PRIMARY KEY (kind, name))",
)
"""From version 1, which is `_SCHEMA`, to `_VERSION`. A new index takes the same steps."""
_VERSION = 2
STORE_SUMMARY = (
    "UPDATE sessions SET (status, score, seen, words, alerted, summary, active) "
    "= (?, ?, ?, ?, ?, ?, ?) WHERE id = ?"
)


def open_to_write(path: str) -> sqlite3.Connection:
    return _migrated(open_database(_SCHEMA, path))


def _migrated(database: sqlite3.Connection) -> sqlite3.Connection:
    def version() -> int:
        return int(database.execute("PRAGMA user_version").fetchone()[0])

    if version() < _VERSION:
        with database:
            database.execute("BEGIN IMMEDIATE")
            # Another connection may have migrated the index while this one waited for the lock.
            for statement in _UPGRADE if version() < _VERSION else ():
                database.execute(statement)
            stored = database.execute("SELECT summary, active, id FROM sessions").fetchall()
            database.executemany(
                STORE_SUMMARY, ((*decode_summary(raw).columns(), *rest) for raw, *rest in stored)
            )
            database.execute(f"PRAGMA user_version = {_VERSION}")
    return database


def restore(database: sqlite3.Connection, path: str) -> None:
    """Writes an index that is still open back to its path, after its file was deleted."""
    with closing(sqlite3.connect(draft := f"{path}.restored")) as copy:
        database.backup(copy)
    database.close()
    # The old log must not be applied to the new file.
    for suffix in ("-wal", "-shm"):
        Path(path + suffix).unlink(missing_ok=True)
    Path(draft).replace(path)


@contextmanager
def read_snapshot(path: str) -> Iterator[sqlite3.Connection]:
    """Opens a consistent view of the index. One that does not exist yet reads as empty."""
    try:
        with closing(_migrated(_open_to_read(path))) as database:
            database.row_factory = sqlite3.Row
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise SrmgateError(f"{path}: the console's index cannot be read: {error}") from None


def _open_to_read(path: str) -> sqlite3.Connection:
    if Path(path).exists():
        database = sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=rw", uri=True)
        if has_tables(database):
            return database
        database.close()
    return open_database(_SCHEMA)
