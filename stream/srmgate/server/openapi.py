"""The OpenAPI document, generated from the wire types."""

from importlib.metadata import version
from typing import Annotated, Any

import msgspec
from starlette.routing import Route

from srmgate.model.codec import allow_loose_fields
from srmgate.model.events import Event
from srmgate.model.fleet import StopSwitch
from srmgate.model.operator_command import Command, Ruling
from srmgate.model.verdict import Verdict
from srmgate.server import litellm, otlp
from srmgate.server.api_routes import MAX_BATCH, MAX_WAIT
from srmgate.server.bodies import JSON, Failure, json_response

_FAILURES = {
    400: "The request is invalid.",
    401: "The token is missing or unknown.",
    403: "A web page may have sent the request.",
    413: "The body or the batch is too large.",
    415: "The body's `Content-Type` or `Content-Encoding` is not one that this route reads.",
    429: "Too many requests wait for an operator. Run nothing, and send it after `Retry-After`.",
    503: "The gate is full, or cannot decide. Run nothing; sending the same events again is safe.",
}


def openapi_route() -> Route:
    return Route("/openapi.json", json_response(_document()), methods=["GET"])


def _document() -> dict[str, Any]:
    batch = Annotated[list[Event], msgspec.Meta(max_length=MAX_BATCH)]
    types = (Event, batch, Verdict, Command, Ruling, list[StopSwitch], Failure)
    references, schemas = msgspec.json.schema_components(
        (*types, litellm.GuardrailPost, litellm.GuardrailAnswer),
        ref_template="#/components/schemas/{name}",
    )
    *bodies, verdict, command, ruling, stops, failure, gateway_post, gateway_answer = references
    allow_loose_fields(schemas)
    schemas["Command"]["required"].remove("operator")
    failures = {str(status): _json(cause, failure) for status, cause in _FAILURES.items()}
    wait = {
        "name": "wait",
        "in": "query",
        "description": f"Seconds, up to {MAX_WAIT}, for which one `review` awaits an operator.",
        "schema": {"type": "number", "minimum": 0},
    }
    answer = [verdict, {"type": "null"}]
    answers = {"type": "array", "items": {"anyOf": [*answer, failure]}}
    submit = {
        "operationId": "submitEvents",
        "summary": "Judge one event, or a batch in order",
        "security": [{"token": []}, {}],
        "parameters": [wait],
        "requestBody": {"required": True, **_json("An event, or a list.", {"anyOf": bodies})},
        "responses": {
            "200": _json("An action's verdict, or else null.", {"anyOf": [*answer, answers]}),
            **failures,
        },
    }
    give_command = {
        "operationId": "giveCommand",
        "summary": "Rule on an action or a session, or set a stop switch",
        "security": [{"operator": []}],
        "requestBody": {"required": True, **_json("The token sets `operator`.", command)},
        "responses": {
            "200": _json("Carried out.", ruling),
            "409": _json("Not carried out: `refused` says why.", ruling),
            **failures,
            "503": _json("Not confirmed. Over Kafka it may yet be carried out.", failure),
        },
    }
    list_stops = {
        "operationId": "listStops",
        "summary": "The stop switches that are on",
        "security": [{"operator": []}],
        "responses": {"200": _json("Each with its operator and reason.", stops), **failures},
    }
    guard_model_call = {
        "operationId": "guardModelCall",
        "summary": "LiteLLM's Generic Guardrail API: judge the tool calls in a model's reply",
        "security": [{"gatewayKey": []}, {"token": []}, {}],
        "requestBody": {"required": True, **_json("A model's request or reply.", gateway_post)},
        "responses": {"200": _json("What the gateway must do.", gateway_answer), **failures},
    }
    otlp_content = {JSON: {"schema": {"type": "object"}}, otlp.PROTOBUF: {}}
    export = "An OTLP `ExportTraceServiceRequest`, plain or compressed with gzip."
    export_traces = {
        "operationId": "exportTraces",
        "summary": "OTLP/HTTP: judge tool calls that have already run, and raise alerts",
        "security": [{"token": []}, {}],
        "requestBody": {"required": True, "description": export, "content": otlp_content},
        "responses": {
            "200": {"description": "Taken, to be judged shortly.", "content": otlp_content},
            **failures,
        },
    }
    ready = {"200": _json("It can judge.", {"type": "object"}), "503": _json("It cannot.", failure)}
    health = {"operationId": "health", "responses": {"200": _json("Up.", {"type": "object"})}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "srmgate", "version": version("srmgate")},
        "paths": {
            "/v1/events": {"post": submit},
            "/v1/commands": {"post": give_command},
            "/v1/stops": {"get": list_stops},
            litellm.PATH: {"post": guard_model_call},
            otlp.PATH: {"post": export_traces},
            "/healthz": {"get": health},
            "/readyz": {"get": {"operationId": "readiness", "responses": ready}},
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "operator": {"type": "http", "scheme": "bearer"},
                "gatewayKey": {"type": "apiKey", "in": "header", "name": "x-api-key"},
            },
        },
    }


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {JSON: {"schema": schema}}}
