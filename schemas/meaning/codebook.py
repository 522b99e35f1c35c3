"""Turns a message's codes into Fallwatch's terms: by the facility's tables, the site's, and then the standard ones."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from schemas.codes import falls, stays
from schemas.codes.answers import is_no_answer, numbers_in, yes_or_no
from schemas.codes.diagnoses import code_system, diagnosis_groups, is_known_diagnosis
from schemas.codes.levels import UNNAMED_SCALE, gives_total, risk_level
from schemas.codes.remembering import remembered
from schemas.codes.row_names import is_position_row, pressure_side, words_in
from schemas.limits import INGREDIENTS
from schemas.meaning.drugs import Drug, drug_in, is_in_a_class, name_of
from schemas.meaning.factor_codes import FactorCodes
from schemas.meaning.signals import WantedSignals
from schemas.records.events import Service, Setting, Source
from schemas.records.sent import Coding, Concept, Sent
from schemas.settings.hospitals import Codes
from schemas.settings.measures import Measure
from schemas.settings.site import Site

T = TypeVar("T")
CODINGS_KEPT = 8
EXCLUDED_IN_GERMANY = re.compile(r"[A-Z]\d\d(\.[\d-]{1,2})?[+*!†]? ([RLB] ?)?A( ?[RLB])?")
"""An ICD-10-GM code followed by the certainty A, and perhaps by a side."""


class Condition(NamedTuple):
    code: str
    """The code is in ICD-10, if it was sent so."""
    system: str
    groups: tuple[str, ...]
    is_known: bool


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Question:
    """All that a result's own codes say of it, whatever its answer."""

    concept: Concept
    measure: str | None
    pressure_side: str | None
    is_position: bool
    is_fall: bool
    asks_why_they_came: bool
    names_no_scale: bool
    """It is an assessment of the risk of a fall that does not say by which tool."""


class Codebook:
    def __init__(self, site: Site, facility: str = "") -> None:
        layers = [site.codes, site.facilities.get(facility, Codes())]

        def table(name: str) -> dict[str, Any]:
            return {code.lower(): value for codes in layers for code, value in getattr(codes, name).items()}

        self.identity = site.identity
        self.services: dict[str, Service] = stays.SERVICES | table("service")
        self.sources: dict[str, Source] = stays.SOURCES | table("source")
        self.rows = site.measure_table
        self.measures = {code.lower(): name for name, row in self.rows.items() for code in _codes_of(name, row)}
        self.measures |= table("observations")
        self._named = {name: row for name, row in self.rows.items() if row.names}
        self.wards: dict[str, str] = table("ward")
        self.drugs: dict[str, list[str]] = table("drugs")
        self._classes: dict[str, Setting] = table("patient_class")
        self._patient_types: dict[str, Setting] = table("patient_type")
        self._factor_codes = FactorCodes(site.factor_table)
        self._own = dict.fromkeys(site.deliver.codes.own, "ignore")
        self._note_types = table("note_types")
        self._diagnoses = table("diagnoses")
        self._falls = {code.lower() for codes in layers for code in codes.falls}
        self.signals = WantedSignals(site.models) if site.models.signals or site.models.reads_every_signal else None
        self.signal_coding = remembered(self._signal_coding)
        self.measure = remembered(self._measure)
        self.question = remembered(self._question)
        self.is_fall = remembered(self._is_fall)
        self.drug = remembered(self._drug)
        self.diagnosis = remembered(self._diagnosis)
        self.reading = remembered(self._reading)
        self.setting = remembered(self._setting)

    def kept(self, concept: Concept) -> Concept:
        """Return as many of the codings as a fact may keep, with those that mean something first."""
        return concept if len(concept) <= CODINGS_KEPT else tuple(sorted(concept, key=self._is_idle)[:CODINGS_KEPT])

    def kept_ingredients(self, parts: list[Concept]) -> tuple[Concept, ...]:
        """Return as many of a mixture's ingredients as a fact may keep, with those that mean something first."""
        if len(parts) > INGREDIENTS:
            parts = sorted(parts, key=lambda part: all(map(self._is_idle, part)))
        return tuple(parts[:INGREDIENTS])

    def _is_idle(self, coding: Coding) -> bool:
        one = (coding,)
        is_result = self._measure(one) or self._is_fall(one)
        mapped = look_up(self.drugs, one)
        is_drug = is_in_a_class(coding, self._factor_codes) if mapped is None else mapped
        return not (is_result or is_drug or self._diagnosis(one).is_known)

    def ward(self, code: str) -> str:
        return self.wards.get(code.lower(), code)

    def _setting(self, patient_class: Concept, patient_type: str = "") -> Setting | None:
        """A label counts before a standard code, since a vendor's own code may look like one."""
        if found := self._patient_types.get(patient_type.lower()) or look_up(self._classes, patient_class):
            return found
        for coding in patient_class:
            for words, setting in stays.SETTING_WORDS if coding.label else ():
                if words.search(coding.label.lower()):
                    return setting
        return look_up(stays.SETTINGS, patient_class)

    def _measure(self, concept: Concept) -> str | None:
        """Fallwatch's own result is ignored when the EHR sends it back, whatever other code has been put on it."""
        return look_up(self._own, concept) or look_up(self.measures, concept) or self._by_name(concept)

    def _signal_coding(self, concept: Concept) -> Coding | None:
        """Return the coding of a row that is read as a signal. Of the mapped rows, only a blood test is also one."""
        if measure := self.measure(concept):
            is_signal = measure in self.rows and self.rows[measure].kind == "laboratory"
        else:
            is_signal = not (self.is_fall(concept) or falls.asks_why_they_came(concept))
        return self.signals.coding(concept) if self.signals and is_signal else None

    def _by_name(self, concept: Concept) -> str | None:
        """A blood test is never known by a label, since "Sodium" may be the urine's. A bare name is an event's."""
        for code, label, system in concept:
            if code in self.rows and not label and not system:
                return code
            words = words_in(label or code)
            if name := next((name for name, row in self._named.items() if row.is_called(words)), None):
                return name
        return None

    def measure_of(self, concept: Concept, answers: Sequence[str]) -> str | None:
        """Return a result's measure. An assessment that names no scale has one only if it is answered in words."""
        question = self.question(concept)
        return question.measure or ("fall_risk_level" if question.names_no_scale and risk_level(answers) else None)

    def _question(self, concept: Concept) -> Question:
        return Question(
            concept,
            measure=self.measure(concept),
            pressure_side=pressure_side(concept),
            is_position=is_position_row(concept),
            is_fall=self.is_fall(concept),
            asks_why_they_came=falls.asks_why_they_came(concept),
            names_no_scale=any(coding.code == UNNAMED_SCALE for coding in concept),
        )

    def is_only_doubted(self, measure: str, concept: Concept) -> bool:
        """Return whether a value that cannot be read is no dead letter, since nobody mapped the row to the measure."""
        return self.rows[measure].preset or not look_up(self.measures, concept)

    def came_with_fall(self, reasons: Iterable[Concept]) -> Concept:
        """Return the first of the reasons for a visit that is a fall, or nothing."""
        return next((one for one in reasons if one and "fall_history" in self.diagnosis(one).groups), ())

    def _reading(self, measure: str, sent: Sent) -> tuple[str, float | None]:
        """Return the measure and the value of a result. A tool that is answered in words gives its level."""
        row, level = self.rows[measure], self.rows.get(f"{measure}_level")
        value = row.value(sent.answers, sent.unit, [coding.code for coding in sent.codes])
        has_level = level and level.level_of == measure and row.kind in ("scale", "delirium_screen")
        word = row.level(sent.answers) if has_level else None
        if level and word and (value is None or not gives_total(sent.answers)):
            return f"{measure}_level", float(level.answers.index(word))
        return measure, value

    def says_fell(self, answers: Sequence[str], coded: Concept) -> bool | None:
        """Return whether the answer to a question about a fall is a plain yes or no, or None if it is neither."""
        if is_no_answer(answers) or yes_or_no(answers) is False:
            return False
        if yes_or_no(answers) or not any(answers) or self.is_fall(coded):
            return True
        text = " ".join(answers).lower()
        if falls.DENIES_FALL.search(text):
            return False
        count = next(numbers_in(answers[-1:]), 0)
        return True if count >= 1 or falls.DESCRIBES_FALL.search(text) else None

    def is_possible(self, measure: str, value: float) -> bool:
        row = self.rows[measure]
        return value in range(len(row.answers)) if row.answers else row.lowest <= value <= row.highest

    def reads_note(self, concept: Concept) -> bool:
        return not self._note_types or (look_up(self._note_types, concept) or self._note_types.get("*")) != "skip"

    def reports_fall(self, question: Concept, answer: Concept) -> bool:
        """Whether a result is about a fall: its code is one, or its answer is and it does not ask about the past."""
        if self.is_fall(question):
            return True
        # With no system, no label and no decimals, W12 is more likely a ward than a fall from scaffolding.
        answer = tuple([coding for coding in answer if coding.system or coding.label or not _may_be_ward(coding.code)])
        return self.is_fall(answer) and not any(falls.ABOUT_THE_PAST.search(f"{c.code} {c.label}") for c in question)

    def _is_fall(self, concept: Concept) -> bool:
        for code, label, system in concept:
            if code in falls.FALL_EVENTS or (self._falls and (code or label).lower() in self._falls):
                return True
            contradicted = not system and label and not falls.SAYS_FALL.search(label)
            if falls.ICD10_FALL.fullmatch(code) and code_system(code, system) == "icd10" and not contradicted:
                return True
        return False

    def _drug(self, concept: Concept) -> Drug:
        """What the codings themselves say. The resources that they refer to are followed in `meanings`."""
        if (mapped := look_up(self.drugs, concept)) is not None:
            return Drug(name_of(concept).lower(), tuple(mapped))
        return drug_in(concept, self._factor_codes)

    def _diagnosis(self, concept: Concept) -> Condition:
        if excluded := next(filter(None, (EXCLUDED_IN_GERMANY.fullmatch(coding.code) for coding in concept)), None):
            return Condition(excluded[0], "local", (), True)
        coded = [(code or label, code_system(code, system, label), label) for code, label, system in concept]
        groups = look_up(self._diagnoses, concept)
        is_known = groups is not None or any(is_known_diagnosis(*coding) for coding in coded)
        if groups is None:
            groups = {group for one in coded for group in (*diagnosis_groups(*one), *self._factor_codes.groups(*one))}
            if "fall_history" not in groups:  # its table knows a fall from "fall in sodium" and from a slip
                groups.discard("recent_fall")
        code, system, _ = next((coding for coding in coded if coding[1] == "icd10"), coded[0])
        return Condition(code, system, tuple(sorted(groups)), is_known or bool(groups))


def _codes_of(name: str, row: Measure) -> list[str]:
    return [*row.codes, *row.code_units] if row.kind == "laboratory" else [name, *row.codes, *row.code_units]


def _may_be_ward(code: str) -> bool:
    return len(code) == len("W12") and bool(falls.ICD10_FALL.fullmatch(code))


def look_up(table: Mapping[str, T], concept: Sequence[Coding]) -> T | None:
    """Find the concept by any of its codes, or failing that by a label, in either letter case."""
    for coding in concept:
        if (found := table.get(coding.code.lower())) is not None:
            return found
    for coding in concept:
        if (found := table.get(coding.label.lower())) is not None:
            return found
    return None
