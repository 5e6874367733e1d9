"""The `srmgate` command: options and terminal output, and no judgement."""

from importlib import import_module
from typing import Any

import click

from srmgate.model.errors import SrmgateError

# Each command is the attribute of its name in the module of its name. The summaries live here
# so that `--help` imports none of them: Faust alone takes most of a second.
_COMMANDS = {
    "demo": "See what session memory adds, on four short sessions.",
    "replay": "Judge a file of recorded events, with no broker.",
    "eval": "Score a policy on labelled sessions.",
    "policy": "Work with policy files.",
    "serve": "Judge events that come over HTTP.",
    "mcp": "Stand in front of an MCP server.",
    "hooks": "Guard Claude Code.",
    "worker": "Judge events from Kafka.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SrmgateError as error:
            # No prefix: editors and CI logs link a line that starts with `file:line:`.
            click.echo(str(error), err=True)
            ctx.exit(1)
        except BrokenPipeError:
            raise  # Click ends quietly on this one.
        except OSError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="srmgate", message="%(package)s %(version)s")
def main() -> None:
    """Allow, review or block each AI agent tool call, with a memory of the session."""
