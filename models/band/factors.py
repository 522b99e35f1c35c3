"""Which factors each part of a patient's inputs shows, by the table of factors."""

import re
from collections.abc import Callable, Collection
from datetime import datetime

from msgspec import Struct

from models.patient.concerns import concerns_of, reasons_of
from models.patient.inputs import Inputs
from models.patient.record import Record
from schemas.codes.drugs import FALL_RISK
from schemas.records.events import Diagnosis, Observation
from schemas.settings.measures import UNLISTED, Measure
from schemas.settings.site import Site

AS_WRITTEN = re.compile(r"[<>= ]*[\d.,]+|[A-Za-z]+")


class Evidence(Struct, frozen=True, gc=False):
    detail: str
    since: datetime | None = None
    sources: tuple[str, ...] = ()
    """The facts that it rests on, as `standing_among` names them."""
    parts: tuple[str, ...] = ()
    """Each of these is news by itself, as each new sedative is."""


Factors = dict[str, Evidence]


def _of_person(inputs: Inputs, site: Site) -> Factors:
    if (age := inputs.age) is None:
        return {}
    return {name: Evidence(f"age {age}") for name, youngest in site.triggers.by_age if age >= youngest}


def _of_falls(inputs: Inputs, site: Site) -> Factors:
    found: Factors = {}
    if falls := [fall for fall in inputs.falls if fall.counts or fall.status == "suspected"]:
        counted = inputs.fall_count
        parts = [f"{n} {status}" for n, status in ((counted, "on record"), (len(falls) - counted, "suspected")) if n]
        detail = "falls in this stay: " + ", ".join(parts)
        found["fall_in_stay"] = Evidence(detail, falls[-1].at, tuple(fall.id for fall in falls))
    if concerns := inputs.concerns:
        detail = f"raised by staff: {reasons_of(concerns)}".removesuffix(": ")
        found["nurse_concern"] = Evidence(detail, concerns[-1].at, tuple(concern.id for concern in concerns))
    if inputs.earlier_falls:
        found["fall_history"] = Evidence("a fall reported in the past year")
    if inputs.fell_recently:
        found["recent_fall"] = Evidence("a recent fall reported before this stay")
    return found


def _of_diagnoses(inputs: Inputs, site: Site) -> Factors:
    by_group = site.triggers.by_group
    return {
        by_group[group]: Evidence(f"diagnosis {fact.code}", fact.at, (_source(fact),))
        for fact in inputs.diagnoses
        for group in fact.groups
        if group in by_group
    }


def _of_results(inputs: Inputs, site: Site) -> Factors:
    found: Factors = {}
    by_measure, assessments = site.triggers.by_measure, site.measure_kinds.assessments
    for measure, fact in inputs.measures.items():
        shown = []
        for name, limits in by_measure.get(measure, ()):
            if limits.holds(fact.value):
                shown.append(name)
        if measure in assessments and (level := site.measure_table[measure].level_at(fact.value)) != "low":
            shown.append(f"scale_{level}")
        for name in shown:
            if name not in found:
                words = _in_words(fact, site.measure_table.get(measure, UNLISTED))
                found[name] = Evidence(words, fact.at, (_source(fact),))
    return found


def _in_words(fact: Observation, row: Measure) -> str:
    """A blood test is given as the laboratory wrote it, so that staff see their own units."""
    sent = fact.sent if row.kind == "laboratory" else None
    if sent and sent.answers and (written := AS_WRITTEN.match(sent.answers[0].strip())):
        amount = written[0].rstrip("0").rstrip(".") if "." in written[0] else written[0]
        return f"{row.label} {amount} {sent.unit if row.units else ''}".rstrip()
    return row.words_for(fact.value)


def _rise(at: datetime | None, site: Site) -> str:
    """The time tells one rise from the next, so that each is news."""
    return f" (increased {at.astimezone(site.zone):%d %b %H:%M})" if at else ""


def _of_drugs(inputs: Inputs, site: Site) -> Factors:
    drugs, found, by_class = inputs.drugs, {}, site.triggers.by_drug_class
    new, classes, showing = [], set[str](), dict[str, set[str]]()
    for name, drug in drugs.items():
        if drug.new_sedative:
            new.append(name)
        classes.update(drug.classes)
        for one in drug.classes:
            for factor in by_class.get(one, ()):
                showing.setdefault(factor, set()).add(name)
    if new:
        new.sort()
        sources = tuple([source for name in new for source in drugs[name].sources])
        named = tuple([name + _rise(drugs[name].rose_at, site) for name in new])
        found["new_sedative"] = Evidence(", ".join(named), max([drugs[name].new_at for name in new]), sources, named)
    if len(risky := classes & FALL_RISK) >= 2:
        found["fall_risk_drugs"] = Evidence(", ".join(sorted(risky)).replace("_", " "))
    for factor, names in showing.items():
        found[factor] = Evidence(", ".join(sorted(names)), max([drugs[name].first_at for name in names]))
    return found


FACTORS_OF: dict[str, Callable[[Inputs, Site], Factors]] = {
    "person": _of_person,
    "results": _of_results,
    "falls": _of_falls,
    "diagnoses": _of_diagnoses,
    "drugs": _of_drugs,
}
"""Each function is listed under the part of the inputs that it reads."""


def factors_of(inputs: Inputs, site: Site) -> Factors:
    return {name: evidence for shown in FACTORS_OF.values() for name, evidence in shown(inputs, site).items()}


def standing_among(sources: Collection[str], record: Record) -> set[str]:
    """Return those of the sources that have not been withdrawn or corrected, however old they are."""
    chart = record.chart
    results = (chart.observations.get(name) for source in sources for name in (source, source.removesuffix("+")))
    drugs = map(chart.medications.get, sources)
    return {
        *(_source(fact) for fact in (*results, *chart.diagnoses.values()) if fact and not fact.withdrawn),
        *(fact.id for fact in drugs if fact and not fact.withdrawn),
        *(fact.id for fact in (concerns_of(chart, record.stay) if record.stay and chart.concerns else ())),
        *(fall.id for fall in record.falls if fall.counts or fall.status == "suspected"),
    }.intersection(sources)


def _source(fact: Observation | Diagnosis) -> str:
    """A correction makes a different source of the same fact."""
    if isinstance(fact, Diagnosis):
        return f"{fact.id}={fact.code}"
    return f"{fact.id}+" if fact.amended else fact.id
