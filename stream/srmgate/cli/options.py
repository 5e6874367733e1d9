"""Options that several commands share. Each is also an environment variable."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """A click option that is also read from the environment: `--data-dir`, `SRMGATE_DATA_DIR`."""
    variable = "SRMGATE_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, **{"envvar": variable, "show_envvar": True, **settings})


policy_option = option(
    "--policy",
    metavar="POLICY",
    help="A YAML file, or a built-in policy: `default` or `paper`.",
)
