"""Diagnosis groups, by ICD-10 pattern and SNOMED CT code."""

import re
from typing import Literal

from schemas.codes.falls import FALL_EVENTS, RECURRENT_FALLS

DiagnosisGroup = Literal["delirium", "dementia", "impaired_gait", "fall_history", "osteoporosis", "fracture"]

# Matched at the start of the code, without its dot.
ICD10: dict[DiagnosisGroup, re.Pattern[str]] = {
    # F1x.4 is withdrawal with delirium in the WHO's edition; the six-character codes are ICD-10-CM's.
    "delirium": re.compile(r"F05|F1\d4[01]?$|F1\d[129]21|F1[039][129]31"),
    "dementia": re.compile(r"F0[0-3]|F051|G30|G310|G3183|F1[0389][129]7"),
    "impaired_gait": re.compile(r"R26|R270"),
    "fall_history": re.compile(r"W0\d|W1[0-79]|W18(?!4)|R296|Z9181"),
    "osteoporosis": re.compile(r"M8[0-2]"),
    "fracture": re.compile(r"S[0-9]2|M80|M484|M84[3-7]"),
}
SNOMED: dict[DiagnosisGroup, frozenset[str]] = {
    "delirium": frozenset({"2776000"}),
    "dementia": frozenset({"52448006", "26929004", "429998004", "230265002"}),
    "impaired_gait": frozenset({"22325002", "22631008"}),
    "fall_history": FALL_EVENTS | RECURRENT_FALLS | {"428942009"},
    "osteoporosis": frozenset({"64859006", "443165006"}),
    "fracture": frozenset({"125605004", "5913000", "443165006"}),
}
# Other systems are matched on a label that starts with the condition, so "no delirium" and "risk of" never match.
LABELS: dict[DiagnosisGroup, re.Pattern[str]] = {
    "delirium": re.compile(
        r"((acute|hyperactive|hypoactive|postoperative) )?delirium\b(?!.*(resolved|ruled|risk|screen))"
    ),
    "dementia": re.compile(r"((vascular|senile|mixed|unspecified) )?dementia\b(?!.*(ruled|risk|screen))|alzheimer"),
    "osteoporosis": re.compile(r"osteoporosis\b(?!.*(ruled|risk|screen))"),
    "fracture": re.compile(r"((closed|open) )?fracture of\b"),
}
ICD10_SHAPE = re.compile(r"[A-Z]\d[0-9A-Z](\.?[0-9A-Z]{1,4})?")
# ICD-10-CM, the WHO's ICD-10 and SNOMED CT, as some servers name them.
OIDS = {"2.16.840.1.113883.6.90": "icd10", "2.16.840.1.113883.6.3": "icd10", "2.16.840.1.113883.6.96": "snomed"}


def code_system(code: str, name: str) -> str:
    """icd10, icd9, snomed or local, from the system's HL7 name, FHIR address or OID, or with none, the code's shape."""
    name = OIDS.get(name.removeprefix("urn:oid:"), name.lower())
    if "icd-9" in name or name.startswith(("i9", "icd9")):
        return "icd9"
    if "icd" in name or name.startswith("i10") or (not name and ICD10_SHAPE.fullmatch(code.upper())):
        return "icd10"
    if "snomed" in name or name.startswith(("sct", "snm")) or (not name and code.isdigit()):
        return "snomed"
    return "local"


def diagnosis_groups(code: str, system: str, label: str = "") -> tuple[DiagnosisGroup, ...]:
    if system == "icd10":
        plain = code.upper().replace(".", "")
        return tuple(group for group, pattern in ICD10.items() if pattern.match(plain))
    coded = tuple(group for group, codes in SNOMED.items() if system == "snomed" and code in codes)
    return coded or tuple(group for group, pattern in LABELS.items() if pattern.match(label.lower()))
