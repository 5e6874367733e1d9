"""Find a GraphQL request in a text or in a call's arguments, without loading the parser."""

from collections.abc import Mapping
from typing import Any

from srmgate.model.codec import encode_json
from srmgate.text.patterns import deferred

_DOCUMENT = r"(?:(?:query|mutation|subscription|fragment)\b[\w\s]{0,200}+[({@]|\{\s*+[A-Za-z_.])"
_SHAPE = deferred(rf'(?:\s++|#[^\n]*+)*+(?:{_DOCUMENT}|\{{\s*+"(?:query|variables|operationName)")')
_ENDPOINT = deferred(r"(?i)graph_?ql|(?<![a-z])gql")
_DOCUMENT_FIELDS = ("query", "mutation", "document")
_BODY_FIELDS = ("body", "json", "data", "payload")
_FIELDS = frozenset(_DOCUMENT_FIELDS + _BODY_FIELDS)


def looks_like_graphql(text: str) -> bool:
    """Whether a text begins like a document, or like the JSON body of a request."""
    return bool(_SHAPE.match(text))


def names_graphql(name: str) -> bool:
    """Whether a URL or a tool's name says that it serves GraphQL. Any other may ignore the body."""
    return bool(_ENDPOINT.search(name))


def graphql_in(arguments: Mapping[str, Any]) -> str:
    """The request that a call's arguments contain, as a document or as JSON. Empty if none."""
    if _FIELDS.isdisjoint(arguments):
        return ""
    for name in _DOCUMENT_FIELDS:
        if type(document := arguments.get(name)) is str and looks_like_graphql(document):
            variables = arguments.get("variables")
            request = {"query": document, "variables": variables if type(variables) is dict else {}}
            return encode_json(request).decode()
    for name in _BODY_FIELDS:
        body = arguments.get(name)
        text = encode_json(body).decode() if type(body) is dict and "query" in body else body
        if type(text) is str and looks_like_graphql(text):
            return text
    return ""
