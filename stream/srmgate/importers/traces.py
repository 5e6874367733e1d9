"""Turn the spans of a trace into events, in the order in which things happened.

One call can show up three times: in the output of the model that asked for it, in its tool's own
span, and with its result in the model's next input. Any of them may be missing, and each is
exported only when its span ends. The call and its result must each become one event.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from heapq import merge
from typing import NamedTuple

from srmgate.importers.lines import Line
from srmgate.importers.messages import EventOrError, Fields
from srmgate.importers.parsed_json import InvalidJsonError, ParsedJson
from srmgate.importers.spans import Call, Span, is_export, read_spans
from srmgate.model.codec import to_event
from srmgate.model.errors import InvalidEventError
from srmgate.sdk.json_values import to_tool_spec

_MAX_SPAN_IDS = 4096
_MAX_CALLS = 64
_NO_CONTENT = (
    "No event was found: no span has a tool call or a message, in GenAI or OpenInference attributes"
)


class TimedEvent(NamedTuple):
    nanoseconds: int
    span_id: str
    fields: Fields


class _KnownCall:
    """A call that has become an action."""

    def __init__(self, call: Call, event_id: str, start: int, *, was_requested: bool) -> None:
        self.id, self.tool, self.arguments = call.id, call.tool, hash(repr(call.arguments))
        self.event_id, self.start = event_id, start
        self.was_requested, self.has_run = was_requested, not was_requested
        self.has_output = False


class Trace:
    """Collects one trace's spans. `take_events` may be called again when more have come."""

    def __init__(self, id: str) -> None:
        self.id = id
        self.has_root = False
        self.waiting: list[Span] = []
        self._span_ids: dict[str, None] = {}
        self._calls: deque[_KnownCall] = deque(maxlen=_MAX_CALLS)
        self._names: dict[str, tuple[int, str]] = {}

    @property
    def session_id(self) -> str:
        return self._names.get("session_id", (0, self.id))[1]

    def add(self, span: Span) -> bool:
        """Whether the span is new, and has content that waits for `take_events`."""
        self.has_root |= span.is_root
        # The outermost span starts first. So a sub-agent, with an id of its own, joins its parent.
        for name in ("session_id", "user_id", "role"):
            if value := getattr(span, name):
                self._names[name] = min((span.start, value), self._names.get(name, (2**64, "")))
        if not span.has_content or span.id in self._span_ids:
            return False
        self._span_ids[span.id] = None
        if len(self._span_ids) > _MAX_SPAN_IDS:
            del self._span_ids[next(iter(self._span_ids))]
        self.waiting.append(span)
        return True

    def take_events(self) -> list[TimedEvent]:
        # Once it has events, a trace keeps its session, whatever a late span says.
        self._names["session_id"] = -1, self.session_id
        shared = {name: value for name, (_, value) in self._names.items()}
        spans, self.waiting = sorted(self.waiting, key=lambda span: (span.start, span.id)), []
        # A model's span may not list the tools, and a tool's own span describes it.
        described = {span.ran.tool: span.ran.description for span in spans if span.ran}
        events = []
        for span in spans:
            for at, fields in (
                self._read_tool(span, span.ran) if span.ran else self._read_model(span)
            ):
                if fields["type"] == "action":
                    description = fields.pop("description") or described.get(fields["tool"])
                    fields["tool_spec"] = to_tool_spec({"description": description})
                fields |= shared | {"agent_id": span.agent_id, "time": at / 1e9}
                events.append(TimedEvent(at, span.id, fields))
        return sorted(events, key=lambda event: event.nanoseconds)

    def _read_model(self, span: Span) -> Iterator[tuple[int, Fields]]:
        """All at the span's start, because some hosts run the tools before they end the span."""
        for call_id, text in span.results:
            calls = (each for each in self._calls if each.id == call_id and each.start < span.start)
            known = max(calls, key=lambda each: each.start, default=None)
            if not (known and known.has_output):
                yield span.start, _result(known.event_id if known else call_id, text)
        # After a call, text in the user's role may be a tool's output or a sub-agent's task.
        if not span.results and not any(each.start < span.start for each in self._calls):
            for number, text in enumerate(span.user_texts):
                event_id = f"{self.id}.message-{number}"
                yield span.start, {"type": "user_message", "event_id": event_id, "text": text}
        for number, call in enumerate(span.requested):
            # Its tool's span may have arrived first.
            ran = (each for each in self._calls if not each.was_requested)
            if known := _same_call(call, (each for each in ran if each.start >= span.start)):
                known.id, known.was_requested = call.id, True
            else:
                yield span.start, self._action(call, f"{span.id}.{number}", span.start, True)

    def _read_tool(self, span: Span, call: Call) -> Iterator[tuple[int, Fields]]:
        if (known := _same_call(call, (each for each in self._calls if not each.has_run))) is None:
            yield span.start, self._action(call, span.id, span.start, False)
            known = self._calls[-1]
        known.has_run = True
        if span.output is not None:
            known.has_output = True
            yield span.end, _result(known.event_id, span.output)

    def _action(self, call: Call, event_id: str, start: int, was_requested: bool) -> Fields:
        self._calls.append(_KnownCall(call, event_id, start, was_requested=was_requested))
        return {
            "type": "action",
            "event_id": event_id,
            "call_id": event_id,
            "tool": call.tool,
            "arguments": call.arguments,
            "description": call.description,
        }


def _same_call(call: Call, candidates: Iterable[_KnownCall]) -> _KnownCall | None:
    """Some hosts give a tool's span no call id or another one, and some reformat its arguments."""
    arguments = hash(repr(call.arguments))
    return max(
        (each for each in candidates if each.tool == call.tool),
        key=lambda each: (each.id == call.id, each.arguments == arguments, each.start),
        default=None,
    )


def _result(call_id: str | None, text: str) -> Fields:
    """A retried request to the model repeats its results, which the gate knows by this id."""
    return {"type": "result", "event_id": f"{call_id}.result", "call_id": call_id, "text": text}


def read_traces(lines: Iterable[Line]) -> Iterator[tuple[int, EventOrError]]:
    """The events of a file of OTLP exports, each with its span's line. Reads all lines first."""
    traces: dict[str, Trace] = {}
    line_of: dict[str, int] = {}
    for line in lines:
        try:
            spans = _spans_on(line)
        except (InvalidJsonError, InvalidEventError) as error:
            yield getattr(error, "line", line[0]), InvalidEventError(str(error))
            continue
        for span in spans:
            if span.trace_id not in traces:
                traces[span.trace_id] = Trace(span.trace_id)
            if traces[span.trace_id].add(span):
                line_of[span.id] = line[0]
                if span.error:
                    yield line[0], InvalidEventError(span.error)
    if not line_of:
        yield 1, InvalidEventError(_NO_CONTENT)
    for event in in_order(traces.values()):
        try:
            yield line_of[event.span_id], to_event(event.fields)
        except InvalidEventError as error:
            yield line_of[event.span_id], error


def _spans_on(line: Line) -> list[Span]:
    if not is_export(export := ParsedJson(line).value):
        raise InvalidEventError("not an OTLP export of traces: it has no `resourceSpans`")
    return read_spans(export)


def in_order(traces: Iterable[Trace]) -> Iterator[TimedEvent]:
    """Takes the waiting events of all these traces."""
    return merge(*(trace.take_events() for trace in traces), key=lambda event: event.nanoseconds)
