"""The headings that are recognised where the site file names none. They are plain English, and no vendor's format."""

from schemas.incidents.settings import Column, Incidents

REQUIRED = ("id", "record_number", "date")
HEADINGS: dict[Column, str] = {
    "id": "incident id, incident number, incident no, incident ref, event id, file id, report id, reference, ref, id",
    "record_number": "mrn, medical record number, record number, patient mrn, ur number, urn, ur no, "
    "hospital number, patient id",
    "date": "incident date, date of incident, event date, date of event, fall date, date of fall, "
    "incident date time, event date time, date occurred, occurred at, occurred, date time, date",
    "time": "incident time, time of incident, event time, time of event, fall time, time of fall, time",
    "entered": "date entered, entered date, entry date, entered date time, entered at, entered on, entered, "
    "date reported, reported date, reported at, reported on, date created, created date, created at",
    "entered_time": "time entered, entered time, entry time, time reported, reported time",
    "updated": "last updated, last modified, date modified, modified date, updated at, updated, modified",
    "exported": "complete until, exported at, export date, date exported, exported",
    "type": "incident type, general event type, event type, incident category, event category, category, type",
    "person": "person affected, affected person, person type, type of person affected, who was affected",
    "near_miss": "near miss, is near miss",
    "status": "incident status, file status, file state, record status, status",
    "deleted": "deleted, is deleted",
    "harm": "harm level, level of harm, degree of harm, injury level, harm, severity level, severity",
    "harm_score": "ahrq harm score",  # other harm scores run the other way, so a bare "harm score" is not taken
    "assisted": "assisted fall, assisted",
    "ward": "ward, unit, ward unit, location",
    "stay": "visit number, encounter id, encounter number",
    "authority": "assigning authority",
}


def headings_of(settings: Incidents) -> dict[str, list[str]]:
    """A column that is set to "" is not read, and a heading that the site gives to one field is no other's default."""
    taken = {heading.lower() for heading in settings.columns.values()}
    headings: dict[str, list[str]] = {
        field: [name for name in names.split(", ") if name not in taken] for field, names in HEADINGS.items()
    }
    for field, heading in settings.columns.items():
        headings[field] = [heading] if heading else []
    return headings
