"""Print the CPU seconds to reload a policy and judge a call. Arguments: numbers of rules."""

import json
import sys
import time
from pathlib import Path

from benchmarks.speed.programs.stopwatch import CANARY
from srmgate import Gate

RULE = """
  - code: rule-{0}
    when: {{effect: send, tool: "acme_{0}_*", role: support}}
    unless: [{{to: "*@partner-{0}.example"}}, {{command: "deploy --site {0} *"}}]
    message: "{{tool}} sends to {{destination}}"
"""


def seconds(gate: Gate, file: Path, rules: int) -> float:
    file.write_text("rules:" + "".join(map(RULE.format, range(rules))))
    before, started = gate.policy.digest, time.process_time()
    gate.watch.refresh()
    gate.submit(CANARY | {"session_id": f"s{rules}"})
    if gate.policy.digest == before:
        sys.exit(f"The policy was not reloaded: {gate.watch.failure}")
    return time.process_time() - started


if __name__ == "__main__":
    file = Path("policy.yaml")
    file.write_text("extends: default")
    with Gate(file) as gate:
        print(json.dumps([seconds(gate, file, int(rules)) for rules in sys.argv[1:]]))
