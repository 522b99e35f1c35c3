"""The public topics, as an AsyncAPI 3.0 document written from Fallwatch's side."""

from importlib.metadata import version
from typing import Any, NamedTuple

from schemas.settings.kafka import Kafka
from schemas.write.json_schemas import TYPES, components


class Channel(NamedTuple):
    action: str
    messages: tuple[str, ...]
    key: str
    description: str


CHANNELS = {
    "in": Channel(
        "receive",
        ("hl7", "fhir-input", "event"),
        "Any, or none. Messages with the same key keep their order.",
        "What the hospital sends, as the original bytes.",
    ),
    "risk": Channel("send", ("risk",), "`patient`", "Each patient's risk, whenever it changes. Compacted."),
    "alerts": Channel("send", ("alert",), "`patient`", "Alerts as they are raised, seen and cleared."),
    "falls": Channel("send", ("fall",), "`fall`", "The register of falls. Compacted."),
    "fhir": Channel("send", ("fhir-result",), "The patient", "Each change of band, for the chart."),
    "dead-letters": Channel("send", ("dead-letter",), "`id`", "What could not be read, or could not be delivered."),
}


def _fhir(title: str, kinds: dict[str, Any]) -> dict[str, Any]:
    payload = {"type": "object", "required": ["resourceType"], "properties": {"resourceType": kinds}}
    return {"title": title, "contentType": "application/fhir+json", "payload": payload}


STANDARD_MESSAGES = {
    "hl7": {
        "title": "An HL7 v2 message",
        "contentType": "x-application/hl7-v2+er7",
        "payload": {"type": "string"},
    },
    "fhir-input": _fhir("A FHIR R4 resource or Bundle", {"type": "string"}),
    "fhir-result": _fhir("A FHIR R4 result", {"enum": ["RiskAssessment", "Flag", "Observation", "CarePlan"]}),
}


def asyncapi(kafka: Kafka) -> dict[str, Any]:
    payloads, definitions = components(list(TYPES), "#/components/schemas/{name}")
    own = {
        name: {"title": f"A Fallwatch {name.replace('-', ' ')}", "payload": payload}
        for name, payload in zip(TYPES, payloads, strict=True)
    }
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Fallwatch",
            "version": version("fallwatch"),
            "description": "Every topic holds patient data. Records can repeat. "
            "docs/reference/topics.md describes each field.",
        },
        "defaultContentType": "application/json",
        "servers": {"kafka": {"host": kafka.broker.partition(",")[0].strip(), "protocol": "kafka"}},
        "channels": {name: _channel(f"{kafka.prefix}.{name}", channel) for name, channel in CHANNELS.items()},
        "operations": {
            f"{channel.action}-{name}": {"action": channel.action, "channel": {"$ref": f"#/channels/{name}"}}
            for name, channel in CHANNELS.items()
        },
        "components": {"messages": _keyed(STANDARD_MESSAGES | own), "schemas": definitions},
    }


def _channel(address: str, channel: Channel) -> dict[str, Any]:
    messages = {name: {"$ref": f"#/components/messages/{name}"} for name in channel.messages}
    return {"address": address, "description": channel.description, "messages": messages}


def _keyed(messages: dict[str, Any]) -> dict[str, Any]:
    return {
        name: messages[name] | {"bindings": {"kafka": {"key": {"type": "string", "description": channel.key}}}}
        for channel in CHANNELS.values()
        for name in channel.messages
    }
