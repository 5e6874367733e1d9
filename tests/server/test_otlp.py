import asyncio
import gzip
import json
import time
from http.client import HTTPConnection

from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace.export import SpanExportResult

from srmgate.importers.spans import read_spans
from srmgate.model.errors import ServerError
from srmgate.model.events import Action, Result, UserMessage
from srmgate.sdk.metrics import Metrics
from srmgate.server import otlp
from tests.adapters import test_pydantic_ai
from tests.adapters.recording import INJECTION, LIST, READ, REQUEST, SEND, WRECK
from tests.importers.tracing import agent_run, as_json, as_protobuf
from tests.server.server import Server
from tests.test_docs import blocks

PROTOBUF = "application/x-protobuf"
INJECTED = (*READ, INJECTION), (*SEND, "sent")


def run_of(session_id, *steps):
    return agent_run(REQUEST, steps, **{"gen_ai.conversation.id": session_id})


def export(server, spans, **options):
    exporter = OTLPSpanExporter(f"{server.url}/v1/traces", **options)
    return exporter.export(spans) is SpanExportResult.SUCCESS


def alerts_in(folder):
    path = folder / "alerts.jsonl"
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def titles(folder):
    return {
        each["unmapped"]["session_id"]: each["finding_info"]["title"] for each in alerts_in(folder)
    }


def test_the_pages_example_raises_the_alert_that_the_page_shows(tmp_path):
    (code,), (shown,) = (blocks("docs/http.md#opentelemetry", each) for each in ("python", "text"))
    with Server(tmp_path) as server:
        code = code.replace("http://localhost:8080", server.url)
        exec(code, {"model": test_pydantic_ai.scripted([WRECK])})
        while not titles(tmp_path):
            time.sleep(0.2)
    assert list(titles(tmp_path).values()) == [shown.strip()]


def test_spans_in_any_order_and_encoding_are_judged_once_and_before_a_stop(tmp_path):
    with Server(tmp_path) as server:
        for span in run_of("reversed", *INJECTED)[::-1] * 2:
            assert export(server, [span])
        assert export(server, run_of("gzip", *INJECTED), compression=Compression.Gzip)
        assert server.post(as_json(run_of("json", *INJECTED)).encode(), "/v1/traces") == (200, {})
        assert export(server, run_of("no-root", *INJECTED, (*LIST, "ok")))
        read, send = (run_of("two-traces", step) for step in INJECTED)
        assert export(server, send)
        assert export(server, read)
        assert export(server, run_of("harmless", (*LIST, "ok")))
    names = "reversed", "gzip", "json", "no-root", "two-traces"
    assert titles(tmp_path).keys() == {f"otel/{name}" for name in names}
    assert len(alerts_in(tmp_path)) == len(names)
    assert all(
        each.startswith("Would hold send_email at turn 2") for each in titles(tmp_path).values()
    )


def test_a_span_with_hostile_content_does_not_cost_the_rest_of_its_export(tmp_path):
    deep = [json.loads('{"a":' * 100 + "1" + "}" * 100), json.loads("[" * 700 + "]" * 700)]
    parts = [{"type": "tool_call_response", "response": deep[1]}]
    odd = agent_run("\ud83d", [("a", deep[0], "ok"), ("b", deep[1], "ok"), ("c" * 9999, {}, "ok")])
    odd += agent_run("", [], **{"gen_ai.input.messages": json.dumps([{"parts": parts}])})
    odd += run_of("x" * 9999, (*LIST, "ok"))
    with Server(tmp_path) as server:
        assert export(server, odd + run_of("s", *INJECTED))
    assert "otel/s" in titles(tmp_path)
    assert "ERROR" not in server.log


def test_spans_outlast_a_gate_that_is_down():
    class Backend:
        metrics, judged, failures = Metrics(), [], [ServerError("down"), KeyError("fault")]

        async def judge(self, event, raw, wait):
            if isinstance(event, Action) and self.failures:
                raise self.failures.pop(0)
            self.judged.append(type(event))

    async def receive():
        receiver = otlp.TraceReceiver(Backend(), None, None)
        buffered(receiver._buffer, run_of("s", *INJECTED), now=0)
        await receiver._judge_due(100)
        assert Backend.judged == [UserMessage]
        await receiver._judge_due(101)

    asyncio.run(receive())
    assert Backend.judged == [UserMessage, Result, Action, Result], "only the fault's call is lost"


def test_a_trace_does_not_touch_the_gated_session_of_the_same_id(tmp_path):
    with Server(tmp_path) as server:
        assert export(server, run_of("s", *[(*WRECK, "ok")] * 5))
    with Server(tmp_path) as server:
        action = {"type": "action", "tool": LIST[0], "arguments": LIST[1]}
        turns = [server.post(action | {"session_id": id})[1]["turn"] for id in ("s", "otel/s")]
    assert turns == [1, 6]


def test_a_token_is_needed_and_sets_the_role(tmp_path):
    (tmp_path / "tokens").write_text(f"{'a' * 16} support\n")
    spans = agent_run(REQUEST, [(*WRECK, "ok")], **{"srmgate.role": "devops"})
    with Server(tmp_path, f"--tokens={tmp_path / 'tokens'}") as server:
        assert not export(server, spans)
        assert export(server, spans, headers={"Authorization": f"Bearer {'a' * 16}"})
    assert [each["unmapped"]["role"] for each in alerts_in(tmp_path)] == ["support"]


def test_an_export_that_cannot_be_read_is_refused_with_its_cause(tmp_path):
    gzipped = {"Content_Encoding": "gzip"}
    one = as_protobuf(run_of("s")[-1:])
    cases = [
        (b"\xff\xff", {"Content_Type": PROTOBUF}, 400, "in protobuf"),
        (one * (otlp.MAX_SPANS + 1), {"Content_Type": PROTOBUF}, 400, "at most 20,000 spans"),
        (b"{", {}, 400, "not valid JSON"),
        (b'{"resourceSpans": 1}', {}, 400, "$.resourceSpans"),
        (b"{}", gzipped, 400, "not gzip"),
        (gzip.compress(b"{}")[:-4], gzipped, 400, "not gzip"),
        (gzip.compress(b" " * (17 << 20)), gzipped, 400, "more than 16 MiB"),
        (b"{}", {"Content_Encoding": "zstd"}, 415, "gzip"),
        (b"{}", {"Content_Type": "text/plain"}, 415, PROTOBUF),
    ]
    with Server(tmp_path) as server:
        for body, headers, status, cause in cases:
            answer = server.post(body, "/v1/traces", **headers)
            assert (answer[0], cause in answer[1]["error"]) == (status, True), answer


def test_a_full_server_tells_the_exporter_to_try_again(tmp_path):
    with Server(tmp_path) as server:
        statuses = []
        for number in range(6):
            spans = run_of(f"s{number}", (*READ, " " * (15 << 20)))[:-1]  # With no root, it waits.
            connection = HTTPConnection("127.0.0.1", server.port)
            connection.request("POST", "/v1/traces", as_protobuf(spans), {"Content-Type": PROTOBUF})
            statuses.append(connection.getresponse().status)
            connection.close()
        server.process.kill()
    assert statuses == [200] * 5 + [503]


def buffered(buffer, spans, now):
    for span in read_spans(json.loads(as_json(spans))):
        buffer.add(span, 1, now)


def test_a_trace_waits_for_its_root_and_for_stragglers_but_not_for_ever():
    buffer, whole, rootless = otlp.TraceBuffer(), run_of("a", *INJECTED), run_of("b", *INJECTED)
    buffered(buffer, whole[1:] + rootless[:-1], now=0)
    buffered(buffer, whole[:1], now=5)
    assert buffer.take_due(10) == []
    assert [len(trace.take_events()) for trace in buffer.take_due(11)] == [5]
    assert buffer.take_due(29) == []
    (trace,) = buffer.take_due(30)
    assert (len(trace.take_events()), buffer.size) == (5, 0)
    buffered(buffer, whole + rootless, now=40)
    assert buffer.take_due(100) == []
    assert trace.session_id == trace.id, "its calls stay in the session that they were judged in"


def test_an_earlier_trace_of_the_session_is_judged_with_a_later_one_that_came_first():
    buffer = otlp.TraceBuffer()
    first, second, third = (run_of("s", (*LIST, "ok")) for _ in range(3))
    buffered(buffer, second, now=0)
    buffered(buffer, first + third, now=5)
    assert [len(buffer.take_due(now)) for now in (6, 11)] == [2, 1]


def test_a_front_passes_the_calls_to_the_workers(running, tmp_path):
    options = f"--brokers={running.brokers}", f"--topic-prefix={running.prefix}"
    with Server(tmp_path, *options) as front:
        assert export(front, run_of("over-kafka", *INJECTED))
    verdicts = running.values(running.topics.verdicts)
    ours = [each for each in verdicts if each["session_id"] == "otel/over-kafka"]
    assert [(each["decision"], each["would"]) for each in ours] == [
        ("allow", "allow"),
        ("allow", "review"),
    ]
