"""Drug classes that raise the risk of a fall or of bleeding, by ATC code, RxNorm code and name.

docs/reference/drugs-and-diagnoses.md has the sources of the tables.
"""

import re
from functools import cache, lru_cache
from typing import Literal, cast, get_args

from schemas.codes.drug_labels import (
    NEXT_STEP,
    is_line_care,
    is_local,
    names_a_product,
    plain_text,
    read_rows,
    systemic_ingredients,
    vocabulary,
)

DrugClass = Literal[
    "benzodiazepine",
    "hypnotic",
    "antipsychotic",
    "opioid",
    "antidepressant",
    "antiepileptic",
    "diuretic",
    "antihypertensive",
    "vasodilator",
    "muscle_relaxant",
    "bladder",
    "antihistamine",
    "anticoagulant",
    "antiplatelet",
    "insulin",
    "sulfonylurea",
]
SEDATIVES = frozenset({"benzodiazepine", "hypnotic", "antipsychotic", "opioid"})
FALL_RISK = frozenset(get_args(DrugClass)) - {"anticoagulant", "antiplatelet", "insulin", "sulfonylurea"}

ATC_SHAPE = re.compile(r"[ABCDGHJLMNPRSV]\d\d[A-Z]{1,2}(\d\d)?")
ATC_OF_THE_EYE_AND_EAR = "S"
ATC_OF_THROMBOLYTICS = "B01AD"
RXNORM_OID = "2.16.840.1.113883.6.88"
LOCAL_CODE = re.compile(r"[a-z]{0,4}[-_.]?\d[\w.-]*")


@cache
def rxnorm_ingredients() -> dict[str, frozenset[str]]:
    """Map each RxNorm code to those of its ingredients that are in a class."""
    return read_rows("rxnorm.tsv") | read_rows("rxnorm_copied.tsv")


@cache
def atc_table() -> dict[str, frozenset[str]]:
    return read_rows("atc.tsv")


def atc_classes(code: str) -> frozenset[str]:
    table = atc_table()
    return next((table[code[:length]] for length in (7, 5, 4, 3) if code[:length] in table), frozenset())


def coded_ingredients(code: str, system: str) -> frozenset[str] | None:
    is_rxnorm = "rxn" in system.lower() or system.endswith(RXNORM_OID)
    return rxnorm_ingredients().get(code) if is_rxnorm else None


@lru_cache(8)  # a coding that is in no class is looked at again, to see whether it is known
def identify_drug(code: str, label: str, system: str) -> tuple[str, tuple[DrugClass, ...]]:
    """The ingredients that matter and their classes. Both are empty for any other drug."""
    is_atc = ATC_SHAPE.fullmatch(code)
    if is_atc and code.startswith(ATC_OF_THE_EYE_AND_EAR):
        return "", ()
    known, text = vocabulary(), plain_text(f"{code} {label}")
    found = systemic_ingredients(text, known, coded_ingredients(code, system) or frozenset())
    if found:
        classes = {drug_class for ingredient in found for drug_class in known.classes[ingredient]}
        return "/".join(sorted(found)), cast(tuple[DrugClass, ...], tuple(sorted(classes)))
    if is_atc and (by_atc := atc_classes(code)):
        first_step = NEXT_STEP.split(text)[0]
        is_for_a_line = "anticoagulant" in by_atc and is_line_care(first_step, code.startswith(ATC_OF_THROMBOLYTICS))
        if not is_local(first_step) and not is_for_a_line:
            return label.lower().split(" ")[0] or code, cast(tuple[DrugClass, ...], tuple(sorted(by_atc)))
    return "", ()


def is_known_drug(code: str, label: str, system: str) -> bool:
    """Whether the code or the label says what the product is, in a class or not."""
    if (
        ATC_SHAPE.fullmatch(code)
        or coded_ingredients(code, system) is not None
        or identify_drug(code, label, system)[1]
    ):
        return True
    name = plain_text(code)
    if LOCAL_CODE.fullmatch(name):
        name = ""
    return any(names_a_product(text, vocabulary()) for text in (plain_text(label), f"{name} {plain_text(label)}"))
