"""Gathers a history's notes, with the site's labels, and trains the note model on them."""

import codecs
import re
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from models.dataset.rows import TooLittleData
from models.document.sections import Section
from models.notes.reading import ModelUnavailable
from models.patient.chart import Chart, standing
from models.patient.record import Record
from models.patient.stays import stay_of
from models.progress import Progress
from models.report.notes import notes_section
from schemas.codes.answers import yes_or_no
from schemas.errors import UserError
from schemas.read.tables import is_table, read_table
from schemas.records.events import AnyFact, Diagnosis, Note
from schemas.settings.site import Site

Labels = dict[str, bool]
StayNotes = list[dict[str, Any]]
"""These are the fields of each `SiteNote` in one stay. That class would bring torch into every process that replays."""

CODED_FALL = re.compile(r"W([01]\d|20)")
CONTROL_STAYS_A_CASE, FEWEST_CONTROL_STAYS = 30, 100


class NoteTraining(NamedTuple):
    labels: Labels
    base_encoder: str | None = None


def read_labels(file: Path, site: Site) -> Labels:
    """Read a table or JSON Lines, with each note's `id` and whether it describes a `fall`."""
    if is_table(file):
        table = read_table(file, {"id": ["id"], "fall": ["fall"]}, ["id", "fall"], site.encoding)
        rows = [(row.number, row.cells) for row in table.rows]
    else:
        try:
            lines = file.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
            rows = [(n, orjson.loads(line)) for n, line in enumerate(lines, 1) if line.strip()]
        except (OSError, orjson.JSONDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "a line is not JSON"
            raise UserError(f"{file} cannot be read: {cause}. Give a CSV, xlsx or JSON Lines file.") from None
    labels: Labels = {}
    for number, row in rows:
        said = row.get("fall") if isinstance(row, dict) and row.get("id") not in (None, "") else None
        if said is None or (fall := yes_or_no([str(said)])) is None:
            raise UserError(f"{file}, line {number}: give the note's `id`, and true or false as `fall`.")
        if labels.setdefault(str(row["id"]), fall) != fall:
            raise UserError(f"{file}, line {number}: an earlier line gives this note the other label; remove one.")
    return labels


def notes_by_stay(key: str, records: list[Record], facts: list[AnyFact], labels: Labels) -> Iterator[StayNotes]:
    """The notes come from every fact, and not from the records' charts, which keep only the last few."""
    chart = Chart()
    for fact in facts:
        if isinstance(fact, Note | Diagnosis):
            chart.add(fact)
    codes = [fact for fact in standing(chart.diagnoses) if fact.system == "icd10" and CODED_FALL.match(fact.code)]
    for record in records:
        for stay in record.stays:
            shared = {
                "patient": key,
                "stay": stay.id,
                "admitted_at": stay.admitted_at.timestamp(),
                "stay_falls": tuple(f.at.timestamp() for f in record.falls if f.counts and f.stay == stay.id),
                # ICD-10 does not allow an external cause as the primary diagnosis, so none of these is one.
                "coded_fall": any(stay_of(record.stays, code) is stay for code in codes),
            }
            notes = [note for note in standing(chart.notes) if note.text and stay_of(record.stays, note) is stay]
            if notes:
                yield [shared | _fields(note, labels) for note in notes]


def _fields(note: Note, labels: Labels) -> dict[str, Any]:
    label = labels.get(note.id, labels.get(note.id.rpartition("/")[2]))
    return {"id": note.id, "written_at": note.at.timestamp(), "text": note.text, "label": label}


def sample_notes(stays: list[StayNotes]) -> StayNotes:
    """Return every stay with a fall or a label, and enough of the others, spread evenly, to be their controls."""
    is_case = [bool(notes[0]["stay_falls"]) or any(note["label"] is not None for note in notes) for notes in stays]
    others = [notes for notes, case in zip(stays, is_case, strict=True) if not case]
    step = max(len(others) // max(CONTROL_STAYS_A_CASE * sum(is_case), FEWEST_CONTROL_STAYS), 1)
    return [note for notes in (*compress(stays, is_case), *others[::step]) for note in notes]


def train_notes(
    notes: StayNotes, out: Path, options: NoteTraining, site: Site, seed: int, progress: Progress
) -> Section:
    from models.notes.site import SiteNote, TooFewLabels, train_on_site

    try:
        metrics = train_on_site(
            [SiteNote(**note) for note in notes],
            out,
            seed=seed,
            progress=lambda step: progress(step, 0, None),
            encoder=site.notes.encoder,
            device=site.notes.device,
            **({"base_encoder": options.base_encoder} if options.base_encoder else {}),
        )
    except (TooFewLabels, ModelUnavailable) as reason:
        raise TooLittleData(str(reason)) from None
    return notes_section(metrics)
