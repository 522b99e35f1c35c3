"""One row of an export in, one incident out."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from schemas.codes.falls import HARM_LEVELS, was_assisted
from schemas.meaning.codebook import Codebook
from schemas.read.identity import Identifier, patient_keys
from schemas.read.incidents.dates import Span, parse_clock, parse_span
from schemas.read.incidents.faults import UnusableRow
from schemas.read.incidents.words import Words, is_blank, kinds_of_fall
from schemas.read.tables import ERROR_VALUE, Row
from schemas.read.times import is_placeholder
from schemas.records.events import UNDATED, FallReport
from schemas.records.keys import is_provisional
from schemas.settings.incidents import DateOrder, Incidents
from schemas.settings.measures import MEASURES
from schemas.settings.site import Site

DATE_COLUMNS = ("date", "entered", "updated", "exported")
NAMING_COLUMNS = ("id", "record_number", "authority")
EARLY_ENTRY = timedelta(days=1)
AS_NUMBER = re.compile(r"(\d+|\d{1,3}(?:[, ']\d{3})+)(?:[.,]00?)?", re.ASCII)
ROUNDED = re.compile(r"\d([.,]\d+)?e\+\d+", re.ASCII | re.IGNORECASE)


class Incident(NamedTuple):
    row: int
    id: str
    patient: str
    """This is empty where a row that is left out names no one."""
    authority: str
    exclusion: str
    report: FallReport | None
    happened: datetime
    entered: datetime
    updated: datetime
    exported: datetime
    """Each of the four is the start of the time that the row gives, or UNDATED."""
    harm_unmapped: bool = False
    type_unknown: bool = False
    """It is left out only because its type is no word for a fall that Fallwatch knows."""


class RowReader:
    def __init__(self, site: Site, settings: Incidents, authority: str, order: DateOrder | None) -> None:
        self._identity = site.identity
        self._digits = settings.record_number_digits
        self._authority = authority
        self._order = order
        self._zone = settings.timezone or site.zone
        self._words = Words(settings)
        self._codes = Codebook(site)

    def read(self, row: Row) -> Incident:
        if row.fault:
            raise UnusableRow("damaged")
        cells = row.cells
        exclusion, name = self._words.exclusion(cells), incident_id(row)
        if any(ROUNDED.fullmatch(cells[field]) for field in ("id", "record_number")):
            raise UnusableRow("rounded_number")
        entered, updated, exported = (self._logged(cells, field) for field in DATE_COLUMNS[1:])
        fell = parse_span(cells["date"], _given(cells, "time"), self._order, self._zone)
        fell = None if fell and is_placeholder(fell.start) else fell
        starts = _start(fell), _start(entered), _start(updated), _start(exported)
        authority = cells.get("authority") or self._authority
        authority = "" if ERROR_VALUE.fullmatch(authority) else authority
        issuer = self._identity.aliases.get(authority, authority)
        incident = Incident(row.number, name, self._patient(cells, authority), issuer, exclusion, None, *starts)
        if exclusion:
            return incident._replace(type_unknown=exclusion == "not a fall" and self._words.is_unknown_type(cells))
        if any(ERROR_VALUE.fullmatch(cells.get(field, "")) for field in NAMING_COLUMNS):
            raise UnusableRow("error_value")
        if not name or not incident.patient:
            raise UnusableRow("no_record_number" if name else "no_id")
        unmapped = self._words.harm(cells.get("harm", "")) is None
        return incident._replace(report=self._report(incident, cells, fell, entered), harm_unmapped=unmapped)

    def _report(self, incident: Incident, cells: dict[str, str], fell: Span | None, entered: Span | None) -> FallReport:
        """With no entry time, the fall is known once it has surely happened: at its time, or when its day ends."""
        if not fell:
            raise UnusableRow("bad_time" if (time := _given(cells, "time")) and not parse_clock(time) else "bad_date")
        if entered and fell.start > entered.latest + EARLY_ENTRY:
            raise UnusableRow("after_entry")
        score = MEASURES["harm_score"].value([cells.get("harm_score", "")])
        return FallReport(
            patient=incident.patient,
            id=incident.id,
            at=fell.start,
            until=fell.end,
            known_at=entered.latest if entered and entered.latest >= fell.start else fell.latest,
            stay=_as_typed(_name(cells, "stay")),
            harm=HARM_LEVELS.get(self._words.harm(cells.get("harm", "")) or ""),
            harm_score=int(score) if score else None,
            assisted=was_assisted([cells.get("assisted", "")], kinds_of_fall(cells)),
            ward=self._codes.ward(_name(cells, "ward")),
        )

    def _logged(self, cells: dict[str, str], field: str) -> Span | None:
        if not (text := _given(cells, field)):
            return None
        if not (span := parse_span(text, _given(cells, f"{field}_time"), self._order, self._zone)):
            raise UnusableRow("bad_entry_time")
        return None if is_placeholder(span.start) else span

    def _patient(self, cells: dict[str, str], authority: str) -> str:
        number = _as_typed(_name(cells, "record_number"))
        number = number.zfill(self._digits) if number.isdecimal() else number
        keys = patient_keys([Identifier(number, authority, "MR")], self._identity) if authority else []
        return keys[0] if keys and not is_provisional(keys[0]) else ""


def incident_id(row: Row) -> str:
    """Return the id without leading zeros, which one export may have and the next may have lost."""
    name = _as_typed(_name(row.cells, "id"))
    return name.lstrip("0") or name if name.isdecimal() else name


def _start(span: Span | None) -> datetime:
    return span.start if span else UNDATED


def _given(cells: dict[str, str], field: str) -> str:
    text = cells.get(field, "")
    return "" if is_blank(text) else text


def _name(cells: dict[str, str], field: str) -> str:
    """Every row with a broken formula shows the same error, which must not make them one patient or one report."""
    text = _given(cells, field)
    return "" if ERROR_VALUE.fullmatch(text) else text


def _as_typed(text: str) -> str:
    """Undo what a spreadsheet does to an identifier (700101.0, 700,101), and what is done to stop it (="007")."""
    text = text.removeprefix("=").strip("\"'")
    return re.sub(r"\D", "", number[1]) if (number := AS_NUMBER.fullmatch(text)) else text
