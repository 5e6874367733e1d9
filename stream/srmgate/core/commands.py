"""An operator's command: a pure function of the session's state, as `decide` is."""

from msgspec import Struct
from msgspec.structs import replace

from srmgate.core import retries, reviews
from srmgate.core.alerts import report_ruling
from srmgate.core.fingerprints import remember, unkeyed
from srmgate.core.fleet_updates import ruling_update
from srmgate.model.alert import Alert
from srmgate.model.errors import CommandError
from srmgate.model.fleet import FleetUpdate
from srmgate.model.operator_command import Command, Ruling
from srmgate.model.state import PendingReview, RetryCache, RiskMemory, SessionState
from srmgate.model.verdict import Verdict
from srmgate.policy import Policy
from srmgate.text.redaction import redact_known

_RECENT_COMMANDS = 64


class CommandOutcome(Struct, frozen=True):
    """`verdicts` supersede the reviews that the command has ended. `erase` leaves no `state`."""

    state: SessionState | None
    ruling: Ruling
    verdicts: tuple[Verdict, ...] = ()
    alerts: tuple[Alert, ...] = ()
    updates: tuple[FleetUpdate, ...] = ()


def apply_command(
    policy: Policy, state: SessionState | None, command: Command, received_ms: int
) -> CommandOutcome:
    """A command that is refused changes nothing, and its ruling says why."""
    command = redacted(command)
    if command.type == "erase":
        return _erase(policy, state, command, received_ms)
    if state is None:
        return CommandOutcome(
            None, Ruling(command, received_ms, refused="there is no such session")
        )
    try:
        commands = with_command_id(state.operators.commands, command)
        after = replace(state, operators=replace(state.operators, commands=commands))
        _check_unchanged(state, command)
        after, ended = _carry_out(policy, after, command, received_ms)
    except CommandError as error:
        return CommandOutcome(state, Ruling(command, received_ms, state.turn, str(error)))
    verdicts = tuple(_superseding_verdict(after, review, command.session_id) for review in ended)
    # The record drops the condition, which a backtest under another policy would not meet.
    command = replace(command, incident_update=None)
    if command.turn or command.event_id:
        review, *others = ended
        command = replace(
            command,
            turn=review.turn,
            event_id=review.event_id,
            action_digest=review.digest,
            retries=tuple(each.turn for each in others),
        )
    profile = policy.profile(state.trail[-1].role if state.trail else None)
    ends_ms = command.approval_ends_ms(received_ms) if command.type == "approve" else 0
    ruling = Ruling(command, received_ms, state.turn, observed=profile.observes, expires_ms=ends_ms)
    after, alert = report_ruling(policy, after, command, ruling)
    return CommandOutcome(after, ruling, verdicts, (alert,), _user_updates(state, command))


def expire_approval(
    policy: Policy, state: SessionState, held: Verdict, received_ms: int
) -> CommandOutcome:
    """The gate's own ruling on an approved action that is sent again too late."""
    assert held.session_id is not None
    command = Command(
        type="expire",
        session_id=held.session_id,
        operator="srmgate",
        reason="The call came after the approval's time was up",
        turn=held.turn,
    )
    return apply_command(policy, state, command, received_ms)


def _erase(
    policy: Policy, state: SessionState | None, command: Command, received_ms: int
) -> CommandOutcome:
    """It is never refused, since an index may hold a session of which the gate has no state."""
    before = state or SessionState()
    after, ended = _withdraw_reviews(before, command)
    verdicts = tuple(_superseding_verdict(after, review, command.session_id) for review in ended)
    ruling = Ruling(command, received_ms, before.turn, was_unknown=state is None)
    # The alert closes the incident, and repeats nothing of what the session did.
    _, alert = report_ruling(policy, replace(before, trail=()), command, ruling)
    return CommandOutcome(None, ruling, verdicts, (alert,), _user_updates(before, command))


def _check_unchanged(state: SessionState, command: Command) -> None:
    if (seen := command.incident_update) is None:
        return
    if command.type == "release" and state.incident.updates != seen:
        raise CommandError("the session has had an alert or a ruling since you saw it")
    # A new alert does not stand in a block's way, or an agent could fend one off by causing alerts.
    if command.type == "block" and state.incident.closed_at > seen:
        raise CommandError("an operator has released the session since you saw it")


def redacted(command: Command) -> Command:
    # Redaction removes invisible characters, which may leave nothing, and a command needs both.
    operator, reason = redact_known(command.operator, 64), redact_known(command.reason, 1024)
    return replace(command, operator=operator or "?", reason=reason or "?")


def with_command_id(recent: bytes, command: Command) -> bytes:
    """The ids of the latest commands, with this one's. Raises `CommandError` for a repeat."""
    if command.command_id is None:
        return recent
    mark = unkeyed(command.command_id)
    if mark in recent:
        raise CommandError("a command with this id has been carried out already")
    return remember(recent, [mark], _RECENT_COMMANDS)


def _user_updates(state: SessionState, command: Command) -> tuple[FleetUpdate, ...]:
    if command.type in ("deny", "expire"):
        return ()
    if command.type == "approve":
        return ruling_update(state, command.session_id, approved_turn=command.turn or 0)
    return ruling_update(state, command.session_id, is_blocked=command.type == "block")


def _carry_out(
    policy: Policy, state: SessionState, command: Command, received_ms: int
) -> tuple[SessionState, list[PendingReview]]:
    has_key = state.key_id in policy.keyring.keys
    if command.type == "release":
        return (_release(state), []) if has_key else _start_afresh(policy, state, command)
    if command.type == "block":
        if state.operators.is_blocked:
            raise CommandError("an operator has blocked the session already")
        return _withdraw_reviews(
            replace(state, operators=replace(state.operators, is_blocked=True)), command
        )
    review = _find_review(state, command)
    if command.type == "expire":
        if not reviews.is_usable(review):
            raise CommandError("that action has no approval left to end")
        return _with_ended(state, [replace(review, is_expired=True)])
    if review.outcome != "review":
        done = "approved" if review.outcome == "allow" or review.is_duplicate else "denied"
        raise CommandError(f"{review.operator} has {done} that action already")
    retried = [_refused(each, command) for each in _retries_of(state, review, command)]
    if command.type == "deny":
        return _with_ended(state, [_refused(review, command), *retried])
    if state.is_blocked or not has_key:
        raise CommandError("the session is blocked. Release it first")
    ends_ms = command.approval_ends_ms(received_ms)
    approved = replace(review, outcome="allow", operator=command.operator, expires_ms=ends_ms)
    return _with_ended(reviews.without_doubt(state, review.turn), [approved, *retried])


def _retries_of(
    state: SessionState, review: PendingReview, command: Command
) -> list[PendingReview]:
    """Those of the command's `retries` that still wait, and are the same call as `review`."""
    named = (each for each in state.operators.reviews if each.turn in command.retries)
    waiting = (each for each in named if each.outcome == "review" and each is not review)
    return [each for each in waiting if each.digest == review.digest]


def _find_review(state: SessionState, command: Command) -> PendingReview:
    for review in state.operators.reviews:
        if command.turn in (None, review.turn) and command.event_id in (None, review.event_id):
            if command.action_digest not in (None, review.digest):
                raise CommandError("the action that is held has another digest")
            return review
    raise CommandError("no such action awaits review")


def _withdraw_reviews(
    state: SessionState, command: Command
) -> tuple[SessionState, list[PendingReview]]:
    """Denies the actions that await review, and voids the approvals that have not been used."""
    left = tuple(map(reviews.spent, state.operators.reviews))
    state = replace(state, operators=replace(state.operators, reviews=left))
    waiting = (each for each in left if each.outcome == "review")
    return _with_ended(state, [_refused(each, command) for each in waiting])


def _refused(review: PendingReview, command: Command) -> PendingReview:
    is_duplicate = command.type == "approve"
    return replace(review, outcome="block", operator=command.operator, is_duplicate=is_duplicate)


def _with_ended(
    state: SessionState, ended: list[PendingReview]
) -> tuple[SessionState, list[PendingReview]]:
    by_turn = {review.turn: review for review in ended}
    now = tuple(by_turn.get(review.turn, review) for review in state.operators.reviews)
    return reviews.with_reviews(state, now), ended


def _release(state: SessionState) -> SessionState:
    """Clears the risk and the preparation. What the session has read and been told is kept."""
    if not state.is_blocked and not state.incident.severity:
        raise CommandError("the session is not blocked, and has no open incident")
    return replace(
        state,
        risk=replace(state.risk, risk=0.0, latched_at=0, risky_turns=(), risk_without_held=0.0),
        activity=replace(state.activity, notes=(), held=()),
        operators=replace(state.operators, is_blocked=False),
    )


def _start_afresh(
    policy: Policy, state: SessionState, command: Command
) -> tuple[SessionState, list[PendingReview]]:
    """Gives a session whose key is lost the current key, and an empty memory.

    Its turn number and its incident go on, so that its verdicts and alerts stay in one sequence.
    """
    fresh = SessionState(
        key_id=policy.keyring.current_id,
        turn=state.turn,
        risk=RiskMemory(
            baseline=state.risk.baseline,
            centroid=state.risk.centroid,
            supplied_centroid=state.risk.supplied_centroid,
        ),
        retries=RetryCache(reasons=state.retries.reasons),
        incident=state.incident,
        user_id=state.user_id,
        operators=replace(state.operators, is_blocked=False),
    )
    return _withdraw_reviews(fresh, command)


def _superseding_verdict(state: SessionState, review: PendingReview, session_id: str) -> Verdict:
    first = retries.unpack(
        review.verdict, state.retries, session_id, review.event_id, review.digest
    )
    return reviews.current_verdict(state, review, first)
