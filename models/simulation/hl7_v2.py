"""Writes a stay as HL7 v2.5.1 messages."""

from collections.abc import Iterator

from models.simulation import codes
from models.simulation.clock import hl7_time
from models.simulation.codes import Code
from models.simulation.stay import (
    Admission,
    BoneReport,
    Diagnosis,
    Discharge,
    Dose,
    Entry,
    FallReport,
    NewDiagnoses,
    Note,
    Order,
    Procedure,
    Result,
    Results,
    Stay,
    Stop,
    Transfer,
)

SENDING_APPLICATION = "FALLWATCH-SIM"
_ORAL = "RXR|PO^Oral^HL70162\r"


def hl7_messages(stay: Stay) -> Iterator[tuple[int, bytes]]:
    sender = _Sender(stay)
    for number, entry in enumerate(stay.entries, 1):
        yield entry.known, sender.message(entry, f"{stay.visit}-{number}")


class _Sender:
    """Holds what the hospital's system knows so far, since every message repeats the patient and the visit."""

    def __init__(self, stay: Stay) -> None:
        self._stay = stay
        self._pid = _pid(stay)
        self._moves = 0
        self._pv1 = _pv1(stay, 0, discharged=False)
        self._diagnoses: list[Diagnosis] = []

    def message(self, entry: Entry, identifier: str) -> bytes:
        self._take_in(entry)
        kind, body = self._content(entry, identifier)
        known = hl7_time(entry.known)
        sender = f"{SENDING_APPLICATION}|{self._stay.patient.hospital.name}"
        header = f"MSH|^~\\&|{sender}|FALLWATCH||{known}||{kind}|{identifier}|T|2.5.1\r"
        if kind.startswith(("ADT", "BAR", "MDM")):
            header += f"EVN|{kind[4:7]}|{known}||||{hl7_time(entry.at)}\r"
        return f"{header}{self._pid}{self._pv1}{body}".encode()

    def _take_in(self, entry: Entry) -> None:
        if isinstance(entry, Admission | NewDiagnoses):
            self._diagnoses += entry.diagnoses
        elif isinstance(entry, Transfer | Discharge):
            self._moves += isinstance(entry, Transfer)
            self._pv1 = _pv1(self._stay, self._moves, discharged=isinstance(entry, Discharge))

    def _content(self, entry: Entry, identifier: str) -> tuple[str, str]:
        at = hl7_time(entry.at)
        match entry:
            case Results(results=results):
                return "ORU^R01^ORU_R01", _observations(identifier, results[0].code, at, results)
            case Note(text=text):
                txa = f"TXA|1|PN|TX|{at}||||||||{identifier}|||||AU||AV\r"
                return "MDM^T02^MDM_T02", txa + _obx(1, "TX", codes.PROGRESS_NOTE, text, "", at)
            case Order():
                return "RDE^O11^RDE_O11", _order("NW", self._stay.order_id(entry), entry, at)
            case Stop(order=order):
                return "RDE^O11^RDE_O11", _order("DC", self._stay.order_id(order), order, at)
            case Dose(order=order):
                rxa = f"RXA|0|1|{at}|{at}|{_cwe(order.drug)}|1||||||||||||||CP\r"
                return "RAS^O17^RAS_O17", f"ORC|RE|{self._stay.order_id(order)}\r{rxa}{_ORAL}"
            case Admission():
                return "ADT^A01^ADT_A01", _dg1(self._diagnoses)
            case Transfer():
                return "ADT^A02^ADT_A02", ""
            case Discharge():
                return "ADT^A03^ADT_A03", ""
            case NewDiagnoses(from_billing=from_billing):
                return "BAR^P12^BAR_P12" if from_billing else "ADT^A08^ADT_A01", _dg1(self._diagnoses)
            case Procedure(code=code):
                return "ADT^A08^ADT_A01", f"PR1|1||{_cwe(code)}||{at}\r"
            case BoneReport(lines=lines):
                text = "".join(_obx(n, "TX", codes.BONE_REPORT, line, "", at) for n, line in enumerate(lines, 1))
                return "ORU^R01^ORU_R01", _obr(identifier, codes.BONE_REPORT, at) + text
            case FallReport():
                return "ORU^R01^ORU_R01", _observations(f"INC-{identifier}", codes.FALL, at, _incident(entry))
        raise TypeError(f"No HL7 message is defined for {type(entry).__name__}.")


def _cwe(code: Code) -> str:
    return "^".join(code)


def _pid(stay: Stay) -> str:
    patient = stay.patient
    identifier, name = f"{patient.mrn}^^^{patient.hospital.name}^MR", "^".join(patient.name)
    return f"PID|1||{identifier}||{name}||{patient.born:%Y%m%d}|{patient.sex[0].upper()}||{_cwe(patient.race)}\r"


def _pv1(stay: Stay, moves: int, *, discharged: bool) -> str:
    placement = stay.placements[moves]
    fields = {
        1: "1",
        2: "I",
        3: f"{placement.ward}^{placement.room}^{placement.bed}^{stay.patient.hospital.name}",
        10: stay.service.name,
        14: stay.source.hl7,
        19: stay.visit,
        44: hl7_time(stay.admit),
    }
    if discharged:
        fields |= {36: "20" if stay.died else "01", 45: hl7_time(stay.discharge)}
    return "PV1|" + "|".join([fields.get(position, "") for position in range(1, max(fields) + 1)]) + "\r"


def _dg1(diagnoses: list[Diagnosis]) -> str:
    return "".join(
        f"DG1|{number}||{_cwe(code)}||{'' if at is None else hl7_time(at)}|{kind}\r"
        for number, (code, kind, at) in enumerate(diagnoses, 1)
    )


def _order(control: str, order_id: str, order: Order, at: str) -> str:
    rxe = f"RXE||{_cwe(order.drug)}|1||{{dose}}^dose^UCUM\r"
    return f"ORC|{control}|{order_id}|||||||{at}\r{rxe}TQ1|1||||||{hl7_time(order.at)}\r{_ORAL}"


def _incident(report: FallReport) -> list[Result]:
    return [
        Result(codes.FALL, "Y"),
        Result(Code("harm_level", "", "L"), report.harm),
        Result(Code("assisted", "", "L"), "Y" if report.assisted else "N"),
    ]


def _observations(identifier: str, service: Code, at: str, results: list[Result]) -> str:
    segments = _obr(identifier, service, at)
    for number, (code, value, unit) in enumerate(results, 1):
        segments += _obx(number, "ST" if isinstance(value, str) else "NM", code, value, unit, at)
    return segments


def _obr(identifier: str, service: Code, at: str) -> str:
    return f"OBR|1||{identifier}|{_cwe(service)}|||{at}||||||||||||||||||F\r"


def _obx(number: int, kind: str, code: Code, value: float | str, unit: str, at: str) -> str:
    return f"OBX|{number}|{kind}|{_cwe(code)}||{value}|{unit}|||||F|||{at}\r"
