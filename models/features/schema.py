"""The one feature schema of the trained models: numbers by name, with whatever is not known left out.

A name with a colon, such as `icd:F039`, is a flag: it is 1 where it applies and absent elsewhere. The features
of signals, such as `latest:8867-4|loinc|/min`, are the exception, and are defined in `models/patient/windows.py`.
"""

import re
from collections.abc import Callable

from models.patient.inputs import Inputs
from models.patient.totals import FEMALE

VERSION = 1
"""Raise it when a name changes its meaning, so that older bundles are refused."""

Features = dict[str, float]


def _of_person(inputs: Inputs) -> Features:
    found: Features = {} if inputs.age is None else {"age": inputs.age}
    if inputs.sex in FEMALE:
        found["female"] = FEMALE[inputs.sex]
    found["service:" + (inputs.stay.service or "unknown")] = 1
    found["source:" + (inputs.stay.source or "unknown")] = 1
    return found


def _of_diagnoses(inputs: Inputs) -> Features:
    """ICD-10 goes to its fourth level, where a code has one. A coded fall is kept apart from a history of them."""
    found: Features = {}
    for fact in inputs.diagnoses:
        plain, is_icd = fact.code.upper().replace(".", ""), fact.system == "icd10"
        found[f"icd:{plain[:4]}" if is_icd else f"{fact.system}:{fact.code}"] = 1
        is_fall = plain[:1] == "W" if is_icd else fact.system == "icd9" and plain[:1] == "E"
        for group in fact.groups:
            found["has:coded_fall" if group == "fall_history" and is_fall else f"has:{group}"] = 1
    return found


def procedure_flag(code: str) -> str:
    """The third level: 1-27 of the OPS code 1-275.0, and 0SR of the ICD-10-PCS code 0SR902A."""
    return "procedure:" + re.sub(r"[-. ]", "", code.upper())[:3]


FEATURES_OF: dict[str, Callable[[Inputs], Features]] = {
    "person": _of_person,
    "results": lambda inputs: {measure: fact.value for measure, fact in inputs.measures.items()},
    "signals": lambda inputs: dict(inputs.signals),
    "falls": lambda inputs: {"falls": inputs.fall_count, "earlier_falls": len(inputs.earlier_falls)},
    "diagnoses": _of_diagnoses,
    "procedures": lambda inputs: {procedure_flag(fact.code): 1 for fact in inputs.procedures},
    "drugs": lambda inputs: {f"drug:{name}": 1 for drug in inputs.drugs.values() for name in drug.classes},
}
"""Each is listed under the part of the inputs that it reads. None counts the hours. A factor adds `has:NAME`."""


def day_of_stay(inputs: Inputs) -> int:
    """The feature `day`: whole days since admission."""
    return int(inputs.hours_in // 24)
