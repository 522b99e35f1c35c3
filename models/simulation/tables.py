"""Writes stays as a warehouse's CSV tables, which hold the same facts as their HL7 messages."""

import csv
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

from models.simulation import codes
from models.simulation.formulary import ORAL
from models.simulation.stay import (
    Admission,
    BoneReport,
    Discharge,
    Dose,
    FallReport,
    HomeMedicine,
    NewDiagnoses,
    Note,
    Order,
    Procedure,
    Results,
    Stay,
    Stop,
    Transfer,
)

CHARTED = "patient authority stay happened_at known_at"
DRUG = "code label system amount unit route"
COLUMNS = {
    "patients": "patient authority name birth_date sex race",
    "stays": "patient authority stay admitted_at known_at facility class ward bed service source "
    "discharged_at discharge_known_at died",
    "moves": f"{CHARTED} event facility class ward bed service",
    "observations": f"{CHARTED} code label system value unit",
    "orders": f"{CHARTED} id {DRUG} frequency as_needed from_home stopped_at stop_known_at",
    "doses": f"{CHARTED} order_id {DRUG} status",
    "diagnoses": f"{CHARTED} code label system",
    "procedures": f"{CHARTED} code system",
    "notes": f"{CHARTED} id note_type text",
    "falls": f"{CHARTED} id harm assisted",
}
"""The tables are in the form that docs/reference/tables.md asks for, so their queries need only name them."""
QUERIES = {name: f"SELECT * FROM {name}" for name in COLUMNS}

Row = tuple[Any, ...]


def write_tables(stays: Iterable[Stay], folder: Path) -> tuple[int, list[Path]]:
    """Return how many rows were written, and the files."""
    folder.mkdir(parents=True, exist_ok=True)
    files, written = {name: folder / f"{name}.csv" for name in COLUMNS}, 0
    with ExitStack() as stack:
        streams = {
            name: stack.enter_context(file.open("w", encoding="utf-8", newline="")) for name, file in files.items()
        }
        tables = {name: csv.writer(stream, lineterminator="\n") for name, stream in streams.items()}
        for name, table in tables.items():
            table.writerow(COLUMNS[name].split())
        for stay in stays:
            who = stay.patient.mrn, stay.patient.hospital.name
            for name, row in (*_registration(stay), *_chart(stay)):
                tables[name].writerow((*who, *row))
                written += 1
    return written, list(files.values())


@lru_cache(4096)
def _time(at: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:00", time.gmtime(at))


def _registration(stay: Stay) -> Iterator[tuple[str, Row]]:
    """A stay's row is its admission as an inpatient, if it has one. The time in emergency before that is a move."""
    patient = stay.patient
    if not patient.earlier_stays:
        yield "patients", (", ".join(patient.name), patient.born, patient.sex, patient.race.code)
    moves = [entry for entry in stay.entries if isinstance(entry, Admission | Transfer)]
    left = next(entry for entry in stay.entries if isinstance(entry, Discharge))
    for entry, place in zip(moves, stay.placements, strict=True):
        when = stay.visit, _time(entry.at), _time(entry.known)
        bed = "-".join(filter(None, (place.room, place.bed)))
        where = patient.hospital.name, "E" if place.emergency else "I", place.ward, bed, stay.service_code(place)
        if place.start == (stay.inpatient_at or stay.admit):
            yield "stays", (*when, *where, stay.source.hl7, _time(stay.discharge), _time(left.known), stay.died)
        else:
            yield "moves", (*when, "update" if place.emergency else "transfer", *where)


def _chart(stay: Stay) -> Iterator[tuple[str, Row]]:
    stops = {id(entry.order): (_time(entry.at), _time(entry.known)) for entry in stay.entries if type(entry) is Stop}
    for number, entry in enumerate(stay.entries, 1):
        when, name = (stay.visit, _time(entry.at), _time(entry.known)), f"{stay.visit}-{number}"
        match entry:
            case Results(results=results):
                yield from (("observations", (*when, *code, value, unit)) for code, value, unit in results)
            case Dose(order=order, given=given):
                yield "doses", (*when, stay.order_id(order), *_drug(order), "given" if given else "refused")
            case Order():
                ordered = *_drug(entry), *_timing(entry), False, *stops.get(id(entry), ("", ""))
                yield "orders", (*when, stay.order_id(entry), *ordered)
            case HomeMedicine(order=order):
                yield "orders", (*when, f"{stay.order_id(order)}-HOME", *_drug(order), *_timing(order), True, "", "")
            case Admission(diagnoses=diagnoses) | NewDiagnoses(diagnoses=diagnoses):
                for code, _, at in diagnoses:
                    yield "diagnoses", (stay.visit, _time(at) if at else "", _time(entry.known), *code)
            case Procedure(code=code):
                yield "procedures", (*when, code.code, code.system)
            case Note(text=text):
                yield "notes", (*when, name, codes.PROGRESS_NOTE.text, text)
            case BoneReport(lines=lines):
                yield "notes", (*when, name, codes.BONE_REPORT.text, "\n".join(lines))
            case FallReport(harm=harm, assisted=assisted):
                yield "falls", (*when, f"INC-{name}", harm, assisted)


def _drug(order: Order) -> Row:
    dosage = order.dosage
    return *order.product, *((dosage.amount, dosage.unit, dosage.route.hl7) if dosage else ("", "", ORAL.hl7))


def _timing(order: Order) -> Row:
    return (order.dosage.frequency.pattern, order.dosage.as_needed) if order.dosage else ("", False)
