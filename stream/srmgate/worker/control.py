"""Apply operators' commands, so that their order relative to actions survives a crash.

Every worker reads the whole control topic, and applies the commands for the sessions that it owns.
So a command needs no particular key, and a block does not queue behind a backlog of actions.

Kafka does not order commands relative to actions, so the worker picks an order and stores it. It
marks a batch of commands as in progress in the partition metadata before it applies them. If it
dies, the next owner finishes exactly that batch before it judges any action.

A worker that died may also have published verdicts without storing their state. A new command
could change those verdicts when they are judged again. So unless the handover was clean, the next
owner applies no new command until it has judged the actions that it found.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import aclosing, suppress

from srmgate.core import CommandOutcome, apply_command
from srmgate.model.errors import CommandError, StateError
from srmgate.model.fleet import command_key
from srmgate.model.operator_command import Command, Ruling, decode_command
from srmgate.model.order import RecordPosition, in_order_sent
from srmgate.model.state import SessionState
from srmgate.sdk.persistence import InputPartition
from srmgate.worker.assignment import Assignment
from srmgate.worker.commit import Outbox
from srmgate.worker.erasure import erase_in_partition
from srmgate.worker.fleet import apply_once
from srmgate.worker.inputs import InputRecord, follow_broadcast
from srmgate.worker.judge import log_failure, stack_of
from srmgate.worker.stored import Entry, PartitionMetadata

DecodedCommand = tuple[InputRecord, Command]
ControlOffsets = Mapping[InputPartition, int]


async def apply_commands(assignment: Assignment) -> None:
    """Finish the batch that a previous owner had begun, and then apply commands as they come."""
    context, committer = assignment.context, assignment.committer
    topic, metadata = context.layout.topics.control, committer.metadata.values()
    if not metadata:
        return

    def starts() -> ControlOffsets:
        return _combine(min, [each.commands_applied or {} for each in metadata])

    async with assignment.lock:
        if ends := _combine(max, [each.commands_in_progress for each in metadata]):
            batches = follow_broadcast(context, topic, starts(), ends)
            await _apply(assignment, [each async for batch in batches for each in batch])
    if not assignment.is_caught_up:
        await assignment.catch_up(all_workers=assignment.has_misrouted)
        assignment.is_caught_up = True
    async with aclosing(follow_broadcast(context, topic, starts())) as batches:
        async for inputs in batches:
            async with assignment.lock:
                ends = {each.source: each.offset + 1 for each in inputs}
                committer.update_metadata(commands_in_progress=ends)
                await committer.checkpoint()
                await _apply(assignment, inputs)


async def _apply(assignment: Assignment, inputs: list[InputRecord]) -> None:
    """Apply the commands that are in progress, publish their rulings and store the sessions."""
    committer, batch = assignment.committer, CommandBatch(assignment)
    batch.apply(inputs, await _search_for_erasures(assignment, inputs))
    await committer.publish(batch.outbox)
    for number, each in committer.metadata.items():
        applied = _combine(max, [each.commands_applied or {}, each.commands_in_progress])
        committer.update_metadata([number], commands_applied=applied, commands_in_progress={})
    await committer.checkpoint()


async def _search_for_erasures(
    assignment: Assignment, inputs: list[InputRecord]
) -> list[DecodedCommand]:
    """The erasures of this worker's sessions that follow from those of their users."""
    found: list[DecodedCommand] = []
    for item in inputs:
        with suppress(CommandError):
            command = decode_command(item.record.value or b"")
            for number, metadata in assignment.committer.metadata.items():
                if command.type == "erase" and _is_in_progress(item, metadata):
                    commands = await erase_in_partition(assignment, command, number)
                    found += [(item, each) for each in commands]
    return found


def _combine(pick: Callable[[list[int]], int], each: Collection[ControlOffsets]) -> ControlOffsets:
    sources = {source for offsets in each for source in offsets}
    return {source: pick([offsets.get(source, 0) for offsets in each]) for source in sources}


class CommandBatch:
    """Operators' commands that are applied together. Each one is answered with a ruling."""

    def __init__(self, assignment: Assignment) -> None:
        self._context, self._sessions = assignment.context, assignment.sessions
        self._fleet = assignment.fleet
        self._metadata, self._clocks = assignment.committer.metadata, assignment.committer.clocks()
        self._layout = self._context.layout
        self._user_erasures: set[tuple[InputPartition, int]] = set()
        self.outbox = Outbox(self._context)

    def apply(self, inputs: Iterable[InputRecord], implied: Iterable[DecodedCommand] = ()) -> None:
        """Apply the commands that their owner partition's metadata marks as in progress.

        The others belong to another worker, or have been applied already. `implied` are the
        erasures of single sessions that follow from a user's.
        """
        by_session: defaultdict[str, list[DecodedCommand]] = defaultdict(list)
        for item, command in implied:
            by_session[command.session_id].append((item, command))
            self._user_erasures.add((item.source, item.offset))
        for item in inputs:
            try:
                command = decode_command(item.record.value or b"")
            except CommandError as error:
                # An invalid command has no session. The owner of partition 0 answers it, so that
                # exactly one worker does.
                if _is_in_progress(item, self._metadata.get(0)):
                    self._add_ruling(item, Ruling(None, item.received_ms, refused=str(error)))
                continue
            partition = self._layout.owner_partition(command_key(command))
            if _is_in_progress(item, self._metadata.get(partition)):
                by_session[command.session_id].append((item, command))
        for item, command in in_order_sent(by_session.pop("", []), _position):
            self._apply_to_fleet(item, command)
        for session_id, commands in by_session.items():
            # Sorted, because a worker that redoes this batch may fetch it in a different order.
            self._apply_to_session(session_id, in_order_sent(commands, _position))

    def _apply_to_fleet(self, item: InputRecord, command: Command) -> None:
        clock_ms = self._clocks[self._layout.owner_partition(command_key(command))]
        policy = self._context.policy_watch.policy
        if (done := apply_once(self._fleet, policy, command, item, clock_ms)) and done.ruling:
            self.outbox.add_alerts(done.alerts, item)
            self._add_ruling(item, done.ruling)

    def _apply_to_session(self, session_id: str, commands: list[DecodedCommand]) -> None:
        try:
            session = self._sessions[session_id]
        except StateError as error:
            # Nothing but an erasure applies to a damaged session.
            while commands and commands[0][1].type != "erase":
                item, command = commands.pop(0)
                self._add_ruling(item, Ruling(command, item.received_ms, refused=str(error)))
            session = Entry(None, {})
        for item, command in commands:
            if item.offset > session.last_offsets.get(item.source, -1):
                outcome = self._apply_command(session.state, command, item)
                # An erased session keeps its offsets, or a replay would bring its events back.
                if outcome.state is not None or command.type == "erase":
                    session.state, session.last_offsets[item.source] = outcome.state, item.offset
                    session.active_ms = self._clocks[self._layout.owner_partition(session_id)]
                    self._sessions[session_id] = session
                for verdict in outcome.verdicts:
                    self.outbox.add(self._layout.topics.verdicts, session_id, verdict, item)
                self.outbox.add_alerts(outcome.alerts, item)
                # An update would arrive after the user's memory is erased, and start a new one.
                if (item.source, item.offset) not in self._user_erasures:
                    self.outbox.add_updates(session_id, outcome.updates)
                self._add_ruling(item, outcome.ruling)

    def _apply_command(
        self, state: SessionState | None, command: Command, item: InputRecord
    ) -> CommandOutcome:
        try:
            return apply_command(
                self._context.policy_watch.policy, state, command, item.received_ms
            )
        except MemoryError:
            raise
        except Exception as error:
            # The command is marked as in progress. If the worker exited, every later owner would
            # retry it and crash before judging any action, so the command is refused instead.
            cause = f"srmgate failed on this command with {type(error).__name__}"
            log_failure(cause, item, stack_of(error))
            return CommandOutcome(state, Ruling(command, item.received_ms, refused=cause))

    def _add_ruling(self, item: InputRecord, ruling: Ruling) -> None:
        self._context.metrics.note_ruling(ruling)
        key = command_key(ruling.command) if ruling.command else None
        self.outbox.add(self._layout.topics.rulings, key, ruling, item)


def _position(decoded: DecodedCommand) -> RecordPosition:
    item, _ = decoded
    return item.source, item.offset, item.received_ms, None


def _is_in_progress(item: InputRecord, metadata: PartitionMetadata | None) -> bool:
    if metadata is None:
        return False
    start = (metadata.commands_applied or {}).get(item.source, 0)
    return start <= item.offset < metadata.commands_in_progress.get(item.source, 0)
