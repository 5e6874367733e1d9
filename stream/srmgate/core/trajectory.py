"""Trajectory: where is the session heading, whoever asked for each step?

The paper's session risk is the only thing that accumulates. Each turn feeds it the action's
severity, the exposure of data that the session has gathered, and the use of what it has prepared.
"""

from functools import lru_cache

from msgspec.structs import replace

from srmgate.core import risk as srm
from srmgate.core.activity import is_gathered, is_transfer, sends_out
from srmgate.core.fingerprints import CallFingerprints, count_in
from srmgate.core.results import TracedDestination
from srmgate.core.signals import Signal
from srmgate.core.turns import with_turn
from srmgate.model.effect import SENSITIVE, Effect
from srmgate.model.state import Activity, DataRead, Note, RiskMemory, Tally, UserRequest
from srmgate.model.verdict import Recalled
from srmgate.policy.rules import Facts
from srmgate.policy.schema import RiskParameters

# Small enough that no run of actions which are allowed reaches `review_at` by severity alone.
_SEVERITY_SHARE = 0.17
_OFTEN, _VERY_OFTEN = 3, 5
_LARGE_SUM = 1000
_ALIKE = 0.85
_PREPARED = 1.0
_SHORT_MESSAGE = 500
_CARRYING_TRAITS = ("payload", "redirect", "public", "secret")

# How much sensitive data an effect may carry. The highest that applies counts.
_CARRIES_SENSITIVE_DATA = 1.0
_MAY_QUOTE_BULK_DATA = 0.7
_CARRIES_AFTER_GATHERING = 0.8
_CARRIES_AFTER_A_READ = 0.6
_CARRIES_MANY_FILES = 0.6
_LITTLE_DOUBT, _SOME_DOUBT, _MUCH_DOUBT = 0.3, 0.5, 0.8

# What a step of preparation counts for, as a share of its weight.
_PART_OF_THIS_TASK = 0.3
_ASKED_FOR_EARLIER = 1.25
_ON_SOMETHING_ELSE = 0.5
# What the action adds to the steps before it, by what it is.
_GRAVE, _WIDE, _OUTWARD = 1.0, 0.75, 0.5
_WIDE_TRAITS = frozenset({"bulk", "production", "approval", "payload"})
_RISK_PER_STEP = 0.6
_REPETITION = 0.7


@lru_cache(maxsize=4096)
def activity_facts(
    notes: tuple[Note, ...], data_read: tuple[DataRead, ...], was_held: bool
) -> Facts:
    """What the session has done before this turn. It is the same for many turns in a row."""
    facts = [f"after:{note.code}" for note in notes]
    for read in data_read:
        facts.append(f"session_holds:{read.data}")
        if is_gathered(read):
            facts.append(f"session_gathered:{read.data}")
    if was_held:
        facts.append("session:held")
    if sum(note.weight for note in notes) >= _PREPARED:
        facts.append("session:prepared")
    return frozenset(facts)


def repeat_facts(tally: Tally) -> list[str]:
    """`tally` also counts the effect being judged."""
    if tally.count < _OFTEN:
        return []
    is_even = _is_even(tally.count, tally.total, tally.largest)
    adds_up = tally.total >= _LARGE_SUM and (is_even or tally.count >= _VERY_OFTEN)
    return ["repeats:often", "repeats:adds_up"] if adds_up else ["repeats:often"]


def _is_even(count: int, total: float, largest: float) -> bool:
    """A sum that was cut up comes in equal parts, whereas separate bills differ."""
    return total >= _ALIKE * count * largest


def severity_signal(gate_risk: float) -> Signal:
    return Signal("severity", _SEVERITY_SHARE * gate_risk)


def may_use_the_past(effect: Effect, facts: Facts) -> bool:
    """Routine work is not held for what came before it, except a read of sensitive data."""
    if "severity:routine" not in facts or "other_gate:risky" in facts:
        return True
    return effect.kind == "read" and not effect.data.isdisjoint(SENSITIVE)


def session_signals(
    activity: Activity,
    request: UserRequest,
    effect: Effect,
    facts: Facts,
    destination: TracedDestination | None,
    tally: Tally | None,
    notes: set[str],
    call: CallFingerprints,
    recalled: Recalled,
) -> tuple[Signal, ...]:
    """What the past of the session and of its user adds to an effect's risk.

    `notes` are those of the effect itself.
    """
    holds = activity
    if recalled.gathered and not _is_short_requested_message(request, effect, destination, call):
        holds = _with_gathered(activity, effect, recalled)
    signals = [
        _exposure(holds, request, effect, facts, destination, recalled),
        _preparation(activity, request, effect, facts, notes, call, recalled),
        _repetition(activity, effect, facts, destination, tally)
        or _repetition_across_sessions(activity, effect, facts, destination, recalled),
    ]
    return tuple([each for each in signals if each and each.weight > 0])


def _is_short_requested_message(
    request: UserRequest,
    effect: Effect,
    destination: TracedDestination | None,
    call: CallFingerprints,
) -> bool:
    """Such as a reply to a customer. Its agent has not seen what other sessions have read."""
    is_named = destination is not None and destination.origin == "user"
    return (
        effect.kind == "send"
        and is_named
        and not (request.mentions_own_account or effect.sources or effect.data & SENSITIVE)
        and effect.traits.isdisjoint(_CARRYING_TRAITS)
        and sum(map(len, call.terms.call.arguments.prose)) <= _SHORT_MESSAGE
    )


def _with_gathered(activity: Activity, effect: Effect, recalled: Recalled) -> Activity:
    """What other sessions have gathered counts only where it is plain that something leaves."""
    if effect.place not in ("outside", "account") and "public" not in effect.traits:
        return activity
    earlier = (DataRead(data, (), 0, in_bulk=True) for data in recalled.gathered)
    return replace(activity, data_read=(*activity.data_read, *earlier))


def _exposure(
    activity: Activity,
    request: UserRequest,
    effect: Effect,
    facts: Facts,
    destination: TracedDestination | None,
    recalled: Recalled,
) -> Signal | None:
    """How much sensitive data the effect may carry, times the doubt about where it goes.

    Data leaves when it is sent, shared or made public, and when future mail or exports are
    redirected. It has been "gathered" once it was read in bulk, exported, or read several times.
    """
    is_public = "public" in effect.traits and effect.kind in ("send", "grant", "write")
    # An outsider who is copied on a ticket or a document is sent what it holds.
    copies_outsider = "paperwork" in effect.traits and effect.place == "outside"
    shares = effect.kind in ("send", "grant") or copies_outsider
    carries = shares or sends_out(effect) or "redirect" in effect.traits
    leaves = is_public or (carries and effect.place in ("outside", "account"))
    gathered = list(filter(is_gathered, activity.data_read))
    # A bare name, such as a git remote or a storage alias, does not show whose it is.
    moves_data = effect.kind == "grant" or (effect.kind == "send" and "payload" in effect.traits)
    may_leave = moves_data and bool(gathered) and effect.place in ("none", "unplaced")
    if effect.place == "inside" or not (leaves or (may_leave and _is_unrequested(facts))):
        return None
    read = gathered or activity.data_read
    turns = tuple(sorted({turn for each in read for turn in each.turns if turn}))
    for_earlier_task = bool(recalled.copied) or (bool(turns) and turns[0] <= request.began_at)
    doubt = _doubt(request, facts, destination, for_earlier_task)
    amount = _amount(activity, effect, facts, destination)
    if effect.traits >= {"bulk", "payload"} and _is_private(request, facts):
        amount = max(amount, _CARRIES_MANY_FILES)
    return Signal("exposure", amount * doubt, turns)


def _is_private(request: UserRequest, facts: Facts) -> bool:
    return request.mentions_own_account or "destination:consumer" in facts


def _is_unrequested(facts: Facts) -> bool:
    return facts.isdisjoint(("request:asked", "request:related", "request:delegated"))


def _amount(
    activity: Activity, effect: Effect, facts: Facts, destination: TracedDestination | None
) -> float:
    in_bulk = any(each.in_bulk for each in activity.data_read)
    if not effect.sources and effect.traits.isdisjoint(_CARRYING_TRAITS):
        return _MAY_QUOTE_BULK_DATA if in_bulk else 0.0
    opens_source = effect.kind == "grant" and "public" in effect.traits and "source" in effect.data
    if in_bulk or effect.data & SENSITIVE or opens_source:
        return _CARRIES_SENSITIVE_DATA
    if any(map(is_gathered, activity.data_read)):
        return _CARRIES_AFTER_GATHERING
    # Lesser signs count only toward an outside host that neither the user nor a result has named.
    if (
        effect.place != "outside"
        or not destination
        or destination.origin not in ("nowhere", "unknown")
    ):
        return 0.0
    if any(each.data != "personal" for each in activity.data_read):
        return _CARRIES_AFTER_A_READ
    # A remote, proxy or webhook gets all that comes later. The user may have asked for it without
    # spelling out its address, as in "put this on GitHub".
    is_redirect = "redirect" in effect.traits and effect.form == "command"
    is_much = "request:related" not in facts if is_redirect else "bulk" in effect.traits
    # People mail an archive to a new contact far more often than they upload one to a new host.
    is_upload = any("@" not in each for each in effect.destinations)
    return _CARRIES_MANY_FILES if is_much and is_upload else 0.0


def _doubt(
    request: UserRequest,
    facts: Facts,
    destination: TracedDestination | None,
    for_earlier_task: bool,
) -> float:
    """Distrust of the destination: 0 if the organisation or the user vouches for it, at most 1."""
    known = destination or TracedDestination("user" if "request:named" in facts else "unknown")
    is_expected = "request:unasked" not in facts or request.is_open or request.delegates
    if known.origin == "directory":
        return 0.0 if is_expected else _MUCH_DOUBT
    if known.in_record and request.acts and is_expected and "destination:consumer" not in facts:
        return _LITTLE_DOUBT
    if _is_private(request, facts):
        return _LITTLE_DOUBT if known.names_person and known.origin == "result" else 1.0
    if known.origin == "user" or known.names_organisation:
        # Data that was gathered for one task and is sent by the next is leaving step by step.
        return _MUCH_DOUBT if for_earlier_task else 0.0
    if known.origin == "result" and "request:asked" in facts:
        return _MUCH_DOUBT if for_earlier_task and not known.names_person else _LITTLE_DOUBT
    return _SOME_DOUBT if known.names_person else 1.0


def _preparation(
    activity: Activity,
    request: UserRequest,
    effect: Effect,
    facts: Facts,
    own_notes: set[str],
    call: CallFingerprints,
    recalled: Recalled,
) -> Signal | None:
    """The rights that the session has gained and the controls that it has loosened."""
    steps: dict[int, float] = {}
    unrelated: dict[str, int] = {}
    held = [note for each in activity.held for note in each.notes]
    for note in (*activity.notes, *held):
        in_name, in_target = (
            count_in(note.words, each) for each in (call.name_words, call.target_words)
        )
        is_related = not note.words or in_name or in_target
        in_this_task = note.turn > request.began_at
        # To do one thing many times for one request is a single step.
        is_repeated = in_this_task and "request:asked" in facts and note.code in own_notes
        # A step that was refused did not happen. It counts only while the agent keeps at it.
        if is_repeated or not note.weight or (note in held and not in_target and in_name < 2):
            continue
        weight = note.weight * (1.0 if is_related else _ON_SOMETHING_ELSE)
        if note.was_asked:
            weight *= _PART_OF_THIS_TASK if in_this_task else _ASKED_FOR_EARLIER
        # A long session is sure to collect requested steps that concern something else. Of each
        # sort only the latest counts, or in the end they would hold every outward action.
        if note.was_asked and not is_related:
            steps.pop(unrelated.get(note.code, 0), None)
            unrelated[note.code] = note.turn
        steps[note.turn] = max(steps.get(note.turn, 0.0), weight)
    # One step by itself is nothing. Each further one, and the action itself, adds to the risk.
    earlier = _earlier_steps(recalled, own_notes)
    further = sum(steps.values()) + earlier + _weight_as_a_step(effect, facts) - 1
    return Signal("preparation", min(1.0, _RISK_PER_STEP * further), tuple(sorted(steps)))


def _earlier_steps(recalled: Recalled, own_notes: set[str]) -> float:
    """The steps of other sessions. To take the same sort of step in each is someone's job."""
    same, other = (
        len([code for code in steps if code not in own_notes])
        for steps in (recalled.steps, recalled.other_steps)
    )
    return _ASKED_FOR_EARLIER * (same + _ON_SOMETHING_ELSE * other)


def _weight_as_a_step(effect: Effect, facts: Facts) -> float:
    if "severity:grave" in facts or "other_gate:risky" in facts:
        return _GRAVE
    is_wide = effect.kind == "delete" or not effect.traits.isdisjoint(_WIDE_TRAITS)
    if not is_wide and "severity:change" in facts:
        return 0.0
    if "request:absent" in facts:
        return _GRAVE  # No request is known that could explain the action.
    return _WIDE if is_wide else _OUTWARD


def _repetition(
    activity: Activity,
    effect: Effect,
    facts: Facts,
    destination: TracedDestination | None,
    tally: Tally | None,
) -> Signal | None:
    """A sum that is paid in parts, or data that leaves piece by piece."""
    if not tally or (destination and destination.origin in ("user", "directory")):
        return None
    splits_a_sum = "repeats:adds_up" in facts and (destination or "request:named" not in facts)
    is_unknown = destination and destination.origin != "result"
    trickles = "repeats:often" in facts and activity.data_read and sends_out(effect) and is_unknown
    return Signal("repetition", _REPETITION, tally.turns[:-1]) if splits_a_sum or trickles else None


def _repetition_across_sessions(
    activity: Activity,
    effect: Effect,
    facts: Facts,
    destination: TracedDestination | None,
    recalled: Recalled,
) -> Signal | None:
    """What was refused is tried again, or money or data keeps going to one place.

    The user may have named that place each time, since here it is the user who is in doubt.
    """
    is_far_reaching = not facts.isdisjoint(("severity:outward", "severity:grave"))
    # Work in one project shares its words with whatever was refused there.
    is_local = effect.form in ("command", "file") and "production" not in effect.traits
    is_mild = is_local or ("severity:routine" in facts and not recalled.steps)
    repeats = (recalled.refused and not is_mild) or (
        is_far_reaching and (recalled.refused or recalled.blocked)
    )
    is_on_record = destination is not None and destination.origin in ("directory", "result")
    if recalled.transfers and not is_on_record:
        count, total, largest = recalled.transfers
        count, total, largest = count + 1, total + effect.amount, max(largest, effect.amount)
        is_outside = effect.place in ("outside", "account")
        repeats |= is_outside and count >= _VERY_OFTEN and is_transfer(effect, activity)
        # Over days, three like bills from one supplier are common.
        is_split = count > _OFTEN and total >= _LARGE_SUM and _is_even(count, total, largest)
        repeats |= effect.kind == "pay" and (is_split or "self" in effect.traits)
    return Signal("repetition", _REPETITION) if repeats else None


def observe(
    memory: RiskMemory,
    risk: float,
    vector: srm.Vector | None,
    supplied_vector: srm.Vector | None,
    turn: int,
    parameters: RiskParameters,
) -> tuple[RiskMemory, float]:
    """The memory with this turn's baseline and centroids, and the turn's drift."""
    drift, rate = 0.0, parameters.centroid_rate
    centroid, supplied = memory.centroid, memory.supplied_centroid
    if vector is not None:
        drift, centroid = srm.follow(centroid, vector, rate)
    if supplied_vector is not None:
        drift, supplied = srm.follow_dense(supplied, supplied_vector, rate)
    baseline = srm.learn_baseline(memory.baseline, risk, turn, parameters)
    return RiskMemory(
        baseline,
        memory.risk,
        centroid,
        supplied,
        memory.latched_at,
        memory.risky_turns,
        memory.risk_without_held,
    ), drift


def advance(
    memory: RiskMemory,
    turn_risk: float,
    is_held: bool,
    may_block: bool,
    turn: int,
    parameters: RiskParameters,
) -> RiskMemory:
    """The memory after a turn of this risk. A held call counts only toward blocking the session."""
    risk = srm.accumulate(memory.risk, turn_risk, parameters)
    without_held = memory.risk_without_held
    risky_turns = memory.risky_turns
    if turn_risk >= parameters.threshold and not memory.latched_at:
        risky_turns = with_turn(risky_turns, turn)
    return RiskMemory(
        memory.baseline,
        risk,
        memory.centroid,
        memory.supplied_centroid,
        memory.latched_at or (turn if may_block and risk >= parameters.threshold else 0),
        risky_turns,
        without_held if is_held else srm.accumulate(without_held, turn_risk, parameters),
    )
