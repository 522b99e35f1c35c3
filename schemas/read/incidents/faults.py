"""A row that cannot be used travels as a message of its own, which the reader makes a dead letter of."""

from typing import Any

import orjson

from schemas.read.parsed import Unreadable
from schemas.read.tables import Row, unnumbered

UNUSABLE_ROW = "unusable_incident_row"
CAUSES = {
    "damaged": "its cells are shifted or in another encoding: quote separators in text, and save it as CSV UTF-8",
    "no_id": "it has no incident id",
    "no_record_number": "it has no record number, a placeholder, or one whose authority identity.authorities lacks",
    "rounded_number": "a spreadsheet has rounded its id or record number, as in 1.2E+11: export that column as text",
    "error_value": "its id, record number or authority is a spreadsheet's error, such as #REF!: mend the formula",
    "bad_date": "its date is empty, is a placeholder such as 1900, or is not a date",
    "bad_time": "its time is not a time of day",
    "bad_entry_time": "the time it was entered, updated or exported is not a date or time",
    "after_entry": "the fall is dated more than a day after the report was entered",
    "unknown_type": "its incident type is empty, or may or may not be a fall: add the word to [incidents.types]",
    "unknown_person": "the person affected is of no known kind: add the word to [incidents.persons]",
    "not_yes_or_no": "its near-miss or deleted column holds neither yes nor no",
}


class UnusableRow(Exception):
    """Its argument is a key of CAUSES."""


def as_message(row: Row, cause: str) -> bytes:
    """A column such as Outcome may be a narrative, so those are left out."""
    cells = {field: text for field, text in row.cells.items() if unnumbered(field) != "result"}
    return orjson.dumps({"type": UNUSABLE_ROW, "row": row.number, "cause": cause, "cells": cells})


def refusal(message: dict[str, Any]) -> Unreadable:
    return Unreadable("bad_incident_row", f"row {int(message['row'])} cannot be used: {CAUSES[message['cause']]}")
