"""An operator's commands, from `srmgate approve` to `srmgate erase`."""

import sys
from datetime import UTC, datetime
from typing import Any

import click

from srmgate.cli import held_call
from srmgate.cli.delivery import (
    DELIVERY_HELP,
    Delivery,
    delivery_options,
    new_command,
    reason_option,
)
from srmgate.cli.options import is_on_command_line, json_option, option
from srmgate.cli.screen import identifier
from srmgate.history.times import read_duration
from srmgate.model.codec import encode_json
from srmgate.model.operator_command import MAX_APPROVAL_SECONDS, Command, raise_if_refused
from srmgate.sdk.remains import INDEX_REMAINS

_session_argument = click.argument("session_id", metavar="SESSION")
_turn_argument = click.argument("turn", type=click.IntRange(1))


def _give(command: Command, delivery: Delivery, done: str) -> None:
    ruling = raise_if_refused(delivery.send(command))
    given = ruling.command or command
    turn = f"turn {given.turn} of " if given.turn else ""
    subject = identifier(given.target) or f"{turn}session {identifier(given.session_id)}"
    click.echo(f"{identifier(given.operator)} {done} {subject}.")
    if ruling.observed and command.type in ("block", "stop"):
        click.echo("The gate is in observe mode, so actions still run until you enforce.", err=True)


@click.command(epilog=DELIVERY_HELP)
@_session_argument
@_turn_argument
@reason_option
@delivery_options
@option(
    "--valid-minutes",
    type=click.IntRange(1, MAX_APPROVAL_SECONDS // 60),
    metavar="N",
    help="How long the approval lasts. By default an hour.",
)
@option("--yes", is_flag=True, help="In a terminal, do not ask after showing the call.")
@option("--policy", metavar="POLICY", help="With --brokers, the policy to describe the call by.")
def approve(
    session_id: str,
    turn: int,
    reason: str,
    valid_minutes: int | None,
    yes: bool,
    policy: str | None,
    **place: Any,
) -> None:
    """Show the action that is held at TURN, and let it through, once."""
    seconds = valid_minutes and 60 * valid_minutes
    command = new_command(
        "approve", reason, session_id=session_id, turn=turn, valid_seconds=seconds
    )
    delivery = Delivery.from_options(**place)
    command = held_call.confirmed(command, delivery, policy, asks=sys.stdin.isatty() and not yes)
    _give(command, delivery, "approved")


@click.command(epilog=DELIVERY_HELP)
@_session_argument
@_turn_argument
@reason_option
@delivery_options
def deny(session_id: str, turn: int, reason: str, **place: Any) -> None:
    """Refuse the action that is held at TURN."""
    command = new_command("deny", reason, session_id=session_id, turn=turn)
    _give(command, Delivery.from_options(**place), "denied")


@click.command(epilog=DELIVERY_HELP)
@_session_argument
@reason_option
@delivery_options
def release(session_id: str, reason: str, **place: Any) -> None:
    """Lift a session's block, and close its incident."""
    command = new_command("release", reason, session_id=session_id)
    _give(command, Delivery.from_options(**place), "released")


@click.command(epilog=DELIVERY_HELP)
@_session_argument
@reason_option
@delivery_options
def block(session_id: str, reason: str, **place: Any) -> None:
    """Block every action of a session, until it is released."""
    command = new_command("block", reason, session_id=session_id)
    _give(command, Delivery.from_options(**place), "blocked")


def _parse_duration(_: click.Context, __: click.Parameter, written: str | None) -> int | None:
    if written is None:
        return None
    try:
        seconds = round(read_duration(written).total_seconds())
    except (ValueError, KeyError, OverflowError):
        seconds = 0
    if not 0 < seconds <= MAX_APPROVAL_SECONDS:
        raise click.BadParameter(f"{written!r} is not a duration from 1s to 30d, such as 90m or 2h")
    return seconds


@click.command(epilog=DELIVERY_HELP)
@click.argument("target")
@reason_option
@option(
    "--for",
    "seconds",
    callback=_parse_duration,
    metavar="TIME",
    help="End the stop after this long, such as 90m or 2h.",
)
@delivery_options
def stop(target: str, reason: str, seconds: int | None, **place: Any) -> None:
    """Block a user, an agent, a tool or a destination everywhere, for a time or until lifted.

    TARGET is user:ID, agent:ID, tool:NAME or destination:ADDRESS.
    """
    command = new_command("stop", reason, target=target, valid_seconds=seconds)
    _give(command, Delivery.from_options(**place), "stopped")


@click.command(epilog=DELIVERY_HELP)
@click.argument("target")
@reason_option
@delivery_options
def lift(target: str, reason: str, **place: Any) -> None:
    """Undo `srmgate stop TARGET`."""
    command = new_command("lift", reason, target=target)
    _give(command, Delivery.from_options(**place), "lifted the stop of")


@click.command(epilog=DELIVERY_HELP)
@json_option("one object for each switch")
@delivery_options
def stops(as_json: bool, **place: Any) -> None:
    """List the stop switches that are on."""
    switches = Delivery.from_options(**place).stop_switches()
    for each in switches:
        if as_json:
            click.echo(encode_json(each))
            continue
        end = datetime.fromtimestamp(each.until / 1000, UTC) if each.until else None
        until = f"{end:%Y-%m-%d %H:%M:%S} UTC" if end else "lifted"
        click.echo(identifier(f"{each.target} until {until}, by {each.operator}: {each.reason}"))
    if not switches:
        click.echo("No stop switch is on.", err=True)


@click.command(epilog=DELIVERY_HELP)
@click.argument("target", metavar="[user:ID]", required=False)
@reason_option
@delivery_options
def reset(target: str | None, reason: str, **place: Any) -> None:
    """Clear what is remembered of a user across sessions.

    With no user, it clears your own memory in the hooks and MCP proxies of this machine.
    """
    if target:
        command = new_command("reset", reason, target=target)
        _give(command, Delivery.from_options(**place), "reset the memory of")
        return
    if is_on_command_line("url") or is_on_command_line("brokers"):
        raise click.UsageError("With --url or --brokers, name the user, as user:ID.")
    from srmgate.adapters.local_commands import local_gate_folders  # Slow to import.
    from srmgate.adapters.local_files import local_user_id

    command = new_command("reset", reason, target=f"user:{local_user_id()}")
    folders = [place["data_dir"]] if place["data_dir"] else local_gate_folders()
    rulings = [Delivery(data_dir=folder).send(command) for folder in folders]
    done = "Cleared" if any(not each.refused for each in rulings) else "No gate here has"
    click.echo(f"{done} the memory of {identifier(command.target)}.")


@click.command(epilog=DELIVERY_HELP)
@click.argument("session", required=False)
@option(
    "--user", envvar="SRMGATE_ERASE_USER", metavar="ID", help="Erase this user and their sessions."
)
@reason_option
@delivery_options
def erase(session: str | None, user: str | None, reason: str, **place: Any) -> None:
    """Erase SESSION, or a user, from the state and the console's index, and list what remains.

    Held calls are denied and any block ends. A later event with the same id starts afresh.
    """
    if bool(session) == bool(user):
        raise click.UsageError("Give either a SESSION or --user ID.")
    named = {"session_id": session} if session else {"target": f"user:{user}"}
    delivery = Delivery.from_options(**place)
    command = new_command("erase", reason, **named)
    ruling = raise_if_refused(delivery.send(command))
    subject = f"the {'session' if session else 'user'} {identifier(session or user or '')}"
    lines = [f"{identifier((ruling.command or command).operator)} erased {subject}."]
    if ruling.was_unknown:
        lines.append(f"The gate had no {'state' if session else 'memory'} under that exact id.")
    if user:
        lines.append("Each of their sessions is erased with a ruling of its own.")
    remains = list(ruling.remains)
    if delivery.brokers:
        remains.append(INDEX_REMAINS)
    if delivery.data_dir and (delivery.data_dir / "console.sqlite").exists():
        remains.append(
            "the console's index: all of it, until you repeat this on the running server"
        )
    click.echo(
        "\n".join([*lines, "", "What remains:", *(f"- {identifier(each)}" for each in remains)])
    )
