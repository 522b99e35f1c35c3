"""Patient and Encounter."""

from datetime import datetime

from schemas.codes.stays import DEATHS, SEXES
from schemas.limits import LOCATIONS
from schemas.read.fhir.coding import read_encounter_flags
from schemas.read.fhir.context import Context, Json, codes_of, concept, facility_of, short
from schemas.read.fhir.shared import included
from schemas.read.hl7.timestamps import parse_date
from schemas.read.identity import IS_PLACEHOLDER, UNTRUSTED, has_only_placeholder, is_given, links_to
from schemas.read.parsed import Unreadable, changed
from schemas.read.times import LAST_PLACEHOLDER_BIRTH
from schemas.records.events import UNDATED, Admission, Demographics, Diagnosis, Discharge, Leave, Merge
from schemas.records.keys import PROVISIONAL, is_provisional
from schemas.records.sent import Coding, Located, Sent, Visit

NOT_BEGUN = frozenset({"planned"})
NAME_USES = {"official": 0, "usual": 1, None: 2, "old": 4, "maiden": 4}
NO_CLASS = (Coding("", "none was sent"),)


def read_patient(context: Context) -> None:
    resource, facts = context.resource, context.parsed.facts
    own = PROVISIONAL + context.name
    keys = context.keys(resource.get("identifier", []))
    if not keys:
        _check_unnumbered(context, resource.get("identifier", []))
    key, *others = keys or [f"FHIR|{context.name.rpartition('/')[2]}"]
    shared = context.shared(None)
    born = _birth_date(context)
    facts.append(Merge(**changed(shared, id=f"{own}={key}"), patient=own, into=key, link=True))
    facts += links_to(key, others, born or "", shared)
    for link in resource.get("link", ()):
        if link.get("type") in ("replaced-by", "replaces") and (reference := context.reference(link.get("other"))):
            pair = (own, PROVISIONAL + reference)
            retired, survivor = pair if link["type"] == "replaced-by" else pair[::-1]
            facts.append(Merge(**changed(shared, id=f"{retired}>{survivor}"), patient=retired, into=survivor))
    name: Json = min(resource.get("name", ()), key=_name_rank, default={})
    shared["patient"] = own if is_provisional(key) else key
    facts.append(
        Demographics(
            **shared,
            name=_name(name) or None,
            birth_date=born,
            sex=SEXES.get(short(resource.get("gender"))),
            race=_race(resource),
        )
    )
    # A death is a fact of its own, since it is not known before it happens, however early the rest is.
    died_at = context.time("deceasedDateTime")
    at = context.latest(died_at) if died_at else shared["at"]
    death = changed(
        shared, id=f"{context.name}/death", at=at, known_at=at if shared["by_arrival"] else shared["known_at"]
    )
    death["withdrawn"] = not died_at and resource.get("deceasedBoolean") is not True
    facts.append(Demographics(**death, died=True))


def _name(name: Json) -> str:
    given = " ".join(filter(None, map(short, name.get("given", ())[:3])))
    return ", ".join(filter(None, (short(name.get("family")), given))) or short(name.get("text"))


def _check_unnumbered(context: Context, elements: list[Json]) -> None:
    """A Patient with no record number goes by its id, unless it has an identifier or the site lists its authorities."""
    identity = context.site.identity
    if not identity.authorities and not any(is_given(short(element.get("value"))) for element in elements):
        return
    if has_only_placeholder(context.identifiers(elements), identity):
        raise Unreadable("no_patient_id", f"the Patient's record number {IS_PLACEHOLDER}")
    if identity.authorities:
        raise Unreadable("no_patient_id", "Patient.identifier has no system of the site file's identity.authorities")
    raise Unreadable("no_patient_id", f"no identifier of the Patient {UNTRUSTED}")


def _name_rank(name: Json) -> tuple[bool, int]:
    return "end" in (name.get("period") or {}), NAME_USES.get(name.get("use"), 3)


def _birth_date(context: Context) -> str | None:
    written = short(context.resource.get("birthDate"))
    born = parse_date(written.replace("-", "")[:8])
    if written and not born:
        context.parsed.warnings.append("Patient.birthDate is not a date, so it was left out")
    elif born and born <= LAST_PLACEHOLDER_BIRTH:
        context.parsed.warn_of_time("Patient.birthDate is a placeholder, so it was left out")
        return None
    return born


def _race(patient: Json) -> str | None:
    for extension in patient.get("extension", ()):
        if extension.get("url", "").endswith("us-core-race"):
            codes = (short(part.get("valueCoding", {}).get("code")) for part in extension.get("extension", ()))
            return next(filter(None, codes), None)
    return None


def read_encounter(context: Context) -> None:
    """An Encounter is the whole stay as it now stands, so each version restates all three facts."""
    resource, facts = context.resource, context.parsed.facts
    status = resource.get("status")
    if status in NOT_BEGUN:
        return
    start, end = context.time("period.start"), context.time("period.end")
    ended = status == "finished" or (status == "unknown" and end is not None)
    locations = _locations(context, ended)
    if ended and not end:
        end = max(filter(None, (one.end for one in locations[-1:])), default=None)
        context.parsed.warnings.append("a finished Encounter has no period.end, so the next best time was used")
    times = [start, end if ended else None, *(time for one in locations if not ended for time in (one.start, one.end))]
    shared = context.fact(max(filter(None, times), default=None), withdrawn=status == "cancelled")
    start = start or shared["at"]
    numbers = sorted(resource.get("identifier", ()), key=lambda element: "VN" not in codes_of(element.get("type")))
    number = next(filter(None, (short(element.get("value")) for element in numbers)), context.name.rpartition("/")[2])
    shared |= {"stay": number, "alias": context.name}
    whole = resource.get("partOf") or {}
    visit = Visit(
        patient_class=context.coded({"coding": [resource.get("class") or {}]}) or NO_CLASS,
        service=context.coded(resource.get("serviceType")),
        source=context.coded(resource.get("hospitalization", {}).get("admitSource")),
        locations=locations,
        flagged="diagnosis" in resource and read_encounter_flags(context, shared),
        included=included(context, [entry.get("location") or {} for entry in resource.get("location", ())]),
    )
    facts.append(
        Admission(
            **changed(shared, at=start),
            facility=facility_of(resource) or None,
            admitted_at=start if start > UNDATED else None,
            part_of=context.reference(whole) or _identifier_of(whole),
            emergency_until=_emergency_until(context),
            visit=visit,
        )
    )
    if fall := context.codes.came_with_fall(map(context.coded, resource.get("reasonCode", ()))):
        reason = changed(shared, id=f"{context.name}/reason", at=start)
        del reason["alias"]
        facts.append(Diagnosis(**reason, code="", sent=Sent(fall)))
    known_at = shared["known_at"]
    left_at = max(context.latest(end) if end and ended else known_at, start)
    disposition = codes_of(resource.get("hospitalization", {}).get("dischargeDisposition")) if ended else ()
    died = not DEATHS.isdisjoint(disposition) if disposition else None
    facts.append(Discharge(**changed(shared, id=f"{context.name}/end", at=left_at, withdrawn=not ended), died=died))
    facts.append(Leave(**changed(shared, id=f"{context.name}/leave", at=known_at, withdrawn=status != "onleave")))


def _emergency_until(context: Context) -> datetime | None:
    past = [one for one in context.resource.get("classHistory", ()) if (one.get("class") or {}).get("code") == "EMER"]
    return max(filter(None, (context.time("period.end", within=one) for one in past)), default=None)


def _locations(context: Context, ended: bool) -> tuple[Located, ...]:
    updated, locations = context.time("meta.lastUpdated"), []
    for entry in context.resource.get("location", ())[-LOCATIONS:]:
        status, location = entry.get("status"), entry.get("location") or {}
        if status in ("planned", "reserved"):
            continue
        end: datetime | None = context.time("period.end", within=entry)
        is_expected = status == "active" or (end and updated and end > updated and not ended)
        located = Located(
            name=short(location.get("display")) or ("" if "reference" in location else _identifier_of(location)),
            reference=context.reference(location),
            level=min(codes_of(entry.get("physicalType")) - {""}, default="") or _level_in_words(entry),
            start=context.time("period.start", within=entry),
            end=None if is_expected else end,
            completed=status == "completed",
        )
        if located.name or located.reference:
            locations.append(located)
    return tuple(locations)


def _identifier_of(reference: Json) -> str:
    return short((reference.get("identifier") or {}).get("value"))


def _level_in_words(entry: Json) -> str:
    words = "".join(coding.label for coding in concept(entry.get("physicalType"))[:1])
    return {"room": "ro", "bed": "bd", "ward": "wa", "site": "si", "building": "bu"}.get(words.lower(), "")
