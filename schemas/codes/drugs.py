"""Drug classes that raise the risk of a fall or of bleeding, by ATC code, RxNorm code and name.

The ATC groups of fall-risk drugs follow doi:10.1186/s41512-023-00158-w.
docs/reference/drugs-and-diagnoses.md has the sources of the tables.
"""

import re
from functools import cache, lru_cache
from typing import Literal, cast, get_args

from schemas.codes.drug_labels import (
    LINE_CARE,
    NEXT_STEP,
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

# The longest prefix decides. Lithium, melatonin and buspirone sit among the sedatives in ATC, and are not counted.
ATC: dict[str, tuple[DrugClass, ...]] = {
    "N05BA": ("benzodiazepine",),
    "N05CD": ("benzodiazepine",),
    "N03AE": ("benzodiazepine",),
    "N01A": ("hypnotic",),
    "N05B": ("hypnotic",),
    "N05BE": (),
    "N05C": ("hypnotic",),
    "N05CH01": (),
    "N06AX27": ("hypnotic",),
    "N07XX04": ("hypnotic",),
    "N05A": ("antipsychotic",),
    "N05AN": (),
    "N01AH": ("opioid",),
    "N02A": ("opioid",),
    "N07BC": ("opioid",),
    "R05DA03": ("opioid",),
    "R05DA04": ("opioid",),
    "N06A": ("antidepressant",),
    "N02BF": ("antiepileptic",),
    "N03": ("antiepileptic",),
    "N03AA": ("antiepileptic", "hypnotic"),
    "N03AA03": ("antiepileptic",),
    "C03": ("diuretic",),
    "C02": ("antihypertensive",),
    "C07": ("antihypertensive",),
    "C08": ("antihypertensive",),
    "C09": ("antihypertensive",),
    "C01D": ("vasodilator",),
    "M03B": ("muscle_relaxant",),
    "G04BD": ("bladder",),
    "G04CA": ("bladder",),
    "N05BB": ("antihistamine",),
    "R06AA": ("antihistamine",),
    "R06AB": ("antihistamine",),
    "R06AD": ("antihistamine",),
    "R06AE03": ("antihistamine",),
    "R06AE05": ("antihistamine",),
    "A10A": ("insulin",),
    "A10BB": ("sulfonylurea",),
    "B01A": ("anticoagulant",),
    "B01AC": ("antiplatelet",),
}
ATC_SHAPE = re.compile(r"[ABCDGHJLMNPRSV]\d\d[A-Z]{1,2}(\d\d)?")
ATC_OF_THE_EYE_AND_EAR = "S"
RXNORM_OID = "2.16.840.1.113883.6.88"
LOCAL_CODE = re.compile(r"[a-z]{0,4}[-_.]?\d[\w.-]*")


@cache
def rxnorm_ingredients() -> dict[str, frozenset[str]]:
    """Map each RxNorm code to those of its ingredients that are in a class."""
    return read_rows("rxnorm.tsv") | read_rows("rxnorm_copied.tsv")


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
    if is_atc and (by_atc := next((ATC[code[:n]] for n in (7, 5, 4, 3) if code[:n] in ATC), ())):
        first_step = NEXT_STEP.split(text)[0]
        if not is_local(first_step) and not ("anticoagulant" in by_atc and LINE_CARE.search(first_step)):
            return label.lower().split(" ")[0] or code, by_atc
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
