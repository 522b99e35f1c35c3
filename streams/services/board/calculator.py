"""Scores details that are typed in, by making events of them and giving those to the engine. Nothing is kept."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from models.bundle import Bundle
from schemas.errors import UserError
from schemas.read.reader import Reader
from schemas.records import events
from schemas.records.outputs import Risk, to_json
from schemas.settings.measures import MEASURES
from schemas.settings.site import Site
from streams.engine.engine import Engine
from streams.engine.intake import entries_of
from streams.engine.publishing import Batch, finish
from streams.services.board.wording import label

# The ICD-10 code that stands for each condition, since a trained model may use codes as well as groups.
CONDITIONS: dict[str, str] = {
    "delirium": "F05",
    "dementia": "F03.90",
    "impaired_gait": "R26.81",
    "fall_history": "Z91.81",
    "osteoporosis": "M81.0",
    "fracture": "S72.002A",
}
ICD10 = re.compile(r"[A-Z]\d[\dA-Z](\.?[\dA-Z]{1,4})?")
BETWEEN_CODES = re.compile(r"[\s,;/+&]+")
BETWEEN_DRUGS = re.compile(r"[,;+&]|\b(?:and|with|plus)\b", re.IGNORECASE)
Names = Annotated[list[Annotated[str, Meta(min_length=1, max_length=100)]], Meta(max_length=50)]


class Details(Struct, forbid_unknown_fields=True):
    age: Annotated[int, Meta(ge=0, le=120)] | None = None
    sex: events.Sex | None = None
    service: events.Service | None = None
    source: events.Source | None = None
    days_in_hospital: Annotated[float, Meta(ge=0, le=3660)] = 0
    falls: Annotated[int, Meta(ge=0, le=20)] = 0
    measures: dict[str, float] = {}
    conditions: Names = []
    diagnoses: Names = []
    drugs: Names = []
    new_drugs: Names = []
    facility: str | None = None


class Result(Struct):
    risk: Risk
    unrecognised_drugs: list[str]
    """These are misspelt, or are not known to raise the risk of a fall or of bleeding."""
    unrecognised_diagnoses: list[str]
    """These are not shaped like ICD-10 codes."""
    diagnoses: list[str]
    """These codes were understood. The drugs that were are in `risk`."""


def calculate(details: Details, now: datetime, site: Site, bundle: Bundle) -> Result:
    if details.facility and details.facility not in site.facilities:
        raise UserError("`facility` must be one that the site file names under [facilities].")
    _check_measures(details.measures, site)
    codes = [code.upper() for typed in details.diagnoses for code in BETWEEN_CODES.split(typed) if code]
    details = replace(
        details,
        diagnoses=list(dict.fromkeys(filter(ICD10.fullmatch, codes))),
        drugs=_each_drug(details.drugs),
        new_drugs=_each_drug(details.new_drugs),
    )
    parsed = Reader(site).read(to_json(list(_facts(details, now, site))))
    if parsed.faults:
        raise UserError(f"These details cannot be scored: {parsed.faults[0]}")
    batch = Batch()
    Engine(site, bundle).apply(entries_of(parsed, now)[0][0], (0, 0), batch)
    finish(batch, bundle, site)
    unrecognised = [fact.drug for fact in parsed.facts if isinstance(fact, events.Medication) and not fact.classes]
    risk = [output for output in batch.outputs if isinstance(output, Risk)][-1]
    return Result(risk, unrecognised, [code for code in codes if code not in details.diagnoses], details.diagnoses)


def _each_drug(typed: list[str]) -> list[str]:
    return [name for names in typed for name in map(str.strip, BETWEEN_DRUGS.split(names)) if name]


def _check_measures(measures: dict[str, float], site: Site) -> None:
    for name, value in measures.items():
        if not (row := site.measure_table.get(name)):
            raise UserError(f"`measures` may hold only {', '.join(site.measure_table)}.")
        if not row.lowest <= value <= row.highest:
            raise UserError(f"{label(name, site)} cannot have that value: check it and try again.")
        if row.kind in ("scale", "delirium_screen") and name in MEASURES and not float(value).is_integer():
            raise UserError(f"{label(name, site)} is a whole number: check it and try again.")


def typed_measures(site: Site) -> list[str]:
    """Return the measures that the form asks for: the scales, and those that can give a factor on their own."""
    shown = (
        name for name in site.triggers.by_measure if site.measure_table[name].kind not in ("scale_item", "question")
    )
    facilities = [site, *map(site.at, site.facilities)]
    scales = [name for local in facilities if local.mode == "score" for name in local.scales]
    return [name for name in dict.fromkeys([*scales, *shown]) if name not in site.unused_presets]


def _facts(details: Details, now: datetime, site: Site) -> Iterator[events.SiteFact]:
    def fact(name: str, at: datetime = now) -> dict[str, Any]:
        return {"patient": "calculator|typed-in", "stay": "typed-in", "id": name, "at": at, "known_at": now}

    # Reports under a quarter of an hour apart are one fall, so the falls are spaced, and the stay must hold them.
    falls = [now - timedelta(minutes=20 * n) for n in range(details.falls)]
    admitted = min([now - timedelta(days=details.days_in_hospital), *falls])
    born = None if details.age is None else f"{now - timedelta(days=(details.age + 0.5) * 365.25):%Y-%m-%d}"
    yield events.Demographics(**fact("person"), birth_date=born, sex=details.sex)
    yield events.Admission(
        **fact("stay", admitted),
        setting="inpatient",
        service=details.service,
        source=details.source,
        facility=details.facility,
    )
    for n, at in enumerate(falls):
        yield events.FallReport(**fact(f"fall{n}", at))
    for measure, value in details.measures.items():
        yield events.Observation(**fact(measure), measure=measure, value=value)
    for group in details.conditions:
        if group not in site.triggers.by_group:
            raise UserError(f"`conditions` may hold only {', '.join(site.triggers.by_group)}.")
        code = CONDITIONS.get(group, "")
        yield events.Diagnosis(**fact(group), code=code or "ticked", groups=() if code else (group,))
    for code in details.diagnoses:
        yield events.Diagnosis(**fact(code), code=code)
    established = now - timedelta(hours=site.band.new_sedative_hours + 1)
    for drug, at in (dict.fromkeys(details.drugs, established) | dict.fromkeys(details.new_drugs, now)).items():
        yield events.Medication(**fact(drug, at), drug=drug, order=drug)
