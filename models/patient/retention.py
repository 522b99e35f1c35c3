"""What a chart keeps, so that its size is bounded. Below the limits, that does not depend on the order of arrival."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

from models.patient import person
from models.patient.chart import SECTIONS, Chart
from models.patient.drug_retention import trim_drugs
from models.patient.movements import crowded_since
from models.patient.pressures import STANDING, last_test
from models.patient.signals import spare_values
from models.patient.stay_life import DETAILS
from models.patient.stays import Stay
from schemas.records.events import (
    UNDATED,
    CareEntry,
    Fact,
    Medication,
    Movement,
    Note,
    Observation,
    SignalValue,
    StayUpdate,
)
from schemas.settings.factors import FACTORS
from schemas.settings.measures import CHECKS, MEASURES, POST_FALL_MEASURES

VALUES_KEPT = 8
SCORES_KEPT = 42
"""So many earlier values of a scale or a screen are kept too, which is two weeks at three a day."""
SCORE_KINDS = ("scale", "level", "scale_item", "delirium_screen")
ENTRIES_KEPT = 200
LOW_GLUCOSE = FACTORS["low_glucose"].results["glucose"]
UPDATES_KEPT = 8
MOVES_KEPT = 500
NOTES_KEPT = 16
COPIES_KEPT = 3
SECTION_LIMITS = {
    **dict.fromkeys(("diagnoses", "notes"), 500),
    **dict.fromkeys(("codings", "procedures", "reports", "findings", "verdicts"), 200),
    **dict.fromkeys(("concerns", "acknowledgements"), 50),
    **dict.fromkeys(("care", "after_falls"), 500),
    "doubts": 12,
    "resources": 3000,
    "signals": 5000,
    "deletions": 10_000,
}


def trim(chart: Chart, added: Fact) -> None:
    """Drop what the fact that has just been added leaves no room or no need for."""
    if isinstance(added, Medication):
        trim_drugs(chart, added)
        return
    if type(added) is SignalValue:
        _drop(chart, spare_values(chart, added))
    if type(added) is Observation and len(chart.observations) > VALUES_KEPT:
        _trim_results(chart, added)
    facts = getattr(chart, section := SECTIONS[type(added)])
    if section in RULES and len(facts) > RULES[section][0]:
        _drop(chart, RULES[section][1](chart))
    if len(facts) > SECTION_LIMITS.get(section, len(facts)):
        # A diagnosis in none of the groups goes before any that the band reads, and likewise a coding with no flags.
        ranked = sorted(facts.values(), key=lambda fact: any(getattr(fact, name, ()) for name in ("groups", "flagged")))
        _drop(chart, ranked[: -SECTION_LIMITS[section]])


def _trim_results(chart: Chart, added: Observation) -> None:
    measure, withdrawn = added.measure, added.withdrawn
    values = [fact for fact in chart.observations.values() if fact.measure == measure and fact.withdrawn == withdrawn]
    if len(values) <= VALUES_KEPT:
        return
    if measure in CHECKS:  # a daily "No" must not push out the day that it was done
        values = [fact for fact in values if fact.value == added.value]
    elif measure == "glucose":  # nor must the rechecks push out the low value
        is_low = LOW_GLUCOSE.holds(added.value)
        values = [fact for fact in values if LOW_GLUCOSE.holds(fact.value) == is_low]
    old, side = values[:-VALUES_KEPT], measure.partition("_")[0]
    test = last_test(chart.observations.values(), side) if old and side in STANDING else None
    for fact in old:
        if not test or fact not in test:
            chart.remove(fact)
        if not withdrawn and is_score(measure):
            scores = chart.earlier_scores.setdefault(measure, [])
            start = bisect_left(scores, (fact.at,))
            scores[start : bisect_left(scores, (fact.at, math.inf), start)] = [(fact.at, fact.value)]
            del scores[:-SCORES_KEPT]


def is_score(measure: str) -> bool:
    """A measure that is not built in may be a site's own scale."""
    return measure not in MEASURES or MEASURES[measure].kind in SCORE_KINDS


def forgotten_before(chart: Chart) -> datetime:
    """A fall before this time may be missing only because the chart is full."""
    sections = (chart.reports, "reports"), (chart.findings, "findings")
    return max(
        (next(iter(facts.values())).at for facts, name in sections if len(facts) >= SECTION_LIMITS[name]),
        default=UNDATED,
    )


def forget_before(chart: Chart, time: datetime, lasting: Container[str]) -> None:
    """Drop what is older than the time and cannot count in a later stay. `lasting` has the measures that can."""
    latest = {group: fact.id for fact in chart.diagnoses.values() if not fact.withdrawn for group in fact.groups}
    conditions = (fact for fact in chart.diagnoses.values() if not fact.groups or not fact.withdrawn)
    # A coded fall follows its diagnoses, so those stay even when they have been withdrawn.
    flagged = {one.diagnosis for coding in chart.codings.values() for one in coding.flagged if one.on_admission == "no"}
    lists = {fact.stay for fact in chart.diagnoses.values() if fact.listed and fact.id in flagged}
    conditions = (fact for fact in conditions if fact.id not in flagged and fact.stay not in lists)
    results = (fact for fact in chart.observations.values() if fact.measure not in lasting)
    passing = [
        *(fact for fact in conditions if fact.id not in latest.values()),
        *(fact for fact in chart.codings.values() if not fact.flagged and not fact.replaces),
        *(fact for fact in results if fact.measure not in POST_FALL_MEASURES),
        *chart.signals.values(),
        *chart.procedures.values(),
        *chart.medications.values(),
        *chart.concerns.values(),
        *chart.care.values(),
        *chart.doubts.values(),
        *_plain_notes(chart),
    ]
    _drop(chart, (fact for fact in passing if max(fact.at, fact.known_at) < time))
    chart.ended_orders = {name: facts for name, facts in chart.ended_orders.items() if facts[0].at >= time}
    chart.earlier_scores = {name: scores for name, scores in chart.earlier_scores.items() if scores[-1][0] >= time}


def _drop(chart: Chart, facts: Iterable[Fact]) -> None:
    for fact in list(facts):
        chart.remove(fact)


def _groups(facts: Iterable[Any], key: Callable[[Any], Hashable]) -> Iterable[list[Any]]:
    groups = defaultdict(list)
    for fact in facts:
        groups[key(fact)].append(fact)
    return groups.values()


def _overridden(facts: Sequence[Fact], fields: Iterable[str]) -> list[Fact]:
    """Return the facts that are not the last to give a value to any of the fields."""
    last = {
        field: fact.id for fact in facts if not fact.withdrawn for field in fields if getattr(fact, field) is not None
    }
    return [fact for fact in facts if fact.id not in last.values()]


def _old_demographics(chart: Chart) -> Iterable[Fact]:
    for group in _groups(chart.demographics.values(), lambda fact: fact.patient):
        yield from _overridden(person.in_recorded_order(group), person.FIELDS)


def _plain_notes(chart: Chart) -> list[Note]:
    """A finding brings its note's header with it, so a header is needed only to outdate a finding."""
    found = {fact.note for section in (chart.findings, chart.observations) for fact in section.values()}
    return [note for note in chart.notes.values() if not note.withdrawn and note.id not in found]


def _old_notes(chart: Chart) -> Iterable[Fact]:
    """A note whose text is in a Binary stays, since its finding does not bring its header with it."""
    plain = [note for note in _plain_notes(chart) if not note.link]
    for group in _groups(plain, lambda note: note.unread):
        yield from sorted(group, key=lambda note: (note.known_at, note.id))[:-NOTES_KEPT]


def _copied_findings(chart: Chart) -> Iterable[Fact]:
    """Text that is copied forward for weeks must not push out the note that first described the fall."""
    findings = [finding for finding in chart.findings.values() if not finding.takes_back]
    for group in _groups(findings, lambda one: tuple((m.evidence, m.head_strike, m.injury) for m in one.mentions)):
        yield from group[COPIES_KEPT:-COPIES_KEPT]


def _replaced_entries(entries: Collection[CareEntry]) -> Iterable[Fact]:
    """The oldest go first, so an entry never outlasts the one that replaced it."""
    replaced = {name for entry in entries for name in entry.replaces}
    return [entry for entry in entries if entry.id in replaced][: len(entries) - ENTRIES_KEPT]


def spare_movements(group: list[Movement], stay: Stay | None) -> Sequence[Fact]:
    """Return the old movements of one encounter that no longer give a value to any of the details of its stay.

    Several go at a time, since the stay is then worked out from its beginning. A visit number that many people share
    keeps only the moves of the last few, as each admission has it worked out again.
    """
    if len(group) <= min(len(stay.places) + len(stay.leaves) if stay else 0, MOVES_KEPT) + 3 * UPDATES_KEPT:
        return []
    placed = [movement for movement in group if movement.ward is not None]
    moving = {one.id for before, one in pairwise(placed) if (before.ward, before.bed) != (one.ward, one.bed)}
    updates, moves = list[Fact](), list[Fact]()
    for movement in _overridden(group, (*DETAILS, "ward", "setting", "admitted_at", "discharged_at"))[1:]:
        (updates if type(movement) is StayUpdate and movement.id not in moving else moves).append(movement)
    since = crowded_since(group) or UNDATED
    return [*updates[:-UPDATES_KEPT], *moves[: max(len(moves) - MOVES_KEPT, sum(move.at < since for move in moves))]]


# For each section: the size up to which its rule has nothing to drop, and the rule.
RULES: dict[str, tuple[int, Callable[[Chart], Iterable[Fact]]]] = {
    "demographics": (1, _old_demographics),
    "notes": (NOTES_KEPT, _old_notes),
    "findings": (2 * COPIES_KEPT, _copied_findings),
    "care": (ENTRIES_KEPT, lambda chart: _replaced_entries(chart.care.values())),
    "after_falls": (ENTRIES_KEPT, lambda chart: _replaced_entries(chart.after_falls.values())),
}
