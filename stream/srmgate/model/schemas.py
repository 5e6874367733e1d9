"""What the generated JSON Schema of events lacks."""

from typing import Any

from msgspec import inspect

from srmgate.model.events import Event


def allow_loose_fields(definitions: dict[str, Any]) -> None:
    """The codec also reads nulls, and the further JSON types that a field's annotation lists.

    msgspec writes the strict type over that list, so it is put back here.
    """
    events: Any = inspect.type_info(Event)
    for event in events.types:
        properties = definitions[event.cls.__name__]["properties"]
        for field in event.fields:
            loose = [] if field.required or field.default is None else ["null"]
            for option in getattr(field.type, "types", [field.type]):
                loose += (getattr(option, "extra_json_schema", None) or {}).get("type", [])[1:]
            if loose:
                properties[field.name] = {"anyOf": [properties[field.name], {"type": loose}]}
