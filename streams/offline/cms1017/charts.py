"""Each patient's resources, cut down to what the measure reads. A resource counts once however often it is sent."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from schemas.errors import UserError
from schemas.read.fhir.context import Json, codes_of
from schemas.records.outputs import digest
from streams.feeds.files import Warn
from streams.offline.cms1017.documents import Entry, documents_in, reading
from streams.offline.cms1017.moments import Moment, moment
from streams.offline.cms1017.value_sets import Code

Concept = tuple[Code, ...]


class Patient(Struct):
    born: Moment | None
    number: str


class Encounter(Struct):
    is_finished: bool
    is_classed_inpatient: bool
    types: Concept
    start: Moment | None
    end: Moment | None
    reason_codes: Concept
    reason_conditions: tuple[str, ...]
    number: str


class Condition(Struct):
    code: Concept
    is_withdrawn: bool


class AdverseEvent(Struct):
    event: Concept
    at: Moment | None
    is_near_miss: bool


class Billed(Struct):
    """A diagnosis on a claim, as a code or as the id of a Condition."""

    sequence: int | None
    code: Concept
    condition: str
    on_admission: Concept | None


class Claim(Struct):
    is_counted: bool
    diagnoses: tuple[Billed, ...]
    sequences: dict[str, set[int]]
    """This lists, for each Encounter that its items refer to, the diagnoses that those items point to."""
    replaces: tuple[str, ...]


class Chart(Struct):
    """Each kind of resource is listed by its id."""

    patients: dict[str, Patient] = {}
    encounters: dict[str, Encounter] = {}
    conditions: dict[str, Condition] = {}
    events: dict[str, AdverseEvent] = {}
    claims: dict[str, Claim] = {}

    def claims_for(self, encounter: str) -> list[Claim]:
        return [claim for claim in self.claims.values() if claim.is_counted and encounter in claim.sequences]


class _Version(Struct):
    number: int | None
    updated: Moment | None
    content: Any

    def is_older_than(self, other: "_Version") -> bool:
        if self.number is not None and other.number is not None and self.number != other.number:
            return self.number < other.number
        return bool(self.updated and other.updated and self.updated.first < other.updated.first)


class _Source:
    """A resource, with what is needed to follow its references."""

    def __init__(self, resource: Json, ids: dict[str, str]) -> None:
        self.resource, self._ids = resource, ids

    def target(self, element: Json | None) -> str:
        """Return the id that a reference ends in. A contained resource is not one of the patient's own."""
        reference: str = (element or {}).get("reference") or ""
        last = reference.partition("/_history/")[0].rpartition("/")[2]
        return self._ids.get(reference) or last.removeprefix("urn:uuid:")


def read_charts(paths: Iterable[Path], warn: Warn, problems: Counter[str]) -> dict[str, Chart]:
    """Return the charts by their Patient's id. What may have cost a case is counted in `problems`."""
    held: dict[tuple[str, str], dict[str, _Version]] = defaultdict(dict)
    pages: list[dict[str, str]] = []
    for entries, place in documents_in(paths, warn):
        with reading(place):
            pages += (_links(entry.resource) for entry in entries if entry.resource["resourceType"] == "Bundle")
            entries = [entry for entry in entries if entry.resource["resourceType"] in KINDS]
            ids = {entry.url: _id(entry) for entry in entries if entry.url}
            patients = {_id(entry) for entry in entries if entry.resource["resourceType"] == "Patient"}
        for entry in entries:
            kind = entry.resource["resourceType"]
            with reading(f"{place}, in a resource of type {kind}"):
                if entry.is_deleted:
                    held.pop((kind, _id(entry)), None)
                elif owner := _owner(entry, ids, patients):
                    _keep(held[kind, _id(entry)], owner, _version(_Source(entry.resource, ids)), problems)
                else:
                    problems["Resources that name no patient by reference, and were left out"] += 1
    if not held:
        raise UserError(f"Nothing could be read: the input holds no patient's {', '.join(KINDS)}.")
    if unfinished := _unfinished(pages):
        problems["Searches whose next page is not in the input, so that stays or falls may be missing"] = unfinished
    charts: dict[str, Chart] = defaultdict(Chart)
    for (kind, name), versions in held.items():
        for owner, version in versions.items():
            getattr(charts[owner], KINDS[kind][0])[name] = version.content
    return dict(charts)


def _links(page: Json) -> dict[str, str]:
    return {link.get("relation"): link.get("url") for link in page["link"]}


def _unfinished(pages: list[dict[str, str]]) -> int:
    """Count the next pages that are missing. A server may respell addresses, and then any last page has to do."""
    following, given = ({page[link] for page in pages if link in page} for link in ("next", "self"))
    can_tell = not following.isdisjoint(given) or all("next" in page for page in pages)
    return len(following - given) if can_tell else 0


def _id(entry: Entry) -> str:
    name: str = entry.resource.get("id") or entry.url.rpartition("/")[2] or digest(entry.resource)
    return name.removeprefix("urn:uuid:")


def _owner(entry: Entry, ids: dict[str, str], patients: set[str]) -> str:
    """Return the patient's id. A resource that names no one belongs to its Bundle's patient, if there is only one."""
    resource = entry.resource
    if resource["resourceType"] == "Patient":
        return _id(entry)
    if named := resource.get("subject") or resource.get("patient"):
        return _Source(resource, ids).target(named)
    return next(iter(patients)) if len(patients) == 1 else ""


def _version(source: _Source) -> _Version:
    meta = source.resource.get("meta") or {}
    number = str(meta.get("versionId", ""))
    content = KINDS[source.resource["resourceType"]][1](source)
    return _Version(int(number) if number.isdecimal() else None, moment(meta.get("lastUpdated")), content)


def _keep(versions: dict[str, _Version], owner: str, new: _Version, problems: Counter[str]) -> None:
    """Keep the newest version. Files that were made apart may reuse an id, so only a numbered one changes patient."""
    for other, old in list(versions.items()):
        if other == owner or (None not in (old.number, new.number) and old.number != new.number):
            if new.is_older_than(old):
                return
            if not old.is_older_than(new) and old.content != new.content:
                problems[
                    "Resources that were sent again with other content and no newer version (the last stands)"
                ] += 1
            del versions[other]
    versions[owner] = new


def _concept(*elements: Json | None) -> Concept:
    codings = (coding for element in elements for coding in (element or {}).get("coding") or ())
    return tuple((str(one.get("system") or ""), str(one["code"])) for one in codings if one.get("code"))


def _number(resource: Json, kind: str) -> str:
    """Return the identifier of that type, or else the first."""
    identifiers = sorted(resource.get("identifier") or (), key=lambda one: kind not in codes_of(one.get("type")))
    return next((str(one["value"]) for one in identifiers if one.get("value")), "")


def _patient(source: _Source) -> Patient:
    return Patient(moment(source.resource.get("birthDate")), _number(source.resource, "MR"))


def _encounter(source: _Source) -> Encounter:
    resource, period = source.resource, source.resource.get("period") or {}
    return Encounter(
        is_finished=resource.get("status") == "finished",
        is_classed_inpatient=(resource.get("class") or {}).get("code") in ("IMP", "ACUTE", "NONAC"),
        types=_concept(*resource.get("type") or ()),
        start=moment(period.get("start")),
        end=moment(period.get("end")),
        reason_codes=_concept(*resource.get("reasonCode") or ()),
        reason_conditions=tuple(map(source.target, resource.get("reasonReference") or ())),
        number=_number(resource, "VN"),
    )


def _condition(source: _Source) -> Condition:
    statuses = codes_of(source.resource.get("verificationStatus"))
    return Condition(_concept(source.resource.get("code")), bool(statuses & {"refuted", "entered-in-error"}))


def _adverse_event(source: _Source) -> AdverseEvent:
    resource = source.resource
    at = moment(resource.get("date") or resource.get("recordedDate"))
    return AdverseEvent(_concept(resource.get("event")), at, resource.get("actuality") == "potential")


def _claim(source: _Source) -> Claim:
    resource = source.resource
    sequences: dict[str, set[int]] = defaultdict(set)
    for item in resource.get("item") or ():
        for encounter in item.get("encounter") or ():
            sequences[source.target(encounter)].update(map(int, item.get("diagnosisSequence") or ()))
    diagnoses = tuple(
        Billed(
            sequence=int(one["sequence"]) if "sequence" in one else None,
            code=_concept(one.get("diagnosisCodeableConcept")),
            condition=source.target(one.get("diagnosisReference")),
            on_admission=_concept(one["onAdmission"]) if one.get("onAdmission") else None,
        )
        for one in resource.get("diagnosis") or ()
    )
    is_counted = (resource.get("status"), resource.get("use")) == ("active", "claim")
    earlier = (
        one for one in resource.get("related") or () if codes_of(one.get("relationship")) & {"prior", "replaces"}
    )
    return Claim(is_counted, diagnoses, dict(sequences), tuple(source.target(one.get("claim")) for one in earlier))


KINDS: dict[str, tuple[str, Callable[[_Source], object]]] = {
    "Patient": ("patients", _patient),
    "Encounter": ("encounters", _encounter),
    "Condition": ("conditions", _condition),
    "AdverseEvent": ("events", _adverse_event),
    "Claim": ("claims", _claim),
}
"""Each type of resource that the measure reads is listed with its place in a chart, and its reader."""
