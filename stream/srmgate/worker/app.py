"""The Faust application: one agent, and one table of sessions."""

import asyncio
from pathlib import Path

import faust
from faust.app import BootStrategy

from srmgate.worker.faust_parts.consumer import ChunkConsumer
from srmgate.worker.faust_parts.table import SessionTable, ShiftRestoredTables
from srmgate.worker.layout import Layout
from srmgate.worker.settings import Settings
from srmgate.worker.shift import Delivery, Shift
from srmgate.worker.site import Site


class _Services(BootStrategy):
    enable_web = False
    # Faust's producer only logs a send that fails.
    enable_kafka_producer = False


class _App(faust.App):
    BootStrategy = _Services


def build_app(site: Site) -> tuple[faust.App, ChunkConsumer]:
    settings, layout = site.settings, site.layout
    topics = layout.topics
    app = _App(
        f"{settings.topic_prefix}.worker",
        loop=asyncio.get_running_loop(),
        # Or Faust would obey BROKER_URL, APP_DATADIR and others that were set for another program.
        env_prefix="SRMGATE_FAUST",
        datadir=settings.data_dir,
        tabledir=_table_dir(settings, layout),
        TableManager=ShiftRestoredTables,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,
    )
    changelog = app.topic(topics.changelog, acks=False)
    sessions = SessionTable(
        app,
        name="sessions",
        key_type=bytes,
        value_type=bytes,
        partitions=layout.partitions,
        changelog_topic=changelog,
        beacon=app.tables.beacon,
    )
    app.tables.add(sessions)

    @app.agent(app.topic(topics.actions, topics.forwarded, acks=False))
    async def judge(deliveries: faust.StreamT[Delivery]) -> None:
        async for delivery in deliveries:
            try:
                await delivery.chunks()
            except Exception as error:
                # If it were raised, Faust would restart the agent and only log it.
                delivery.done.set_exception(error)
            else:
                delivery.done.set_result(None)

    app.consumer = consumer = ChunkConsumer(
        app,
        site.connection,
        topics.actions,
        lambda partitions, thread: Shift(partitions, site, sessions.store, thread),
    )
    return app, consumer


def _table_dir(settings: Settings, layout: Layout) -> Path:
    """Named for the changelog's id: a disk's offsets mean nothing in any other topic."""
    changelog = layout.topics.changelog
    return settings.data_dir / f"{changelog}-{layout.found[changelog].id.hex()}"
