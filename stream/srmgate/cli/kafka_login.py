"""The options with which a command logs in to Kafka."""

import dataclasses
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from srmgate.cli.options import combined, option
from srmgate.sdk.kafka.security import MECHANISMS, Security

_options = combined(
    option("--tls", is_flag=True, help="Use TLS. --tls-ca or a login implies it."),
    option(
        "--tls-ca",
        metavar="FILE",
        help="Trust these CA certificates (PEM) instead of the system's.",
    ),
    option("--tls-cert", metavar="FILE", help="Log in with this client certificate (PEM)."),
    option("--tls-key", metavar="FILE", help="Its private key, if that is in a separate file."),
    option(
        "--sasl-mechanism",
        type=click.Choice(MECHANISMS, case_sensitive=False),
        default=MECHANISMS[0],
        show_default=True,
    ),
    option(
        "--sasl-username",
        metavar="NAME",
        help="The user, or an OAuth client id. Put the password in SRMGATE_SASL_PASSWORD.",
    ),
    option("--sasl-password-file", metavar="FILE", help="Read the password from this file."),
    option("--oauth-token-url", metavar="URL", help="For OAUTHBEARER: the token endpoint."),
    option("--oauth-scope", metavar="SCOPE", help="Ask for tokens with this scope."),
    option("--oauth-audience", metavar="NAME", help="Ask for tokens with this audience."),
    option("--oauth-extensions", metavar="NAME=VALUE,...", help="Send these with each token."),
    option("--msk-iam-region", metavar="REGION", help="For OAUTHBEARER: use MSK's IAM login."),
)


def login_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them to the command as one argument, `security`."""

    @wraps(command)
    def run(**given: Any) -> None:
        chosen = {name: given.pop(name) for name in given.keys() & Security.__dataclass_fields__}
        command(security=dataclasses.replace(Security.from_environment(), **chosen), **given)

    return _options(run)
