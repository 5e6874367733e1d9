"""Reading the body of a request within the size limit, and answering in JSON."""

from codecs import BOM_UTF8
from collections.abc import Callable

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from srmgate.model.codec import MAX_EVENT_BYTES, encode_json
from srmgate.model.errors import CommandError, InvalidEventError
from srmgate.model.salvage import SALVAGE_BYTES

JSON = "application/json"

_MAX_SKIPPED_BYTES = 1 << 30


class Failure(Struct, frozen=True):
    """Why a request was not carried out."""

    error: str


class BodyTooLargeError(HTTPException):
    """`ends` is the body's start and its end, where an event's ids are."""

    def __init__(self, ends: bytes) -> None:
        super().__init__(413, f"the body is larger than {MAX_EVENT_BYTES >> 20} MiB")
        self.ends = ends


async def read_json_body(
    request: Request, reserve: Callable[[int], None] = lambda size: None
) -> bytes:
    # Requiring JSON stops cross-site requests: a browser sends it only after a CORS preflight.
    if media_type(request) != JSON:
        raise HTTPException(415, f"send `Content-Type: {JSON}`")
    return (await read_body(request, reserve)).removeprefix(BOM_UTF8).lstrip()


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def read_body(request: Request, reserve: Callable[[int], None]) -> bytes:
    """`reserve` is given the body's size before that much is kept, and may raise."""
    # A chunked body announces no size, so room for it is reserved as it comes.
    reserve(min(int(request.headers.get("content-length", 0)), MAX_EVENT_BYTES))
    chunks: list[bytes] = []
    size, has_more = 0, True
    while has_more:
        chunk, has_more = await _next_chunk(request)
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_EVENT_BYTES:
            raise BodyTooLargeError(await _ends_of(request, chunks, has_more))
        reserve(size)
    return b"".join(chunks)


async def _next_chunk(request: Request) -> tuple[bytes, bool]:
    """A chunk, and whether more follow. `Request.stream` costs more, as an async generator."""
    message = await request.receive()
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    return message["body"], message["more_body"]


async def _ends_of(request: Request, received: list[bytes], has_more: bool) -> bytes:
    """The start and the end of an oversized body. Only the start, if there is too much to skip."""
    start, end, skipped = b"", b"", 0
    for chunk in received:
        start, end = start + chunk[: SALVAGE_BYTES - len(start)], (end + chunk)[-SALVAGE_BYTES:]
    start = start.removeprefix(BOM_UTF8).lstrip().ljust(SALVAGE_BYTES)
    while has_more:
        chunk, has_more = await _next_chunk(request)
        if (skipped := skipped + len(chunk)) > _MAX_SKIPPED_BYTES:
            return start
        end = (end + chunk)[-SALVAGE_BYTES:]
    return start + end


def json_response(value: object, status: int = 200) -> Response:
    return Response(encode_json(value), status, media_type=JSON)


async def error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return Response(encode_json(Failure(error.detail)), error.status_code, error.headers, JSON)
    is_invalid = isinstance(error, InvalidEventError | CommandError)
    return json_response(Failure(str(error)), 400 if is_invalid else 503)
