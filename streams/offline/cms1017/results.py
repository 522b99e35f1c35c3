"""The measure's result: a FHIR MeasureReport, the list of stays behind it, and a summary in words."""

from collections import Counter
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import NamedTuple

from schemas.read.fhir.context import Json
from schemas.write.sheets import Cell, Sheet
from streams.feeds.files import Warn
from streams.offline.cms1017.charts import read_charts
from streams.offline.cms1017.checks import FAULTS, Checks
from streams.offline.cms1017.populations import NO_TYPE, Coded, Stay, members, stays_of
from streams.offline.cms1017.value_sets import Codes, ValueSets

MEASURE = "https://madie.cms.gov/Measure/CMS1017FHIRHHFI"
POPULATION = "http://terminology.hl7.org/CodeSystem/measure-population"
LOGIC_YEAR = 2026
NOT_CERTIFIED = (
    "This is not a certified submission. It follows the draft FHIR logic of CMS1017 (1.0.000), has no risk adjustment, "
    "and is for finding and checking cases."
)
HEADINGS = (
    *("patient", "encounter", "record_number", "visit_number", "hospitalisation_began", "admitted", "discharged"),
    *("age", "result", "initial_population", "denominator_exclusion", "numerator", "numerator_exclusion"),
    *("hospital_days", "fall_as_reason", "fall_events", "major_injuries", "moderate_injuries", "fall_on_admission"),
    "check",
)


class Listed(NamedTuple):
    stay: Stay
    record_number: str
    doubts: list[str]


class Result(NamedTuple):
    year: int
    sets: ValueSets
    listed: list[Listed]
    problems: Counter[str]

    @property
    def population(self) -> list[Stay]:
        return [one.stay for one in self.listed if not one.stay.left_out]

    @property
    def days(self) -> int:
        return sum(stay.days for stay in self.population if not stay.is_excluded)

    @property
    def falls(self) -> int:
        return sum(map(_fell, self.population))


def measure(paths: Iterable[Path], year: int, sets: ValueSets, warn: Warn) -> Result:
    problems, listed, checks = Counter[str](), [], Checks(sets)
    for patient, chart in sorted(read_charts(paths, warn, problems).items()):
        number = chart.patients[patient].number if patient in chart.patients else ""
        problems += checks.of_chart(patient, chart)
        for stay in sorted(stays_of(patient, chart, year, sets), key=lambda stay: stay.id):
            listed.append(Listed(stay, number, doubts := checks.of_stay(stay, chart)))
            problems.update(f"Stays with {doubt}" for doubt in doubts)
            if stay.left_out in FAULTS:
                problems[f"Inpatient stays left out ({stay.left_out})"] += 1
    return Result(year, sets, listed, problems)


def summary(result: Result) -> list[str]:
    """Return the result and its cautions as sentences, which name no patient."""
    rate = f", or {1000 * result.falls / result.days:.2f} per 1,000" if result.days else ""
    lines = [
        f"Stays in {result.year}: {len(result.population):,}. With a fall and an injury, after exclusions: "
        f"{result.falls:,}. Hospital days: {result.days:,}{rate}."
    ]
    if all(one.stay.left_out == NO_TYPE for one in result.listed):
        lines.append("No Encounter has a type from the value set Encounter Inpatient. The measure does not read class.")
    if result.year != LOGIC_YEAR:
        lines.append(f"The logic is that of {LOGIC_YEAR}, and may not be that of {result.year}.")
    if samples := result.sets.samples():
        lines.append(f"Some value sets have too few codes to find every case: {'; '.join(samples)}.")
    return [*lines, *(f"{words}: {count:,}." for words, count in sorted(result.problems.items())), NOT_CERTIFIED]


def measure_report(result: Result) -> Json:
    """The score is the plain ratio of the two observations, and is left out where there are no days to divide by."""
    stays = result.population
    numerator = [stay for stay in stays if stay.is_in_numerator]
    populations = [
        ("InitialPopulation_1", "initial-population", "Initial population", len(stays)),
        ("Denominator_1", "denominator", "Denominator", len(stays)),
        ("DenominatorExclusion_1", "denominator-exclusion", "Fall on admission", sum(s.is_excluded for s in stays)),
        ("Numerator_1", "numerator", "Fall and injury", len(numerator)),
        ("NumeratorExclusion_1", "numerator-exclusion", "Fall on admission", sum(s.is_excluded for s in numerator)),
        ("MeasureObservation_1_1", "measure-observation", "Denominator observation: hospital days", result.days),
        ("MeasureObservation_1_2", "measure-observation", "Numerator observation: stays", result.falls),
    ]
    group: Json = {
        "id": "Group_1",
        "population": [
            {"id": name, "code": {"coding": [{"system": POPULATION, "code": code}], "text": text}, "count": count}
            for name, code, text, count in populations
        ],
    }
    if result.days:
        group["measureScore"] = {"value": result.falls / result.days}
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in summary(result))
    return {
        "resourceType": "MeasureReport",
        "text": {"status": "additional", "div": f'<div xmlns="http://www.w3.org/1999/xhtml">{paragraphs}</div>'},
        "status": "complete",
        "type": "summary",
        "measure": MEASURE,
        "period": {"start": f"{result.year}-01-01", "end": f"{result.year}-12-31"},
        "group": [group],
    }


def stays_sheets(result: Result) -> list[Sheet]:
    """List every inpatient stay, with those that count as a fall first."""
    listed = sorted(result.listed, key=lambda one: (bool(one.stay.left_out), one.stay.is_excluded, not _fell(one.stay)))
    about = Sheet("About", ["about"], [[line] for line in summary(result)])
    return [Sheet("Stays", HEADINGS, [_row(one, result.sets) for one in listed]), about]


def _fell(stay: Stay) -> bool:
    return stay.is_in_numerator and not stay.is_excluded


def _outcome(stay: Stay) -> str:
    if stay.left_out:
        return f"left out: {stay.left_out}"
    if stay.is_excluded:
        return "excluded: fall on admission"
    if stay.is_in_numerator:
        return f"fall with {'major' if stay.major else 'moderate'} injury"
    return "fall, with no injury that counts" if stay.fall_reasons or stay.fall_events else "no fall that counts"


def _row(listed: Listed, sets: ValueSets) -> list[Cell]:
    stay, encounter = listed.stay, listed.stay.encounter
    is_in = not stay.left_out
    populations = is_in, stay.is_excluded, stay.is_in_numerator, stay.is_in_numerator and stay.is_excluded
    events = (f"{members(one.event, sets.falls)[0][1]} at {one.at.shown}" for one in stay.fall_events if one.at)
    return [
        *(stay.patient, stay.id, listed.record_number, encounter.number),
        *(one.shown if one else None for one in (stay.began, encounter.start, encounter.end)),
        *(stay.age, _outcome(stay), *map(int, populations)),
        stay.days if is_in and not stay.is_excluded else None,
        "; ".join(dict.fromkeys(code for _, code in stay.fall_reasons)),
        "; ".join(events),
        _codes(stay.major, sets.major),
        _codes(stay.moderate, sets.moderate),
        _codes(stay.falls_on_admission, sets.falls),
        "; ".join(listed.doubts),
    ]


def _codes(diagnoses: list[Coded], codes: Codes) -> str:
    flagged = (
        f"{members(one.code, codes)[0][1]} ({one.on_admission[0][1] if one.on_admission else 'no flag'})"
        for one in diagnoses
    )
    return "; ".join(dict.fromkeys(flagged))
