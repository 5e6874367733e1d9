"""The console's pages, which anyone may load, and its API, which needs an operator's token."""

import asyncio
import time
from collections.abc import Callable
from sqlite3 import Connection
from typing import Any, TypeVar

import msgspec
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from srmgate.console import fleet_queries, queries
from srmgate.console.call_view import FULL_LENGTH, PREVIEW_LENGTH, EventView, view_of
from srmgate.console.command_log import pending_commands
from srmgate.console.database import read_snapshot
from srmgate.console.erasure import erasure_of_session
from srmgate.console.facts import LatestPolicy, read_facts
from srmgate.console.indexer import Indexer
from srmgate.console.mode import Mode
from srmgate.console.session_summary import SessionSummary
from srmgate.model.errors import SrmgateError
from srmgate.model.fleet import StopSwitch, StopSwitches
from srmgate.policy.reference import describe_reason
from srmgate.server.access import Access
from srmgate.server.always_allow import AllowRequest, AlwaysAllow
from srmgate.server.backends import Backend
from srmgate.server.bodies import json_response, read_json_body

Answer = TypeVar("Answer")

_MAX_TEXTS = 200
_STOPS_WAIT_SECONDS, _STOPS_FRESH_SECONDS, _STOPS_TIMEOUT_SECONDS = 2, 10, 60
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _StopSwitchCache:
    """On Kafka a reading goes through a whole topic, so the pages' refreshes share a recent one."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._reading: asyncio.Task[list[StopSwitch] | str] | None = None
        self._latest_ruling, self._fresh_until = 0, 0.0

    async def read(self, latest_ruling: int) -> queries.Page:
        """A change of `latest_ruling` shows that a switch may have been set or lifted."""
        is_stale = latest_ruling != self._latest_ruling or time.monotonic() > self._fresh_until
        if not self._reading or (is_stale and self._reading.done()):
            self._reading = asyncio.create_task(self._ask_gate())
            self._latest_ruling = latest_ruling
        reading = self._reading
        await asyncio.wait([reading], timeout=_STOPS_WAIT_SECONDS)
        found = reading.result() if reading.done() else "no answer has come yet"
        if isinstance(found, str):
            return {"stops": [], "stops_problem": found}
        active = StopSwitches(tuple(found)).active(int(time.time() * 1000))
        return {"stops": active, "stops_problem": None}

    async def _ask_gate(self) -> list[StopSwitch] | str:
        try:
            return await asyncio.wait_for(self._backend.stop_switches(), _STOPS_TIMEOUT_SECONDS)
        except (SrmgateError, TimeoutError) as error:
            return str(error) or "no answer came"
        finally:
            self._fresh_until = time.monotonic() + _STOPS_FRESH_SECONDS


class Console:
    def __init__(self, backend: Backend, access: Access, indexer: Indexer) -> None:
        self._backend, self._access, self._indexer = backend, access, indexer
        self._stops = _StopSwitchCache(backend)
        self._always_allow = AlwaysAllow(backend)
        self._own_policies = {backend.watch.policy.digest}

    def mount(self) -> Mount:
        views = (self.login, self.sessions, self.queue, self.session, self.rule, self.texts)
        others = (self.held, self.user, self.campaigns, self.campaign, self.stops)
        routes = [Route(f"/api/{view.__name__}", view) for view in (*views, *others)]
        routes.append(Route("/api/exception", self.exception))
        routes.append(Route("/api/allow", self.allow, methods=["POST"]))
        pages = Mount("/", StaticFiles(packages=[("srmgate.console", "static")], html=True))
        return Mount(
            "/console", routes=[*routes, pages], middleware=[Middleware(_with_security_headers)]
        )

    async def login(self, request: Request) -> Response:
        """What the login page needs. This is the only API route that takes no token."""
        self._access.check_host(request.headers)
        has_operators = self._access.has_operators()
        return json_response({"has_operators": has_operators, "problem": self._access.problem})

    async def sessions(self, request: Request) -> Response:
        search, status, sort = (
            request.query_params.get(name, "") for name in ("search", "status", "sort")
        )
        start = _number(request, "start") or 0
        return await self._page(request, queries.sessions, search, status, start, sort)

    async def queue(self, request: Request) -> Response:
        return await self._page(request, queries.queue, _number(request, "start") or 0)

    async def session(self, request: Request) -> Response:
        name, turn = request.query_params.get("id", ""), _number(request, "turn") or 0
        start = _number(request, "start")

        def query(index: Connection) -> queries.Page:
            campaigns = fleet_queries.campaigns_with(index, "session_id", name)
            about = {"campaigns": campaigns, "erasure": erasure_of_session(index, name)}
            return queries.session(index, name, start, turn) | about

        return await self._page(request, query)

    async def user(self, request: Request) -> Response:
        name, start = request.query_params.get("id", ""), _number(request, "start") or 0
        stops = await self._stop_switches(request)
        return await self._page(
            request, lambda index: fleet_queries.user(index, name, start) | stops
        )

    async def campaigns(self, request: Request) -> Response:
        return await self._page(request, fleet_queries.campaigns, _number(request, "start") or 0)

    async def campaign(self, request: Request) -> Response:
        name, start = request.query_params.get("id", ""), _number(request, "start") or 0
        return await self._page(request, fleet_queries.campaign, name, start)

    async def stops(self, request: Request) -> Response:
        stops = await self._stop_switches(request)
        return await self._page(request, lambda index: fleet_queries.stop_history(index) | stops)

    async def rule(self, request: Request) -> Response:
        reason = describe_reason(self._backend.watch.policy, request.query_params.get("code", ""))
        number = _number(request, "entry") or 0

        def query(index: Connection) -> queries.Page:
            added = fleet_queries.added_exceptions(index)
            return {"rule": reason, "entry": queries.entry(index, number), "added": added}

        return await self._page(request, query)

    async def texts(self, request: Request) -> Response:
        self._access.operator_of(request.headers)
        entries = list(map(_whole_number, request.query_params.getlist("entry")[:_MAX_TEXTS]))
        length = FULL_LENGTH if "whole" in request.query_params else PREVIEW_LENGTH
        views = await self._views(entries, length)
        return json_response({"texts": views, "gone": self._backend.text_is_gone})

    async def held(self, request: Request) -> Response:
        """One call that awaits review, for `srmgate approve`."""
        self._access.operator_of(request.headers)
        calls = await self._query_index(queries.held_calls, request.query_params.get("id", ""))
        turn = _number(request, "turn")
        if not (call := next((each for each in calls if each["turn"] == turn), None)):
            raise HTTPException(410, "the console knows of no such call that awaits review")
        if not (view := (await self._views([call["id"]], FULL_LENGTH)).get(call["id"])):
            raise HTTPException(410, self._backend.text_is_gone)
        return json_response(call | {"view": view})

    async def exception(self, request: Request) -> Response:
        self._access.operator_of(request.headers)
        number = _number(request, "entry") or 0
        view, entry = await self._allowable(number), await self._query_index(queries.entry, number)
        session_id = entry["session_id"] if entry else None
        return json_response(await self._always_allow.preview(view, session_id))

    async def allow(self, request: Request) -> Response:
        operator = self._access.operator_of(request.headers)
        try:
            asked = msgspec.json.decode(await read_json_body(request), type=AllowRequest)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise HTTPException(400, f"the request is invalid: {error}") from None
        view = await self._allowable(_whole_number(str(asked.entry)))
        await self._always_allow.write(view, asked, operator)
        return json_response({})

    async def _allowable(self, entry: int) -> EventView:
        """The server builds the exception from the held call, so a request cannot widen it."""
        if not (view := (await self._views([entry], FULL_LENGTH)).get(entry)):
            raise HTTPException(410, self._backend.text_is_gone)
        if not view.exception:
            raise HTTPException(409, "no exception can name this call alone")
        return view

    async def _stop_switches(self, request: Request) -> queries.Page:
        """They come from the gate and not from the index, which may be behind."""
        self._access.operator_of(request.headers)
        return await self._stops.read(await self._query_index(fleet_queries.latest_target_ruling))

    async def _views(self, entries: list[int], length: int) -> dict[int, EventView | None]:
        places, policy = (
            await self._query_index(queries.places, entries),
            self._backend.watch.policy,
        )
        views: dict[int, EventView | None] = {}
        async for place, raw in self._backend.texts(places):
            for entry in places[place]:
                views[entry.id] = await asyncio.to_thread(
                    view_of, policy, raw, entry.digest, length, entry.held_for
                )
        return views

    async def _page(
        self, request: Request, query: Callable[..., queries.Page], *arguments: Any
    ) -> Response:
        operator, since = self._access.operator_of(request.headers), _number(request, "since")
        now_ms = int(time.time() * 1000)

        def read(index: Connection) -> queries.Page:
            page, facts = query(index, *arguments), read_facts(index)
            mode = self._mode(facts.latest_policy)
            for shown in (page.get("session"), *page.get("items", ())):
                if isinstance(shown, SessionSummary):
                    shown.observed = mode.observes(shown)
            return (page | queries.counts(index)) | {
                "news": queries.news(index, since),
                "pending": pending_commands(index),
                "mode": mode.summary(),
                "lost_at": facts.lost_at,
                "trimmed_to": facts.trimmed_to,
            }

        # The problem is read before the query. Otherwise an index that was restored in between
        # would be shown as empty, with no warning.
        about = {"operator": operator, "problem": self._indexer.problem, "time": now_ms}
        return json_response(await self._query_index(read) | about)

    def _mode(self, latest: LatestPolicy) -> Mode:
        """Workers that have judged by this server's policy file are taken to follow its edits."""
        policy = self._backend.watch.policy
        self._own_policies.add(policy.digest)
        is_known = not self._indexer.config.brokers or latest.digest in self._own_policies
        return Mode(policy if is_known else None, latest)

    async def _query_index(self, query: Callable[..., Answer], *arguments: Any) -> Answer:
        def read() -> Answer:
            with read_snapshot(self._indexer.config.path) as index:
                return query(index, *arguments)

        return await asyncio.to_thread(read)


def _number(request: Request, name: str) -> int | None:
    return _whole_number(text) if (text := request.query_params.get(name)) else None


def _whole_number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 16):
        raise HTTPException(400, "`start`, `turn`, `entry` and `since` are whole numbers")
    return int(text)


def _with_security_headers(app: ASGIApp) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return answer
