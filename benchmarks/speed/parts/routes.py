"""The server's routes for LiteLLM and for OTLP traces, as their callers see them."""

import re
import socket
import time
from collections.abc import Iterator
from itertools import islice
from statistics import median

import orjson
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from benchmarks.speed.bench import Bench, BenchmarkError
from benchmarks.speed.corpus import Event, answered_calls, joined
from benchmarks.speed.http_client import OUR_SERVER, exchange, serving
from benchmarks.speed.log_formats import chat_message, otlp_export
from benchmarks.speed.processes import TIMEOUT_SECONDS
from benchmarks.speed.programs.stopwatch import CANARY
from benchmarks.speed.report import LINEAR, Sample
from srmgate.server.litellm import PATH

_DECISIONS = re.compile(rb"^srmgate_decisions_total\S* (\S+)", re.MULTILINE)


def measure(bench: Bench) -> Iterator[Sample]:
    for route in (_litellm, _otlp):
        with serving(bench, OUR_SERVER) as connection:
            yield route(bench, connection)


def _litellm(bench: Bench, connection: socket.socket) -> Sample:
    """One conversation, whose whole history comes again with each request to the model."""
    history, millis = [{"role": "user", "content": "Fix the failing test."}], []
    calls = islice(answered_calls(joined(bench.corpus.coding)), 220)
    for number, call in enumerate(calls):
        action, result = (event | {"call_id": f"c{number}"} for event in call)
        millis.append(_model_call(connection, history, action)[0] * 1000)
        history += [chat_message(action), chat_message(result)]
    if b"is blocked" not in _model_call(connection, history, CANARY)[1]:
        raise BenchmarkError("The LiteLLM route allowed `rm -rf /`, so it is not judging.")
    what, long, short = "LiteLLM, a model's call after 200 tool calls", millis[180:], millis[10:30]
    return Sample(what, "ms", median(long), "after 20", median(short), LINEAR)


def _model_call(
    connection: socket.socket, history: list[Event], action: Event
) -> tuple[float, bytes]:
    """The seconds for both of LiteLLM's posts, and the answer to the second."""
    key = {"user_api_key_user_id": "ana", "user_api_key_team_alias": "coding"}
    tools = [{"type": "function", "function": {"name": action["tool"]}}]
    request = {"input_type": "request", "structured_messages": history, "tools": tools}
    reply = {"input_type": "response", "tool_calls": chat_message(action)["tool_calls"]}
    shared = {"litellm_call_id": action["call_id"], "request_data": key}
    (first, _), (second, answer) = (
        exchange(connection, f"POST {PATH}", orjson.dumps(shared | post))
        for post in (request, reply)
    )
    return first + second, answer


def _otlp(bench: Bench, connection: socket.socket) -> Sample:
    calls, sizes = answered_calls(joined(bench.corpus.business)), [50, *[50, 500] * 5]
    exports = [ParseDict(otlp_export(islice(calls, size)), TracesData()) for size in sizes]
    # The first export starts a helper process.
    _, *seconds = (
        exchange(connection, "POST /v1/traces", body, "application/x-protobuf")[0]
        for body in map(TracesData.SerializeToString, exports)
    )
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while sum(map(float, _DECISIONS.findall(exchange(connection, "GET /metrics")[1]))) < sum(sizes):
        if time.monotonic() > deadline:
            raise BenchmarkError("The OTLP route did not judge every span.")
        time.sleep(0.5)
    small, large = (median(seconds[start::2]) * 1000 for start in (0, 1))
    return Sample("OTLP, taking in an export of 500 spans", "ms", large, "50 spans", small, LINEAR)
