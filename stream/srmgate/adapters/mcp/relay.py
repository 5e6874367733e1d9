"""What passes between client and server, and what is answered in their place."""

import logging

from srmgate.adapters.mcp import messages
from srmgate.adapters.mcp.calls import Calls
from srmgate.adapters.mcp.messages import Message, RequestId, UnreadableError
from srmgate.adapters.mcp.server import Deliver, Server
from srmgate.sdk.session import RefusedError, Session

_log = logging.getLogger(__name__)

_UNJUDGED = "This call did not run: the gate that judges tool calls gave no answer. Tell the user."
_WITHHELD = "The server answered, so a call may have run, but the answer is withheld: {}."


class Relay:
    def __init__(self, session: Session, server: Server, to_client: Deliver) -> None:
        self._calls, self._server, self._to_client = Calls(session), server, to_client
        self._waiting: dict[RequestId, tuple[Message, str | None]] = {}

    async def from_client(self, line: bytes) -> None:
        """Await one at a time, so that calls are judged, and sent, in the client's order."""
        if not line.strip():
            return
        try:
            message = messages.decode(line)
            is_request = "method" in message and message.get("id") is not None
            if is_request and message["id"] in self._waiting:
                # Its answer could not be told from the other's, which may be a tool's result.
                await self._reject(None, "its `id` is already in use")
                return
        except UnreadableError as error:
            await self._reject(messages.id_shown_by(line), str(error))
            return
        if is_request and not await self._admit(message):
            return
        if message.get("method") == messages.CANCELLED:
            cancelled = messages.part(message, "params").get("requestId", "")
            if messages.is_id(cancelled):
                self._waiting.pop(cancelled, None)
        await self._server.send(messages.one_line(line), message)

    async def from_server(self, line: bytes) -> None:
        if not line.strip():
            return
        try:
            message = messages.decode(line)
        except UnreadableError as error:
            _log.warning("dropped a line from the server: %s", error)
            if (shown := messages.id_shown_by(line)) in self._waiting:
                await self._fail(self._waiting.pop(shown)[0], _WITHHELD.format(error))
            return
        if "method" in message or await self._report(message):
            await self._to_client(messages.one_line(line))

    async def abandon(self) -> None:
        """Answer each request that the server never will."""
        while self._waiting:
            request, _ = self._waiting.popitem()[1]
            await self._fail(request, "The server ended before it answered. A call may have run.")

    async def _admit(self, request: Message) -> bool:
        try:
            self._waiting[request["id"]] = request, await self._calls.admit(request)
        except RefusedError as refused:
            tool = request["params"]["name"]
            codes = ", ".join(reason.code for reason in refused.verdict.reasons)
            _log.warning("%s of %.80r: %s", refused.verdict.decision, tool, codes)
            await self._fail(request, str(refused))
        except Exception as error:
            _log.error("%s", error)
            await self._fail(request, _UNJUDGED)
        else:
            return True
        return False

    async def _report(self, answer: Message) -> bool:
        # Clients take "1" for 1, so an answer that matches nothing here could still reach a model.
        if answer.get("id") not in self._waiting:
            _log.warning("dropped an answer that no request is waiting for")
            return False
        request, call_id = self._waiting.pop(answer["id"])
        try:
            if call_id:
                await self._calls.report(call_id, request, answer)
        except Exception as error:
            _log.error("%s", error)
            await self._fail(request, _WITHHELD.format("the gate could not be told of it"))
            return False
        return True

    async def _reject(self, request_id: RequestId | None, cause: str) -> None:
        _log.warning("dropped a line from the client: %s", cause)
        text = f"this message was not relayed: {cause}"
        await self._to_client(messages.failure(request_id, messages.INVALID_REQUEST, text))

    async def _fail(self, request: Message, text: str) -> None:
        if request["method"] == messages.CALL:
            await self._to_client(messages.tool_error(request["id"], text))
        else:
            await self._to_client(messages.failure(request["id"], messages.INTERNAL_ERROR, text))
