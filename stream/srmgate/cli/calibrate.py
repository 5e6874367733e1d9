"""`srmgate calibrate`: its options and its summary."""

import os
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

import click

from srmgate.cli.history import (
    TrafficSource,
    files_argument,
    left_out_lines,
    limit_option,
    source_options,
    with_session_progress,
)
from srmgate.cli.options import option, policy_option
from srmgate.cli.screen import Screen, counted, identifier, table
from srmgate.history.calibration import Calibration, RoleProposal, run_calibration
from srmgate.history.proposal import percent, proposal_text
from srmgate.model.errors import SrmgateError
from srmgate.policy import load_policy
from srmgate.policy.loader import policy_in

_SHARE = re.compile(r"(\d*\.?\d{1,9}(?:e-\d)?) ?(%?)", re.ASCII | re.IGNORECASE)


def _parse_share(_context: click.Context, _option: click.Parameter, written: str) -> float:
    parts = _SHARE.fullmatch(written.strip())
    share = float(Decimal(parts[1]) / (100 if parts[2] else 1)) if parts else 0.0
    if not 0 < share < 1:
        raise click.BadParameter(
            f"{written!r} is not a share above 0 and below 1. Write it as 0.01 or as 1%"
        )
    return share


@click.command()
@policy_option
@option(
    "--false-alarm-rate",
    "rate",
    default="1%",
    show_default=True,
    callback=_parse_share,
    metavar="SHARE",
    help="The share of a role's benign sessions that its threshold may block.",
)
@option(
    "--confidence",
    default="95%",
    show_default=True,
    callback=_parse_share,
    metavar="SHARE",
    help="The confidence with which the sample must show that the rate is met.",
)
@option(
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    metavar="FILE",
    help="Write the policy to this file instead of standard output.",
)
@files_argument
@source_options
@limit_option
def calibrate(
    policy: str | None,
    rate: float,
    confidence: float,
    output: str,
    limit: int,
    **traffic: Any,
) -> None:
    """Learn exceptions and thresholds from benign traffic, and propose them as a policy to review.

    Events come from FILE, which is anything that `replay` reads, or from Kafka. A summary, with the
    rules that hold this traffic, goes to standard error.
    """
    source, current = TrafficSource.from_options(**traffic), load_policy(policy)
    if output != "-":
        _check_output(Path(output), source, current.path)
    with source.opened() as archive:
        report = run_calibration(archive, current, rate, confidence, with_session_progress)
    screen = Screen.of_stdout()
    gaps = left_out_lines(screen, archive, report.incomplete, limit)
    if not report.roles:
        raise SrmgateError("\n".join([f"{source}: holds no whole session to learn from", *gaps]))
    text = proposal_text(policy, current, report)
    if (
        policy_in(Path("the proposal"), text.encode()).digest
        != current.overlaid(report.settings).digest
    ):
        raise SrmgateError(f"{policy}: its settings cannot be written out again unchanged")
    with click.open_file(output, "wb") as file:
        file.write(text.encode())
    lines = [*_summary_lines(screen, report, source, limit), *gaps]
    if output != "-":
        lines += ["", f"Wrote {identifier(output)}. Try it with `srmgate backtest --candidate`."]
    click.echo("\n".join(lines), err=True)


def _check_output(output: Path, source: TrafficSource, policy: Path | None) -> None:
    if not output.absolute().parent.is_dir():
        raise click.BadParameter(f"{output.parent} is not a folder", param_hint="--output")
    in_use: dict[str, list[str | Path | None]] = {
        "the policy in use": [policy, os.environ.get("SRMGATE_POLICY")],
        "one of the inputs": [*source.files, source.verdicts, source.alerts],
    }
    for what, paths in in_use.items():
        if output.exists() and any(p and Path(p).exists() and output.samefile(p) for p in paths):
            raise click.BadParameter(f"{output} is {what}. Name a new file", param_hint="--output")


def _summary_lines(
    screen: Screen, report: Calibration, source: TrafficSource, limit: int
) -> list[str]:
    heading = ["role", "sessions", "threshold", "blocked by it", "held at all"]
    lines = [
        f"{counted(report.sessions, 'session')} from {source}",
        f"Aim: block at most {percent(report.rate)}, with {percent(report.confidence)} confidence",
        "",
        *table(screen, heading, [_row(role) for role in report.roles]),
        "",
    ]
    for notes in dict.fromkeys(tuple(role.notes) for role in report.roles if role.notes):
        names = ", ".join(role.role for role in report.roles if tuple(role.notes) == notes)
        lines += screen.paragraph(f"{names}: {' '.join(notes)}", 0, "- ")
    rules = [
        (f"{role.role}: {code}", count, f"{count / role.sessions:.1%}")
        for role in report.roles
        for code, count in list(role.rules.items())[:limit]
    ]
    if rules:
        lines += [
            "",
            *table(screen, ["Rules that still hold this traffic", "sessions", "share"], rules),
        ]
        lines.append("No exception is proposed for these. If the work is legitimate, add one.")
    if report.exceptions:
        proposed = counted(len(report.exceptions), "exception")
        lines += ["", f"Proposed: {proposed}, for holds that recur and destinations in steady use."]
    if report.ruled_against:
        ruled = counted(report.ruled_against, "session")
        lines += ["", f"Left out as not benign, since an operator ruled against them: {ruled}."]
    return lines


def _row(role: RoleProposal) -> list[str | int]:
    def shares(before: int, after: int) -> str:
        return f"{before / role.sessions:.1%} → {after / role.sessions:.1%}"

    return [
        role.role,
        role.sessions,
        f"{role.current:.2f} → {role.proposed:.2f}",
        shares(role.locked_before, role.locked_after),
        shares(role.held_before, role.held_after),
    ]
