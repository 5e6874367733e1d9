"""`srmgate hooks`: installs and removes the hooks for coding agents."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from srmgate.adapters.hooks.hosts import CLAUDE_CODE, HOSTS, Host
from srmgate.adapters.hooks.installation import install_hooks, read_settings, remove_hooks
from srmgate.adapters.local_files import absolute_policy, gate_folder, policy_source
from srmgate.cli.options import (
    check_role,
    coding_role_option,
    option,
    policy_option,
    user_id_option,
)
from srmgate.model.errors import SrmgateError
from srmgate.policy import load_policy

hosts_argument = click.argument("names", nargs=-1, type=click.Choice(list(HOSTS)))
_project_option = option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Use this project's settings, and not your user settings.",
)


@click.group()
def hooks() -> None:
    """Guard Claude Code, Codex CLI, Gemini CLI and Copilot CLI."""


@hooks.command()
@hosts_argument
@_project_option
@policy_option
@coding_role_option
@user_id_option
def install(
    names: tuple[str, ...], project: Path | None, policy: str | None, role: str, user_id: str | None
) -> None:
    """Add the hooks to the named agents' settings, or bring them up to date.

    With no name, it installs them for every agent found on this machine. With --project and no
    name, it installs them for Claude Code, whose project settings alone are not committed.
    """
    if os.name != "posix":
        raise click.ClickException("the hooks need Linux, macOS or WSL")
    # The policy and role are checked now, since a mistake found by a hook would block every prompt.
    # With SRMGATE_URL the server's policy defines the roles, so the role cannot be checked here.
    source = absolute_policy(policy)
    roles = load_policy(policy_source(source)).roles
    if not os.environ.get("SRMGATE_URL", "").strip():
        check_role(role, roles)
    hosts = [HOSTS[name] for name in names]
    if not hosts and project is None:
        hosts = [host for host in HOSTS.values() if host.is_present()]
        if not hosts:
            click.echo(f"No coding agent was found. To choose, name one: {', '.join(HOSTS)}.")

    def install_in(host: Host) -> None:
        path = host.settings_path(project)
        install_hooks(host, path, role, source, user_id or "")
        click.echo(f"{host.title}: the hooks are in {path}. {host.after_install}")
        click.echo(f"  Sessions are kept in {gate_folder(host.name, path)}.")
        if project and host is not CLAUDE_CODE:
            click.echo("  Do not commit that file: the hooks contain this machine's paths.")
        match read_settings(path):
            case {"disableAllHooks": True}:
                click.echo(f"{path}: no hook runs until you take out `disableAllHooks`", err=True)
            case {"hooksConfig": {"enabled": False}}:
                click.echo(f"{path}: no hook runs until `hooksConfig.enabled` is true", err=True)

    _for_each(hosts or [CLAUDE_CODE], install_in)


@hooks.command()
@hosts_argument
@_project_option
def remove(names: tuple[str, ...], project: Path | None) -> None:
    """Remove srmgate's hooks from the named agents, or from all. Other hooks stay."""
    removed = []

    def remove_from(host: Host) -> None:
        if remove_hooks(host, path := host.settings_path(project)):
            removed.append(path)
            click.echo(f"{host.title}: removed the hooks from {path}.")

    _for_each((HOSTS[name] for name in names or HOSTS), remove_from)
    if not removed:
        click.echo("Found no srmgate hooks.")


def _for_each(hosts: Iterable[Host], change: Callable[[Host], None]) -> None:
    """Goes on with the other agents if one's settings cannot be read, and then raises."""
    errors = []
    for host in hosts:
        try:
            change(host)
        except SrmgateError as error:
            errors.append(str(error))
    if errors:
        raise SrmgateError("\n".join(errors))
