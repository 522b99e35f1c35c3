"""A JSON Schema for the events that a site may publish, and for each output record."""

from typing import Any

import msgspec

from schemas.records.events import SiteEvent
from schemas.records.outputs import Alert, DeadLetter, Fall, Risk

DIALECT = "https://json-schema.org/draft/2020-12/schema"
TYPES: dict[str, Any] = {"event": SiteEvent, "risk": Risk, "alert": Alert, "fall": Fall, "dead-letter": DeadLetter}


def json_schema(name: str) -> dict[str, Any]:
    (root,), definitions = components([name], "#/$defs/{name}")
    return {"$schema": DIALECT, "title": f"Fallwatch {name.replace('-', ' ')}", **root, "$defs": definitions}


def components(names: list[str], reference: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Return each type's schema, and the definitions that they refer to."""
    roots, definitions = msgspec.json.schema_components([TYPES[name] for name in names], ref_template=reference)
    for definition in definitions.values():
        if "type" in definition.get("properties", ()):  # msgspec lets a lone type's tag be left out, and it never is
            definition["required"] = list(dict.fromkeys(["type", *definition["required"]]))
    # `discriminator` is OpenAPI's word, and AsyncAPI gives it another meaning.
    return [{word: rule for word, rule in root.items() if word != "discriminator"} for root in roots], definitions
