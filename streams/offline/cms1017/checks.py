"""What a person should look at before trusting the result. None of it changes a count."""

from collections import Counter
from collections.abc import Iterable

from streams.offline.cms1017.charts import Chart, Encounter
from streams.offline.cms1017.populations import NO_TYPE, Stay, members
from streams.offline.cms1017.value_sets import ValueSets

FAULTS = (
    NO_TYPE,
    "no start or no end",
    "ends before it starts",
    "its Patient is not in the input",
    "no date of birth",
    "dates too vague to give the age",
)
"""These reasons for leaving a stay out are faults in the data, and not rules of the measure."""


def _bare(code: str) -> str:
    return code.replace(".", "").strip().upper()


def _overlaps(stay: Stay, other: Encounter) -> bool:
    began, end = stay.began, stay.encounter.end
    if other is stay.encounter or not (other.is_finished and other.start and other.end and began and end):
        return False
    return other.start.last < end.first and began.last < other.end.first


class Checks:
    def __init__(self, sets: ValueSets) -> None:
        self._sets = sets
        self._counted = sets.falls | sets.major | sets.moderate
        self._bare = {_bare(code) for _, code in self._counted}

    def of_stay(self, stay: Stay, chart: Chart) -> list[str]:
        """Return what is doubtful about the stay, each as words that follow "a stay with"."""
        if stay.left_out:
            return []
        sets, encounter = self._sets, stay.encounter
        injuries, has_fall = [*stay.major, *stay.moderate], bool(stay.fall_reasons or stay.fall_events)
        billed_falls = [one for one in stay.diagnoses if members(one.code, sets.falls)]
        claims = chart.claims_for(stay.id)
        named = [*encounter.reason_conditions, *(one.condition for claim in claims for one in claim.diagnoses)]
        conditions = [chart.conditions.get(name) for name in named if name]
        concepts = [
            *([code] for code in encounter.reason_codes),
            *(one.code for one in stay.diagnoses),
            *(one.code for one in conditions if one),
            *(event.event for event in chart.events.values()),
        ]
        flags = [one.on_admission for one in stay.diagnoses if members(one.code, self._counted)]
        vague = [event.at for event in chart.events.values() if event not in stay.fall_events and event.at]
        holds = {
            "no claim": not stay.has_claim,
            "a claim that a later one replaces, which counts while it is active": any(
                chart.claims.get(name) in claims for claim in claims for name in claim.replaces
            ),
            "a hospitalisation that overlaps another stay": any(
                _overlaps(stay, other) for other in chart.encounters.values() if members(other.types, sets.inpatient)
            ),
            "a claim whose items point to no diagnosis": stay.has_claim and not stay.diagnoses,
            "a reference to a Condition that is not in the input": None in conditions,
            "a fall or injury code in another system or spelling, which does not count": any(
                map(self._is_misspelt, concepts)
            ),
            "a present-on-admission flag that is in neither value set": any(
                flag is not None and not members(flag, sets.on_admission | sets.not_on_admission) for flag in flags
            ),
            "a fall and an injury on the claim, but no fall as a reason or an AdverseEvent": bool(
                billed_falls and injuries and not has_fall and not stay.is_excluded
            ),
            "a counted injury, but no fall code on the claim": stay.is_in_numerator and not billed_falls,
            "a counted injury that has no present-on-admission flag": stay.is_in_numerator
            and all(one.on_admission is None for one in injuries),
            "a diagnosis that only another claim's item points to, which counts": any(
                not one.is_pointed_to_by_own_claim for one in (*injuries, *stay.falls_on_admission)
            ),
            "a near miss or a withdrawn Condition, which counts": any(one.is_near_miss for one in stay.fall_events)
            or any(one and one.is_withdrawn and members(one.code, self._counted) for one in conditions),
            "a date and no time at its start or end": not all(
                one and one.is_exact for one in (stay.began, encounter.end)
            ),
            "an AdverseEvent whose date may be outside it, which does not count": any(
                stay.began and encounter.end and stay.began.first <= at.last and at.first <= encounter.end.last
                for at in vague
                if not at.is_exact
            ),
        }
        return [words for words, is_so in holds.items() if is_so]

    def _is_misspelt(self, concept: Iterable[tuple[str, str]]) -> bool:
        return not members(concept, self._counted) and any(_bare(code) in self._bare for _, code in concept)

    def of_chart(self, patient: str, chart: Chart) -> Counter[str]:
        """Count the resources that could not be given to any stay."""
        encounters, falls = chart.encounters, self._sets.falls
        return +Counter(
            {
                "Claims whose items refer to none of the patient's Encounters": sum(
                    claim.is_counted and encounters.keys().isdisjoint(claim.sequences)
                    for claim in chart.claims.values()
                ),
                "AdverseEvents of a fall that have no date, or whose Patient is not in the input": sum(
                    bool(members(event.event, falls)) and not (event.at and patient in chart.patients)
                    for event in chart.events.values()
                ),
            }
        )
