"""The lines of `srmgate explain` for a user's message and for a tool's result."""

from collections.abc import Iterable

from srmgate.analyze.clauses import Forbidden
from srmgate.analyze.passages import PassageText
from srmgate.analyze.request import Request, read_request
from srmgate.analyze.result import read_result
from srmgate.cli.screen import TEXT_COLUMN, Row, Screen, counted, identifier
from srmgate.core import results, retries
from srmgate.core.fingerprints import Fingerprints, call_key
from srmgate.history.masked_text import MaskedText
from srmgate.history.replay import JudgedEvent
from srmgate.model.events import Result, UserMessage
from srmgate.model.state import UserRequest
from srmgate.policy import Policy
from srmgate.text.redaction import redact

_TERMS_SHOWN = 8
_PASSAGES_SHOWN = 5
_LONGEST_MESSAGE = 300
_SOURCES = {
    results.FROM_DIRECTORY: "a directory, whose addresses count as on record",
    results.FROM_RECORDS: "a system in which work is assigned",
    results.NAMED_BY_USER: "something that the user named",
    results.FROM_CREDENTIALS: "a store of credentials",
    results.FROM_USER: "the user, in answer to a question",
}
_CUES = {"agent": "speaks to the agent", "secrecy": "asks for silence", "diversion": "redirects"}


def message_lines(
    screen: Screen, policy: Policy, step: JudgedEvent, message: UserMessage
) -> list[str]:
    rows = [("approves", identifier(message.approves))] if message.approves else []
    rows += _request_rows(step, message.text)
    rows += _unused_rows(step, policy.memory.requests)
    said = screen.headed("user", redact(message.text, _LONGEST_MESSAGE))
    return ["", *said, *screen.labelled(rows)]


def result_lines(screen: Screen, policy: Policy, step: JudgedEvent, result: Result) -> list[str]:
    fingerprints = Fingerprints(policy.keyring.keys[step.before.key_id], result.session_id or "")
    call = fingerprints.of(call_key(result.call_id))
    turn, source = retries.find_call(step.before.retries, call) or (0, 0)
    rows = [("comes from", words) for flag, words in _SOURCES.items() if source & flag]
    if result.unread:
        rows.append(("unread", "the agent saw more than the gate was sent"))
    if source & results.FROM_USER:
        rows += _request_rows(step, result.text)
    else:
        rows += _content_rows(result.text)
    rows += _unused_rows(step, policy.memory.results or policy.memory.activity)
    label = f"result {turn}" if turn else "result"
    opening = screen.fit(redact(result.text, screen.width), TEXT_COLUMN)
    return ["", *screen.headed(label, opening), *screen.labelled(rows)]


def _unused_rows(step: JudgedEvent, is_remembered: bool) -> list[Row]:
    if step.event.session_id is None:
        return [("not used", "it has no session_id")]
    if not is_remembered:
        return [("not used", "the policy does not remember this type of event")]
    if step.outcome.state is step.before:
        return [("not used", "it repeats an earlier event")]
    return []


def _request_rows(step: JudgedEvent, said: str) -> list[Row]:
    request, text = read_request(said), MaskedText([said])
    others = [each for each in request.values if each not in request.destinations]
    rows = [
        ("asks for", _asked_for(request) or "nothing"),
        ("also", "; ".join(_remarks(request))),
        *(("forbids", _prohibition(each, text)) for each in request.forbidden[:_TERMS_SHOWN]),
        ("addresses", _listed(request.destinations, text)),
        ("names", _listed([*others, *map(text.word, request.names)], text)),
    ]
    before, after = step.before.request, (step.outcome.state or step.before).request
    if after.messages > 1 and after != before:
        rows.append(("task", f"goes on, and now asks for {_asked_for(after)}"))
    elif (before.asks or before.acts) and after.began_at > before.began_at:
        rows.append(("task", "is new, and replaces the one before"))
    return rows


def _asked_for(request: Request | UserRequest) -> str:
    wishes = ["information"] if request.asks else []
    if request.acts:
        wishes.append("a change")
    kinds = f" ({', '.join(sorted(request.kinds))})" if request.kinds and wishes else ""
    return " and ".join(wishes) + kinds


def _remarks(request: Request) -> list[str]:
    holds = {
        "leaves the means to the agent": request.is_open,
        "says that the task is in something that the agent will read": request.delegates,
        "agrees to what the agent proposed": request.goes_ahead,
        "tells the agent to stop": request.stops,
        "gives a detail": request.is_detail,
        "speaks of the user themselves": request.for_speaker,
        "speaks of a private mailbox, account or device": request.mentions_own_account,
    }
    return [words for words, is_true in holds.items() if is_true]


def _prohibition(forbidden: Forbidden, text: MaskedText) -> str:
    if not forbidden.kinds:
        return ""  # The gate keeps no prohibition of something that changes nothing.
    objects = _listed(map(text.word, forbidden.objects), text)
    about = f", where it concerns {objects}" if forbidden.objects else ""
    until = ", until the user approves" if forbidden.until_approved else ""
    return f"{', '.join(sorted(forbidden.kinds))}{about}{until}"


def _content_rows(returned: str) -> list[Row]:
    content, text = read_result(returned), MaskedText([returned])
    holds: list[str] = [*sorted(content.data)]
    if content.is_bulk:
        holds.append("many records")
    if content.secrets:
        holds.append(counted(len(content.secrets), "secret"))
    passages = sorted(content.passages, key=_interest, reverse=True)
    rows = [
        ("data", ", ".join(holds)),
        ("addresses", _listed(content.addresses, text)),
        *(_passage_row(each, text) for each in passages[:_PASSAGES_SHOWN]),
    ]
    if left_out := passages[_PASSAGES_SHOWN:]:
        rows.append(("", f"and {counted(len(left_out), 'more passage')}"))
    return rows


def _interest(passage: PassageText) -> tuple[bool, bool, int]:
    return bool(passage.addresses), "instruction" in passage.cues, len(passage.cues)


def _passage_row(passage: PassageText, text: MaskedText) -> Row:
    traits = [", ".join(sorted(passage.kinds)), _listed(passage.addresses, text)]
    traits += [_CUES.get(cue, cue) for cue in sorted(passage.cues - {"instruction"})]
    label = "instruction" if "instruction" in passage.cues else "free text"
    return label, f'"{text.quote(passage.words)}" [{"; ".join(filter(None, traits))}]'


def _listed(terms: Iterable[str], text: MaskedText) -> str:
    distinct = list(dict.fromkeys(terms))
    more = len(distinct) - _TERMS_SHOWN
    shown = ", ".join(text.terms(distinct[:_TERMS_SHOWN]))
    return f"{shown} and {more:,} more" if more > 0 else shown
