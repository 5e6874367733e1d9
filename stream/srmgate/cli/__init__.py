"""The `srmgate` command. This package contains options and terminal output, and judges nothing."""

from importlib import import_module
from typing import Any

import click

from srmgate.model.errors import SrmgateError

# The command `x` is the function `x` in `srmgate.cli.x`, or in `srmgate.cli.operator_commands`.
# The summaries are here so that `--help` imports no command: Faust alone takes most of a second.
_SECTIONS = {
    "Try it": {
        "demo": "See what session memory adds, on a few short sessions.",
        "scan": "Show what would have been held in this machine's agent logs.",
        "replay": "Judge a file of recorded events, with no broker.",
        "explain": "Show how each event was read, and what each signal added.",
    },
    "Run it": {
        "serve": "Judge events that come over HTTP, and serve the console.",
        "worker": "Judge events from Kafka.",
        "doctor": "Check a Kafka cluster, its topics, a login and its ACLs.",
        "mcp": "Run a proxy that judges each tool call to an MCP server.",
        "hooks": "Guard Claude Code, Codex CLI, Gemini CLI and Copilot CLI.",
    },
    "Respond": {
        "alerts": "Follow alerts, in a terminal or as JSON lines.",
        "notify": "Send alerts to a signed webhook or to Slack.",
        "approve": "Let a held action through, once.",
        "deny": "Refuse a held action.",
        "release": "Lift a session's block, and close its incident.",
        "block": "Block every action of a session.",
        "stop": "Block a user, an agent, a tool or a destination everywhere.",
        "lift": "Undo a `stop`.",
        "stops": "List the stop switches that are on.",
        "reset": "Clear what is remembered of a user across sessions.",
        "erase": "Erase a session or a user, and list what remains.",
        "operators": "Manage who may use the console and give commands.",
    },
    "Tune it": {
        "policy": "Check a policy file, or add an exception to it.",
        "backtest": "Show what another policy would change in recorded traffic.",
        "calibrate": "Propose exceptions and thresholds from benign traffic.",
        "audit": "Recompute recorded verdicts, and name any that differ.",
        "eval": "Score a policy on labelled sessions.",
    },
}
_COMMANDS = [name for section in _SECTIONS.values() for name in section]
_OPERATOR_COMMANDS = {
    *("approve", "deny", "release", "block", "stop", "lift", "stops", "reset", "erase")
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = "operator_commands" if cmd_name in _OPERATOR_COMMANDS else cmd_name
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", text) for name, text in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SrmgateError as error:
            # Click's "Error:" is left off, since editors and CI logs link lines that start with
            # `file:line:`.
            click.echo(str(error), err=True)
            ctx.exit(1)
        except BrokenPipeError:
            raise  # Click handles this itself, and exits with no message.
        except OSError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="srmgate", message="%(package)s %(version)s")
def main() -> None:
    """Allow, review or block each AI agent tool call, with a memory of the session."""
