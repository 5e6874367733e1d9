"""A window of recent events: a retry gets its first verdict, and a result finds its call."""

from bisect import bisect
from itertools import islice
from math import floor
from struct import Struct

from msgspec import msgpack
from msgspec.structs import replace

from srmgate.core.fingerprints import SIZE, remember
from srmgate.model.state import RetryCache
from srmgate.model.verdict import DECISIONS, Decision, Reason, Recalled, Verdict

RETRY_WINDOW = 64
"""How many of a session's latest actions, and of its other events, are recognised again."""

_DECIMALS = 9
_SCALE = 10.0**_DECIMALS
# Long reasons shorten the window, so that the state stays under 128 KiB.
_MAX_REASON_BYTES = 36 * 1024
# Event id, action digest, policy digest, turn, decision, and the verdict's five numbers.
_VERDICT = Struct(f"<{SIZE}s{SIZE}s8sIB5I")
_OUTCOMES: list[tuple[Decision, Decision | None]] = [
    *((decision, None) for decision in DECISIONS),
    *(("allow", would) for would in DECISIONS),
]
_CODES = {outcome: code for code, outcome in enumerate(_OUTCOMES)}
_CALL_TAG = Struct("<IB")
_OPEN_CALLS_BYTES = 16 * (SIZE + _CALL_TAG.size)


def rounded(number: float) -> float:
    """To the decimals that a packed verdict keeps. The slow `round` is needed only near a tie."""
    scaled = number * _SCALE
    whole = (scaled + 0.5) // 1
    return whole / _SCALE if -0.49 < whole - scaled < 0.49 else round(number, _DECIMALS)


def pack(event: bytes, content: bytes, verdict: Verdict) -> bytes:
    """A verdict without its ids and reasons, under the fingerprints of its action."""
    return _VERDICT.pack(
        event,
        content,
        bytes.fromhex(verdict.policy),
        verdict.turn,
        _CODES[verdict.decision, verdict.would],
        floor(verdict.gate_risk * _SCALE + 0.5),
        floor(verdict.baseline * _SCALE + 0.5),
        floor(verdict.drift * _SCALE + 0.5),
        floor(verdict.session_risk * _SCALE + 0.5),
        floor(verdict.threshold * _SCALE + 0.5),
    )


def find_verdict(cache: RetryCache, event: bytes) -> bytes | None:
    start = cache.verdicts.find(event)
    return None if start < 0 else cache.verdicts[start : start + _VERDICT.size]


def is_for(packed: bytes, content: bytes) -> bool:
    return packed.startswith(content, SIZE)


def unpack(
    packed: bytes, cache: RetryCache, session_id: str | None, event_id: str | None, digest: str
) -> Verdict:
    _, _, policy, turn, code, *scaled = _VERDICT.unpack(packed)
    decision, would = _OUTCOMES[code]
    gate_risk, baseline, drift, session_risk, threshold = (each / _SCALE for each in scaled)
    return Verdict(
        session_id,
        event_id,
        turn,
        decision,
        gate_risk,
        baseline,
        drift,
        session_risk,
        threshold,
        cache.reasons.get(turn, ()),
        policy.hex(),
        digest,
        would,
        None,
        cache.recalled.get(_last_change(cache.recalled, turn)),
    )


def _last_change(recalled: dict[int, Recalled | None], turn: int) -> int:
    return max(filter(turn.__ge__, recalled), default=0)


def note_verdict(cache: RetryCache, packed: bytes, verdict: Verdict) -> RetryCache:
    verdicts = (cache.verdicts + packed)[-RETRY_WINDOW * _VERDICT.size :]
    reasons, recalled = cache.reasons, cache.recalled
    if verdict.reasons:
        reasons = reasons | {verdict.turn: verdict.reasons}
    if verdict.turn and verdict.user_memory != next(reversed(recalled.values()), None):
        recalled = recalled | {verdict.turn: verdict.user_memory}
    has_grown = reasons is not cache.reasons or recalled is not cache.recalled
    if len(cache.verdicts) == len(verdicts) and (reasons or len(recalled) > 1):
        reasons, recalled = _within(verdicts, reasons, recalled)
    while (
        has_grown
        and len(verdicts) > _VERDICT.size
        and len(msgpack.encode((reasons, recalled))) > _MAX_REASON_BYTES
    ):
        verdicts = verdicts[_VERDICT.size :]
        reasons, recalled = _within(verdicts, reasons, recalled)
    return RetryCache(verdicts, reasons, cache.context, cache.calls, recalled)


def _within(
    verdicts: bytes, reasons: dict[int, tuple[Reason, ...]], recalled: dict[int, Recalled | None]
) -> tuple[dict[int, tuple[Reason, ...]], dict[int, Recalled | None]]:
    """Without the entries that only verdicts before these had."""
    oldest = _VERDICT.unpack_from(verdicts)[3]
    # Turn 0 is that of every refusal, wherever in the window it stands.
    if min(filter(None, reasons), default=oldest) < oldest:
        reasons = {turn: each for turn, each in reasons.items() if turn >= oldest or not turn}
    if (outdated := bisect(list(recalled), oldest) - 1) > 0:
        recalled = dict(islice(recalled.items(), outdated, None))
    return reasons, recalled


def note_context(cache: RetryCache, event: bytes) -> RetryCache:
    return replace(cache, context=remember(cache.context, [event], RETRY_WINDOW))


def note_call(cache: RetryCache, call: bytes, turn: int, source: int) -> RetryCache:
    """`source` holds flags on the kind of system that the call's result will come from."""
    calls = cache.calls + call + _CALL_TAG.pack(turn, source)
    return replace(cache, calls=calls[-_OPEN_CALLS_BYTES:])


def find_call(cache: RetryCache, call: bytes) -> tuple[int, int] | None:
    """The turn and source flags of the latest call with this fingerprint."""
    start = cache.calls.rfind(call)
    return None if start < 0 else _CALL_TAG.unpack_from(cache.calls, start + SIZE)
