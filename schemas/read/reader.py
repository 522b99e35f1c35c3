"""Any message in, its facts out: HL7 v2, FHIR R4, or Fallwatch's own events or a table's rows as JSON."""

import re
from datetime import UTC, datetime
from typing import Any

import msgspec
import orjson

from schemas.limits import FIELD_CHARACTERS, MESSAGE_BYTES, SENT_BYTES
from schemas.meaning.meanings import Meanings
from schemas.read.documents import plain_text, text_digest
from schemas.read.fhir.reader import read_fhir
from schemas.read.framing import split_messages
from schemas.read.hl7.er7 import BOM, PADDING, Message
from schemas.read.hl7.reader import read_hl7
from schemas.read.hl7.timestamps import parse_date
from schemas.read.incidents.faults import UNUSABLE_ROW, refusal
from schemas.read.parsed import Parsed, Unreadable
from schemas.read.registry import without_prefix
from schemas.read.times import DAY, settle
from schemas.read.warehouse.facts import read_row
from schemas.read.warehouse.row import ROW, Row
from schemas.records.events import (
    END_OF_TIME,
    UNDATED,
    Admission,
    AnyFact,
    Demographics,
    Diagnosis,
    FallReport,
    Medication,
    Movement,
    Note,
    Observation,
    ReportsComplete,
    SiteEvent,
    SiteFact,
    other_key,
)
from schemas.records.events.incidents import incident_of
from schemas.records.outputs import DeadLetter, stamp, to_json
from schemas.records.sent import Coding, Sent
from schemas.settings.site import Site

NOT_EVENTS = ("truth", "risk", "alert", "fall")
WRAPPERS = ("message", "dead_letter")
"""Lines that `fallwatch tail` prints, which hold a raw message in base64."""
PATIENT_KEY = re.compile(r"[^~].*\|.+")

_decode_row = msgspec.json.Decoder(Row).decode


class Reader:
    """Keeps no state about patients, and never raises: what cannot be read is in the result's `faults`."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.meanings = Meanings(site)
        self._codes = self.meanings.codebook()
        self._encoding = site.encoding

    def read(self, raw: bytes, arrived: int = 0, previous: datetime | None = None) -> Parsed:
        """`arrived` is the message's place in the order of arrival, and `previous` the time of the one before it."""
        parsed = Parsed(mapping=self.meanings.version)
        self._read(raw, parsed, previous, may_split=True)
        return self._interpreted(parsed, arrived)

    def read_row(self, raw: bytes, arrived: int = 0) -> Parsed:
        """Read what is known to be a table's row. The result is that of `read`, sooner."""
        parsed = Parsed(mapping=self.meanings.version)
        try:
            read_row(_decode_row(raw), self.meanings, parsed)
        except Exception:  # `read` says what the fault is
            return self.read(raw, arrived)
        return self._interpreted(parsed, arrived)

    def _interpreted(self, parsed: Parsed, arrived: int) -> Parsed:
        for fact in parsed.facts:
            fact.arrived = arrived
            self.meanings.interpret(fact)
            if type(fact) is not Observation:
                parsed.unmapped += _unmapped(fact)
        return parsed

    def _read(self, raw: bytes, parsed: Parsed, previous: datetime | None, may_split: bool) -> None:
        before = len(parsed.facts)
        try:
            if len(raw) > MESSAGE_BYTES:
                raise Unreadable("too_large", f"the message is larger than {MESSAGE_BYTES // 2**20} MiB")
            start = raw if raw.startswith((b"MSH", b"{")) else without_prefix(raw).removeprefix(BOM).lstrip(PADDING)
            if may_split and _holds_several(start):
                for message in split_messages([start], parsed.warnings.append):
                    self._read(message, parsed, parsed.known_at or previous, may_split=False)
            elif start.startswith((b"{", b"[")):
                self._read_json(start, parsed, previous, may_unwrap=may_split)
                settle(parsed, before, previous)
            else:
                read_hl7(Message(start, self._encoding), self.meanings, parsed, previous)
                settle(parsed, before, previous)
        except Unreadable as fault:
            del parsed.facts[before:]
            parsed.faults.append(fault)
        except Exception as error:  # one message must never stop the stream, and the error's text may quote it
            del parsed.facts[before:]
            parsed.faults.append(Unreadable("reader_error", f"the reader failed on it with {type(error).__name__}"))

    def _read_json(self, raw: bytes, parsed: Parsed, previous: datetime | None, may_unwrap: bool) -> None:
        try:
            document = orjson.loads(raw)
        except orjson.JSONDecodeError as error:
            raise Unreadable("bad_json", f"it is not valid JSON in UTF-8: {error}") from None
        for item in document if isinstance(document, list) else [document]:
            if not isinstance(item, dict) or not ("resourceType" in item or "type" in item):
                raise Unreadable("not_a_message", "the JSON has neither a FHIR `resourceType` nor an event `type`")
            if "resourceType" in item:
                read_fhir(item, self.site, self._codes, parsed)
            elif item["type"] in WRAPPERS and may_unwrap:
                self._read(_original(item), parsed, previous, may_split=False)
            elif item["type"] == ROW:
                read_row(_converted(item, Row), self.meanings, parsed)
            elif item["type"] == UNUSABLE_ROW:
                raise refusal(item)
            elif item["type"] in NOT_EVENTS:
                parsed.skipped.append(item["type"])
            else:
                self._read_event(item, parsed)

    def _read_event(self, item: dict[str, Any], parsed: Parsed) -> None:
        event: SiteEvent = _converted(item, SiteEvent)
        parsed.kind = item["type"]
        for holder in (event, *(event.places if isinstance(event, Admission) else ())):
            _check_fields(holder)
        if isinstance(event, ReportsComplete | FallReport):  # an export may give only the day of entry
            parsed.precision = DAY
        if isinstance(event, ReportsComplete):
            parsed.reports_until = parsed.known_at = event.until
        elif isinstance(event, FallReport) and event.register and event.withdrawn and not event.patient:
            parsed.facts.append(incident_of(event))
        else:
            parsed.facts.append(self._completed(event))
            parsed.known_at = max(event.known_at, parsed.known_at or UNDATED)

    def _completed(self, fact: SiteFact) -> SiteFact:
        """Check what the schema cannot, and fill in what the other readers derive from codes and text."""
        if not (PATIENT_KEY.fullmatch(fact.patient) and PATIENT_KEY.fullmatch(other_key(fact))):
            raise Unreadable("no_patient_id", "a patient is named as the assigning authority, '|' and the identifier")
        if isinstance(fact, Diagnosis) and not fact.groups:
            fact.sent = fact.sent if fact.sent and fact.sent.codes else Sent((Coding(fact.code, "", fact.system),))
        elif isinstance(fact, Diagnosis):
            fact.sent = None
        elif isinstance(fact, Medication) and not fact.classes and fact.status != "stopped":
            fact.sent = fact.sent or Sent((Coding("", fact.drug),) if fact.drug else ())
        elif isinstance(fact, Note):
            fact.text = plain_text(fact.text)
            fact.digest = text_digest(fact.text)
        elif isinstance(fact, Demographics) and fact.birth_date and not parse_date(fact.birth_date.replace("-", "")):
            raise Unreadable("bad_event", "`birth_date` is not a date from 1900 on")
        elif isinstance(fact, Observation) and not fact.withdrawn:
            code, fact.measure = fact.measure, self._codes.measure((Coding(fact.measure),)) or ""
            row = self._codes.rows.get(fact.measure)
            if not row or not self._codes.is_possible(fact.measure, fact.value):
                raise Unreadable(
                    "bad_value", "`measure` is not one that is read, or `value` is not a possible value of it"
                )
            answer = row.answers[int(fact.value)] if row.answers else f"{fact.value:.10f}"
            fact.sent = fact.sent or Sent((Coding(code),), answers=(answer,), unit=next(iter(row.units), ""))
        return fact


def _unmapped(fact: AnyFact) -> list[tuple[str, str, str]]:
    """The table of the site file that would give a meaning to each of the fact's codes that has none."""
    if type(fact) is Medication:  # FHIR's may yet be named by another resource
        is_unmapped = fact.unread and fact.message
        return [("drugs", *fact.sent.codes[0][:2])] if is_unmapped and fact.sent and fact.sent.codes else []
    if type(fact) is Diagnosis:
        return [("diagnoses", *fact.sent.codes[0][:2])] if fact.unread and fact.sent else []
    if isinstance(fact, Movement) and (visit := fact.visit):
        coded = [
            ("patient_class", visit.patient_class if fact.unread_class else ()),
            ("service", () if fact.service else visit.service),
            ("source", () if fact.source else visit.source),
        ]
        return [(table, *concept[0][:2]) for table, concept in coded if concept]
    return []


def _converted(item: dict[str, Any], kind: Any) -> Any:
    try:
        return msgspec.convert(item, kind)
    except msgspec.ValidationError as error:
        cause = re.sub(r"(Invalid (enum )?value) .*?( - at |$)", r"\1\3", str(error), flags=re.DOTALL)
        raise Unreadable("bad_event", f"the event does not fit its schema: {cause[:200]}") from None


def _original(wrapper: dict[str, Any]) -> bytes:
    try:
        return msgspec.convert(wrapper.get("original"), bytes)
    except msgspec.ValidationError:
        raise Unreadable("bad_event", "`original` is not a message in base64") from None


def _holds_several(raw: bytes) -> bool:
    if raw.startswith(b"MSH"):
        return raw.find(raw[:5], 5) > 0
    if raw.startswith(b"{"):
        return b"\n" in raw and (b"}\n{" in raw or b"}\r\n{" in raw)
    return raw.startswith((b"FHS", b"BHS"))


def _check_fields(event: msgspec.Struct) -> None:
    for name in event.__struct_fields__:
        value = getattr(event, name)
        if isinstance(value, datetime):
            if not UNDATED <= value < END_OF_TIME:
                raise Unreadable("bad_time", f"`{name}` is not a time from 1900 to 2249")
            msgspec.structs.force_setattr(event, name, value.astimezone(UTC))
        elif isinstance(value, str | tuple) and name != "text" and len(value) > FIELD_CHARACTERS:
            raise Unreadable("field_too_long", f"`{name}` is longer than {FIELD_CHARACTERS}")
        elif isinstance(value, msgspec.Struct) and len(to_json(value)) > SENT_BYTES:
            raise Unreadable("field_too_long", f"`{name}` is longer than {SENT_BYTES} bytes")


def dead_letter(parsed: Parsed, raw: bytes, source: str) -> DeadLetter:
    reasons = list(dict.fromkeys(map(str, parsed.faults)))
    letter = DeadLetter(
        code=parsed.faults[0].code,
        reason="; ".join(reasons[:5]) + (f"; and {len(reasons) - 5} more" if len(reasons) > 5 else ""),
        source=source,
        original=raw if len(raw) <= MESSAGE_BYTES else raw[:4096],
        truncated=len(raw) > MESSAGE_BYTES,
    )
    stamp(letter)
    return letter
