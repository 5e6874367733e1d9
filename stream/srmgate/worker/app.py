"""The Faust application: two agents, each with its table.

The first judges events, by session. The second keeps the memory across sessions, by user.

Each event of an agent is a `Chunk` of records, because Faust's overhead for an event is greater
than the cost of judging one. The agent updates its table and fills the chunk's outbox, and `commit`
then makes both durable, in the right order.

Any further agent or table that is declared here is fed, restored and stored in the same way.
"""

import asyncio

import faust
from faust.app import BootStrategy as FaustBootStrategy

from srmgate.model.errors import StateError
from srmgate.worker.assignment import Chunk
from srmgate.worker.consumer import ChunkConsumer
from srmgate.worker.context import WorkerContext
from srmgate.worker.control import apply_commands
from srmgate.worker.erasure import expire_sessions
from srmgate.worker.fleet import apply_once, follow_other_owners, update_in
from srmgate.worker.judge import Judge, resume_backlog
from srmgate.worker.monitoring import update_gauges
from srmgate.worker.stored import FLEET, SESSIONS
from srmgate.worker.table import CachedTable, NoRecoveryTableManager


class _App(faust.App):
    class BootStrategy(FaustBootStrategy):
        enable_web = False
        # Faust's producer only logs a failed send, so `producer` does the writing instead.
        enable_kafka_producer = False


def build_app(context: WorkerContext) -> tuple[faust.App, ChunkConsumer]:
    app = _App(
        context.group,
        loop=asyncio.get_running_loop(),
        # Without a prefix, Faust reads variables such as BROKER_URL and APP_DATADIR, which may have
        # been set for another program.
        env_prefix="SRMGATE_FAUST",
        datadir=context.settings.data_dir,
        tabledir=context.settings.data_dir,
        TableManager=NoRecoveryTableManager,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,
    )
    _declare_judge(app, context)
    _declare_fleet(app, context)
    # These run beside the agents, for as long as the worker has its partitions.
    jobs = (apply_commands, resume_backlog, expire_sessions, follow_other_owners, update_gauges)
    app.consumer = consumer = ChunkConsumer(app, context, jobs)
    return app, consumer


def _declare_judge(app: faust.App, context: WorkerContext) -> None:
    topics = context.layout.topics
    sessions = CachedTable(app, "sessions", topics.changelog, SESSIONS, context.layout)
    app.tables.add(sessions)

    @app.agent(app.topic(topics.actions, topics.forwarded, acks=False))
    async def judge_events(chunks: faust.StreamT[Chunk]) -> None:
        async for chunk in chunks:
            with chunk:
                judge = Judge(chunk.assignment, chunk.outbox)
                by_session = judge.route(chunk.records)
                if judge.needs_checkpoint(by_session):
                    await chunk.assignment.committer.checkpoint()
                for session_id, events in by_session.items():
                    try:
                        session = sessions[session_id]
                    except StateError as error:
                        judge.refuse_all(session_id, events, error)
                    else:
                        sessions[session_id] = judge.advance(session_id, session, events)
                judge.judge_sessionless()


def _declare_fleet(app: faust.App, context: WorkerContext) -> None:
    layout, topics = context.layout, context.layout.topics
    fleet = CachedTable(app, "fleet", topics.fleet_changelog, FLEET, layout, is_shared=True)
    app.tables.add(fleet)

    @app.agent(app.topic(topics.fleet_updates, acks=False))
    async def remember_users(chunks: faust.StreamT[Chunk]) -> None:
        async for chunk in chunks:
            with chunk:
                committer, policy = chunk.assignment.committer, context.policy_watch.policy
                clocks = committer.clocks()
                for item in chunk.records:
                    if update := update_in(item):
                        clock_ms = clocks[item.source[1] % layout.partitions]
                        outcome = apply_once(fleet, policy, update, item, clock_ms)
                        chunk.outbox.add_alerts(outcome.alerts if outcome else (), item)
                if len(clocks) < layout.partitions:
                    committer.is_urgent.set()  # Other workers see only what is in the changelog.
