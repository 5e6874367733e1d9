"""Shows the call that `srmgate approve` is about to let through, as the console's card does."""

import asyncio
from contextlib import closing

import click
from msgspec.structs import replace

from srmgate.cli.delivery import Delivery
from srmgate.cli.options import kafka_at
from srmgate.cli.screen import identifier, reason_text
from srmgate.console.call_view import HeldCall
from srmgate.model.errors import SrmgateError
from srmgate.model.operator_command import Command
from srmgate.policy import load_policy
from srmgate.sdk.http import HttpGate


def confirmed(command: Command, delivery: Delivery, policy: str | None, *, asks: bool) -> Command:
    """Shows the call, asks for a confirmation if `asks`, and ties the command to what was shown."""
    question = "Approve it?"
    if delivery.data_dir:
        # A local gate keeps no text of a call, so its reasons are all that there is to show.
        with delivery.local_gate() as gate:
            for reason in gate.reasons_at(command.session_id, command.turn or 0):
                click.echo(f"Held: {identifier(reason_text(reason))}", err=True)
    elif call := _find_call(command, delivery, policy):
        click.echo("\n".join(_lines(command.session_id, call)), err=True)
        earlier = tuple(turn for turn in call.retries if turn < call.turn) if asks else ()
        command = replace(command, action_digest=call.digest, retries=earlier)
        if earlier:
            click.echo(f"This also ends its earlier attempts, at turns {list(earlier)}.", err=True)
        if any(part.may_hide_command for part in call.view.parts):
            question = "Part of it cannot be shown. Approve it all the same?"
    else:
        question = "Approve it unread?"
    if asks and not click.confirm(question, err=True):
        raise SrmgateError("Nothing was approved.")
    return command


def _find_call(command: Command, delivery: Delivery, policy: str | None) -> HeldCall | None:
    """None, with a message, if the call cannot be fetched."""
    loaded = load_policy(policy) if delivery.brokers else None
    try:
        if delivery.brokers and loaded:
            from srmgate.console.kafka_search import find_held_call  # Slow to import.

            kafka = kafka_at(delivery.brokers, delivery.topic_prefix)
            return asyncio.run(find_held_call(*kafka, loaded, command))
        with closing(HttpGate(delivery.url, token=delivery.token)) as gate:
            query = {"id": command.session_id, "turn": command.turn}
            return gate.read("/console/api/held", query, HeldCall)
    except SrmgateError as error:
        click.echo(f"The call cannot be shown: {error}", err=True)
        return None


def _lines(session_id: str, call: HeldCall) -> list[str]:
    """Each line of an argument starts with a bar, so that it cannot pass for our own output."""
    lines = []
    for part in call.view.parts:
        lines.append(f"  {identifier(part.name or '')}:")
        lines += [f"    | {line}" for line in part.value.split("\n")]
        lines += [f"    ({note})" for note in part.notes]
    lines += [f"  Read as: {identifier(effect)}" for effect in call.view.effects]
    lines += [f"  Held: {identifier(reason_text(each))}" for each in call.reasons]
    who = "".join(f", {identifier(name)}" for name in (call.role, call.agent) if name)
    return [
        f"{identifier(call.tool)} at turn {call.turn} of session {identifier(session_id)}{who}",
        *lines,
    ]
