"""Patient and Encounter."""

from collections.abc import Mapping

from schemas.codes.codebook import look_up
from schemas.codes.stays import SEXES
from schemas.events import UNDATED, Admission, Demographics, Discharge, Leave, Merge, Place
from schemas.fhir.context import Context, Json, codes_of, concept, short
from schemas.hl7.timestamps import parse_date
from schemas.identity import PROVISIONAL, is_provisional
from schemas.parsed import Unreadable, changed

NOT_BEGUN = frozenset({"planned"})


def read_patient(context: Context) -> None:
    resource, facts = context.resource, context.parsed.facts
    own = PROVISIONAL + context.name
    keys = context.keys(resource.get("identifier", []))
    if not keys and context.site.identity.authorities:
        raise Unreadable("no_patient_id", "Patient.identifier has no system of the site file's identity.authorities")
    key, *others = keys or [f"FHIR|{context.name.rpartition('/')[2]}"]
    shared = context.shared(None)
    for other in (own, *others):
        facts.append(Merge(**changed(shared, id=f"{other}={key}"), patient=other, into=key, link=True))
    for link in resource.get("link", ()):
        if link.get("type") in ("replaced-by", "replaces") and (reference := context.reference(link.get("other"))):
            pair = (own, PROVISIONAL + reference)
            retired, survivor = pair if link["type"] == "replaced-by" else pair[::-1]
            facts.append(Merge(**changed(shared, id=f"{retired}>{survivor}"), patient=retired, into=survivor))
    born = short(resource.get("birthDate"))
    if born and not parse_date(born.replace("-", "")[:8]):
        context.parsed.warnings.append("Patient.birthDate is not a date, so it was left out")
    name: Json = next(iter(resource.get("name", ())), {})
    died_at = context.time("deceasedDateTime")
    facts.append(
        Demographics(
            **changed(shared, at=context.latest(died_at) if died_at else shared["at"]),
            patient=own if is_provisional(key) else key,
            name=", ".join(filter(None, map(short, (name.get("family"), *name.get("given", ())[:1])))) or None,
            birth_date=parse_date(born.replace("-", "")[:8]),
            sex=SEXES.get(short(resource.get("gender"))),
            race=_race(resource),
            died=True if died_at or resource.get("deceasedBoolean") is True else None,
        )
    )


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
    shared = context.fact(end if status == "finished" and end else start, withdrawn=status == "cancelled")
    start = start or shared["at"]
    numbers = sorted(resource.get("identifier", ()), key=lambda element: "VN" not in codes_of(element.get("type")))
    number = next(filter(None, (short(element.get("value")) for element in numbers)), context.name.rpartition("/")[2])
    shared |= {"stay": number, "alias": context.name}
    setting = _coded(context, "patient_class", context.codes.settings, {"coding": [resource.get("class") or {}]})
    places = _places(context, start)
    facts.append(
        Admission(
            **changed(shared, at=start),
            setting=setting or "outpatient",  # type: ignore[arg-type]
            facility=short((resource.get("serviceProvider") or {}).get("display")) or None,
            service=_coded(context, "service", context.codes.services, resource.get("serviceType")),  # type: ignore[arg-type]
            source=_coded(
                context, "source", context.codes.sources, resource.get("hospitalization", {}).get("admitSource")
            ),  # type: ignore[arg-type]
            admitted_at=start if start > UNDATED else None,
            places=places,
        )
    )
    ended = status == "finished" or (status == "unknown" and end is not None)
    known_at = shared["known_at"]
    if setting == "inpatient" or ended:
        left_at = context.latest(end) if end else known_at
        facts.append(Discharge(**changed(shared, id=f"{context.name}/end", at=left_at, withdrawn=not ended)))
    if setting == "inpatient":
        facts.append(Leave(**changed(shared, id=f"{context.name}/leave", at=known_at, withdrawn=status != "onleave")))


def _coded(context: Context, name: str, table: Mapping[str, str], element: Json | None) -> str | None:
    if not (coded := concept(element)):
        return None
    if not (found := look_up(table, coded)):
        context.parsed.unmapped.append((name, *coded[0][:2]))
    return found or ""


def _places(context: Context, start: object) -> tuple[Place, ...]:
    """Locations that start at the same time are the ward, room and bed of one place."""
    levels: dict[object, dict[str, str]] = {}
    for entry in context.resource.get("location", ()):
        if entry.get("status") in ("planned", "reserved"):
            continue
        location = entry.get("location") or {}
        target = context.target(location) or {}
        name = short(location.get("display") or target.get("name")) or context.reference(location).rpartition("/")[2]
        level = min(codes_of(entry.get("physicalType") or target.get("physicalType")), default="wa")
        place = levels.setdefault(context.time("period.start", within=entry) or start, {})
        if level not in place or entry.get("status") != "completed":
            place[level] = name
    places, ward = [], ""
    for at, place in sorted(levels.items())[-64:]:
        ward = context.codes.ward(place.get("wa", "")) or ward
        places.append(Place(at, ward, "-".join(filter(None, (place.get("ro"), place.get("bd"))))))  # type: ignore[arg-type]
    return tuple(places)
