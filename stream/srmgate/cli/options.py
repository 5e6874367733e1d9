"""Options that several commands share. Each is also an environment variable."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from srmgate.core import IDLE_DAYS
from srmgate.model.alert import SEVERITIES
from srmgate.policy.checks import describe_unknown
from srmgate.policy.compiled import role_name
from srmgate.sdk.topics import DEFAULT_PREFIX, Topics

if TYPE_CHECKING:
    from srmgate.sdk.kafka.cluster import Connection
    from srmgate.sdk.kafka.security import Security

DEFAULT_DATA_DIR = "srmgate-data"
SEVERITY = click.Choice(list(SEVERITIES.values()), case_sensitive=False)
_BROKERS_HELP = "A Kafka broker, or several separated by commas."

CommandFunction = TypeVar("CommandFunction", bound=Callable[..., Any])


def option(flag: str, *names: str, **settings: Any) -> Callable[[CommandFunction], CommandFunction]:
    """A click option with an environment variable: `SRMGATE_DATA_DIR` for `--data-dir`."""
    variable = "SRMGATE_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, **{"envvar": variable, "show_envvar": True, **settings})


def combined(*decorators: Callable[..., Any]) -> Callable[[CommandFunction], CommandFunction]:
    """One decorator for several options, which `--help` lists in this order."""

    def decorate(command: CommandFunction) -> CommandFunction:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def json_option(what: str) -> Callable[[CommandFunction], CommandFunction]:
    return option("--json", "as_json", is_flag=True, help=f"Print only JSON: {what}.")


policy_option = option(
    "--policy",
    metavar="POLICY",
    help="A YAML file, or a built-in policy: `default`, `observe` or `paper`.",
)
user_id_option = option(
    "--user-id", metavar="ID", help="The user that the agent acts for. By default your login name."
)
brokers_option = option("--brokers", metavar="HOST:PORT", help=_BROKERS_HELP)
required_brokers_option = option(
    "--brokers", required=True, metavar="HOST:PORT", help=_BROKERS_HELP
)
coding_role_option = option(
    "--role", default="coding", show_default=True, metavar="ROLE", help="The agents' role."
)
topic_prefix_option = option(
    "--topic-prefix",
    default=DEFAULT_PREFIX,
    show_default=True,
    metavar="PREFIX",
    help="Topics are PREFIX.actions, PREFIX.verdicts and so on.",
)
idle_days_option = option(
    "--idle-days",
    type=click.FloatRange(0, 36_500, min_open=True),
    default=IDLE_DAYS,
    show_default=True,
    metavar="DAYS",
    help="Forget a session that has been idle for this long, unless it is blocked.",
)
log_format_option = option(
    "--log-format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    show_default=True,
    help="With `json`, each line of the log is one object.",
)

# The fields of `NotifySettings`.
notify_options = combined(
    option(
        "--webhook-url",
        metavar="URL",
        help="Post alerts here, signed with the key in SRMGATE_WEBHOOK_SECRET.",
    ),
    option("--slack-url", metavar="URL", help="Post alerts to this Slack incoming webhook."),
    option("--console-url", metavar="URL", help="The console's address, for links to it."),
    option(
        "--notify-severity",
        type=SEVERITY,
        default="medium",
        show_default=True,
        help="Send no alert of a lower severity. A held call is medium.",
    ),
)


def kafka_at(
    brokers: str, prefix: str, security: "Security | None" = None
) -> tuple["Connection", Topics]:
    # Imported here, since aiokafka is slow to import and most commands can run without it.
    from srmgate.sdk.kafka.cluster import connection_to, silence_aiokafka

    silence_aiokafka()
    return connection_to(brokers, security), Topics.under(prefix)


def check_role(role: str, roles: Collection[str]) -> None:
    if role_name(role) not in roles:
        raise click.BadParameter(describe_unknown("role", role, roles), param_hint="--role")


def is_on_command_line(name: str) -> bool:
    """Whether an option was given on the command line, as opposed to in the environment."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE
