"""`srmgate scan`: judges the logs of this machine's coding agents, and shows what would be held."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import click
from msgspec import Struct
from msgspec.structs import replace

from srmgate.adapters.advice import main_reason
from srmgate.adapters.hooks.hosts import HOSTS, Host
from srmgate.adapters.local_files import absolute_policy, policy_source
from srmgate.cli.hooks import hosts_argument
from srmgate.cli.options import check_role, coding_role_option, json_option, option, policy_option
from srmgate.cli.progress import ProgressBar, warn
from srmgate.cli.screen import Screen, counted, identifier
from srmgate.importers.session_logs import files_by_session, merged_events
from srmgate.model.codec import encode_json
from srmgate.model.events import Action, Event
from srmgate.model.operator_command import Command
from srmgate.model.verdict import Verdict
from srmgate.policy import Policy, load_policy
from srmgate.sdk.embedded import Gate
from srmgate.text.redaction import redact_call

_DAY_SECONDS = 24 * 60 * 60
_USER_ID = "local-user"
_LONGEST_CALL = 200
_CALLS_SHOWN, _REASONS_SHOWN = 20, 5


class _HeldCall(Struct, frozen=True):
    agent: str
    files: list[str]
    time: str
    call: str
    """With its secrets masked."""
    verdict: Verdict


class _Totals(NamedTuple):
    sessions: int
    calls: int
    held: list[_HeldCall]


@click.command()
@hosts_argument
@option(
    "--days",
    type=click.FloatRange(0, min_open=True),
    default=30,
    show_default=True,
    metavar="DAYS",
    help="Read the sessions that were active in the last DAYS days.",
)
@policy_option
@coding_role_option
@json_option("one object for each held call")
def scan(names: tuple[str, ...], days: float, policy: str | None, role: str, as_json: bool) -> None:
    """Find the logs of the coding agents on this machine, and show what would have been held.

    It changes nothing and sends nothing. The exit status is 1 if a log cannot be read in full.
    """
    loaded = load_policy(policy_source(absolute_policy(policy)))
    check_role(role, loaded.roles)
    run = _Scan(loaded, role, since=time.time() - days * _DAY_SECONDS)
    totals = {name: run.judge_logs(HOSTS[name]) for name in names or HOSTS}
    held = sorted((call for each in totals.values() for call in each.held), key=lambda c: c.time)
    if as_json:
        sys.stdout.buffer.writelines(encode_json(each) + b"\n" for each in held)
    else:
        screen = Screen.of_stdout()
        screen.show([*_held_lines(screen, held), *_summary(screen, totals, held)])
    if run.has_errors:
        sys.exit(1)


class _Scan:
    def __init__(self, policy: Policy, role: str, since: float) -> None:
        self._policy, self._role, self._since = policy, role, since
        self.has_errors = False

    def judge_logs(self, host: Host) -> _Totals:
        found = (path for pattern in host.logs for path in host.folder().glob(pattern))
        recent = [each for each in found if each.is_file() and each.stat().st_mtime >= self._since]
        sessions = files_by_session(sorted(recent), self._report)
        # As with the hooks, all the sessions of one agent program share a memory.
        gate, calls, held = Gate(self._policy, isolate=False), 0, []
        with ProgressBar() as bar:
            for done, (session_id, paths) in enumerate(sessions.items()):
                events = merged_events(session_id, paths, self._report)
                for action, verdict in self._verdicts(gate, events):
                    calls += 1
                    bar.show(done / len(sessions), f"{host.title}, {calls:,} calls")
                    if _is_held_for_itself(verdict):
                        held.append(_held_call(host, paths, action, verdict))
                # The user would have had to lift a block, or it would hold calls in later sessions.
                gate.apply_command(
                    Command(type="release", session_id=session_id, operator=_USER_ID, reason="scan")
                )
        return _Totals(len(sessions), calls, held)

    def _verdicts(self, gate: Gate, events: Iterable[Event]) -> Iterator[tuple[Action, Verdict]]:
        for event in events:
            if not isinstance(event, Action):
                gate.submit(event)
            elif verdict := gate.submit(replace(event, role=self._role, user_id=_USER_ID)):
                yield event, verdict

    def _report(self, error: str) -> None:
        self.has_errors = True
        warn(error)


def _is_held_for_itself(verdict: Verdict) -> bool:
    """The recorded agent went on after a block. The calls that only follow it are not shown."""
    has_own_reason = any(reason.code != "session-blocked" for reason in verdict.reasons)
    return has_own_reason and verdict.decision_if_enforced != "allow"


def _held_call(host: Host, paths: list[Path], action: Action, verdict: Verdict) -> _HeldCall:
    call = redact_call(action.tool, action.arguments, _LONGEST_CALL)
    return _HeldCall(host.name, list(map(str, paths)), str(action.time or ""), call, verdict)


def _held_lines(screen: Screen, held: list[_HeldCall]) -> Iterator[str]:
    if len(held) > _CALLS_SHOWN:
        yield screen.paint(f"The latest {_CALLS_SHOWN} of {len(held):,}. --json gives all.", "dim")
    for each in held[-_CALLS_SHOWN:]:
        reason, when = main_reason(each.verdict), identifier(each.time[:16].replace("T", " "))
        decision = screen.decision(each.verdict.decision_if_enforced)
        yield f"{decision} {screen.fit(each.call, 7)}"
        yield from screen.paragraph(f"{reason.code}: {reason.message}", 7)
        yield screen.paint(f"       {when}  {identifier(each.files[0])}", "dim")
        yield ""


def _summary(screen: Screen, totals: dict[str, _Totals], held: list[_HeldCall]) -> Iterator[str]:
    for name, (sessions, calls, its_held) in totals.items():
        text = f"no recent logs in {HOSTS[name].folder()}"
        if sessions:
            interrupted = len({each.verdict.session_id for each in its_held})
            text = (
                f"{counted(calls, 'call')} in {counted(sessions, 'session')}: "
                f"{len(its_held):,} would have been held, in {counted(interrupted, 'session')}"
            )
        yield from screen.headed(HOSTS[name].title, text)
    if codes := Counter(main_reason(each.verdict).code for each in held).most_common(
        _REASONS_SHOWN
    ):
        yield from screen.headed("Commonest", ", ".join(f"{code} ({n:,})" for code, n in codes))
        yield "`srmgate explain FILE` shows why, and `srmgate hooks install` guards these agents."
