"""An operator's command (such as approve or block), and the record of its outcome."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from srmgate.model.errors import CommandError
from srmgate.model.events import MAX_NAME_LENGTH

_LONGEST_CAUSE = 300
MAX_COMMAND_BYTES = 64 * 1024
APPROVAL_SECONDS = 3600
MAX_APPROVAL_SECONDS = 30 * 24 * 3600

CommandType = Literal[
    "approve", "deny", "release", "block", "expire", "stop", "lift", "reset", "erase"
]
Turn = Annotated[int, Meta(ge=1, lt=2**32)]
TARGET_KINDS = ("user", "agent", "tool", "destination")
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
ReasonText = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
ShortName = Annotated[str, Meta(min_length=1, max_length=128)]


class Command(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """`approve`, `deny` and `expire` name a held action by its `turn` or its `event_id`.

    With `action_digest` they apply only if the action is the one that the operator saw.
    `stop` and `lift` take a `target` such as `tool:send_email` in place of a session, and `reset`
    takes a `user:` target. `erase` takes either a session or a `user:` target.
    """

    type: CommandType
    session_id: Name = ""
    operator: ShortName
    reason: ReasonText
    command_id: ShortName | None = None
    """A repeat among the session's latest 64 commands is refused, so a resend is harmless."""
    turn: Turn | None = None
    event_id: Name | None = None
    action_digest: ShortName | None = None
    retries: Annotated[tuple[Turn, ...], Meta(max_length=64)] = ()
    """The turns of other attempts at the same call, whose reviews end with this one."""
    valid_seconds: Annotated[int, Meta(ge=1, le=MAX_APPROVAL_SECONDS)] | None = None
    """How long an approval lasts (by default an hour), or a stop (until it is lifted)."""
    incident_update: Annotated[int, Meta(ge=0, lt=2**32)] | None = None
    """The latest update that the operator saw: the middle number in an alert's `metadata.uid`.

    `release` is refused if there is a later one, and `block` if a later one was a release.
    """
    target: Name = ""
    seen_ms: Annotated[int, Meta(ge=0, lt=2**53)] | None = None
    """The time up to which the operator saw the target, in epoch milliseconds.

    `stop` and `lift` are refused if its switch was set later, and `reset` if a call of the user
    was held later, or a session of theirs blocked.
    """

    def __post_init__(self) -> None:
        if not self.operator.strip() or not self.reason.strip():
            raise ValueError("A command says who gives it and why, in `operator` and `reason`")
        names_an_action = self.turn is not None or self.event_id is not None
        if names_an_action != (self.type in ("approve", "deny", "expire")):
            raise ValueError(
                "`approve`, `deny` and `expire`, and no others, take a `turn` or an `event_id`"
            )
        if self.type in ("stop", "lift", "reset") or (self.type == "erase" and self.target):
            self._check_target()
        elif self.target or not self.session_id:
            raise ValueError(f"`{self.type}` takes a `session_id`, and no `target`")

    def _check_target(self) -> None:
        kind, _, name = self.target.partition(":")
        kinds = ("user",) if self.type in ("reset", "erase") else TARGET_KINDS
        if self.session_id or kind not in kinds or not name.strip():
            forms = " or ".join(f"{each}:NAME" for each in kinds)
            raise ValueError(f"`{self.type}` takes a `target`, {forms}, and no `session_id`")

    def approval_ends_ms(self, given_ms: int) -> int:
        return given_ms + 1000 * (self.valid_seconds or APPROVAL_SECONDS)


class AddedException(Struct, frozen=True):
    """An exception that an operator has added to the policy, with the console's "Always allow"."""

    operator: str
    reason: str
    rules: tuple[str, ...]
    condition: str
    """As it is written in the policy file, with any card number masked."""
    policy_before: str
    policy_after: str


class Ruling(Struct, frozen=True, omit_defaults=True):
    """The audit record of one command. If it was not carried out, `refused` says why."""

    command: Command | None
    """None if the command could not be decoded, or if this records an `exception`."""
    time: int
    after_turn: int = 0
    """How many actions the session had made when the command was applied."""
    refused: str | None = None
    observed: bool = False
    """The session is in observe mode, where nothing is stopped."""
    was_unknown: bool = False
    """An `erase` found no state of the session, or no memory of the user. An index may have one."""
    remains: tuple[str, ...] = ()
    """In the answer to an `erase`: what is still kept, where, and until when."""
    exception: AddedException | None = None
    expires_ms: int = 0
    """When an approval ends. It is 0 for one that an earlier release gave, which has no end."""


_decode = msgspec.json.Decoder(Command).decode


def decode_command(raw: bytes) -> Command:
    """Decode and validate the command in one JSON object. Raises `CommandError`."""
    if len(raw) > MAX_COMMAND_BYTES:
        raise CommandError(f"the command is larger than {MAX_COMMAND_BYTES >> 10} KiB")
    try:
        return _decode(raw.removeprefix(b"\xef\xbb\xbf"))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CommandError(f"the command is invalid: {str(error)[:_LONGEST_CAUSE]}") from None


def to_command(command: Command | Mapping[str, Any]) -> Command:
    """A dict or typed command, checked exactly as it would be on the wire."""
    return decode_command(msgspec.json.encode(command))


def raise_if_refused(ruling: Ruling) -> Ruling:
    if ruling.refused:
        raise CommandError(f"not carried out: {ruling.refused}")
    return ruling
