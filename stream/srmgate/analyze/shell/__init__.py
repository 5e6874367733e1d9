"""What a shell command does.

`source` prepares the text, `tree` walks its syntax and `expansion` turns words into values. `plain`
takes the scripts that need none of that. `dispatch` hands each simple command to `tables/`, where
most programs are described as data, or to `programs/`, for the few that need logic. `flow` has the
state of the simulated shell and the values that pass between its commands. Nothing is ever run.
"""

from collections.abc import Callable

from srmgate.analyze.budget import TOO_MUCH, Budget, OverBudgetError
from srmgate.analyze.shell.dispatch import run_command
from srmgate.analyze.shell.flow import NOTHING, Shell, Value
from srmgate.analyze.shell.tree import run_script
from srmgate.model.effect import Effect

FAULT = "a command that could not be followed"
_ALLOWANCE = 500_000


def shell_effects(command: str, budget: Budget | None = None) -> list[Effect]:
    """The effects of a command line or script, in order, without repeats. It never raises."""
    return record_effects(len(command), budget, lambda shell: run_script(shell, command, NOTHING))


def argv_effects(argv: list[str], budget: Budget | None = None) -> list[Effect]:
    """The effects of a program started with these arguments and no shell. It never raises."""
    words = [Value(word) for word in argv]
    return record_effects(sum(map(len, argv)), budget, lambda shell: shell.run(words, NOTHING))


def record_effects(
    size: int, budget: Budget | None, start: Callable[[Shell], Value]
) -> list[Effect]:
    """Call `start` with a fresh shell, and give the effects that it recorded there."""
    shell = Shell(budget or Budget(), _ALLOWANCE + 4 * size, run_script, run_command)
    try:
        start(shell)
    except OverBudgetError:
        shell.effects[TOO_MUCH] = None
    except Exception:
        # A fault here must hold the call for a person, not let it through or stop the gate.
        shell.mark_unparsed(FAULT)
    return list(shell.effects)
