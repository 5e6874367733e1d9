"""Run `srmgate` commands in this one process, and print the CPU seconds of each.

The input is a list of the commands' arguments, each with the variables to set for it.
"""

import json
import sys
import time

from click.testing import CliRunner

from srmgate.cli import main


def seconds(arguments: list[str], variables: dict[str, str]) -> float:
    started = time.process_time()
    done = CliRunner().invoke(main, arguments, env=variables, catch_exceptions=False)
    if done.exit_code or not done.stdout:
        sys.exit(f"srmgate {' '.join(arguments)}: {done.stderr or 'printed nothing'}")
    return time.process_time() - started


if __name__ == "__main__":
    print(json.dumps([seconds(*command) for command in json.load(sys.stdin)]))
