"""Tool calls as the gate counts them: one call may take several requests."""

import json
from hashlib import sha256

from srmgate.adapters.mcp.messages import CALL, Message, part
from srmgate.adapters.mcp.results import text_of
from srmgate.sdk.session import Session

_REMEMBERED = 1024
_TASK_READS = ("tasks/result", "tasks/get")


class Calls:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._resends: dict[str, str] = {}
        self._tasks: dict[str, str] = {}

    async def admit(self, request: Message) -> str | None:
        """The id of the call that the request makes or reads, if any. Raises unless it may go."""
        params = part(request, "params")
        if request["method"] in _TASK_READS:
            return self._tasks.get(str(params.get("taskId")), "unknown task")
        if request["method"] != CALL:
            return None
        if params.get("requestState") is not None or params.get("inputResponses") is not None:
            # Each `input_required` pays for one resend, so a verdict cannot be used again.
            resend = _digest(params, params.get("requestState"))
            if call_id := self._resends.pop(resend, None):
                return call_id
        return await self._session.acheck(params["name"], part(params, "arguments"))

    async def report(self, call_id: str, request: Message, answer: Message) -> None:
        """Tell the gate the answer. If this raises, the client must not see it."""
        result = part(answer, "result")
        if request["method"] == "tasks/get" and "result" in result:
            answer = result
        await self._session.aresult(call_id, text_of(answer))
        if request["method"] != CALL:
            return
        if result.get("resultType") == "input_required":
            _remember(
                self._resends, _digest(request["params"], result.get("requestState")), call_id
            )
        elif task_id := (part(result, "task") or result).get("taskId"):
            _remember(self._tasks, str(task_id), call_id)


def _digest(params: Message, state: object) -> str:
    call = [params["name"], part(params, "arguments"), state]
    return sha256(json.dumps(call, sort_keys=True).encode()).hexdigest()


def _remember(table: dict[str, str], key: str, call_id: str) -> None:
    table[key] = call_id
    if len(table) > _REMEMBERED:
        del table[next(iter(table))]
