"""One patient's risk at one moment, as the record that is published."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from msgspec import Struct

from models.band.by_model import band_by_model
from models.band.factors import Factors
from models.band.rules import band_of
from models.bundle import Bundle
from models.care_plan import plan_of, reasons_of
from models.cox.published import FOLLOW_UP, score_published
from models.features.baselines import baselines_of
from models.features.needs import MODEL_INPUTS, lacking, why_rules
from models.features.schema import day_of_stay
from models.features.view import View
from models.multifactorial import action_for, findings, multifactorial_of, urgent_rules
from models.patient.inputs import Inputs
from models.patient.record import Record
from models.patient.spells import spells_of
from models.patient.stays import Stay
from models.patient.unread import unread_of
from schemas.records.events import END_OF_TIME, UNDATED
from schemas.records.outputs import Band, Factor, Risk, Unread, digest
from schemas.settings.site import Site

if TYPE_CHECKING:
    from models.boosted.model import Row

NEEDED = ("age", "sex", "service", "source", "scale")


class Assessment(Struct, gc=False):
    risk: Risk
    """It has no time, id, spells or boosted score. The record that goes out is a copy with those."""
    inputs: Inputs
    factors: Factors
    rules: list[list[str]]
    """The rules that give the band, or with no band, those that interrupt staff."""
    row: "Row | None"
    """What the boosted model is given. It scores a whole batch at once."""
    content: str
    """A digest of the risk and the row, which is the same for as long as there is nothing new to publish."""
    is_shared: bool = False
    """The record number is several people's."""


class Assessor:
    """Keeps the assessment of one patient in a bed, and makes a new one only when something in it may differ."""

    def __init__(self, site: Site, bundle: Bundle) -> None:
        self._view, self._bundle = View(site), bundle
        self._last: Assessment | None = None
        self._until = UNDATED
        self._stopped: tuple[str, ...] = ()

    def assess(
        self, record: Record, stay: Stay, now: datetime, sections: set[str], stopped: tuple[str, ...] = ()
    ) -> Assessment:
        """`stopped` names the inputs of the model that have stopped arriving."""
        is_changed, last = self._view.update(record, stay, now, sections), self._last
        is_same_person = last and (last.risk.patient, last.risk.assigner) == (record.patient, record.person.assigner)
        is_as_it_was = not is_changed and now < self._until and "care" not in sections and stopped == self._stopped
        if last and is_same_person and is_as_it_was:
            last.inputs = self._view.inputs
            return last
        view, self._stopped = self._view, stopped
        is_scored = view.site.mode == "score"
        self._last = _score(record, view, self._bundle, stopped) if is_scored else _assess_unscored(record, view)
        counts_days = self._bundle.cox or self._bundle.boosted
        self._until = stay.admitted_at + timedelta(days=day_of_stay(view.inputs) + 1) if counts_days else END_OF_TIME
        if now <= stay.admitted_at + FOLLOW_UP:
            self._until = min(self._until, stay.admitted_at + FOLLOW_UP + timedelta.resolution)
        return self._last


def describe(record: Record, stay: Stay, site: Site) -> Risk:
    """The record of a stay that has ended, which has no scores in it."""
    ended_at = stay.discharged_at or stay.admitted_at
    falls = sum(fall.stay == stay.id and fall.counts for fall in record.falls)
    site = site.at(stay.facility)
    risk = _unscored(record, stay, record.person.age(ended_at.astimezone(site.zone)), falls, site)
    risk.spells = spells_of(stay)
    if stay.ended_in_death(record.person.died_at):
        risk.died = True
    risk.plan = plan_of(record, stay, (), site) if record.chart.care else None
    return risk


def _unscored(record: Record, stay: Stay, age: int | None, falls: int, site: Site) -> Risk:
    place = stay.places[-1] if stay.places else None
    risk = Risk(
        patient=record.patient,
        stay=stay.id,
        status=stay.status,
        as_of=UNDATED,
        admitted_at=stay.admitted_at,
        discharged_at=stay.discharged_at,
        setting=stay.setting,
        facility=stay.facility or None,
        ward=(place and place.ward) or None,
        bed=(place and place.bed) or None,
        age=age,
        sex=record.person.sex or None,
        falls=falls,
        partial_history=stay.partial_history,
        assigner=record.person.assigner,
    )
    if site.mode == "assessment":
        risk.band, risk.band_basis = "none", "none"
    return risk


def _with_findings(record: Record, inputs: Inputs, site: Site) -> Risk:
    """The record of a patient in a bed, with what it holds in either mode."""
    risk = _unscored(record, inputs.stay, inputs.age, inputs.fall_count, site)
    risk.drugs, risk.as_needed = tuple(sorted([*inputs.drugs, *inputs.as_needed])), inputs.as_needed
    risk.unread = unread_of(inputs)
    risk.mapping = site.mapping_version
    return risk


def _listed(factors: Factors, site: Site) -> tuple[Factor, ...]:
    listed, table, is_scored = [], site.factor_table, site.mode == "score"
    for name in sorted(factors, key=site.factor_places.__getitem__):
        if (row := table[name]).implied_by not in factors:
            listed.append(Factor(name, factors[name].detail, row.action if is_scored else action_for(name, site)))
    return tuple(listed)


def _assess_unscored(record: Record, view: View) -> Assessment:
    inputs, factors, site = view.inputs, findings(view.factors), view.site
    risk = _with_findings(record, inputs, site)
    risk.assessment = multifactorial_of(factors, inputs, site)
    risk.factors = _listed(factors, site)
    risk.plan = plan_of(record, inputs.stay, reasons_of(factors, inputs, site), site)
    risk.missing = ("age",) if inputs.age is None else ()
    return Assessment(risk, inputs, factors, urgent_rules(factors, site), None, digest(risk))


def _score(record: Record, view: View, bundle: Bundle, stopped: tuple[str, ...]) -> Assessment:
    inputs, factors, site = view.inputs, dict(view.factors), view.site
    stay = inputs.stay
    risk = _with_findings(record, inputs, site)
    risk.simulated = bundle.simulated
    if risk.setting == "inpatient":
        risk.cox = bundle.cox.score(inputs) if bundle.cox else score_published(inputs, site.models.falls_per_1000_days)
    else:  # every model was fitted on inpatients
        bundle = Bundle()
    lacks = lacking(bundle.band_needs, inputs, stopped) if site.models.sets_band else ()
    if site.models.sets_band and not lacks and (by_model := _band_by_model(risk, factors, inputs, bundle, site)):
        (risk.band, rules), risk.band_basis, risk.band_model = by_model, "model", bundle.validated
    else:
        risk.band, rules = band_of(factors, inputs, site)
    risk.criteria = tuple(map("+".join, rules))
    risk.severity = bundle.severity.score(inputs) if bundle.severity else None
    for scale in (*site.scales, *site.points_tables):
        if scale in inputs.measures:
            risk.scales[scale] = inputs.measures[scale].value
    risk.scales |= baselines_of(inputs.features)
    risk.factors = _listed(factors, site)
    risk.plan = plan_of(record, stay, reasons_of(factors, inputs, site), site)
    risk.scale_at = inputs.scale_at
    known = inputs.age is not None, inputs.sex, stay.service, stay.source, inputs.scale_is_fresh
    if not all(known):
        risk.missing = tuple(name for name, present in zip(NEEDED, known, strict=True) if not present)
    if lacks:
        risk.missing += (MODEL_INPUTS,)
        risk.unread += (Unread("result", why_rules(lacks, site)),)
    row = bundle.boosted.row(inputs, risk.band != "low") if bundle.boosted else None
    return Assessment(risk, inputs, factors, rules, row, digest([risk, row and row.known]))


def _band_by_model(
    risk: Risk, factors: Factors, inputs: Inputs, bundle: Bundle, site: Site
) -> tuple[Band, list[list[str]]] | None:
    """Return None if no model beat the rules, or the model was judged only on known ages and this one is not."""
    if bundle.validated == "cox" and bundle.cox and risk.cox:
        cutoffs, risk_24h = bundle.cutoffs["cox"], risk.cox.risk_24h
        named = bundle.cox.factors(inputs, site) if risk_24h >= cutoffs.moderate else ()
        return band_by_model(risk_24h, named, cutoffs, factors, inputs)
    if bundle.validated == "boosted" and bundle.boosted and inputs.age is not None:
        score = bundle.boosted.score_now(inputs, site)
        return band_by_model(score.risk_24h, score.factors, bundle.cutoffs["boosted"], factors, inputs)
    return None
