"""`srmgate backtest`: its options and its report."""

import sys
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
from srmgate.cli.options import json_option, option, policy_option
from srmgate.cli.screen import Screen, counted, identifier, reason_text, table
from srmgate.history.archive import Archive
from srmgate.history.backtest import (
    CHANGE_KINDS,
    BacktestReport,
    ChangeKind,
    SessionChange,
    run_backtest,
)
from srmgate.policy import load_policy

_MEANINGS: dict[ChangeKind, str] = {
    "newly_held": "had no hold, and would have one",
    "no_longer_held": "had a hold, and would have none",
    "stricter": "held under both, and more under the candidate",
    "milder": "held under both, and less under the candidate",
    "mixed": "held under both: some actions more, others less",
}


@click.command()
@policy_option
@option("--candidate", required=True, metavar="POLICY", help="The policy to try in its place.")
@files_argument
@source_options
@limit_option
@json_option("the whole report as one object")
def backtest(policy: str | None, candidate: str, limit: int, as_json: bool, **traffic: Any) -> None:
    """Show which recorded sessions another policy would change, and why.

    Events come from FILE, which is anything that `replay` reads, or from Kafka. Both policies are
    compared as if they enforced. The exit status is 0 whatever changes, and 1 if no session could
    be compared.
    """
    source = TrafficSource.from_options(**traffic)
    current, proposed = load_policy(policy), load_policy(candidate)
    with source.opened() as archive:
        report = run_backtest(sessions_with_progress(archive), current, proposed)
    if as_json:
        print_json(report, archive)
    else:
        screen = Screen.of_stdout()
        screen.show(
            [
                f"events     {source}",
                f"current    {identifier(policy or 'default')} ({report.current})",
                f"candidate  {identifier(candidate)} ({report.candidate})",
                "",
                *report_lines(screen, report, archive, limit),
            ]
        )
    sys.exit(0 if report.sessions else 1)


def report_lines(screen: Screen, report: BacktestReport, archive: Archive, limit: int) -> list[str]:
    return [
        *_totals_lines(screen, report),
        *_details_lines(screen, report, limit),
        *left_out_lines(screen, archive, report.incomplete, limit),
    ]


def _totals_lines(screen: Screen, report: BacktestReport) -> list[str]:
    if not report.sessions:
        return ["There is no complete session with an action to compare."]
    size = f"{counted(report.sessions, 'session')} ({counted(report.actions, 'action')})"
    held = [
        f"{n:,} ({n / report.sessions:.1%})"
        for n in (report.held_by_current, report.held_by_candidate)
    ]
    lines = [
        screen.paint(f"{len(report.changed):,} of {size} would change", "bold"),
        f"Sessions with a hold: {held[0]} now, {held[1]} under the candidate",
    ]
    if report.rulings:
        lines.append(f"Operators' rulings taken into account: {report.rulings:,}")
    width = len(f"{max(report.totals.values()):,}")
    return lines + [
        f"  {count:{width},} {_kind_label(kind):15} {screen.paint(_MEANINGS[kind], 'dim')}"
        for kind, count in report.totals.items()
        if count
    ]


def _details_lines(screen: Screen, report: BacktestReport, limit: int) -> list[str]:
    if not report.changed:
        return []
    kinds = [kind for kind in CHANGE_KINDS if report.totals[kind]]
    reasons = [(code, n["gained"], n["lost"]) for code, n in report.by_reason.items()]
    roles: list[list[str | int]] = [
        [role, *(n[kind] for kind in kinds)] for role, n in report.by_role.items()
    ]
    return [
        "",
        *table(screen, ["Sessions by reason", "gained", "lost"], reasons),
        "",
        *table(screen, ["Sessions by role", *map(_kind_label, kinds)], roles),
        *(
            line
            for change in _varied_sample(report.changed, limit)
            for line in _change_lines(screen, change)
        ),
        *overflow_lines(screen, len(report.changed), limit),
    ]


def _varied_sample(changes: list[SessionChange], limit: int) -> list[SessionChange]:
    """Up to `limit` changes, taking one of each sort before a second, so that rare ones show."""
    seen: dict[object, int] = {}
    ranks = []
    for change in changes:
        alike = change.kind, *(reason.code for reason in change.first.gained + change.first.lost)
        seen[alike] = seen.get(alike, 0) + 1
        ranks.append(seen[alike])
    return [changes[n] for n in sorted(sorted(range(len(ranks)), key=ranks.__getitem__)[:limit])]


def _change_lines(screen: Screen, change: SessionChange) -> list[str]:
    first = change.first
    turn = turn_name(first.turn, first.event_id)
    decisions = f"{screen.decision(first.current, 0)} → {screen.decision(first.candidate, 0)}"
    others = change.actions_changed - 1
    later = f", and {counted(others, 'later action')}" if others else ""
    lines = [
        "",
        f"{screen.paint(session_name(change.session_id), 'bold')}  {_kind_label(change.kind)}",
        f"  {turn}, as {identifier(first.role)}: {decisions}{later}",
        *screen.paragraph(first.call, 2),
    ]
    for sign, reasons in (("+ ", first.gained), ("- ", first.lost)):
        for reason in reasons:
            wrapped = screen.paragraph(reason_text(reason), 2, sign)
            lines += [screen.paint(line, "review" if sign == "+ " else "allow") for line in wrapped]
    return lines


def _kind_label(kind: ChangeKind) -> str:
    return kind.replace("_", " ")
