"""An outline of a session's turns, for alerts: the latest, and those that a reason may yet cite."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import attrgetter

from msgspec.structs import astuple

from srmgate.core.wording import describe
from srmgate.model.alert import Link
from srmgate.model.effect import Effect
from srmgate.model.events import Action
from srmgate.model.state import SessionState, TurnOutline
from srmgate.model.verdict import Decision
from srmgate.text.redaction import redact

_LATEST, _CITED, _MOST = 8, 16, 32
_EFFECTS = 4
_TURN, _TURNS = attrgetter("turn"), attrgetter("turns")
_LONGEST_OUTLINE, _MAX_NAME_BYTES = 200, 64


def outline(effects: Sequence[Effect]) -> str:
    """What a call does, in our own words."""
    each_does = [describe(e.kind, e.data, e.traits, e.place) for e in effects[:_EFFECTS]]
    return "; ".join(dict.fromkeys(each_does))[:_LONGEST_OUTLINE]


def extended(
    state: SessionState, action: Action, role: str, does: str, risk: float, decision: Decision
) -> tuple[TurnOutline, ...]:
    """The session's trail, with this action at its end."""
    tool, agent = _short_name(action.tool), action.agent_id and _short_name(action.agent_id)
    latest = TurnOutline(state.turn + 1, tool, does, agent, role, int(100 * risk + 0.5), decision)
    return (*(state.trail if len(state.trail) < _MOST else _pruned(state)), latest)


def chain(state: SessionState, turns: Iterable[int]) -> tuple[Link, ...]:
    """Those of the turns that are still in the trail, in order."""
    wanted = set(turns)
    return tuple(Link(*astuple(each)) for each in state.trail if each.turn in wanted)


def _pruned(state: SessionState) -> list[TurnOutline]:
    activity = state.activity
    cited = {*state.risk.risky_turns, *map(_TURN, state.results.passages + activity.notes)}
    cited.update(*map(_TURNS, activity.data_read + activity.tallies))
    older = [each for each in state.trail[:-_LATEST] if each.turn in cited]
    if len(older) > _CITED:
        del older[_CITED // 2 : -_CITED // 2]  # How an attack began matters as much as its end.
    return [*older, *state.trail[-_LATEST:]]


@lru_cache(maxsize=1024)
def _short_name(name: str) -> str:
    shown = redact(name, 60)
    if len(raw := shown.encode()) <= _MAX_NAME_BYTES:
        return shown
    return raw[: _MAX_NAME_BYTES - 3].decode(errors="ignore") + "…"
