"""`srmgate audit`: its options and its report."""

import sys
from functools import reduce
from itertools import groupby
from typing import Any

import click

from srmgate.cli.history import (
    TrafficSource,
    files_argument,
    left_out_lines,
    limit_option,
    overflow_lines,
    print_json,
    session_name,
    sessions_with_progress,
    source_options,
    turn_name,
)
from srmgate.cli.options import idle_days_option, json_option, option
from srmgate.cli.screen import Screen, counted, identifier
from srmgate.history.audit import AuditReport, run_audit
from srmgate.history.session_audit import AuditFinding, Difference, FindingKind
from srmgate.model.codec import encode_json
from srmgate.model.verdict import Reason
from srmgate.policy import Policy, load_policy

_SHOWN_DIGEST_LENGTH = 16
_KIND_LABELS: dict[FindingKind, str] = {
    "differs": "verdicts that differ",
    "no_verdict": "actions with no verdict",
    "no_action": "verdicts with no action",
    "no_ruling": "reviews that were ended by no ruling",
    "void_ruling": "rulings that cannot have been carried out",
    "forgotten": "sessions that were forgotten too soon",
}
# Click splits the environment variable of a path option as it would split PATH, and not at spaces.
_REPEATABLE_PATH: dict[str, Any] = {"multiple": True, "type": click.Path(readable=False)}


@click.command()
@option(
    "--policy",
    "sources",
    **_REPEATABLE_PATH,
    metavar="POLICY",
    help="A policy that was in force. Repeat it for each; `default` if none is given.",
)
@files_argument
@source_options
@idle_days_option
@option(
    "--own-file",
    **_REPEATABLE_PATH,
    metavar="PATH",
    help="The path of the gate's policy, data or alerts when it judged, if that was elsewhere.",
)
@limit_option
@json_option("the whole report as one object")
def audit(
    sources: tuple[str, ...],
    idle_days: float,
    own_file: tuple[str, ...],
    limit: int,
    as_json: bool,
    **traffic: Any,
) -> None:
    """Recompute recorded verdicts from their events, rulings and policy, and name any that differ.

    Give FILE with --verdicts, or --brokers. The exit status is 0 only if some verdict was checked,
    all agree, and none names an unknown policy or is unreadable.
    """
    source = TrafficSource.from_options(**traffic)
    if source.files and not source.verdicts:
        raise click.UsageError("Give the verdicts to check, with --verdicts FILE.")
    names = sources or ("default",)
    policies = [reduce(Policy.protecting, own_file, load_policy(name)) for name in names]
    with source.opened() as archive:
        report = run_audit(sessions_with_progress(archive), archive.coverage, policies, idle_days)
    is_faulty = bool(report.findings or report.unknown_policies or archive.unreadable["verdict"])
    if as_json:
        print_json(report, archive)
    else:
        screen = Screen.of_stdout()
        known = zip(names, policies, strict=True)
        screen.show(
            [
                f"events  {source}",
                *(f"policy  {identifier(name)} ({policy.digest})" for name, policy in known),
                *_findings_lines(screen, report, limit),
                *_unchecked_lines(screen, report, limit),
                *left_out_lines(screen, archive, report.incomplete, limit),
                "",
                *_conclusion_lines(screen, report, source, is_faulty),
            ]
        )
    sys.exit(1 if is_faulty or not report.agreed else 0)


def _findings_lines(screen: Screen, report: AuditReport, limit: int) -> list[str]:
    lines = []
    for session_id, findings in groupby(report.findings[:limit], lambda each: each.session_id):
        lines += ["", screen.paint(session_name(session_id), "bold")]
        lines += [line for finding in findings for line in _finding_lines(screen, finding)]
    return lines + overflow_lines(screen, len(report.findings), limit)


def _finding_lines(screen: Screen, finding: AuditFinding) -> list[str]:
    message = screen.paint(finding.message, "block")
    lines = [f"  {turn_name(finding.turn, finding.event_id)}: {message}"]
    lines += screen.paragraph(finding.call or "", 4)
    for name, difference in finding.fields.items():
        recorded, recomputed = _format_difference(difference)
        lines += screen.paragraph(f"recorded {recorded}, recomputed {recomputed}", 4, f"{name}: ")
    return lines + [screen.paint(line, "dim") for line in screen.paragraph(finding.hint or "", 4)]


def _format_difference(difference: Difference) -> tuple[str, str]:
    """The recorded and the recomputed value, shortened if that still shows the difference.

    Reasons are shown by their codes. Strings are cut, since a whole digest would be masked as a
    secret.
    """

    def briefly(value: Any) -> str:
        if isinstance(value, tuple) and all(isinstance(each, Reason) for each in value):
            return f"[{', '.join(reason.code for reason in value)}]"
        return (
            value[:_SHOWN_DIGEST_LENGTH] if isinstance(value, str) else encode_json(value).decode()
        )

    recorded, recomputed = difference.recorded, difference.recomputed
    if briefly(recorded) != briefly(recomputed):
        return briefly(recorded), briefly(recomputed)
    return encode_json(recorded).decode(), encode_json(recomputed).decode()


def _unchecked_lines(screen: Screen, report: AuditReport, limit: int) -> list[str]:
    lines = []
    if unknown := list(report.unknown_policies.items()):
        lines += ["", screen.paint("Unknown policies: add each with --policy", "bold")]
        lines += [
            screen.fit(f"  {identifier(digest)}: {counted(count, 'session')} not checked in full")
            for digest, count in unknown[:limit]
        ]
        lines += overflow_lines(screen, len(unknown), limit)
        lines.append("Verdicts that an earlier release gave can be checked only by that release.")
    if pending := report.in_flight:
        actions = counted(sum(each.actions for each in pending), "action")
        title = f"{actions} in flight at the end, with no verdict yet"
        lines += ["", screen.paint(title, "bold")]
        lines += [
            f"  {session_name(each.session_id)}: from {turn_name(each.turn, each.event_id)}"
            for each in pending[:limit]
        ]
        lines += overflow_lines(screen, len(pending), limit)
    return lines


def _conclusion_lines(
    screen: Screen, report: AuditReport, source: TrafficSource, is_faulty: bool
) -> list[str]:
    checked = f"{counted(report.agreed, 'verdict')} in {counted(report.sessions, 'session')}"
    if is_faulty:
        title = "NOT CONFIRMED" if not report.findings else "FAILED"
        lines = [f"{screen.paint(title, 'block')}. These agree: {checked}"]
    elif report.agreed:
        lines = [f"{screen.paint('All agree', 'allow')}: {checked}"]
    else:
        return [screen.paint("Nothing was checked.", "block")]
    counts = {_KIND_LABELS[kind]: count for kind, count in report.totals.items()}
    counts |= {"operators' rulings": report.rulings, "sessions that began again": report.restarts}
    lines += [f"  {what}: {count:,}" for what, count in counts.items() if count]
    if report.totals["no_ruling"] and source.files and not source.alerts:
        lines.append("Rulings are in the alerts: add --alerts FILE.")
    return lines
