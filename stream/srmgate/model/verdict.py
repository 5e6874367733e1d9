"""The gate's answer to one action."""

from typing import Literal

from msgspec import Struct

Decision = Literal["allow", "review", "block"]
DECISIONS: tuple[Decision, ...] = ("allow", "review", "block")
"""From the mildest to the strictest."""


class Reason(Struct, frozen=True):
    """Why an action is held: a stable code, words for a person, and the earlier turns behind it."""

    code: str
    message: str
    turns: tuple[int, ...]


class Verdict(Struct, frozen=True):
    """Run the action only if `decision` is `allow` and `action_digest` is that of your action.

    `turn` counts the session's actions from 1. It is 0 for an action that was refused unjudged.
    """

    session_id: str | None
    event_id: str | None
    turn: int
    decision: Decision
    gate_risk: float
    baseline: float
    drift: float
    session_risk: float
    threshold: float
    reasons: tuple[Reason, ...]
    policy: str
    action_digest: str
