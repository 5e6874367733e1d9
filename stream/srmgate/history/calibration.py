"""Proposes exceptions, and a session-risk threshold for each role, from benign sessions.

A session "locks" when its risk reaches the threshold, which blocks it. The proposal is checked by
judging the same sessions again under it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from math import ceil, exp, floor, lgamma, log, log1p

from msgspec import Struct

from srmgate.core.risk import accumulate
from srmgate.history.archive import Archive
from srmgate.history.exceptions import ProposedException, propose_exceptions, rule_settings
from srmgate.history.rerun import SessionRerun
from srmgate.history.session import IncompleteSession, RecordedSession, sessions_of
from srmgate.model.events import Action
from srmgate.model.verdict import SESSION_BLOCK_CODES, Verdict
from srmgate.policy import Policy
from srmgate.policy.compiled import Profile
from srmgate.policy.schema import RiskParameters
from srmgate.sdk.local_fleet import LocalFleet

# Thresholds are searched in steps of 0.01, which keeps them readable and lets them be compared as
# integers.
_STEPS = 100

_SessionName = tuple[int, str | None]
"""A session's number in the archive, and its id."""

ProgressDisplay = Callable[[Iterable[RecordedSession], int, str], Iterable[RecordedSession]]
"""Takes sessions, their number and a label, and yields the sessions while showing progress."""


class RoleTraffic(Struct):
    """How a policy treats one role's sessions. A session counts for each role that acts in it."""

    peaks: dict[_SessionName, float] = {}
    """The highest session risk at any of the role's actions."""
    locked: int = 0
    cut_short: set[_SessionName] = set()
    """The sessions in which the role met a lock, whichever role's action set it."""
    held: int = 0
    rules: dict[str, int] = {}
    highest_allowed: float = 0.0


class RoleProposal(Struct, frozen=True):
    """`locked` counts the sessions that reach the threshold, and `held` those with any hold."""

    role: str
    sessions: int
    current: float
    proposed: float
    locked_before: int
    locked_after: int
    held_before: int
    held_after: int
    rules: dict[str, int]
    notes: list[str]


class Calibration(Struct):
    rate: float
    confidence: float
    sessions_needed: int
    sessions: int = 0
    ruled_against: int = 0
    """Left out as not benign, since an operator denied an action or blocked the session."""
    roles: list[RoleProposal] = []
    incomplete: list[IncompleteSession] = []
    exceptions: dict[ProposedException, int] = {}
    """Each with the number of sessions that support it."""

    @property
    def settings(self) -> dict[str, object]:
        changed = {r.role: r.proposed for r in self.roles if r.proposed != r.current}
        return _threshold_settings(changed) | {"rules": rule_settings(self.exceptions)}


def run_calibration(
    archive: Archive, policy: Policy, rate: float, confidence: float, show_progress: ProgressDisplay
) -> Calibration:
    report = Calibration(rate, confidence, sessions_needed(rate, confidence))
    benign = _benign_sessions(show_progress(sessions_of(archive), len(archive), "Judging"), report)
    before = _traffic_by_role(benign, policy)
    _measure_peaks_without_locks(archive, policy, before)
    chosen = {role: _choose(policy, role, before[role], report) for role in sorted(before)}
    sessions = show_progress(sessions_of(archive), len(archive), "Learning")
    report.exceptions = propose_exceptions(sessions, policy)
    thresholds = _threshold_settings({role: each for role, (each, _) in chosen.items()})
    proposal = policy.overlaid(thresholds | {"rules": rule_settings(report.exceptions)})
    after = before
    if proposal.digest != policy.digest:
        names = sorted({name for traffic in before.values() for name in traffic.peaks})
        again = (RecordedSession(archive, *name) for name in names)
        after = _traffic_by_role(
            show_progress(again, len(names), "Checking the proposal"), proposal
        )
    for role, (threshold, notes) in chosen.items():
        old, new = before[role], after[role]
        if new.locked > rate * len(new.peaks) and len(new.peaks) >= report.sessions_needed:
            notes.append("The rate is NOT met: more sessions than that are still blocked.")
        current = policy.profile(role).srm.threshold
        counts = old.locked, new.locked, old.held, new.held
        rules = dict(sorted(new.rules.items(), key=lambda rule: (-rule[1], rule[0])))
        report.roles.append(
            RoleProposal(role, len(old.peaks), current, threshold, *counts, rules, notes)
        )
    return report


def _measure_peaks_without_locks(
    archive: Archive, policy: Policy, roles: dict[str, RoleTraffic]
) -> None:
    """Judges the sessions that were locked again, under the highest threshold that there is.

    Until a session locks, its risk does not depend on the threshold. So its peak without a lock
    tells exactly which thresholds would lock it. After a lock every call is refused, and the risk
    is no longer what it would have been.
    """
    lenient = policy.overlaid(_threshold_settings(dict.fromkeys(policy.roles, 1.0)))
    names = sorted({name for traffic in roles.values() for name in traffic.cut_short})
    again = _traffic_by_role((RecordedSession(archive, *name) for name in names), lenient)
    for role, traffic in again.items():
        roles[role].peaks |= traffic.peaks


def _choose(
    policy: Policy, role: str, traffic: RoleTraffic, report: Calibration
) -> tuple[float, list[str]]:
    """The role's new threshold, and notes on it for whoever reviews the proposal."""
    profile = policy.profile(role)
    srm = profile.srm
    if not srm.enabled:
        return srm.threshold, ["Kept: session risk is off for this role."]
    may_lock = max_false_alarms(len(traffic.peaks), report.rate, report.confidence)
    if may_lock is None:
        return srm.threshold, [f"Kept: this rate needs {report.sessions_needed:,} sessions."]
    # Only a policy that remembers the session's activity holds an action at `review_at`.
    if policy.memory.activity:
        lowest, why = _floor_for_review_first(profile)
    else:
        lowest, why = _floor_for_one_action(srm, traffic.highest_allowed)
    supported = _step_above(sorted(traffic.peaks.values(), reverse=True)[may_lock])
    threshold = min(max(supported, lowest), _STEPS) / _STEPS
    notes = [f"No lower, or {why}."] if supported <= lowest else []
    if not policy.memory.activity and threshold <= _max_rise(srm, 1.0):
        excess = max(0.0, threshold - _max_rise(srm, 0.0)) / (
            _max_rise(srm, 1.0) - _max_rise(srm, 0.0) or 1
        )
        notes.append(f"One action with a risk {excess:.2f} above the baseline blocks a session.")
    if threshold > srm.threshold:
        notes.append("A higher threshold also lets an attack go further.")
    return threshold, notes


def _floor_for_review_first(profile: Profile) -> tuple[int, str]:
    """The lowest threshold, in hundredths, that one action cannot reach from below `review_at`.

    A threshold that the operator has already set lower than that may stay, if it is above
    `review_at` itself.
    """
    srm = profile.srm
    review_at = srm.review_at * profile.threshold_scale
    reach = accumulate(review_at, max(1.0, srm.gate_weight + srm.drift_weight), srm)
    lowest = max(_step_above(review_at), min(_step_above(reach), round(srm.threshold * _STEPS)))
    return lowest, "one action could block a session that was still below `review_at`"


def _floor_for_one_action(srm: RiskParameters, highest_allowed: float) -> tuple[int, str]:
    """The lowest threshold, in hundredths, that does not newly let one action lock a session.

    Where some action can already do so, only those that this traffic was allowed are protected.
    """
    if srm.threshold > _max_rise(srm, 1.0):
        risk, which = 1.0, "action"
    else:
        risk, which = highest_allowed, "action of the kind that this traffic is allowed"
    lowest = min(_step_above(_max_rise(srm, risk)), round(srm.threshold * _STEPS))
    return lowest, f"a single {which} could block a session"


def _benign_sessions(
    sessions: Iterable[RecordedSession], report: Calibration
) -> Iterator[RecordedSession]:
    for session in sessions:
        if session.id is None or not any(header.kind == "action" for header in session.headers):
            continue
        if incomplete := session.incomplete:
            report.incomplete.append(incomplete)
        elif session.was_ruled_against:
            report.ruled_against += 1
        else:
            report.sessions += 1
            yield session


def _traffic_by_role(sessions: Iterable[RecordedSession], policy: Policy) -> dict[str, RoleTraffic]:
    roles: defaultdict[str, RoleTraffic] = defaultdict(lambda: RoleTraffic(rules=Counter()))
    fleet = LocalFleet()
    for session in sessions:
        codes: defaultdict[str, set[str]] = defaultdict(set)
        name = session.number, session.id
        for role, verdict in _verdicts(session, policy, fleet):
            peaks = roles[role].peaks
            peaks[name] = max(peaks.get(name, 0.0), verdict.session_risk)
            codes[role].update(reason.code for reason in verdict.reasons)
            if verdict.decision_if_enforced == "allow":
                roles[role].highest_allowed = max(roles[role].highest_allowed, verdict.gate_risk)
        for role, given in codes.items():
            traffic = roles[role]
            if not given.isdisjoint(SESSION_BLOCK_CODES):
                traffic.cut_short.add(name)
            if "session-risk" in given:
                traffic.locked += 1
            if given:
                traffic.held += 1
            for code in given - SESSION_BLOCK_CODES:
                traffic.rules[code] += 1
    return roles


def _verdicts(
    session: RecordedSession, policy: Policy, fleet: LocalFleet
) -> Iterator[tuple[str, Verdict]]:
    """Each action's role and verdict. Rulings are left out, since they would hide false alarms."""
    for span in session.spans():
        rerun = SessionRerun(policy, fleet=fleet)
        for event in map(session.event, span.indexes):
            if (verdict := rerun.process(policy, event)) and isinstance(event, Action):
                yield policy.profile(event.role).name, verdict


def _max_rise(srm: RiskParameters, risk: float) -> float:
    """The most that one action of this gate risk adds to the session risk, as in the paper."""
    return (1 - srm.decay) * (srm.gate_weight * risk + srm.drift_weight)


def _step_above(risk: float) -> int:
    return floor(round(risk * _STEPS, 6)) + 1


def _threshold_settings(thresholds: dict[str, float]) -> dict[str, object]:
    return {"roles": {role: {"srm": {"threshold": each}} for role, each in thresholds.items()}}


def max_false_alarms(sessions: int, rate: float, confidence: float) -> int | None:
    """How many sampled sessions may lock, if at most `rate` of all sessions are to lock.

    This is a one-sided, distribution-free tolerance bound: if the true rate were higher, an
    independent sample would show so few with a probability below `1 - confidence`. Returns None if
    the sample is too small to show the rate even when no session locks.
    """
    chance = 0.0
    for count in range(sessions + 1):
        ways = lgamma(sessions + 1) - lgamma(count + 1) - lgamma(sessions - count + 1)
        chance += exp(ways + count * log(rate) + (sessions - count) * log1p(-rate))
        if chance > 1 - confidence:
            return count - 1 if count else None
    return sessions - 1 if sessions else None


def sessions_needed(rate: float, confidence: float) -> int:
    """The smallest sample for which `max_false_alarms` has an answer."""
    return ceil(log1p(-confidence) / log1p(-rate))
