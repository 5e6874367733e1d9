"""An alert in a terminal."""

import time

from srmgate.cli.screen import Screen, Style, identifier
from srmgate.model.alert import SEVERITIES, Alert

_INDENT = 2
_LAST_SECOND = 253_402_300_799


def alert_view(screen: Screen, alert: Alert) -> list[str]:
    about, info = alert.unmapped, alert.finding_info
    # On Kafka the time is the producer's, and can be any number.
    seconds = min(max(alert.time // 1000, 0), _LAST_SECOND)
    when = time.strftime("%Y-%m-%d %H:%M:%SZ", time.gmtime(seconds))
    grade = SEVERITIES.get(alert.severity_id, "unknown").upper() if alert.is_alert else "RULING"
    style: Style = "bold" if not alert.is_alert else "block" if alert.severity_id > 3 else "review"
    who = [f"session {identifier(about.session_id or '(none)')}", f"role {identifier(about.role)}"]
    who += [f"agent {identifier(about.agent_id)}"] if about.agent_id else []
    lines = [f"{when}  {screen.paint(grade, style)}  {', '.join(who)}"]
    if not alert.is_alert:
        return [*lines, *screen.paragraph(alert.message, _INDENT), ""]
    lines += screen.paragraph(info.title, _INDENT)
    lines += screen.paragraph(alert.message, _INDENT)
    if others := [str(each.data.get("code")) for each in alert.evidences[1:]]:
        lines += screen.paragraph(", ".join(others), _INDENT, "also: ")
    for link in about.chain if len(about.chain) > 1 else ():
        step = f"turn {link.turn}: {link.tool}{f' ({link.does})' if link.does else ''}"
        lines += screen.paragraph(f"{step}, {link.decision}", 2 * _INDENT)
    techniques = [(each.sub_technique or each.technique).uid for each in info.attacks]
    ids = identifier(" ".join([*techniques, *about.owasp]))
    return [*lines, " " * _INDENT + screen.paint(screen.fit(ids, _INDENT), "dim"), ""]
