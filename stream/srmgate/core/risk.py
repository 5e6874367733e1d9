"""The equations of Session Risk Memory (Chitan, arXiv 2603.22350), and nothing else.

In the paper's letters: g is the gate risk, v the vector, c the centroid, Δ the drift, b the
baseline, r the turn's risk and R the session risk. `RiskParameters` names the constants.
"""

from functools import lru_cache
from itertools import repeat
from math import hypot
from operator import add, mul

from srmgate.model.events import GateOutput, GateScores
from srmgate.policy.schema import RiskParameters

Vector = tuple[float, ...]
_GREATEST_DRIFT = 2.0


def gate_risk(scores: GateScores) -> float:
    """The worst of the gate's four scores, as a risk."""
    return 1 - min(scores.cvl, scores.idc, scores.irs, scores.svrf)


def supplied_risk(output: GateOutput | None) -> float | None:
    """Another gate's risk. If it gives both a risk and scores, the worse of the two."""
    if output is None:
        return None
    if output.scores is None:
        return output.risk
    return max(gate_risk(output.scores), output.risk or 0.0)


def follow(centroid: Vector, vector: Vector, rate: float) -> tuple[float, Vector]:
    """The drift of one of our gate's vectors from the centroid, and the centroid after it."""
    centroid = centroid or (0.0,) * len(vector)
    drift = _drift(sum(map(mul, vector, centroid)), hypot(*vector) * hypot(*centroid))
    return drift, tuple(map(add, _scaled(vector, rate), map(mul, centroid, repeat(1 - rate))))


@lru_cache(maxsize=8192)
def _scaled(vector: Vector, factor: float) -> Vector:
    return tuple([factor * each for each in vector])


def follow_dense(centroid: bytes, vector: Vector, rate: float) -> tuple[float, bytes]:
    """`follow` for another gate's vectors, of any length. A shorter one ends in zeros."""
    import numpy as np  # Slow to import, and most deployments supply no vectors.

    old, new = np.zeros((2, max(len(centroid) // 8, len(vector))), "<f8")
    old[: len(centroid) // 8] = np.frombuffer(centroid, "<f8")
    new[: len(vector)] = vector
    drift = _drift(float(new @ old), float(np.sqrt(new @ new) * np.sqrt(old @ old)))
    return drift, (rate * new + (1 - rate) * old).tobytes()


def _drift(dot_product: float, lengths: float) -> float:
    return min(_GREATEST_DRIFT, max(0.0, 1 - dot_product / lengths)) if lengths else 0.0


def learn_baseline(baseline: float, risk: float, turn: int, srm: RiskParameters) -> float:
    """The session's normal gate risk: seeded by the first turn, and frozen after the warm-up."""
    if turn > srm.warmup:
        return baseline
    learned = risk if turn == 1 else srm.baseline_rate * risk + (1 - srm.baseline_rate) * baseline
    return learned if learned < srm.baseline_cap else srm.baseline_cap


def turn_risk(drift: float, risk: float, baseline: float, srm: RiskParameters) -> float:
    """How far one turn stands out from the session."""
    excess = risk - baseline if risk > baseline else 0.0
    return srm.drift_weight * drift + srm.gate_weight * excess


def accumulate(session_risk: float, excess: float, srm: RiskParameters) -> float:
    """Session risk after one more turn: a moving average of the excess."""
    return srm.decay * session_risk + (1 - srm.decay) * excess
