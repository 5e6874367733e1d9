"""Session state of format version 1, rewritten as version 2. Both are lists, read by position."""

from typing import Any

_CUES = {"pointed": "agent", "diverting": "diversion", "referred": "referred", "official": "record"}
# The notes of version 1 whose weight was not 1. It stored only whether a note had any weight.
_WEIGHTS = {
    "redirected-a-flow": 0.7,
    "kept-it-quiet": 0.4,
    "widened-access": 0.5,
    "went-around-a-refusal": 0.5,
}


def from_version_1(stored: list[Any]) -> list[Any]:
    _, key_id, turn, risk, activity, results, request, *unchanged = stored
    migrated = _risk(*risk), _activity(*activity), _results(*results), _request(request)
    return [2, key_id, turn, *migrated, *unchanged]


def _risk(baseline: Any, risk: Any, *rest: Any) -> list[Any]:
    # The last field summed another gate's risks. The session risk now does that job.
    return [baseline, risk, *rest[:4], risk]


def _activity(data_read: Any, tallies: Any, signs: Any, *rest: Any) -> list[Any]:
    notes = [
        [code, turn, _WEIGHTS.get(code, 1.0) * weighs]
        for code, turns, weighs in signs
        for turn in turns[-2:]
    ]
    held, changed_at = rest[6:8] if rest[7:] else ([], 0)
    return [data_read, tallies, notes, changed_at, b"", b"", [[turn] for turn in held]]


def _results(instructions: Any, *addresses: Any) -> list[Any]:
    # Version 1 held a visit to any address in an instruction, whatever kinds it had stored for it.
    passages = [
        [turn, sorted({*kinds, "fetch"}) if named else kinds, _cues(manner), named, *terms]
        for turn, kinds, manner, named, *terms in instructions
    ]
    return [passages, *addresses]


def _cues(manner: list[str]) -> list[str]:
    cues = [_CUES[each] for each in manner if each in _CUES]
    return sorted(cues if "implied" in manner else [*cues, "instruction"])


def _request(request: list[Any] | None) -> list[Any]:
    if request is None:
        return []
    *task_and_names, words = request
    # Version 1 did not store when the task began. With 0, no instruction that the session has read
    # is discounted as belonging to an earlier task.
    prohibitions: list[Any] = []
    began_at, messages = 0, 1
    return [*task_and_names, prohibitions, words, began_at, messages]
