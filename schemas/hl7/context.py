"""One patient's part of an HL7 message, with what all of its facts share."""

from datetime import datetime, tzinfo
from functools import lru_cache
from typing import Any

from schemas.codes.codebook import Codebook
from schemas.events import END_OF_TIME, Setting
from schemas.hl7.er7 import NULL, Delimiters, Message, Segment
from schemas.hl7.timestamps import end_of_day, has_clock_time, parse_time
from schemas.identity import Identifier, patient_keys
from schemas.limits import FIELD_CHARACTERS
from schemas.parsed import Parsed, Unreadable
from schemas.site import Site

SIMULATOR = "FALLWATCH-SIM"


class Context:
    __slots__ = (
        "_shared",
        "absent",
        "codes",
        "first",
        "known_at",
        "message",
        "parsed",
        "patient",
        "segments",
        "site",
        "stay",
        "zone",
    )

    def __init__(
        self,
        message: Message,
        segments: list[Segment],
        site: Site,
        codes: Codebook,
        zone: tzinfo,
        known_at: datetime,
        parsed: Parsed,
    ) -> None:
        self.message = message
        self.segments = segments
        self.site = site
        self.codes = codes
        self.zone = zone
        self.known_at = known_at
        self.parsed = parsed
        self.first = {segment.name: segment for segment in reversed(segments)}
        self.absent = Segment("", [""], message.header.delimiters)
        self.stay = self["PV1"].get(19) if codes.identity.stay == "PV1-19" else self["PID"].get(18)
        self.patient = ""
        self._shared: dict[str, Any] | None = None

    def __getitem__(self, name: str) -> Segment:
        """The first segment of that name, or an empty one."""
        return self.first.get(name, self.absent)

    def identify(self, facility: str) -> list[str]:
        """Settle whose facts these are, and return the patient's other trusted keys.

        An identifier with no authority belongs to the site's default one, or else to the sending facility.
        """
        pid, identity = self["PID"], self.codes.identity
        authority = identity.default_authority or facility
        keys = self.keys(pid, 3, authority) or self.keys(pid, 2, authority) or self.keys(pid, 4, authority)
        if not keys:
            raise Unreadable(
                "no_patient_id",
                "PID-3, PID-2 and PID-4 hold no patient identifier"
                + (" of an authority in the site file's identity.authorities" if identity.authorities else ""),
            )
        self.patient = keys[0]
        return keys[1:]

    @property
    def shared(self) -> dict[str, Any]:
        """Built on first use, since many messages hold no fact that Fallwatch reads."""
        if self._shared is None:
            header = self.message.header
            self._shared = {
                "patient": self.patient,
                "stay": self.stay,
                "known_at": self.known_at,
                "message": f"{header.raw(10)[:40]}:{self.message.checksum():08x}",
                "simulated": header.raw(3) == SIMULATOR,
            }
        return self._shared

    def keys(self, segment: Segment, n: int, authority: str) -> list[str]:
        if not (field := segment.raw(n)):
            return []
        if len(field) > 50 * FIELD_CHARACTERS:
            raise Unreadable("field_too_long", f"{segment.name}-{n} is longer than {50 * FIELD_CHARACTERS} characters")
        return _keys(segment.name, n, field, segment.delimiters, authority, self.codes)

    def time(self, segment: Segment, n: int, component: int = 1) -> datetime | None:
        text = segment.raw(n)
        if not text or text == NULL:
            return None
        if component == 1 and (time := parse_time(text[:40], self.zone)):
            return time
        text = "".join(segment.parts(n)[component - 1 : component]).strip()[:40]
        time = parse_time(text, self.zone)
        if text and not time:
            self.parsed.warnings.append(f"{segment.name}-{n} is not a time, so the next best time was used")
        return time

    def end(self, segment: Segment, n: int, component: int = 1, by: datetime = END_OF_TIME) -> datetime | None:
        """As `time`, but a date alone takes in its whole day, as far as `by`."""
        time = self.time(segment, n, component)
        if not time or has_clock_time(segment.parts(n)[component - 1].strip()[:40]):
            return time
        return end_of_day(time, by)

    def setting(self) -> Setting | None:
        visit = self["PV1"]
        if self.codes.patient_types and (setting := self.codes.patient_types.get(visit.get(18).lower())):
            return setting
        code = visit.get(2)
        setting = self.codes.settings.get(code.lower())
        if not setting and code not in ("", "N", "U"):
            self.parsed.unmapped.append(("patient_class", code, ""))
        return setting

    def ward(self) -> str | None:
        ward = self["PV1"].update(3)
        return None if ward is None else self.codes.ward(ward)

    def place(self) -> tuple[str | None, str | None]:
        """The ward and the bed, which is the room and the bed together."""
        visit = self["PV1"]
        if (ward := self.ward()) is None:
            return None, None
        return ward, "-".join(filter(None, [visit.clean(3, part) for part in visit.parts(3)[1:3]]))


@lru_cache(4096)
def _keys(name: str, n: int, field: str, marks: Delimiters, authority: str, codes: Codebook) -> list[str]:
    segment, found = Segment(name, [name, *[""] * (n - 1), field], marks), []
    for parts in segment.repeats(n):
        parts += [""] * 4
        named = next(filter(None, parts[3].split(marks.subcomponent)), "")
        found.append(Identifier(segment.clean(n, parts[0]), segment.clean(n, named) or authority, parts[4]))
    return patient_keys(found, codes.identity)
