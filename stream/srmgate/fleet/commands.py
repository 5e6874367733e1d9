"""An operator's commands that reach past one session: `stop`, `lift`, `reset` and `erase`."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from srmgate.core import ocsf
from srmgate.core.commands import redacted, with_command_id
from srmgate.core.stops import normal_target
from srmgate.model.alert import Alert, Unmapped
from srmgate.model.errors import CommandError
from srmgate.model.fleet import FleetRecord, StopSwitch, StopSwitches, UserMemory
from srmgate.model.operator_command import Command, Ruling
from srmgate.model.state import Incident
from srmgate.model.verdict import Reason
from srmgate.policy import Policy
from srmgate.text.redaction import redact, redact_known

MAX_SWITCHES = 500

_LONGEST_REASON = 200
_WORDING = {
    "stop": ("stopped", ocsf.BLOCKED),
    "lift": ("lifted the stop of", ocsf.RESTORED),
    "reset": ("reset the memory of", ocsf.RESTORED),
    "erase": ("erased", ocsf.RESTORED),
}


def carry_out(
    policy: Policy, record: FleetRecord | None, command: Command, received_ms: int
) -> tuple[FleetRecord | None, tuple[Alert, ...], Ruling]:
    """A command that is refused changes nothing, and its ruling says why."""
    command = redacted(command)
    if command.type == "erase":
        ruling = Ruling(command, received_ms, was_unknown=record is None)
        return None, (_alert(policy, command, ruling),), ruling
    try:
        if command.type == "reset":
            after: FleetRecord = _reset(record, command)
        else:
            command = replace(command, target=normal_target(command.target))
            stops = record if isinstance(record, StopSwitches) else StopSwitches()
            after = _switched(stops, command, received_ms)
    except CommandError as error:
        # What is no valid target may be anything, such as a URL with a password.
        kind, _, name = command.target.partition(":")
        command = replace(command, target=f"{kind}:{redact_known(name, 200).strip() or '?'}")
        return record, (), Ruling(command, received_ms, refused=str(error))
    # The record drops the condition, so that `switches_after` need not meet it again.
    command = replace(command, seen_ms=None)
    ruling = Ruling(command, received_ms, observed=policy.profile(None).observes)
    return after, (_alert(policy, command, ruling),), ruling


def switches_after(rulings: Iterable[Ruling]) -> StopSwitches:
    """The switches that a deployment's rulings have left, for one who cannot read its table."""
    stops = StopSwitches()
    for ruling in sorted(rulings, key=lambda each: each.time):
        if ruling.command and ruling.command.type in ("stop", "lift") and not ruling.refused:
            with suppress(CommandError):  # A worker that crashes may publish a ruling twice.
                stops = _switched(stops, ruling.command, ruling.time)
    return stops


def _reset(record: FleetRecord | None, command: Command) -> UserMemory:
    if not isinstance(record, UserMemory):
        raise CommandError("nothing is remembered of that user")
    if _is_unseen(record.last_held_ms, command):
        raise CommandError("the user has had a held call or a block since you saw the page")
    return UserMemory(record.version + 1)


def _is_unseen(time_ms: int, command: Command) -> bool:
    return command.seen_ms is not None and time_ms > command.seen_ms


def _switched(stops: StopSwitches, command: Command, now_ms: int) -> StopSwitches:
    """A second `stop` of one target replaces the first, so it can change how long that lasts."""
    commands, active = with_command_id(stops.commands, command), stops.active(now_ms)
    for each in active:
        if each.target == command.target and _is_unseen(each.since, command):
            raise CommandError(f"{each.operator} has set that switch since you saw the page")
    switches = [each for each in active if each.target != command.target]
    if command.type == "lift":
        if len(switches) == len(active):
            raise CommandError("that target is not stopped")
    elif len(switches) >= MAX_SWITCHES:
        raise CommandError(f"{MAX_SWITCHES} switches are on. Lift one, or block it in the policy")
    else:
        until = command.valid_seconds and now_ms + command.valid_seconds * 1000
        reason = redact_known(command.reason, _LONGEST_REASON)
        switches.append(StopSwitch(command.target, command.operator, reason, now_ms, until))
    return StopSwitches(tuple(switches), commands)


def _alert(policy: Policy, command: Command, ruling: Ruling) -> Alert:
    done, treatment = _WORDING[command.type]
    kind, _, name = command.target.partition(":")
    title = f"{command.operator} {done} the {kind} {redact(name, 120)}"
    is_stop = command.type == "stop"
    update = ocsf.Update(
        subject=("stop" if command.type == "lift" else command.type, command.target, None),
        title=title,
        reasons=(Reason(command.type, f"{title}: {command.reason}", ()),),
        treatment=treatment,
        risk=0.0,
        about=Unmapped(
            *(None, None, None, "", "", 0, "block" if is_stop else "allow", policy.digest),
            ruling=ruling,
            user_id=name if kind == "user" else None,
        ),
    )
    incident = Incident(1, ocsf.HIGH if is_stop else ocsf.LOW, (command.type,))
    return ocsf.finding(policy, incident, update, ruling.time)
