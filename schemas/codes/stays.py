"""Patient class, service, admission source and sex in HL7's tables and FHIR's value sets, all in lower case."""

import re
from typing import get_args

from schemas.records.events import Service, Setting, Sex, Source

# HL7 table 0004 and v3 ActCode. A patient under observation is in a bed, and so is watched like an inpatient.
SETTINGS: dict[str, Setting] = {
    **dict.fromkeys(("i", "imp", "acute", "nonac", "ss", "obsenc", "obs", "observation", "inpatient"), "inpatient"),
    **dict.fromkeys(("b", "ip", "obstetrics"), "inpatient"),
    **dict.fromkeys(("o", "p", "r", "c", "amb", "prenc", "hh", "vr", "fld"), "outpatient"),
    **dict.fromkeys(("op", "outpatient", "preadmit"), "outpatient"),
    **dict.fromkeys(("e", "emer", "ed", "er", "emergency"), "emergency"),
}
NO_CLASS = frozenset({"N", "U"})
"""Table 0004's "not applicable" and "unknown", which say nothing of the stay."""
# A vendor's own class is known by the words of its label. The first that matches decides.
SETTING_WORDS: list[tuple[re.Pattern[str], Setting]] = [
    (re.compile(r"\bpre.?(admi|reg)"), "outpatient"),
    (re.compile(r"\b(in.?patient|admission|admitted|admit|observation)\b"), "inpatient"),
    (re.compile(r"\bemergency\b"), "emergency"),
    (
        re.compile(r"\b(out.?patient|op|ambulatory|appointment|clinic|office|home|virtual|tele\w+|recurring)\b"),
        "outpatient",
    ),
]
EMERGENCY_WARD = re.compile(
    r"(?!.*(obs|unit))(emerg|emergency|(.*[ _-])?(e[dr]|ae|a ?& ?e)([ _-].*|hold)?"
    r"|.*(accident (and|&) emergency|emergency (department|dept|room)).*)",
    re.IGNORECASE,
)
"""An inpatient on a ward whose whole name this matches is a boarder. An observation unit is a ward."""

# HL7 table 0069 has only five services, so the usual names are taken too.
SERVICES: dict[str, Service] = {
    **{name: name for name in get_args(Service)},
    **dict.fromkeys(("med", "genmed", "medical", "medicine", "general medicine"), "general_medicine"),
    **dict.fromkeys(("sur", "uro", "general surgery"), "surgery"),
    **dict.fromkeys(("pul", "car"), "other"),
    **dict.fromkeys(("orthopedics", "ortho"), "orthopaedics"),
    "geriatric medicine": "geriatrics",
    "palliative medicine": "palliative",
    "rehab": "rehabilitation",
}

# HL7 table 0023 as older versions had it, and FHIR's admit-source.
SOURCES: dict[str, Source] = {
    **{name: name for name in get_args(Source)},
    **dict.fromkeys(("1", "mp", "gp"), "practitioner"),
    **dict.fromkeys(("2", "outp"), "outpatient"),
    **dict.fromkeys(("4", "hosp-trans"), "transfer"),
    **dict.fromkeys(("5", "nursing"), "care_home"),
    **dict.fromkeys(("7", "emd"), "emergency"),
    **dict.fromkeys(("3", "6", "8", "born", "psych", "rehab"), "other"),
}

DEATHS = frozenset({"20", "40", "41", "42", "exp", "expired", "died", "dead", "death", "deceased"})
"""The discharge dispositions of a death: HL7 table 0112's, FHIR's `exp`, and the words that are sent for them."""
SEXES: dict[str, Sex] = {
    **dict.fromkeys(("f", "female"), "female"),
    **dict.fromkeys(("m", "male"), "male"),
    **dict.fromkeys(("o", "a", "x", "other"), "other"),
}
