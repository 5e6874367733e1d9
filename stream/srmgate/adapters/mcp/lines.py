"""Lines from a stream of bytes, in bounded memory."""

from collections.abc import AsyncIterator, Awaitable, Callable

from srmgate.model.codec import MAX_EVENT_BYTES

CHUNK = 1 << 16
END = 256


async def read_lines(read: Callable[[int], Awaitable[bytes]]) -> AsyncIterator[bytes]:
    """Each line, without its end. One that is too long loses its middle, and is still too long."""
    line = bytearray()
    while chunk := await read(CHUNK):
        *ends, start = chunk.split(b"\n")
        for end in ends:
            line += end
            yield bytes(line.removesuffix(b"\r"))
            line.clear()
        line += start
        del line[MAX_EVENT_BYTES + 1 : -END]
    if line:
        yield bytes(line)
