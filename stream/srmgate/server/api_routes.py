"""The HTTP API: events, operators' commands, health checks and metrics."""

import asyncio
import logging
import math
import time
from functools import partial

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from srmgate.model.codec import (
    MAX_VALUES,
    encode_json,
    has_too_many_values,
    oversized_event,
)
from srmgate.model.errors import CommandError, InvalidEventError, SrmgateError
from srmgate.model.events import Action
from srmgate.model.operator_command import MAX_COMMAND_BYTES, Command, decode_command
from srmgate.model.verdict import Verdict
from srmgate.sdk.helper_processes import HUGE_BYTES, helper_pool
from srmgate.sdk.large_events import LargeEvent, read_event
from srmgate.sdk.metrics import CONTENT_TYPE
from srmgate.sdk.remains import INDEX_REMAINS
from srmgate.server.access import Access
from srmgate.server.backends import Backend
from srmgate.server.bodies import (
    BodyTooLargeError,
    Failure,
    error_response,
    json_response,
    read_json_body,
)
from srmgate.server.capacity import Capacity, Reservation
from srmgate.text.redaction import redact, redact_known

log = logging.getLogger(__name__)

MAX_BATCH = 1000
MAX_WAIT = 300

_FAILURES = (HTTPException, SrmgateError, ClientDisconnect)
_EVENTS = "/v1/events"
_decode_batch = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def create_app(backend: Backend, access: Access, capacity: Capacity, *others: BaseRoute) -> ASGIApp:
    async def readiness(request: Request) -> Response:
        if cause := await backend.why_not_ready():
            raise HTTPException(503, cause)
        return json_response({"status": "ok"})

    async def metrics(request: Request) -> Response:
        access.check_host(request.headers)
        backend.metrics.is_ready = not await backend.why_not_ready()
        # The first count of the sessions scans the store.
        text = await asyncio.to_thread(backend.metrics.exposition)
        return Response(text, media_type=CONTENT_TYPE)

    routes = [
        Route(_EVENTS, partial(_post_events, backend, access, capacity), methods=["POST"]),
        Route("/v1/commands", partial(_post_command, backend, access), methods=["POST"]),
        Route("/v1/stops", partial(_get_stops, backend, access), methods=["GET"]),
        Route("/healthz", json_response({"status": "ok"}), methods=["GET"]),
        Route("/readyz", readiness),
        Route("/metrics", metrics),
        Route("/", RedirectResponse("console/"), methods=["GET"]),
        *others,
    ]
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(_FAILURES, error_response))

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        """Events skip Starlette's middleware, which costs as much as judging a simple event."""
        if scope["path"] != _EVENTS or scope["method"] != "POST":
            await app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            response = await _post_events(backend, access, capacity, request)
        except _FAILURES as error:
            response = await error_response(request, error)
        await response(scope, receive, send)

    return dispatch


async def _post_events(
    backend: Backend, access: Access, capacity: Capacity, request: Request
) -> Response:
    role = access.role_of(request.headers)
    wait = _parse_wait(request) if request.scope["query_string"] else 0
    with Reservation(capacity, waits=wait > 0) as reservation:
        try:
            body = await read_json_body(request, reservation.grow_to)
        except BodyTooLargeError as error:
            if not error.ends.startswith(b"["):
                await _note_rejection(backend, oversized_event(error.ends))
            raise
        if body.startswith(b"["):
            return json_response(await _judge_batch(backend, body, role, wait))
        return json_response(await judge_event(backend, body, role, wait))


async def _judge_batch(
    backend: Backend, body: bytes, role: str | None, wait: float
) -> list[Verdict | Failure | None]:
    if wait:
        raise HTTPException(400, "`wait` is for a single event, and not for a list")
    if len(body) < HUGE_BYTES:
        batch = _split_batch(body)
    else:
        batch = await helper_pool().call_async(len(body), _split_batch, body)
    if batch is None:
        limits = f"{MAX_BATCH:,} events and {MAX_VALUES:,} values"
        raise HTTPException(413, f"a batch holds up to {limits}")
    answers: list[Verdict | Failure | None] = []
    for raw in batch:
        try:
            answers.append(await judge_event(backend, raw, role, 0))
        except InvalidEventError as error:
            answers.append(Failure(str(error)))
        await asyncio.sleep(0)  # A long batch must not keep other callers waiting.
    return answers


async def judge_event(
    backend: Backend, raw: bytes, role: str | None, wait: float
) -> Verdict | None:
    began, metrics = time.perf_counter(), backend.metrics
    verdict: Verdict | None
    event = None
    try:
        event = read_event(raw)
        if role and isinstance(event, Action | LargeEvent):
            event = msgspec.structs.replace(event, role=role)
            raw = encode_json(event) if isinstance(event, Action) else raw
        verdict = await backend.judge(event, raw, wait)
    except InvalidEventError as error:
        if event is None:
            await _note_rejection(backend, error)
        else:  # The backend found the fault, and has judged the stand-in itself.
            metrics.note_rejection(error)
        verdict = await backend.refuse(error, raw)
    else:
        metrics.note_event(event)
    if verdict:
        metrics.note_verdict(verdict)
        if not wait:  # Time spent waiting for an operator is not the gate's latency.
            metrics.note_latency(time.perf_counter() - began)
    return verdict


async def _note_rejection(backend: Backend, error: InvalidEventError) -> None:
    backend.metrics.note_rejection(error)
    if error.stand_in:
        await backend.judge(error.stand_in, encode_json(error.stand_in), 0)


def _parse_wait(request: Request) -> float:
    try:
        if 0 <= (seconds := float(request.query_params.get("wait", 0))) < math.inf:
            return min(seconds, MAX_WAIT)
    except ValueError:
        pass
    raise HTTPException(400, "`wait` must be a number of seconds, 0 or more")


def _split_batch(body: bytes) -> list[bytes] | None:
    """The events of a batch, or None if it is too large."""
    try:
        if not has_too_many_values(body) and len(batch := _decode_batch(body)) <= MAX_BATCH:
            return list(map(bytes, batch))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidEventError(f"the batch is not a JSON array: {error}") from None
    return None


async def _post_command(backend: Backend, access: Access, request: Request) -> Response:
    operator = access.operator_of(request.headers)
    command = _decode_command_from(await read_json_body(request), operator)
    ruling = await backend.apply_command(command)
    backend.metrics.note_ruling(ruling)
    _log_command(ruling.command or command, ruling.refused)
    if ruling.remains:
        ruling = msgspec.structs.replace(ruling, remains=(INDEX_REMAINS, *ruling.remains))
    return json_response(ruling, 409 if ruling.refused else 200)


async def _get_stops(backend: Backend, access: Access, request: Request) -> Response:
    access.operator_of(request.headers)
    return json_response(await backend.stop_switches())


def _decode_command_from(body: bytes, operator: str) -> Command:
    """The command in `body`, with `operator` replaced by the authenticated name."""
    if len(body) <= MAX_COMMAND_BYTES:  # `decode_command` refuses a larger one unread.
        try:
            body = encode_json({**_decode_fields(body), "operator": operator})
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise CommandError(f"the command is not a JSON object: {error}") from None
    return decode_command(body)


def _log_command(command: Command, refused: str | None) -> None:
    session_id, reason = redact(command.session_id, 200), redact_known(command.reason, 1024)
    fields = {"operator": command.operator, "command": command.type, "session_id": session_id}
    log.info(
        "%s: %s %s%s: %s (%s)",
        *(command.operator, command.type, f"turn {command.turn} of " if command.turn else ""),
        redact(command.target, 200) or f"session {session_id}",
        *(reason, f"refused: {refused}" if refused else "done"),
        extra={"fields": fields | {"turn": command.turn, "reason": reason, "refused": refused}},
    )
