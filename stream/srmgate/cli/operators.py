"""`srmgate operators`: adds, removes and lists the people who may use the console."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from srmgate.cli.options import DEFAULT_DATA_DIR, option
from srmgate.server.operators import FILE_NAME, add_operator, read_operators, remove_operator

data_dir_option = option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=DEFAULT_DATA_DIR,
    show_default=True,
    help="Where the server keeps its sessions, and the console its index.",
)
operators_option = option(
    "--operators",
    type=click.Path(dir_okay=False, path_type=Path),
    show_default=f"DATA_DIR/{FILE_NAME}",
    help="The file that lists who may use the console and give commands.",
)


def _pass_operators_path(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--data-dir` and `--operators`, and passes the command the path that they give."""

    @data_dir_option
    @operators_option
    @wraps(command)
    def run(data_dir: Path, operators: Path | None, **arguments: Any) -> None:
        command(operators or data_dir / FILE_NAME, **arguments)

    return run


@click.group()
def operators() -> None:
    """Manage who may use the console and give commands. Changes apply with no restart."""


@operators.command()
@click.argument("name")
@_pass_operators_path
def add(path: Path, name: str) -> None:
    """Print a token for NAME. Only its hash is kept."""
    token = add_operator(path, name)
    click.echo(f"Added {name} to {path}. This token is not shown again:", err=True)
    click.echo(token)


@operators.command()
@click.argument("name")
@_pass_operators_path
def remove(path: Path, name: str) -> None:
    """End NAME's access, in open consoles too."""
    remove_operator(path, name)
    click.echo(f"Removed {name} from {path}.", err=True)


@operators.command("list")
@_pass_operators_path
def list_names(path: Path) -> None:
    """Print each operator's name."""
    if not (names := read_operators(path)):
        click.echo(f"{path} has no operator. Run `srmgate operators add NAME`.", err=True)
    for name in names:
        click.echo(name)
