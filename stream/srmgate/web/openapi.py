"""The API's description, generated from the types."""

from importlib.metadata import version
from typing import Annotated, Any

import msgspec

from srmgate.model.events import Event
from srmgate.model.schemas import allow_loose_fields
from srmgate.model.verdict import Verdict

MAX_BATCH = 1000

_FAILURES = {
    400: "The event is invalid.",
    401: "The token is missing or unknown.",
    403: "A web page may have sent the request.",
    413: "The body or the batch is too large.",
    415: "The body is not sent as JSON.",
    503: "The gate cannot decide. Run nothing; sending the same events again is safe.",
}


class Failure(msgspec.Struct, frozen=True):
    """Why an event was not judged."""

    error: str


def openapi() -> dict[str, Any]:
    batch = Annotated[list[Event], msgspec.Meta(max_length=MAX_BATCH)]
    (*bodies, verdict, failure), schemas = msgspec.json.schema_components(
        (Event, batch, Verdict, Failure), ref_template="#/components/schemas/{name}"
    )
    allow_loose_fields(schemas)
    answer = [verdict, {"type": "null"}]
    answers = {"type": "array", "items": {"anyOf": [*answer, failure]}}
    submit = {
        "operationId": "submitEvents",
        "summary": "Judge one event, or a batch in order",
        "security": [{"token": []}, {}],
        "requestBody": {"required": True, **_json("An event, or a list.", {"anyOf": bodies})},
        "responses": {
            "200": _json("An action's verdict, or else null.", {"anyOf": [*answer, answers]}),
            **{str(status): _json(cause, failure) for status, cause in _FAILURES.items()},
        },
    }
    health = {"operationId": "health", "responses": {"200": _json("Up.", {"type": "object"})}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "srmgate", "version": version("srmgate")},
        "paths": {"/v1/events": {"post": submit}, "/healthz": {"get": health}},
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
