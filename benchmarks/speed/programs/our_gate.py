"""The embedded gate. Arguments: a policy, and `memory` or `disk`."""

import sys
from functools import partial

from benchmarks.speed.programs.stopwatch import time_gate
from srmgate import Gate, Verdict


def decision(verdict: Verdict) -> str:
    # The canary has no other gate's output, for which an external policy must refuse it.
    if not verdict.turn and verdict.session_id != "canary":
        sys.exit(f"An action was refused unjudged: {verdict.reasons[0].message}")
    return verdict.decision


if __name__ == "__main__":
    policy, store = sys.argv[1:]
    with Gate(policy, data_dir="srmgate-data" if store == "disk" else None) as gate:
        time_gate(lambda event: partial(gate.submit, event), decision)
