"""An incident keeps its id when its record number is corrected, so it has a key of its own that no patient owns.

That key holds only the incident's latest version number. A chart whose report is older has lost the incident to another
patient, or to none.
"""

from schemas.records.events.falls import FallReport
from schemas.records.events.shared import Resource
from schemas.records.keys import SHARED

INCIDENT = "Incident/"


def incident_name(report: FallReport) -> str:
    return f"{INCIDENT}{report.register}|{report.id}"


def incident_of(report: FallReport) -> Resource:
    """Return the fact that tells the incident's key of this version."""
    name, at = incident_name(report), report.known_at
    return Resource(patient=SHARED + name, id=name, at=at, known_at=at, version=report.version)
