"""Writes a result as an ORU^R01 (HL7 v2.5.1, chapter 7)."""

from datetime import datetime

from schemas.read.hl7.reader import OWN_APPLICATION
from schemas.settings.deliver import LABELS, OruReceiver
from schemas.settings.site import Site
from schemas.write.charted import Charted

ESCAPES = {ord(mark): f"\\{letter}\\" for mark, letter in zip("|^~\\&", "FSRET", strict=True)}
ESCAPES |= {control: f"\\X{control:02X}\\" for control in (*range(32), 127)}


def oru(result: Charted, receiver: OruReceiver, site: Site, now: datetime) -> bytes:
    """The message's control id is the result's id, so that a resend can be recognised."""
    at, visit = _time(result.as_of, site), _field("" if result.visit.startswith("Encounter/") else result.visit)
    account, visit = (visit, "") if site.identity.stay == "PID-18" else ("", visit)
    order = {1: "1", 3: _field(result.id, OWN_APPLICATION), 4: _code("band", site), 7: at, 25: "F"}
    body = [
        # The name is required, and Fallwatch publishes none: U is "unspecified" in table 0200.
        _segment("PID", {1: "1", 3: _patient(result, receiver, site), 5: "^^^^^^U", 18: account}),
        _segment("PV1", {1: "1", 2: "E" if result.is_emergency else "I", 19: visit}),
        _segment("OBR", order),
        *(_segment("OBX", row | {1: str(n), 11: "F", 14: at}) for n, row in enumerate(_rows(result, site), 1)),
    ]
    header = {
        3: OWN_APPLICATION,
        4: _field(receiver.sending_facility),
        5: _field(receiver.receiving_application),
        6: _field(receiver.receiving_facility),
        7: _time(now, site),
        9: "ORU^R01^ORU_R01",
        10: result.id,
        11: receiver.processing_id,
        12: "2.5.1",
    }
    if not "".join([*header.values(), *body]).isascii():
        header[18] = "UNICODE UTF-8"
    return "\r".join([_segment("MSH|^~\\&", header, first=3), *body, ""]).encode()


def _rows(result: Charted, site: Site) -> list[dict[int, str]]:
    rows = [{2: "CWE", 3: _code("band", site), 5: _field(result.band, result.band_words, "L")}]
    if result.percent_24h is not None:
        rows.append({2: "NM", 3: _code("risk", site), 5: f"{result.percent_24h:.2f}", 6: "%^percent^UCUM"})
    return [*rows, {2: "TX", 3: _code("reasons", site), 5: _field(result.reasons)}]


def _patient(result: Charted, receiver: OruReceiver, site: Site) -> str:
    number = result.identifier.rjust(site.deliver.identifier_digits, "0")
    authority = _field(result.authority)
    assigner = "&".join(map(_field, result.assigner)) or (f"&{authority}&URI" if ":" in authority else authority)
    return f"{_field(number)}^^^{assigner}^{_field(receiver.identifier_type)}"


def _code(name: str, site: Site) -> str:
    codes = site.deliver.codes
    return _field(getattr(codes, name), LABELS[name], codes.hl7_system)


def _time(moment: datetime, site: Site) -> str:
    return f"{moment.astimezone(site.zone):%Y%m%d%H%M%S%z}"


def _field(*components: str) -> str:
    return "^".join(component.translate(ESCAPES) for component in components)


def _segment(start: str, fields: dict[int, str], first: int = 1) -> str:
    return "|".join([start, *(fields.get(n, "") for n in range(first, max(fields) + 1))]).rstrip("|")
