import json
import re
from pathlib import Path
from typing import get_args

import pytest
from jsonschema import Draft7Validator, Draft202012Validator
from typer.testing import CliRunner

from schemas.read.reader import Reader
from schemas.records.outputs import AlertKind, to_json
from schemas.settings.site import Site
from schemas.write.asyncapi import CHANNELS
from schemas.write.json_schemas import TYPES, json_schema
from streams.cli.schema import app
from streams.kafka.topics import TOPICS
from tests.manual import text_of
from tests.messages import Patient, Scored

DOCS = Path(__file__).parents[3] / "docs"
FILES = {name: DOCS / f"{name}.schema.json" for name in TYPES} | {"asyncapi": DOCS / "asyncapi.json"}
ann = Patient()
MESSAGES = [ann.admit(), ann.morse(60, 1), ann.give("zolpidem", 2), ann.report_fall(3), ann.discharge(9), b"junk"]


def validators(name):
    """By the schema's own file, and by the AsyncAPI document, whose schemas are in draft 7."""
    api = json.loads(FILES["asyncapi"].read_text())
    in_api = {"$ref": f"#/components/messages/{name}/payload", "components": api["components"]}
    return Draft202012Validator(json.loads(FILES[name].read_text())), Draft7Validator(in_api)


@pytest.mark.parametrize("name", FILES)
def test_the_files_in_docs_are_what_the_command_prints(name):
    printed = CliRunner().invoke(app, [name]).stdout
    assert printed == FILES[name].read_text(), f"run: fallwatch schema {name} > docs/{FILES[name].name}"


def test_asyncapi_describes_every_public_topic():
    internal = {"notes", "events", "state", "layout", "deliveries", "control", "health", "census", "names"}
    assert CHANNELS.keys() == TOPICS.keys() - internal


@pytest.mark.parametrize("name", ["risk", "alert", "fall", "dead-letter"])
def test_real_outputs_validate_and_damaged_ones_do_not(name):
    records = Scored(*MESSAGES, notes=False).of(name.replace("-", "_"))
    for validator in validators(name):
        for record in records:
            validator.validate(record)
        assert not validator.is_valid(records[0] | {"type": "other"})
        assert not validator.is_valid(records[0] | {"id": 7})


def test_the_readers_events_validate_and_a_misspelt_field_does_not():
    events = [json.loads(to_json(fact)) for raw in MESSAGES for fact in Reader(Site()).read(raw).facts]
    for validator in validators("event"):
        for event in events:
            validator.validate(event)
        assert not validator.is_valid(events[0] | {"wards": "4W"})


def test_the_reference_names_every_field_kind_and_event():
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text_of("topics")))))
    definitions = [found.get("properties", {}) for name in TYPES for found in json_schema(name)["$defs"].values()]
    wanted = {field for properties in definitions for field in properties} | set(get_args(AlertKind))
    wanted |= {properties["type"]["enum"][0] for properties in definitions if "type" in properties}
    assert not wanted - named, "describe these in docs/reference/topics.md"


def test_the_references_example_events_are_read():
    [block] = re.findall(r"```jsonl\n(.*?)```", text_of("topics"), re.DOTALL)
    events = [json.loads(line) for line in block.splitlines()]
    assert all(map(validators("event")[0].is_valid, events))
    assert Scored(*events, notes=False).alerts == [("high_risk", "raised", "board"), ("post_fall", "raised", "notify")]
