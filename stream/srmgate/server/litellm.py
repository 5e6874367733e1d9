"""The server as a guardrail of a LiteLLM gateway, through LiteLLM's Generic Guardrail API.

LiteLLM posts twice for each call to a model: the request, with the history and the tools, and then
the reply, with the tool calls. The request is kept until its reply comes, and both are read then.
"""

import asyncio
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from srmgate.importers.messages import Fields, read_message
from srmgate.model.codec import MAX_VALUES, encode_event, encode_json, has_too_many_values
from srmgate.model.errors import InvalidEventError, SrmgateError
from srmgate.model.events import Action, Event, Result, ToolSpec, UserMessage
from srmgate.model.verdict import Verdict
from srmgate.sdk.json_values import scoped_id
from srmgate.sdk.reviews import default_wait
from srmgate.sdk.session import RefusedError, Session, main_reasons
from srmgate.server.access import Access
from srmgate.server.api_routes import judge_event
from srmgate.server.backends import Backend
from srmgate.server.bodies import json_response, read_json_body
from srmgate.server.capacity import Capacity, Reservation
from srmgate.text.redaction import redact

T = TypeVar("T")

PATH = "/beta/litellm_basic_guardrail_api"
MAX_KEPT_BYTES = 256 * 1024 * 1024

_THREADS = 1024
_ANSWER_SECONDS = 120
# LiteLLM takes its trace id from one of these headers. Without one it is new for each request.
_SESSION_HEADERS = ("session-id", "thread-id", "x-litellm-trace-id")
# Claude Code and Codex send these with the requests of a sub-agent, whose task a model wrote.
_SUB_AGENT_HEADERS = ("x-claude-code-agent-id", "x-openai-subagent")
# The agent runs these tools itself, and LiteLLM leaves their calls out of what it posts.
_UNSEEN_TOOL_TYPES = ("apply_patch", "computer", "computer_use_preview", "custom")
_NO_REQUEST = (
    "srmgate has the model's reply, but not its request, and so cannot judge it. Try again. If "
    "this lasts: the guardrail needs `mode: [pre_call, post_call]` and "
    "`streaming_buffer_until_moderated: true`, both posts must reach the same server, and the "
    "request must contain some text"
)


class CallerKey(Struct, rename=lambda name: f"user_api_key_{name}"):
    """What the gateway knows of the caller's key. The caller cannot set any of these."""

    hash: str | None = None
    user_id: str | None = None
    team_alias: str | None = None


class OfferedTool(Struct):
    type: str | None = None


class GuardrailPost(Struct):
    """The fields that both of LiteLLM's posts have. Messages and tool calls are decoded later."""

    input_type: Literal["request", "response"]
    litellm_call_id: str
    request_data: CallerKey
    tools: list[OfferedTool] | None = None


class _ModelRequest(Struct):
    litellm_trace_id: str | None = None
    request_headers: dict[str, str] | None = None
    structured_messages: list[Fields] | None = None
    tools: list[Fields] | None = None

    def has_header(self, endings: tuple[str, ...]) -> bool:
        return any(name.lower().endswith(endings) for name in self.request_headers or ())


class _Function(Struct):
    name: str
    arguments: str | None = None


class _ToolCall(Struct):
    function: _Function
    id: str | None = None


class _ModelReply(Struct):
    tool_calls: list[_ToolCall] | None = None


class GuardrailAnswer(Struct, omit_defaults=True):
    """With `BLOCKED`, the gateway refuses the request or withholds the reply."""

    action: Literal["NONE", "BLOCKED"]
    blocked_reason: str | None = None


class Guardrail:
    def __init__(self, backend: Backend, access: Access, capacity: Capacity) -> None:
        self._gate, self._access, self._capacity = _BackendClient(backend), access, capacity
        self._backend, self._wait = backend, default_wait()
        self._requests: dict[tuple[str | None, str], bytes] = {}
        self._kept_bytes = 0
        # A reply may wait for an operator, and must not use up the event loop's few threads.
        self._threads = ThreadPoolExecutor(_THREADS, "srmgate-guardrail")

    def route(self) -> Route:
        return Route(PATH, self._post, methods=["POST"])

    def stop_waiting(self) -> None:
        """Fail each reply that waits for an operator, before a shutdown."""
        self._gate.is_stopping = True

    async def _post(self, request: Request) -> Response:
        headers = request.headers.mutablecopy()
        if token := headers.get("x-api-key"):  # This is how LiteLLM sends its `api_key`.
            headers["authorization"] = f"Bearer {token}"
        role = self._access.role_of(headers)
        with Reservation(self._capacity, waits=self._wait > 0) as reservation:
            body = await read_json_body(request, reservation.grow_to)
            refusal = await self._check_post(body, role)
        return json_response(GuardrailAnswer("BLOCKED" if refusal else "NONE", refusal))

    async def _check_post(self, body: bytes, role: str | None) -> str | None:
        """Why the gateway must refuse the request or withhold the reply, if it must."""
        post = _decode(body, GuardrailPost)
        role = role or post.request_data.team_alias
        # A caller can choose the call id, so it finds only the requests made with the same key.
        name = post.request_data.hash, post.litellm_call_id
        kept = self._requests.pop(name, b"")
        self._kept_bytes -= len(kept)
        if post.input_type == "request":
            unseen = [each.type for each in post.tools or () if each.type in _UNSEEN_TOOL_TYPES]
            if unseen and not self._backend.watch.policy.profile(role).observes:
                return (
                    f"srmgate cannot judge a tool of type `{unseen[0]}`, because LiteLLM does not "
                    "show it the calls. Make it a function tool"
                )
            self._requests[name] = body
            self._kept_bytes += len(body)
            while self._kept_bytes > MAX_KEPT_BYTES:  # A call that fails leaves its request here.
                self._kept_bytes -= len(self._requests.pop(next(iter(self._requests))))
            return None
        judging = self._threads.submit(self._judge, kept, body, post.request_data, role)
        return await asyncio.wrap_future(judging)

    def _judge(self, kept: bytes, reply: bytes, key: CallerKey, role: str | None) -> str | None:
        if has_too_many_values(kept) or has_too_many_values(reply):
            raise InvalidEventError(f"the post holds more than {MAX_VALUES:,} values", "too_large")
        calls = _decode(reply, _ModelReply).tool_calls or []
        if not kept:
            return _NO_REQUEST if calls else None
        request = _decode(kept, _ModelRequest)
        # An agent also uses the model for chores, such as to summarise a page that it has fetched.
        # Those requests offer no tools, and their text in the user's role is not the user's.
        if not calls and not request.tools:
            return None
        user_id = key.user_id or (key.hash and f"key-{_digest(key.hash)}")
        events = list(_history(request.structured_messages or [], user_id))
        if request.has_header(_SUB_AGENT_HEADERS):
            events = [each for each in events if not isinstance(each, UserMessage)]
        if (conversation := _conversation_id(request, events, calls)) is None:
            return None  # No tool was called so far. The history will come again when one is.
        session = Session(
            scoped_id("litellm", user_id or "", conversation),
            user_id=user_id,
            role=role,
            wait=self._wait,
            gate=self._gate,
            history=lambda: events,
        )
        for event in _since_last_call(events):
            self._gate.submit(msgspec.structs.replace(event, session_id=session.id))
        # All calls are judged, so that an operator sees at once each one that needs approval.
        refusals = [_refusal(session, call, request.tools or []) for call in calls]
        return " ".join(filter(None, refusals)) or None


class _BackendClient:
    """The server's backend as a `Client`, for threads other than the event loop's."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._loop = backend, asyncio.get_running_loop()
        self.is_stopping = False

    def submit(self, event: Event | Mapping[str, Any], *, wait: float = 0) -> Verdict | None:
        if wait and self.is_stopping:
            raise SrmgateError("the server is stopping, and no operator has approved the call")
        judging = judge_event(self._backend, encode_event(event), None, wait)
        # The loop may stop first, and this thread must not keep the process from ending.
        return asyncio.run_coroutine_threadsafe(judging, self._loop).result(wait + _ANSWER_SECONDS)

    def close(self) -> None:
        """The server closes its backend itself."""


def _refusal(session: Session, call: _ToolCall, tools: list[Fields]) -> str | None:
    name = call.function.name
    functions = (each.get("function") for each in tools)
    spec = next((f for f in functions if isinstance(f, dict) and f.get("name") == name), {})
    try:
        session.check(name, _arguments(call.function.arguments), call_id=call.id, tool_spec=spec)
    except RefusedError as refused:
        verdict = refused.verdict
        held = "needs an operator's approval" if verdict.decision == "review" else "is blocked"
        return (
            f"srmgate withheld the model's reply: its call to {redact(name, 120)} {held}. "
            f"{main_reasons(verdict)} (Session {session.id}, turn {verdict.turn}.)"
        )
    return None


def _arguments(given: Any) -> Any:
    """LiteLLM puts the free text of a custom tool's call where JSON arguments go.

    A JSON string is not taken for such text, since an agent might decode it twice.
    """
    is_free_text = isinstance(given, str) and given.lstrip()[:1] not in ("", "{", '"')
    return {"input": given} if is_free_text else given or {}


def _history(messages: list[Fields], user_id: str | None) -> Iterator[Event]:
    shared, follows_a_result = {"user_id": user_id}, False
    for number, message in enumerate(messages):
        role = message.get("role")
        for event in read_message(_with_json_arguments(message), str(number), shared):
            match event:
                case InvalidEventError() if role == "assistant":
                    pass
                case InvalidEventError():
                    yield Result(call_id="message", unread=True, user_id=user_id)
                # Text beside a result may be more of the tool's output.
                case UserMessage() if follows_a_result:
                    yield Result(call_id="message", text=event.text, user_id=user_id)
                case Action():
                    yield msgspec.structs.replace(event, tool_spec=ToolSpec())
                case _:
                    yield event
        follows_a_result = role in ("tool", "function") or (
            follows_a_result and role != "assistant"
        )


def _with_json_arguments(message: Fields) -> Fields:
    calls = message.get("tool_calls")
    for call in calls if isinstance(calls, list) else ():
        match call:
            case {"function": {"arguments": given} as function}:
                function["arguments"] = _arguments(given)
    return message


def _conversation_id(
    request: _ModelRequest, events: list[Event], calls: list[_ToolCall]
) -> str | None:
    """The caller's own id, or else one made from the first message and the first call's id.

    Each later request repeats both. The message alone would join all runs of a recurring task.
    """
    if request.has_header(_SESSION_HEADERS) and request.litellm_trace_id:
        return request.litellm_trace_id
    earlier = (each.call_id for each in events if not isinstance(each, UserMessage))
    # An attached file or a relayed message is a result too, but it has no call's id.
    call_ids = [id for id in earlier if id not in (None, "message")] + [call.id for call in calls]
    opening = next((each.text for each in events[:1] if isinstance(each, UserMessage)), None)
    return _digest([opening, call_ids[0]]) if call_ids else None


def _since_last_call(events: list[Event]) -> Iterator[Event]:
    """What the gate may not have been sent yet, with ids by which it knows a repeat."""
    start = max((n + 1 for n, each in enumerate(events) if isinstance(each, Action)), default=0)
    last_call = events[start - 1] if start else None
    for number, event in enumerate(events[start:]):
        yield msgspec.structs.replace(event, event_id=_digest([last_call, number]))


def _digest(value: object) -> str:
    return sha256(encode_json(value)).hexdigest()[:24]


def _decode(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidEventError(f"not a post of LiteLLM's Generic Guardrail API: {error}") from None
