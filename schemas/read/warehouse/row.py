"""One row of a warehouse as a message. It holds only what was known at its `known_at`."""

from typing import Literal

from msgspec import Struct

from schemas.records.sent import Time

ROW = "row"
About = Literal[
    "patient",
    "death",
    "admission",
    "discharge",
    "move",
    "observation",
    "order",
    "stop",
    "dose",
    "diagnosis",
    "procedure",
    "note",
    "fall",
    "line",
]


class Row(Struct, tag=ROW, tag_field="type", gc=False):
    """Its fields are the columns of docs/reference/tables.md. A discharge, a stop and a death are rows of their own."""

    about: About
    patient: str = ""
    happened_at: Time | None = None
    known_at: Time | None = None
    day: Time | None = None
    """Where only a day was given, this is its start."""
    assumed: bool = False
    """The table did not say when the row became known."""
    problem: str | None = None
    doubt: str | None = None
    simulated: bool = False
    facility: str = ""
    stay: str = ""
    id: str = ""
    withdrawn: bool = False
    name: str = ""
    birth_date: str = ""
    sex: str = ""
    race: str = ""
    event: str = ""
    patient_class: str = ""
    ward: str = ""
    bed: str = ""
    service: str = ""
    source: str = ""
    died: bool | None = None
    code: str = ""
    label: str = ""
    system: str = ""
    value: str = ""
    value_label: str = ""
    unit: str = ""
    position: str = ""
    amount: float | None = None
    route: str = ""
    frequency: str = ""
    per_day: float | None = None
    as_needed: bool | None = None
    from_home: bool | None = None
    once: bool | None = None
    ends_at: Time | None = None
    order_id: str = ""
    status: str = ""
    resolved: bool | None = None
    on_admission: str = ""
    note_type: str = ""
    text: str = ""
    harm: str = ""
    harm_score: float | None = None
    assisted: bool | None = None
