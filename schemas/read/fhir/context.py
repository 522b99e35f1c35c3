"""One FHIR resource, with what all of its facts share. No reference is ever fetched."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from schemas.limits import FIELD_CHARACTERS
from schemas.meaning.codebook import Codebook
from schemas.read.fhir.remembering import remembered_by_json
from schemas.read.hl7.timestamps import end_of_day
from schemas.read.identity import NAMES_RECORDS, Identifier, patient_keys
from schemas.read.parsed import Parsed, Unreadable
from schemas.read.times import is_placeholder
from schemas.records.events import END_OF_TIME, UNDATED, Doubt, UnreadKind
from schemas.records.keys import PROVISIONAL
from schemas.records.outputs import digest
from schemas.records.sent import Coding, Concept
from schemas.settings.site import Site

Json = dict[str, Any]
LITERAL = re.compile(r"(?:(.+)/)?([A-Z][A-Za-z]+/[^/]+)(?:/_history/[^/]+)?")
BY_IDENTIFIER = re.compile(r"(?:.*/)?Patient\?identifier=([^&]+)")
REST_OF_DATE = {len("2026"): "-01-01", len("2026-03"): "-01"}
DATE_CHARACTERS = len("2026-03-02")
ERROR = "entered-in-error"
SIMULATED_TAG = {"system": "urn:fallwatch", "code": "simulated"}


def short(value: Any) -> str:
    """A string element that patient state may keep."""
    if value is None:
        return ""
    if not isinstance(value, str):
        raise TypeError
    if len(value) > FIELD_CHARACTERS:
        raise Unreadable("field_too_long", f"an identifier or a code is longer than {FIELD_CHARACTERS} characters")
    return value.strip()


def concept(element: Json | None) -> Concept:
    if not element:
        return ()
    text = str(element.get("text") or "")[:FIELD_CHARACTERS]
    codings, has_text = [], not text
    for coding in element.get("coding") or ():
        label = str(coding.get("display") or text)[:FIELD_CHARACTERS]
        code, system = short(coding.get("code")), short(coding.get("system"))
        if code or label:
            codings.append(Coding(code, label, system))
            has_text = has_text or label == text
    return tuple(codings) if has_text else (*codings, Coding("", text, "local"))


def codes_of(element: Json | None) -> set[str]:
    return {coding.code for coding in concept(element)}


def facility_of(encounter: Json) -> str:
    return short((encounter.get("serviceProvider") or {}).get("display"))


def identifier(element: Json, default_authority: str) -> Identifier:
    kinds = sorted(codes_of(element.get("type")) - {""}, key=lambda kind: kind != "MR")
    words = "".join(coding.label for coding in concept(element.get("type"))[:1])
    system = short(element.get("system")) or default_authority or "FHIR"
    kind = kinds[0] if kinds else "MR" if NAMES_RECORDS.search(words) else words
    return Identifier(short(element.get("value")), system, "SS" if system.endswith("us-ssn") else kind)


@remembered_by_json
def _kept(element: Json, codes: Codebook) -> Concept:
    return codes.kept(concept(element))


@lru_cache(1024)
def _moment(text: str, zone: tzinfo) -> datetime | None:
    """Return the time in UTC, or None for a placeholder."""
    time = datetime.fromisoformat(text + REST_OF_DATE.get(len(text), ""))
    if not UNDATED.year < time.year < END_OF_TIME.year - 1:
        return None
    time = (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
    return None if is_placeholder(time) else time


class Context:
    __slots__ = ("_dates", "bundled", "codes", "name", "parsed", "resource", "site", "zone")

    def __init__(
        self, resource: Json, url: str, bundled: dict[str, Json], site: Site, codes: Codebook, parsed: Parsed
    ) -> None:
        self.resource = resource
        self.bundled = bundled
        self.site = site
        self.codes = codes
        self.parsed = parsed
        self.name = self._name(resource, url)
        self.zone = site.at(self._facility()).zone if site.facilities else site.zone
        parsed.origins.append(self.name)
        self._dates: tuple[datetime, ...] = ()  # the times read so far that had no time of day

    def _name(self, resource: Json, url: str) -> str:
        """What other resources call this one."""
        if not (own := short(resource.get("id"))):
            return url or f"{resource['resourceType']}/{digest(resource)}"
        relative = f"{resource['resourceType']}/{own}"
        return self._local(url) if url and url.endswith(relative) else relative

    def _facility(self) -> str:
        """An Encounter names its facility, and so does a resource whose Encounter is in the same message."""
        named = self.resource.get("encounter") or _encounter_in(self.resource.get("context") or {}) or {}
        return facility_of(self.found(short(named.get("reference"))) or self.resource)

    def _local(self, reference: str) -> str:
        """Drop the version, and the server's address unless the site file shows that it is another server's."""
        if reference.count("/") < 2 or not (match := LITERAL.fullmatch(reference)):
            return reference
        base = self.site.identity.fhir_base_url.rstrip("/")
        return f"{match[1]}/{match[2]}" if base and match[1] not in (None, base) else match[2]

    def found(self, reference: str) -> Json | None:
        """The resource referred to, if it is contained in this one or came in the same Bundle."""
        if reference.startswith("#"):
            return next(
                (inner for inner in self.resource.get("contained", ()) if inner.get("id") == reference[1:]), None
            )
        return self.bundled.get(reference) or self.bundled.get(self._local(reference))

    def reference(self, element: Json | None) -> str:
        return self.resolved(short(element.get("reference")) if element else "")

    def resolved(self, reference: str) -> str:
        """The name of the resource that is referred to."""
        if self._is_elsewhere(reference):
            return reference
        target = self.found(reference)
        return self._name(target, reference) if target else self._local(reference)

    def _is_elsewhere(self, reference: str) -> bool:
        """Return whether it is a plain name such as Patient/12, of a resource that is not in this message."""
        return reference.count("/") < 2 and reference not in self.bundled and reference[:1] != "#"

    def keys(self, identifiers: list[Json]) -> list[str]:
        site = self.site.identity
        return patient_keys(self.identifiers(identifiers), site, site.default_authority)

    def identifiers(self, elements: list[Json]) -> list[Identifier]:
        """Return those that are still in use."""
        authority = self.site.identity.default_authority
        return [identifier(element, authority) for element in elements if element.get("use") != "old"]

    def coded(self, element: Json | None) -> Concept:
        """A concept that a fact may keep."""
        return _kept(element, self.codes) if element else ()

    def doubt(self, fact: Json, kind: UnreadKind, about: str) -> None:
        shared = {name: fact[name] for name in ("patient", "stay", "known_at")}
        self.parsed.facts.append(Doubt(**shared, id=about, at=fact["known_at"], kind=kind))

    def patient(self) -> str:
        """The subject's record number where this message shows it, otherwise a provisional key, or "" for no one."""
        subject = self.resource.get("subject") or self.resource.get("patient") or {}
        reference = short(subject.get("reference"))
        if reference.startswith("Patient/") and self._is_elsewhere(reference):
            return PROVISIONAL + reference
        identifiers = (self.found(reference) or {}).get("identifier", [])
        if "?" in reference and (search := BY_IDENTIFIER.fullmatch(reference)):
            system, _, value = unquote(search[1]).rpartition("|")
            identifiers, reference = [{"system": system, "value": value}], ""
        elif not reference and subject.get("identifier"):
            identifiers = [subject["identifier"]]
        if identifiers and (keys := self.keys(identifiers)):
            return keys[0]
        if not reference or reference.startswith(("#", "Group/")):
            return ""
        return PROVISIONAL + self.resolved(reference)

    def time(self, *paths: str, within: Json | None = None) -> datetime | None:
        """The first of these elements that is present. A date with no time starts in the facility's zone."""
        holder = self.resource if within is None else within
        for path in paths if holder else ():
            outer, _, inner = path.partition(".")
            value = holder.get(outer)
            while value and inner:
                step, _, inner = inner.partition(".")
                value = value.get(step)
            if value and (time := self._parse(short(value), path)):
                return time
        return None

    def _parse(self, text: str, path: str) -> datetime | None:
        try:
            time = _moment(text, self.zone)
        except ValueError:
            raise Unreadable("bad_time", f"{self.resource['resourceType']}.{path} is not a date or a time") from None
        if not time:
            self.parsed.warn_of_time(f"{self.resource['resourceType']}.{path} is a placeholder, so it was left out")
        elif len(text) <= DATE_CHARACTERS:
            self._dates += (time,)
        return time

    def _is_date(self, time: datetime) -> bool:
        """This compares identity, since an exact midnight elsewhere in the resource only equals a date."""
        return bool(self._dates) and any(time is date for date in self._dates)

    def end(self, time: datetime | None) -> datetime | None:
        """A date alone takes in its whole day, as FHIR says of Period.end."""
        return end_of_day(time) if time and self._is_date(time) else time

    def latest(self, time: datetime) -> datetime:
        """The same for something that has happened, and so was over when the resource was last updated."""
        return end_of_day(time, self.time("meta.lastUpdated") or END_OF_TIME) if self._is_date(time) else time

    def charted(self, time: datetime, known_at: datetime) -> datetime:
        """A result with only a date is as late on that day as its sending allows, where that is known to the minute."""
        is_sent = self._is_date(time) and known_at != end_of_day(time)
        return end_of_day(time, max(time, known_at)) if is_sent else time

    def until(self, time: datetime | None) -> datetime | None:
        """The next midnight, if only the date was given."""
        return time + timedelta(days=1) if time and self._is_date(time) else None

    def shared(self, at: datetime | None, recorded: datetime | None = None, withdrawn: bool = False) -> Json:
        """A first version became known when it was recorded, and a later one when it was last updated.

        What was recorded on a date is known once that day is over, or training would see it before that day's fall.
        """
        resource = self.resource
        meta = resource.get("meta") or {}
        number = str(meta.get("versionId", ""))
        updated = self.time("meta.lastUpdated") if "lastUpdated" in meta else None
        numbered = number.isdecimal() and len(number) < 18
        status = resource.get("status")
        withdrawn, amended = withdrawn or status == ERROR, status in ("amended", "corrected")
        later = withdrawn or amended or (numbered and int(number) > 1)
        known_at = ((updated or recorded) if later else (recorded or updated)) or at or UNDATED
        version = int(number) if numbered else int((updated - UNDATED).total_seconds() * 1000) if updated else 0
        if not self.parsed.known_at or known_at > self.parsed.known_at:
            self.parsed.known_at = known_at
        first = self.end(recorded or at) if known_at is updated else None
        encounter = resource.get("encounter") or _encounter_in(resource.get("context") or {})
        return {
            "id": self.name,
            "at": at or known_at,
            "known_at": self.latest(known_at) if self._dates else known_at,
            "first_known_at": first if first and first < known_at else None,
            "stay": self.reference(encounter) if encounter else "",
            "version": version,
            "by_arrival": not numbered and not updated,
            "amended": amended or status == ERROR,
            "withdrawn": withdrawn,
            "simulated": "tag" in meta and _is_simulated(meta["tag"]),
        }

    def fact(self, at: datetime | None, recorded: datetime | None = None, withdrawn: bool = False) -> Json:
        fact = self.shared(at, recorded, withdrawn)
        fact["patient"] = self.patient()
        return fact


def _is_simulated(tags: list[Json]) -> bool:
    return tags == [SIMULATED_TAG] or any(SIMULATED_TAG.items() <= tag.items() for tag in tags)


def _encounter_in(context: Json) -> Json | None:
    """DocumentReference lists its encounters under `context`, and MedicationAdministration has one there."""
    listed: list[Json] | None = context.get("encounter")
    return next(iter(listed)) if listed else context if "reference" in context else None
