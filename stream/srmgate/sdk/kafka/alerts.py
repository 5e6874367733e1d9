"""The alerts topic as lines, from where an earlier reader stopped."""

from collections.abc import AsyncIterator
from pathlib import Path

import msgspec

from srmgate.model.errors import SrmgateError
from srmgate.sdk.kafka.cluster import Connection, connected, describe
from srmgate.sdk.kafka.reading import follow, offsets_of
from srmgate.sdk.kafka.wire.leaders import EARLIEST, LATEST


async def alert_lines(
    connection: Connection, topic: str, cursor: Path | None, *, for_ever: bool
) -> AsyncIterator[list[bytes]]:
    """The cursor moves past a batch only when the next is asked for, so a crash repeats it."""
    async with connected(connection) as client:
        starts = await offsets_of(client, [topic], EARLIEST)
        ends = None if for_ever else await offsets_of(client, [topic], LATEST)
        # A topic that is created again has another id, and offsets that start again.
        name = (await describe(client, [topic]))[topic].id.hex()
        kept = _read(cursor) if cursor else {}
        done = kept.setdefault(name, {})
        starts = {
            place: max(start, done.get(place.partition, 0)) for place, start in starts.items()
        }
        async for place, records in follow(client, starts, ends):
            yield [record.value or b"" for record in records]
            done[place.partition] = records[-1].offset + 1
            if cursor:
                draft = cursor.with_name(f"{cursor.name}.new")
                draft.write_bytes(msgspec.json.encode(kept))
                draft.replace(cursor)


def _read(cursor: Path) -> dict[str, dict[int, int]]:
    try:
        return msgspec.json.decode(cursor.read_bytes(), type=dict[str, dict[int, int]])
    except FileNotFoundError:
        return {}
    except (msgspec.DecodeError, UnicodeError):
        raise SrmgateError(f"{cursor}: is no cursor. Name a new file, to start afresh") from None
