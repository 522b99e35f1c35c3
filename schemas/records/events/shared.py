"""The facts that name no patient."""

from schemas.records.events.clinical import Observation
from schemas.records.events.fact import Fact
from schemas.records.events.notes import Finding, Note
from schemas.records.sent import Description


class Resource(Fact, kw_only=True, tag="resource"):
    """A Medication, Location, Binary or incident, which no one patient owns. Others refer to it by `id`.

    A withdrawn one has been asked for, and has not arrived.
    """

    description: Description | None = None
    document: tuple[Note | Finding | Observation, ...] = ()
    """A Binary has its header here, and what was found in its text."""


class Deletion(Fact, kw_only=True, tag="deletion"):
    """The FHIR resource that `id` names was deleted. Nothing says whose it was."""
