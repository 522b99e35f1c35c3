"""Diagnosis groups, by ICD-9-CM, ICD-10, ICD-11 or SNOMED CT code, or failing that by label.

docs/reference/drugs-and-diagnoses.md gives the source of each table.
"""

import re
from functools import cache
from importlib.resources import files
from typing import get_args

from schemas.codes.diagnosis_labels import DiagnosisGroup, is_denial, read_label
from schemas.codes.diagnosis_systems import FALL_OR_METABOLIC, icd_parts, named_system, system_by_shape
from schemas.codes.falls import FALL_EVENTS, RECURRENT_FALLS

__all__ = ["DiagnosisGroup", "code_system", "diagnosis_groups", "is_known_diagnosis"]

GROUPS: tuple[DiagnosisGroup, ...] = get_args(DiagnosisGroup)

# Each pattern is matched at the start of the code, without its dot.
ICD9: dict[DiagnosisGroup, re.Pattern[str]] = {
    "delirium": re.compile(r"29011|2903|29041|2910|29281|293[01]"),
    "dementia": re.compile(r"290|2912|29282|294[12]|331[01]|33182"),
    "impaired_gait": re.compile(r"7197|781[23]"),
    # E887 is a fracture of unknown cause.
    "fall_history": re.compile(r"E88[0-68]|E917[5-8]|E9293|V1588"),
    "osteoporosis": re.compile(r"7330"),
    "fracture": re.compile(r"8[0-2]\d|7331|7339[3-8]|99644|V54[12]\d"),
}
ICD10: dict[DiagnosisGroup, re.Pattern[str]] = {
    # F1x.4 is withdrawal with delirium in the WHO's edition; the six-character codes are ICD-10-CM's, in which F17.221
    # is tobacco dependence in remission. ICD-10-CM lists "delirium NOS" under R41.0.
    "delirium": re.compile(r"F05|F1\d4\d?$|F1[0-689][129]21|F1[039][129]31|R410"),
    # U79.1 and U86.4 are ICD-10-AM's codes for chronic conditions.
    "dementia": re.compile(r"F0[0-3]|F051|G30|G310|G3183|F1[0389][129]7|U791"),
    "impaired_gait": re.compile(r"R26|R270"),
    "fall_history": re.compile(r"W0\d|W1[0-79]|W18(?!4)|R296|Z9181"),
    "osteoporosis": re.compile(r"M8[0-2]|U864"),
    # S02.5 is a broken tooth. S49 to S99 hold ICD-10-CM's physeal fractures. The T codes and M90.7 are the WHO's.
    "fracture": re.compile(
        r"S(?!025)\d2|S[47]9[01]|S[59]9[0-2]|S89[0-3]|T0[28]|T1[02]|T142|M48[45]|M80|M84[3-7]|M907|M96[6A]|M97"
    ),
}
ICD11: dict[DiagnosisGroup, re.Pattern[str]] = {
    "delirium": re.compile(r"6D70|6C4[0-7BCEFG]5|6C4[9D]4"),
    "dementia": re.compile(r"6D8|8A2[023]|8A603"),
    "impaired_gait": re.compile(r"MB44|MB450"),
    "fall_history": re.compile(r"PA6|MB47C|PL14E|QA8E"),
    "osteoporosis": re.compile(r"FB831|FC01[9A]|GA305"),
    "fracture": re.compile(r"NA02(?!6)|NA[28]2|NB52|NC[1379]2|NC53|ND13|ND32|ND5[024]|ND562|FA723|FB80[AB]|FC016"),
}
ICD = {"icd9": ICD9, "icd10": ICD10, "icd11": ICD11}
# The editions of ICD-10 divide these differently, and a message seldom says which it uses, so the label decides.
# G31.82 is Leigh's disease in ICD-10-CM, for one, while other editions have Lewy body disease in G31.
DIFFERS_BY_EDITION = re.compile(r"G313|G3182?|F1\d03|F1\d7\d?")


def code_system(code: str, name: str, label: str = "") -> str:
    """icd10, icd9, icd11, snomed or local, from the system's HL7 name, FHIR address or OID, and the code's shape.

    The label matters only where the system has to be guessed from the shape.
    """
    code, named = code.strip(), named_system(name)
    if named in ("snomed", "local") or icd_parts(code, named):
        return named
    shaped = system_by_shape(code)
    if named in ICD:
        # Feeds that were set up for ICD-9 often still give that name to every code.
        return shaped if shaped in ICD and not _label_belies(code, shaped, label) else named
    if FALL_OR_METABOLIC.fullmatch(code.upper()):
        if not label:
            return "local"
        return "icd9" if "fall_history" in _label_groups(label) else "icd10"
    if not named and shaped in ICD and _label_belies(code, shaped, label):
        return "local"
    return shaped


def diagnosis_groups(code: str, system: str, label: str = "") -> tuple[DiagnosisGroup, ...]:
    """Return the code's groups. The label is read only for a local, malformed or unlisted SNOMED CT code."""
    code = code.strip()
    if parts := icd_parts(code, system):
        found = {group for group, pattern in ICD[system].items() for part in parts if pattern.match(part)}
        if system == "icd10" and any(DIFFERS_BY_EDITION.fullmatch(part) for part in parts):
            found.update(_label_groups(label))
        return tuple(group for group in GROUPS if group in found)
    coded = tuple(group for group in GROUPS if system == "snomed" and code in snomed_concepts()[group])
    return coded or _label_groups(label or code)


def is_known_diagnosis(code: str, system: str, label: str = "") -> bool:
    """Whether we can tell what the diagnosis is, be it in a group or not. One that is only suspected is not known."""
    if icd_parts(code, system) or diagnosis_groups(code, system, label):
        return True
    if system == "snomed" and label.strip() not in ("", code.strip()):
        return True
    verdicts = set(read_label(label or code).values())
    return verdicts == {"absent"} or is_denial(label or code)


@cache
def snomed_concepts() -> dict[DiagnosisGroup, frozenset[str]]:
    rows = [line.split("\t") for line in files("schemas.codes").joinpath("snomed.tsv").read_text().splitlines()[1:]]
    concepts = {
        group: frozenset(code for name, _, codes in rows if name == group for code in codes.split()) for group in GROUPS
    }
    concepts["fall_history"] |= FALL_EVENTS | RECURRENT_FALLS
    return concepts


def _label_groups(label: str) -> tuple[DiagnosisGroup, ...]:
    verdicts = read_label(label)
    return tuple(group for group in GROUPS if verdicts.get(group) == "present")


def _label_belies(code: str, system: str, label: str) -> bool:
    """Whether a code with no dot, such as 123 or D12, only happens to look like one of that system's."""
    if "." in code or not label:
        return False
    if diagnosis_groups(code, system):
        return code.isdigit() and not _label_groups(label)
    return bool(_label_groups(label))
