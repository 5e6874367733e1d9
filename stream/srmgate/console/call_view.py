"""All that an operator is shown of one event: its text and, for a held call, how it was read."""

import re

from msgspec import Struct

from srmgate.console.event_text import TextPart, redacted_parts
from srmgate.core.judge import read_call
from srmgate.core.narrowest_exception import as_policy, narrowest_exception
from srmgate.core.wording import describe
from srmgate.model.codec import decode_event
from srmgate.model.effect import Effect
from srmgate.model.errors import InvalidEventError
from srmgate.model.events import Action, action_digest
from srmgate.model.verdict import Reason
from srmgate.policy import Policy
from srmgate.policy.compiled import GENERAL_ROLE
from srmgate.policy.editing import codes_to_except
from srmgate.policy.schema import CASE_KEYS
from srmgate.text.redaction import redact_known

PREVIEW_LENGTH, FULL_LENGTH = 1500, 100_000

# Parsing runs in the server's own process, so a large call must not be parsed for display.
_MAX_PARSED_BYTES = 32 * 1024
_MAX_EFFECTS = 12
_LONGEST_EFFECT = 400
_LONGEST_PATTERN = 320
_WILDCARD = re.compile(r"[*?\[]")
_WORD = re.compile(r"[^\W_]+")


class EventView(Struct, frozen=True, omit_defaults=True):
    parts: list[TextPart]
    effects: list[str] = []
    exception: str = ""
    """The policy that allows this very call. Empty if it would quote a secret or a long script."""
    case: dict[str, list[str]] = {}
    rules: list[str] = []
    """The condition in `exception`, and the codes of its rules."""


class HeldCall(Struct, frozen=True):
    """What `srmgate approve` shows. `retries` are the turns of its other attempts that wait."""

    turn: int
    digest: str
    tool: str
    role: str | None
    agent: str | None
    reasons: tuple[Reason, ...]
    view: EventView
    retries: tuple[int, ...] = ()


def view_of(
    policy: Policy, raw: bytes, digest: str | None, length: int, held_for: list[str]
) -> EventView | None:
    """`digest` and the reason codes in `held_for` come from the event's verdict, if it has one.

    Returns None for an event with another digest, or an operator could approve a different call.
    """
    try:
        event = decode_event(raw)
    except InvalidEventError:
        return None
    if digest and not (isinstance(event, Action) and action_digest(event) == digest):
        return None
    parts = redacted_parts(event, length, is_held=bool(held_for))
    if not (held_for and isinstance(event, Action)) or len(raw) > _MAX_PARSED_BYTES:
        return EventView(parts)
    call = read_call(policy, event)
    role = policy.profile(event.role).name
    texts = (redact_known(event.tool, _LONGEST_PATTERN), role, *(part.value for part in parts))
    readable = "".join(_WORD.findall(" ".join(texts).lower()))
    effects = dict.fromkeys(_effect_text(each, readable) for each in call.effects)
    lines = list(effects)[:_MAX_EFFECTS]
    # An effect keeps only the furthest of its destinations, which may not be the payee.
    named = [each for each in call.arguments.destinations if _is_in(each, readable)]
    if len(named) > 1 and not set(named) <= {to for e in call.effects for to in e.destinations}:
        lines.append(redact_known(f"has the destinations {', '.join(named)}", _LONGEST_EFFECT))
    exception = narrowest_exception(
        policy, call, event.tool, None if role == GENERAL_ROLE else role
    )
    values = [value for values in exception.values() for value in values]
    names_this_call = not CASE_KEYS.isdisjoint(exception) and not _WILDCARD.search(event.tool)
    can_quote = names_this_call and all(
        len(each) <= _LONGEST_PATTERN and _is_in(each, readable) for each in values
    )
    rules = [code for code in held_for if code in policy.rules.by_code]
    if not (rules and can_quote):
        return EventView(parts, lines)
    rules = codes_to_except(policy, rules)
    return EventView(parts, lines, as_policy(exception, rules), exception, rules)


def _effect_text(effect: Effect, readable: str) -> str:
    named = {each.lower(): each for each in (*effect.destinations, effect.subject) if each}
    details = [each for each in named.values() if _is_in(each, readable)]
    if effect.amount:
        details.append(f"amount {effect.amount:,.2f}")
    does = describe(effect.kind, effect.data, effect.traits, effect.place)
    return redact_known(f"{does}: {', '.join(details)}" if details else does, _LONGEST_EFFECT)


def _is_in(term: str, readable: str) -> bool:
    """Whether all of the term's words can be read in the masked text.

    A term on its own lacks the context that marks it as a secret, so it cannot be masked itself.
    """
    return all(word in readable for word in _WORD.findall(term.lower()))
