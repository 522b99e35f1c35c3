"""Turns a message's codes into Fallwatch's terms: by the facility's tables, the site's, and then the standard ones."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from schemas.codes import measures, stays
from schemas.codes.diagnoses import code_system, diagnosis_groups
from schemas.codes.drugs import identify_drug
from schemas.codes.falls import FALL_EVENTS, ICD10_FALL
from schemas.events import Service, Setting, Source
from schemas.site import Codes, Site

T = TypeVar("T")
CACHED_CODINGS = 8


class Coding(NamedTuple):
    code: str
    label: str = ""
    system: str = ""


Concept = tuple[Coding, ...]


def cached_by_concept(work: Callable[[Concept], T]) -> Callable[[Concept], T]:
    """A FHIR concept can have any number of codings, so keeping the long ones could take all of the memory."""
    cached = lru_cache(4096)(work)
    return lambda concept: cached(concept) if len(concept) <= CACHED_CODINGS else work(concept)


class Codebook:
    def __init__(self, site: Site, facility: str = "") -> None:
        layers = [site.codes, site.facilities.get(facility, Codes())]

        def table(name: str) -> dict[str, Any]:
            return {code.lower(): value for codes in layers for code, value in getattr(codes, name).items()}

        self.identity = site.identity
        self.settings: dict[str, Setting] = stays.SETTINGS | table("patient_class")
        self.patient_types: dict[str, Setting] = table("patient_type")
        self.services: dict[str, Service] = stays.SERVICES | table("service")
        self.sources: dict[str, Source] = stays.SOURCES | table("source")
        declared = {name.lower(): name for name in (*site.scales, *site.measures, *site.points)}
        self.measures = measures.BY_CODE | declared | table("observations")
        self._site_measures = site.measures
        self._own = dict.fromkeys(site.deliver.codes.own, "ignore")
        self._note_types = table("note_types")
        self._wards: dict[str, str] = table("ward")
        self._drugs = table("drugs")
        self._diagnoses = table("diagnoses")
        self._falls = {code.lower() for codes in layers for code in codes.falls}
        self.measure = cached_by_concept(self._measure)
        self.is_fall = cached_by_concept(self._is_fall)
        self.drug = cached_by_concept(self._drug)
        self.diagnosis = cached_by_concept(self._diagnosis)

    def ward(self, code: str) -> str:
        return self._wards.get(code.lower(), code)

    def _measure(self, concept: Concept) -> str | None:
        """Fallwatch's own result is ignored when the EHR sends it back, whatever other code has been put on it."""
        return look_up(self._own, concept) or look_up(self.measures, concept)

    def value(self, measure: str, answers: list[str], unit: str = "") -> float | None:
        own = self._site_measures.get(measure)
        return own.value(answers) if own else measures.measure_value(measure, answers, unit)

    def is_possible(self, measure: str, value: float) -> bool:
        own = self._site_measures.get(measure)
        if own and own.answers:
            return value in range(len(own.answers))
        return self.value(measure, [f"{value:f}"]) is not None

    def reads_note(self, concept: Concept) -> bool:
        return not self._note_types or (look_up(self._note_types, concept) or self._note_types.get("*")) != "skip"

    def _is_fall(self, concept: Concept) -> bool:
        for code, label, system in concept:
            if code in FALL_EVENTS or (self._falls and (code or label).lower() in self._falls):
                return True
            if ICD10_FALL.fullmatch(code) and code_system(code, system) == "icd10":
                return True
        return False

    def _drug(self, concept: Concept) -> tuple[str, tuple[str, ...]] | None:
        """A drug's name and classes. None if nothing says what the drug is."""
        if (classes := look_up(self._drugs, concept)) is not None:
            return (concept[0].label or concept[0].code).lower(), tuple(classes)
        return next((found for coding in concept if (found := identify_drug(*coding))[1]), None)

    def _diagnosis(self, concept: Concept) -> tuple[str, str, tuple[str, ...]]:
        """A diagnosis's code (in ICD-10, if it is given so), that code's system, and the groups of all its codes."""
        coded = [(code or label, code_system(code, system), label) for code, label, system in concept]
        groups = look_up(self._diagnoses, concept)
        if groups is None:
            groups = {group for coding in coded for group in diagnosis_groups(*coding)}
        code, system, _ = next((coding for coding in coded if coding[1] == "icd10"), coded[0])
        return code, system, tuple(sorted(groups))


def look_up(table: Mapping[str, T], concept: Sequence[Coding]) -> T | None:
    """By any of the concept's codes, or failing that by a label, in either case."""
    for coding in concept:
        if (found := table.get(coding.code.lower())) is not None:
            return found
    for coding in concept:
        if (found := table.get(coding.label.lower())) is not None:
            return found
    return None
