"""`srmgate worker`: runs the Kafka worker."""

from pathlib import Path
from typing import Any

import click

from srmgate.cli.kafka_login import login_options
from srmgate.cli.options import (
    DEFAULT_DATA_DIR,
    idle_days_option,
    log_format_option,
    option,
    policy_option,
    required_brokers_option,
    topic_prefix_option,
)
from srmgate.model.errors import SrmgateError
from srmgate.policy import load_policy
from srmgate.worker.context import DEFAULT_PARTITIONS, DEFAULT_RETENTION_DAYS, WorkerSettings

_NOT_ON_WINDOWS = ("fcntl", "uvloop")
_COUNT: dict[str, Any] = {"type": click.IntRange(1, 32_767), "metavar": "N"}


@click.command()
@required_brokers_option
@topic_prefix_option
@option(
    "--data-dir",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=DEFAULT_DATA_DIR,
    show_default=True,
    help="Where this worker keeps its sessions. If it is lost, they are restored from Kafka.",
)
@policy_option
@idle_days_option
@log_format_option
@option(
    "--metrics-port",
    type=click.IntRange(1, 65_535),
    metavar="N",
    help="Serve /metrics, /healthz and /readyz on this port. By default none is opened.",
)
@option(
    "--metrics-host",
    default="127.0.0.1",
    show_default=True,
    metavar="HOST",
    help="The address for --metrics-port.",
)
@login_options
@option(
    "--partitions", **_COUNT, help=f"Partitions of each new topic. By default {DEFAULT_PARTITIONS}."
)
@option(
    "--replication",
    **_COUNT,
    help="Replicas of each new topic. By default one for each broker, up to 3.",
)
@option(
    "--min-in-sync",
    **_COUNT,
    help="min.insync.replicas of each new topic. By default a majority of 3 or more "
    "replicas, and otherwise 1.",
)
@option(
    "--retention-days",
    type=click.FloatRange(0.01, 36_500),
    default=DEFAULT_RETENTION_DAYS,
    show_default=True,
    metavar="DAYS",
    help="How long each new topic of raw events keeps them.",
)
def worker(policy: str | None, **settings: Any) -> None:
    """Judge events from Kafka, and publish verdicts and alerts.

    Missing topics are created. Start more workers, each with its own data directory, to share the
    load.
    """
    loaded = load_policy(policy)
    # Imported here, since Faust is slow to import and reads `sys.argv` when it is imported.
    try:
        from srmgate.worker.run import run_worker
    except ModuleNotFoundError as error:
        if error.name not in _NOT_ON_WINDOWS:
            raise
        raise SrmgateError(
            f"The worker needs {error.name}, which Windows lacks. "
            "Run it in a container or under WSL, or use `srmgate serve`."
        ) from None

    run_worker(WorkerSettings(**settings), loaded)
