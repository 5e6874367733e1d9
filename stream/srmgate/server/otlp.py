"""`POST /v1/traces`: an OTLP/HTTP receiver. The calls in a trace have run, so it only observes."""

import asyncio
import logging
import time
import zlib
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from gzip import GzipFile
from io import BytesIO

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from srmgate.importers.parsed_json import InvalidJsonError, ParsedJson
from srmgate.importers.spans import Span, read_spans
from srmgate.importers.traces import Trace, in_order
from srmgate.model.codec import MAX_EVENT_BYTES, encode_event
from srmgate.model.errors import InvalidEventError, SrmgateError
from srmgate.sdk.helper_processes import HUGE_BYTES, helper_pool
from srmgate.server.access import Access
from srmgate.server.api_routes import judge_event
from srmgate.server.backends import Backend
from srmgate.server.bodies import JSON, media_type, read_body
from srmgate.server.capacity import Capacity, Reservation

log = logging.getLogger(__name__)

PATH = "/v1/traces"
PROTOBUF = "application/x-protobuf"
# A little over the 5 s for which an SDK collects a batch, so that other services' spans are in.
SETTLE_SECONDS = 6
MAX_WAIT_SECONDS = 30
MAX_WAITING_BYTES = 64 * 1024 * 1024
MAX_TRACES = 20_000
MAX_SPANS = 20_000

_SHUTDOWN_SECONDS = 10
_CONCURRENT_SESSIONS = 64
# Without it, traces of an agent that is also gated would count each of its calls a second time.
_SESSION_PREFIX = "otel/"


@dataclass
class _Wait:
    """A trace with spans that are not judged yet. Times are those of `time.monotonic`."""

    trace: Trace
    since: float
    latest: float
    size: int = 0

    def is_over(self, now: float) -> bool:
        has_settled = self.trace.has_root and now >= self.latest + SETTLE_SECONDS
        return has_settled or now >= self.since + MAX_WAIT_SECONDS


class TraceBuffer:
    """Holds spans back until their trace is complete, because they arrive out of order."""

    def __init__(self) -> None:
        self.size = 0
        self._traces: dict[str, Trace] = {}
        self._waits: dict[str, _Wait] = {}

    def add(self, span: Span, size: int, now: float) -> None:
        # A trace is remembered after it is judged, to recognise its late and repeated spans.
        wait = self._waits.get(span.trace_id)
        trace = self._traces.pop(span.trace_id, wait and wait.trace)
        if trace is None and not (span.has_content or span.session_id or span.user_id):
            return
        self._traces[span.trace_id] = trace = trace or Trace(span.trace_id)
        if len(self._traces) > MAX_TRACES:
            del self._traces[next(iter(self._traces))]
        if trace.add(span):
            wait = self._waits.setdefault(trace.id, _Wait(trace, now, now))
            wait.size += size
            self.size += size
        if wait:
            wait.latest = now

    def take_due(self, now: float) -> list[Trace]:
        """The traces whose wait is over, and the earlier ones of the same sessions."""
        due_until: dict[str, int] = {}
        for wait in self._waits.values():
            if wait.is_over(now):
                session_id = wait.trace.session_id
                due_until[session_id] = max(due_until.get(session_id, 0), _start(wait.trace))
        due = [
            trace
            for trace in (wait.trace for wait in self._waits.values())
            if trace.session_id in due_until and _start(trace) <= due_until[trace.session_id]
        ]
        self.size -= sum(self._waits.pop(trace.id).size for trace in due)
        return due


def _start(trace: Trace) -> int:
    return min(span.start for span in trace.waiting)


class TraceReceiver:
    def __init__(self, backend: Backend, access: Access, capacity: Capacity) -> None:
        self._backend, self._access, self._capacity = backend, access, capacity
        self._buffer = TraceBuffer()
        self._unjudged: dict[str, deque[bytes]] = {}
        self._unjudged_bytes = 0
        self._slots = asyncio.Semaphore(_CONCURRENT_SESSIONS)

    def route(self) -> Route:
        return Route(PATH, self._post, methods=["POST"])

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Judges traces as they become due, and at the end all that still wait."""
        task = asyncio.create_task(self._judge_each_second())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])
            with suppress(TimeoutError):
                await asyncio.wait_for(self._judge_due(float("inf")), _SHUTDOWN_SECONDS)
            if self._unjudged:
                log.error("Traces of %d sessions were not judged", len(self._unjudged))

    async def _post(self, request: Request) -> Response:
        role = self._access.role_of(request.headers)
        encoding = request.headers.get("content-encoding", "identity").lower()
        if (kind := media_type(request)) not in (PROTOBUF, JSON):
            raise HTTPException(415, f"send `Content-Type: {PROTOBUF}` or `{JSON}`")
        if encoding not in ("identity", "gzip"):
            raise HTTPException(415, "compress the body with gzip, or not at all")
        if self._buffer.size + self._unjudged_bytes > MAX_WAITING_BYTES:
            self._backend.metrics.shed += 1
            raise HTTPException(503, "too many spans are waiting. Try again", {"Retry-After": "5"})
        with Reservation(self._capacity, waits=False) as reservation:
            body = await read_body(request, reservation.grow_to)
            # A compressed body may expand to any size, so it is treated as a huge one.
            size = HUGE_BYTES if encoding == "gzip" else len(body)
            spans = await helper_pool().call_async(size, _decode, body, kind, encoding)
        for span, size in spans:
            if span.error:
                self._backend.metrics.note_rejection(InvalidEventError(span.error))
            span.role = role or span.role
            self._buffer.add(span, size, time.monotonic())
        return Response(b"{}" if kind == JSON else b"", media_type=kind)

    async def _judge_each_second(self) -> None:
        while True:
            await asyncio.sleep(1)
            await self._judge_due(time.monotonic())

    async def _judge_due(self, now: float) -> None:
        for _, _, fields in in_order(self._buffer.take_due(now)):
            session_id = _SESSION_PREFIX + fields["session_id"]
            try:
                raw = encode_event(fields | {"session_id": session_id, "already_ran": True})
            except InvalidEventError as error:
                self._backend.metrics.note_rejection(error)
                continue
            self._unjudged.setdefault(session_id, deque()).append(raw)
            self._unjudged_bytes += len(raw)
        await asyncio.gather(*map(self._judge_session, list(self._unjudged)))

    async def _judge_session(self, session_id: str) -> None:
        events = self._unjudged[session_id]
        async with self._slots:
            while events:
                try:
                    await judge_event(self._backend, events[0], None, 0)
                except InvalidEventError:
                    pass  # It is counted, and the console shows it.
                except SrmgateError:
                    return  # The gate is down. The event has an id, so it is safe to send again.
                except Exception as fault:
                    # It must not end the judging of all traces. Its text may quote the event.
                    log.error("srmgate failed on a traced event with %s", type(fault).__name__)
                self._unjudged_bytes -= len(events.popleft())
                await asyncio.sleep(0)  # Calls that wait for a verdict come first.
        del self._unjudged[session_id]


def _decode(body: bytes, kind: str, encoding: str) -> list[tuple[Span, int]]:
    """Each span, with the size of what is kept of it. This runs in a helper process."""
    if encoding == "gzip":
        body = _decompressed(body)
    try:
        spans = read_spans(ParsedJson((1, body)).value if kind == JSON else _from_protobuf(body))
    except InvalidJsonError as error:
        raise InvalidEventError(str(error), "not_json") from None
    return [(span, len(repr(span))) for span in spans]


def _decompressed(body: bytes) -> bytes:
    try:
        plain = GzipFile(fileobj=BytesIO(body)).read(MAX_EVENT_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InvalidEventError("the body is not gzip") from None
    if len(plain) > MAX_EVENT_BYTES:
        raise InvalidEventError(f"the body expands to more than {MAX_EVENT_BYTES >> 20} MiB")
    return plain


def _from_protobuf(body: bytes) -> object:
    # Imported here, so that a server that is sent no traces does not load protobuf.
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    try:
        export = TracesData.FromString(body)  # The same fields as an `ExportTraceServiceRequest`.
    except DecodeError:
        raise InvalidEventError("the body is not an OTLP export of traces in protobuf") from None
    scopes = (scope for each in export.resource_spans for scope in each.scope_spans)
    if sum(len(scope.spans) for scope in scopes) > MAX_SPANS:
        raise InvalidEventError(f"send at most {MAX_SPANS:,} spans at once")
    return MessageToDict(export)
