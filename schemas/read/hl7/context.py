"""One patient's part of an HL7 message, with what all of its facts share."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

from schemas.codes.remembering import remembered
from schemas.limits import FIELD_CHARACTERS
from schemas.meaning.codebook import Codebook
from schemas.read.hl7.er7 import NULL, Delimiters, Message, Segment
from schemas.read.hl7.timestamps import (
    HOUR,
    end_of_day,
    has_clock_time,
    has_minutes,
    parse_time,
    real_time,
    second_pass,
)
from schemas.read.identity import IS_PLACEHOLDER, UNTRUSTED, Identifier, has_only_placeholder, is_given, patient_keys
from schemas.read.parsed import Parsed, Unreadable
from schemas.read.times import DAY, DRIFT
from schemas.records.events import END_OF_TIME, Doubt, Setting, UnreadKind
from schemas.records.sent import Concept, Sent
from schemas.settings.site import Site

NEARLY_AN_HOUR = HOUR - DRIFT


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Sender:
    """What follows from who sent a message, and so is the same for many."""

    facility: str
    marks: Delimiters
    site: Site
    codes: Codebook
    zone: tzinfo
    authority: str
    """An identifier with no authority belongs to this one: the site's default, or else the sending facility."""
    stay_field: tuple[str, int]
    simulated: bool

    def sent(self, codes: Concept, *parts: Concept) -> Sent:
        return Sent(codes, parts, sender=self.facility)


class Context:
    __slots__ = (
        "codes",
        "first",
        "known_at",
        "message",
        "origin",
        "parsed",
        "patient",
        "segments",
        "sender",
        "stay",
        "zone",
    )

    def __init__(
        self,
        message: Message,
        origin: str,
        segments: list[Segment],
        sender: Sender,
        zone: tzinfo,
        known_at: datetime,
        parsed: Parsed,
    ) -> None:
        self.message = message
        self.origin = origin
        self.segments = segments
        self.sender = sender
        self.codes = sender.codes
        self.zone = zone
        self.known_at = known_at
        self.parsed = parsed
        self.first = {segment.name: segment for segment in segments[::-1]}
        name, n = sender.stay_field
        self.stay = self.first.get(name, sender.marks.absent).get(n)
        self.patient = ""

    def __getitem__(self, name: str) -> Segment:
        """The first segment of that name, or an empty one."""
        return self.first.get(name, self.sender.marks.absent)

    def identify(self) -> list[str]:
        """Settle whose facts these are, and return the patient's other trusted keys."""
        pid, authority = self["PID"], self.sender.authority
        keys = self.keys(pid, 3, authority) or self.keys(pid, 2, authority) or self.keys(pid, 4, authority)
        if not keys:
            identity = self.codes.identity
            if has_only_placeholder([one for n in (3, 2, 4) for one in _identifiers(pid, n, authority)], identity):
                raise Unreadable("no_patient_id", f"the record number in PID-3, PID-2 or PID-4 {IS_PLACEHOLDER}")
            if not identity.authorities and any(is_given(parts[0]) for n in (3, 2, 4) for parts in pid.repeats(n)):
                raise Unreadable("no_patient_id", f"no identifier in PID-3, PID-2 or PID-4 {UNTRUSTED}")
            raise Unreadable(
                "no_patient_id",
                "PID-3, PID-2 and PID-4 hold no patient identifier"
                + (" of an authority in the site file's identity.authorities" if identity.authorities else ""),
            )
        self.patient = keys[0]
        return keys[1:]

    @property
    def shared(self) -> dict[str, Any]:
        """Return the fields that all of the facts have."""
        return {
            "patient": self.patient,
            "stay": self.stay,
            "known_at": self.known_at,
            "message": self.origin,
            "simulated": self.sender.simulated,
        }

    def keys(self, segment: Segment, n: int, authority: str) -> list[str]:
        return _keys(segment.name, n, segment.raw(n), segment.delimiters, authority, self.codes)

    def assigner(self) -> tuple[str, ...]:
        """The parts of the record number's assigning authority, if it has a universal id."""
        pid = self["PID"]
        if pid.delimiters.subcomponent not in pid.raw(3):
            return ()
        for parts in pid.repeats(3):
            own = pid.delimiters.component.join(parts)
            keys = _keys("PID", 3, own, pid.delimiters, self.sender.facility, self.codes)
            if keys == [self.patient] and len(parts) > 3:
                named = tuple(pid.clean(3, part) for part in parts[3].split(pid.delimiters.subcomponent)[:3])
                return named if any(named[1:]) else ()
        return ()

    def doubt(self, kind: UnreadKind, about: str) -> None:
        at = self.known_at
        self.parsed.facts.append(Doubt(patient=self.patient, id=about, at=at, known_at=at, stay=self.stay, kind=kind))

    def written(self, segment: Segment, n: int, component: int = 1) -> datetime | None:
        """The time in a field. It is the same in every message, so it can be part of a fact's id."""
        text = segment.raw(n)
        if not text or text == NULL:
            return None
        if component == 1 and (time := real_time(text[:40], self.zone)):
            return time
        text = _component(segment, n, component)
        if not (time := real_time(text, self.zone)) and text:
            what = "a placeholder" if parse_time(text, self.zone) else "not a time"
            self.parsed.warn_of_time(f"{segment.name}-{n} is {what}, so the next best time was used")
        return time

    def time(self, segment: Segment, n: int, component: int = 1) -> datetime | None:
        """Read a time as `written` does, but one in the hour that repeats is the later one, once that has passed."""
        time = self.written(segment, n, component)
        return time and self.passed(time, segment, n, component)

    def passed(self, written: datetime, segment: Segment, n: int, component: int = 1) -> datetime:
        """Return what `time` gives for a field, from what `written` gave."""
        if NEARLY_AN_HOUR <= self.known_at - written < DAY:
            return second_pass(_component(segment, n, component), self.zone) or written
        return written

    def end(self, segment: Segment, n: int, component: int = 1, by: datetime = END_OF_TIME) -> datetime | None:
        """Read a time as `time` does, but a date alone takes in its whole day, as far as `by`."""
        time = self.time(segment, n, component)
        return time if not time or gives_clock_time(segment, n, component) else end_of_day(time, by)

    def setting(self) -> Setting | None:
        return self.codes.setting(self["PV1"].concept(2), self["PV1"].get(18))

    def ward(self) -> str | None:
        ward = self["PV1"].update(3)
        return None if ward is None else self.codes.ward(ward)

    def place(self) -> tuple[str | None, str | None]:
        """The ward and the bed, which is the room and the bed together."""
        visit = self["PV1"]
        if (ward := self.ward()) is None:
            return None, None
        return ward, "-".join(filter(None, [visit.clean(3, part) for part in visit.parts(3)[1:3]]))


def gives_clock_time(segment: Segment, n: int, component: int = 1) -> bool:
    """Return whether a field that has been read as a time gives more than a date."""
    return (component == 1 and has_minutes(segment.raw(n))) or has_clock_time(_component(segment, n, component))


def _component(segment: Segment, n: int, component: int) -> str:
    return "".join(segment.parts(n)[component - 1 : component]).strip()[:40]


@remembered
def _keys(name: str, n: int, field: str, marks: Delimiters, authority: str, codes: Codebook) -> list[str]:
    if len(field) > 50 * FIELD_CHARACTERS:
        raise Unreadable("field_too_long", f"{name}-{n} is longer than {50 * FIELD_CHARACTERS} characters")
    segment = Segment(name, [name, *[""] * (n - 1), field], marks)
    return patient_keys(_identifiers(segment, n, authority), codes.identity, authority)


def _identifiers(segment: Segment, n: int, authority: str) -> list[Identifier]:
    marks, found = segment.delimiters, []
    for parts in segment.repeats(n):
        parts += [""] * 4
        named = next(filter(None, parts[3].split(marks.subcomponent)), "")
        kind = parts[4].partition(marks.subcomponent)[0].strip()
        found.append(Identifier(segment.clean(n, parts[0]), segment.clean(n, named) or authority, kind))
    return found
