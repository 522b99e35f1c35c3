"""The diagnosis codes that tell of a new fall or of an injury that one may cause, and the flags that go with them."""

import re
from collections.abc import Container
from typing import Literal

from schemas.codes.diagnosis_systems import icd_parts
from schemas.codes.falls import RECURRENT_FALLS
from schemas.records.events import OnAdmission

Kind = Literal["fall", "injury", "other_cause", ""]

# Each pattern is matched at the start of the code, without its dot. The injuries are open wounds, fractures (but not
# of a tooth), dislocations and sprains, and injuries inside the skull or to the spinal cord.
KINDS: dict[str, dict[Kind, re.Pattern[str]]] = {
    "icd10": {
        "fall": re.compile(r"W0\d|W1[0-79]|W18(?!4)"),
        "injury": re.compile(r"S(?!025)\d[123]|S06|S[12]4[01]|S34[013]|M80|T0[238]|T1[02]|T14[123]"),
        "other_cause": re.compile(r"W[2-9]|X(?!5[89])|Y0|Y6"),
    },
    "icd9": {
        "fall": re.compile(r"E88[0-68]|E917[5-8]"),
        "injury": re.compile(r"8[0-3]\d|85[0-4]|8[78]\d|89[0-4]|952"),
    },
    "icd11": {"fall": re.compile(r"PA6|PL14E")},
}
LATER_CARE = re.compile(r".{6}[D-HJKMNP-S]")
"""ICD-10-CM's seventh character marks later care and late effects, which are not a new fall or injury."""
SAYS_PAST = re.compile(r"\b(history|hx|h/o|recurrent|repeated|frequent|risk|tendency)\b", re.IGNORECASE)
PAST_FALLS = RECURRENT_FALLS | {"428942009"}
FLAGS: dict[str, OnAdmission] = {
    **dict.fromkeys(("y", "yes", "true"), "yes"),
    **dict.fromkeys(("n", "no", "false"), "no"),
}


def kind_of(code: str, system: str, label: str, groups: Container[str]) -> Kind:
    """Return what a diagnosis tells of. One that is not in the ICD goes by the groups that it has been put in."""
    if parts := icd_parts(code, system):
        new = [part for part in parts if not LATER_CARE.fullmatch(part)]
        kinds = [kind for kind, pattern in KINDS[system].items() if any(map(pattern.match, new))]
        return kinds[0] if kinds else "injury" if system == "icd11" and "fracture" in groups else ""
    if code in PAST_FALLS or SAYS_PAST.search(label or code):
        return ""
    return "fall" if "fall_history" in groups else "injury" if "fracture" in groups else ""


def on_admission(flag: str) -> OnAdmission:
    """Read a flag. U and W are unknown, and so is a digit: 1 means exempt in the US, and either answer in Australia."""
    return FLAGS.get(flag.strip().lower(), "unknown")
