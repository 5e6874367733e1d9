"""The routes."""

import asyncio

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from srmgate.model.codec import (
    MAX_EVENT_BYTES,
    MAX_VALUES,
    decode_event,
    encode_json,
    holds_too_much,
)
from srmgate.model.errors import InvalidEventError, SrmgateError
from srmgate.model.events import Action
from srmgate.model.verdict import Verdict
from srmgate.web.access import Access
from srmgate.web.backends import Backend
from srmgate.web.openapi import MAX_BATCH, Failure, openapi

_JSON = "application/json"
_decode_batch = msgspec.json.Decoder(list[msgspec.Raw]).decode


def create_app(backend: Backend, access: Access) -> Starlette:
    async def events(request: Request) -> Response:
        role = access.role_of(request.headers)
        body = await _body_of(request)
        if not body.startswith(b"["):
            return _json(await _answer(backend, body, role))
        answers: list[Verdict | Failure | None] = []
        for raw in _batch_in(body):
            try:
                answers.append(await _answer(backend, bytes(raw), role))
            except InvalidEventError as error:
                answers.append(Failure(str(error)))
            await asyncio.sleep(0)  # A long batch must not keep other callers waiting.
        return _json(answers)

    routes = [
        Route("/v1/events", events, methods=["POST"]),
        Route("/healthz", _json({"status": "ok"}), methods=["GET"]),
        Route("/openapi.json", _json(openapi()), methods=["GET"]),
    ]
    failures = (HTTPException, SrmgateError, ClientDisconnect)
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(failures, _failed))


async def _answer(backend: Backend, raw: bytes, role: str | None) -> Verdict | None:
    try:
        event = decode_event(raw)
    except InvalidEventError as error:
        return await backend.refuse(error, raw)
    if role and type(event) is Action:
        event = msgspec.structs.replace(event, role=role)
    return await backend.judge(event, len(raw))


async def _body_of(request: Request) -> bytes:
    # A page can send a form or plain text anywhere, but JSON only with the server's consent.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _JSON:
        raise HTTPException(415, f"send `Content-Type: {_JSON}`")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_EVENT_BYTES:
            raise HTTPException(413, f"the body is larger than {MAX_EVENT_BYTES >> 20} MiB")
    return bytes(body).removeprefix(b"\xef\xbb\xbf").lstrip()


def _batch_in(body: bytes) -> list[msgspec.Raw]:
    try:
        if not holds_too_much(body) and len(batch := _decode_batch(body)) <= MAX_BATCH:
            return batch
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidEventError(f"the batch is not a JSON array: {error}") from None
    raise HTTPException(413, f"a batch holds up to {MAX_BATCH:,} events and {MAX_VALUES:,} values")


async def _failed(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return Response(encode_json(Failure(error.detail)), error.status_code, error.headers, _JSON)
    return _json(Failure(str(error)), 400 if isinstance(error, InvalidEventError) else 503)


def _json(value: object, status: int = 200) -> Response:
    return Response(encode_json(value), status, media_type=_JSON)
