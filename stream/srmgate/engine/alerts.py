"""One incident for a session, updated only when there is something new to tell."""

from hashlib import sha256

from msgspec.structs import replace

from srmgate.memory.fingerprints import SIZE, remember
from srmgate.model import alert as ocsf
from srmgate.model.events import Action
from srmgate.model.state import Incident, SessionState
from srmgate.model.verdict import Verdict
from srmgate.parse.secrets import printable
from srmgate.policy import Policy

_PRODUCT = ocsf.Product(name="srmgate", vendor_name="srmgate")
_MEDIUM, _HIGH, _CRITICAL = 3, 4, 5
_CREATE, _UPDATE = 1, 2
_DENIED = 2
_DISPOSITIONS = {"block": 2, "review": 14}
_LATCH_CODES = ("session-risk", "session-blocked")
_MAX_TARGETS = 32
_MAX_REPORTED = 256


def report(
    policy: Policy, state: SessionState, action: Action, verdict: Verdict, received_ms: int
) -> tuple[SessionState, tuple[ocsf.Alert, ...]]:
    """The state after a verdict, and an update of its incident if there is anything new."""
    if not verdict.reasons:
        return state, ()
    incident = state.incident
    reasons = [reason for reason in verdict.reasons if reason.code != "session-blocked"]
    codes = [reason.code for reason in reasons]
    # A reason's first part names the tool and its target. A flood of targets is one kind of news.
    is_flood = incident.updates >= _MAX_TARGETS
    headlines = (
        codes if is_flood else [each.code + each.message.partition(";")[0] for each in reasons]
    )
    news = [sha256(each.encode()).digest()[:SIZE] for each in headlines]
    if all(each in incident.reported for each in news):
        return state, ()
    incident = Incident(
        updates=incident.updates + 1,
        severity=max(incident.severity, _severity(verdict)),
        codes=tuple(dict.fromkeys((*incident.codes, *codes))),
        reported=remember(incident.reported, news, _MAX_REPORTED),
    )
    alert = _alert(policy, incident, action, verdict, received_ms)
    return replace(state, incident=incident), (alert,)


def _severity(verdict: Verdict) -> int:
    if any(reason.code in _LATCH_CODES for reason in verdict.reasons):
        return _CRITICAL
    return _HIGH if verdict.decision == "block" else _MEDIUM


def _alert(
    policy: Policy,
    incident: Incident,
    action: Action,
    verdict: Verdict,
    received_ms: int,
) -> ocsf.Alert:
    # With no session, each action is an incident of its own.
    subject = (
        (action.session_id,) if action.session_id else (action.event_id, verdict.action_digest)
    )
    uid = sha256(repr(subject).encode()).hexdigest()[:32]
    rules = [policy.rules.by_code[code] for code in incident.codes if code in policy.rules.by_code]
    tool = printable(action.tool, 120)
    activity = _CREATE if incident.updates == 1 else _UPDATE
    held = "Blocked" if verdict.decision == "block" else "Held for review:"
    evidence = [
        ocsf.Evidence({"code": reason.code, "message": reason.message, "turns": reason.turns})
        for reason in verdict.reasons
    ]
    return ocsf.Alert(
        activity_id=activity,
        type_uid=200400 + activity,
        time=received_ms,
        severity_id=incident.severity,
        action_id=_DENIED,
        disposition_id=_DISPOSITIONS[verdict.decision],
        risk_score=round(100 * min(1.0, max(verdict.gate_risk, verdict.session_risk))),
        message=verdict.reasons[0].message,
        metadata=ocsf.Metadata(
            f"{uid}-{incident.updates}", "1.8.0", _PRODUCT, ("security_control",)
        ),
        finding_info=ocsf.FindingInfo(
            uid=uid,
            title=f"{held} {tool} at turn {verdict.turn} ({verdict.reasons[0].code})",
            desc=". ".join(reason.message for reason in verdict.reasons),
            types=incident.codes,
            attacks=tuple(map(_attack, sorted({each for rule in rules for each in rule.attacks}))),
        ),
        evidences=tuple(evidence),
        unmapped=ocsf.Unmapped(
            session_id=action.session_id,
            event_id=action.event_id,
            agent_id=action.agent_id,
            role=policy.profile(action.role).name,
            tool=tool,
            turn=verdict.turn,
            decision=verdict.decision,
            policy=verdict.policy,
            owasp=tuple(sorted({each for rule in rules for each in rule.owasp})),
        ),
    )


def _attack(uid: str) -> ocsf.Attack:
    parent, _, last = uid.rpartition(".")
    if last.isdigit():
        return ocsf.Attack(ocsf.Technique(parent), ocsf.Technique(uid))
    return ocsf.Attack(ocsf.Technique(uid))
