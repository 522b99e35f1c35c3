"""What a message said, before any table gave it a meaning. Facts keep this, so that a meaning can be corrected."""

from datetime import datetime
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

Time = Annotated[datetime, Meta(tz=True)]
REFERENCE = "reference"
"""The system of a coding whose code is the name of a FHIR resource, such as Medication/12."""


class Coding(NamedTuple):
    code: str
    label: str = ""
    system: str = ""


Concept = tuple[Coding, ...]


class Description(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a Medication or a Location says of itself."""

    codes: Concept = ()
    parts: Annotated[tuple[Concept, ...], Meta(description="A mixture's ingredients, or the place this is in.")] = ()
    level: Annotated[str, Meta(description="A location's physical type, such as wa for a ward.")] = ""


Included = tuple[tuple[str, Description], ...]
"""These are the resources, by name, that a fact refers to and that came in the same message."""


class Sent(Struct, frozen=True, cache_hash=True, omit_defaults=True, gc=False):
    """The codes and the answer of a drug, a diagnosis, a result, a fall or a linked document."""

    codes: Concept = ()
    parts: Annotated[tuple[Concept, ...], Meta(description="A mixture's ingredients, or a coded answer.")] = ()
    answers: tuple[str, ...] = ()
    unit: str = ""
    sender: Annotated[str, Meta(description="The facility whose tables in the site file apply.")] = ""
    included: Included = ()


class Located(Struct, frozen=True, omit_defaults=True, gc=False):
    """One entry of an Encounter's list of locations."""

    name: str = ""
    reference: str = ""
    level: str = ""
    start: Time | None = None
    end: Time | None = None
    completed: bool = False


class Visit(Struct, frozen=True, omit_defaults=True, gc=False):
    """The codes of a stay. What is left out was not sent."""

    patient_class: Concept = ()
    patient_type: str = ""
    service: Concept = ()
    source: Concept = ()
    ward: str = ""
    locations: tuple[Located, ...] = ()
    flagged: Annotated[bool, Meta(description="This version came with present-on-admission flags.")] = False
    sender: Annotated[str, Meta(description="The facility whose tables in the site file apply.")] = ""
    included: Included = ()
