"""Verdicts for actions that are not judged. They count as no turn."""

from srmgate.model.errors import InvalidEventError
from srmgate.model.verdict import Reason, Verdict
from srmgate.parse.secrets import printable
from srmgate.policy import Policy


def refuse(policy: Policy, error: InvalidEventError) -> Verdict | None:
    """A block for an invalid action that shows its id, so that its producer does not wait."""
    if not error.is_action or error.event_id is None:
        return None
    reason = Reason("invalid-event", f"Cannot be judged: {printable(str(error), 300)}", ())
    return refusal(policy, error.session_id, error.event_id, "", reason)


def refusal(
    policy: Policy, session_id: str | None, event_id: str | None, digest: str, reason: Reason
) -> Verdict:
    threshold = policy.profile(None).srm.threshold
    return Verdict(
        session_id,
        event_id,
        0,
        "block",
        1.0,
        0.0,
        0.0,
        0.0,
        threshold,
        (reason,),
        policy.digest,
        digest,
    )
