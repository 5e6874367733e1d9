"""The part of the index that reaches across sessions: users, campaigns and stop switches."""

from sqlite3 import Connection

from srmgate.console.erasure import erasure_since
from srmgate.model.alert import Alert
from srmgate.model.codec import encode_json

POLICY_TARGET = "policy"
"""The `target` in `target_rulings` of each exception that an operator has added."""

_MAX_CAMPAIGNS, _MAX_SESSIONS_EACH, _MAX_RULINGS = 1000, 1000, 5000


def is_about_fleet(alert: Alert) -> bool:
    """A campaign's alert names its latest session, but is no update of that session's incident."""
    return alert.unmapped.campaign is not None or _target_of(alert) != ""


def add_fleet_alert(index: Connection, alert: Alert, when: int) -> None:
    """Writing the same alert twice changes nothing."""
    if alert.unmapped.campaign:
        _add_campaign(index, alert, when)
        return
    index.execute(
        "INSERT OR IGNORE INTO target_rulings VALUES (?, ?, ?, ?)",
        (_target_of(alert), when, alert.metadata.uid, encode_json(alert.unmapped.ruling)),
    )
    last = "SELECT max(rowid) FROM target_rulings"
    index.execute(f"DELETE FROM target_rulings WHERE rowid <= ({last}) - ?", (_MAX_RULINGS,))


def _add_campaign(index: Connection, alert: Alert, when: int) -> None:
    campaign = alert.unmapped.campaign
    assert campaign is not None
    if not all(0 <= n < 2**32 for n in (campaign.count, *(e.turn for e in campaign.sessions))):
        return
    index.execute(
        """INSERT INTO campaigns VALUES (?1, ?2, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE
        SET (time, count, message) = (?2, ?3, ?4) WHERE (?2, ?3) > (time, count)""",
        (campaign.id, when, campaign.count, alert.message),
    )
    # An alert lists only some sessions. The index keeps those of earlier alerts too.
    (known,) = index.execute(
        "SELECT count(*) FROM steered WHERE campaign = ?", (campaign.id,)
    ).fetchone()
    if known < _MAX_SESSIONS_EACH:
        index.executemany(
            "INSERT OR IGNORE INTO steered VALUES (?, ?, ?, ?, ?, ?)",
            [
                (campaign.id, e.session_id, e.user_id, e.turn, e.tool, e.does)
                for e in campaign.sessions
                if not erasure_since(index, "session", e.session_id, when)
                and not erasure_since(index, "user", e.user_id, when)
            ],
        )
    oldest = "SELECT id FROM campaigns ORDER BY time DESC LIMIT -1 OFFSET ?"
    for gone in index.execute(oldest, (_MAX_CAMPAIGNS,)).fetchall():
        index.execute("DELETE FROM steered WHERE campaign = ?", gone)
        index.execute("DELETE FROM campaigns WHERE id = ?", gone)


def _target_of(alert: Alert) -> str:
    ruling = alert.unmapped.ruling
    if ruling and ruling.exception:
        return POLICY_TARGET
    return ruling.command.target if ruling and ruling.command else ""
