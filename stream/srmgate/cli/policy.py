"""`srmgate policy`: checks a policy file, and adds exceptions to it."""

from pathlib import Path
from typing import Any

import click

from srmgate.cli.backtest import report_lines
from srmgate.cli.history import TrafficSource, limit_option, sessions_with_progress, source_options
from srmgate.cli.options import is_on_command_line, option, policy_option
from srmgate.cli.screen import Screen
from srmgate.evaluation.examples import run_examples
from srmgate.history.backtest import run_backtest
from srmgate.policy import load_policy
from srmgate.policy.checks import describe_unknown
from srmgate.policy.editing import codes_to_except, with_exception
from srmgate.policy.loader import BUILT_IN, policy_in, read_policy_file
from srmgate.sdk.files import replace_file
from srmgate.text.redaction import redact

_LONGEST_CAUSE = 400
_CASE_OPTIONS = ("role", "command", "to", "subject", "tool")


@click.group()
def policy() -> None:
    """Check a policy file, or add an exception to it."""


@policy.command()
@click.argument("file", required=False)
@policy_option
def test(file: str | None, policy: str | None) -> None:
    """Check a policy, and run the examples of each of its rules.

    FILE is the same as --policy. The exit status is 1 if an example fails.
    """
    loaded = load_policy(file or policy)
    results = list(run_examples(loaded))
    failures = [result for result in results if result.failure]
    for each in failures:
        cause = redact(each.failure or "", _LONGEST_CAUSE)
        click.echo(f"{each.code}: `{each.expected}` example {each.number} failed: {cause}")
    tested = {result.code for result in results}
    for rule in loaded.rules.active:
        if rule.code not in tested:
            click.echo(f"{rule.code}: has no examples")
    click.echo(
        f"Policy {loaded.digest}: {len(loaded.rules.active)} rules, "
        f"{len(results) - len(failures)} examples passed, {len(failures)} failed"
    )
    if failures:
        raise SystemExit(1)


@policy.command()
@click.argument("codes", metavar="CODE...", nargs=-1, required=True)
@option("--command", multiple=True, help="The whole command, query or code.")
@option("--to", multiple=True, help="A mailbox, host or account.")
@option("--subject", multiple=True, help="A path, table or resource.")
@option("--tool", multiple=True, help="Only in calls of this tool.")
# Not read from SRMGATE_ROLE, which is the role that a hook or a proxy sends.
@option("--role", envvar="SRMGATE_ALLOW_ROLE", multiple=True, help="Only for this role.")
@option(
    "--policy",
    required=True,
    metavar="FILE",
    help="The policy file. It is created if it is missing.",
)
@option("--events", "paths", multiple=True, metavar="FILE", help="Backtest on these events.")
@source_options
@limit_option
@option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
def allow(codes: tuple[str, ...], policy: str, limit: int, dry_run: bool, **given: Any) -> None:
    """Always allow a kind of call: add an exception for it to the rules with these codes.

    Such a call then also needs no request from the user, and may be repeated. With --events or
    --brokers, a backtest first shows what the exception changes in that traffic.
    """
    case = {key: values for key in _CASE_OPTIONS if (values := given.pop(key))}
    if not case.keys() - {"role"}:
        raise click.UsageError("Name the case, with --command, --to, --subject or --tool.")
    if policy in BUILT_IN:
        raise click.UsageError("--policy must name a file: a built-in policy cannot be changed.")
    path = Path(policy)
    current = policy_in(path, read_policy_file(path) if path.exists() else b"extends: default\n")
    known = current.rules.by_code
    for code in codes:
        if code not in known:
            raise click.BadParameter(describe_unknown("rule", code, known), param_hint="CODE")
    excepted = codes_to_except(current, codes)
    edited = with_exception(current, excepted, case)
    # SRMGATE_BROKERS alone does not ask for a backtest, which may read days of traffic.
    if given["paths"] or any(map(is_on_command_line, given)):
        with TrafficSource.from_options(**given).opened() as archive:
            report = run_backtest(sessions_with_progress(archive), current, edited)
        screen = Screen.of_stdout()
        screen.show([*report_lines(screen, report, archive, limit), ""])
    if dry_run:
        click.echo(f"{path} is unchanged. The case would be an exception to {', '.join(excepted)}.")
        return
    if edited is not current:
        if path.exists() and read_policy_file(path) != current.text:
            raise click.ClickException(f"{path} was edited meanwhile. Run this again.")
        replace_file(path, edited.text or b"")
    click.echo(f"{path}: this case is now an exception to {', '.join(excepted)}.")
