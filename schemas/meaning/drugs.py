"""Works out which drug some codings name, by the standard tables and the drugs that the site's factors list."""

from typing import Literal, NamedTuple

from schemas.codes.drugs import identify_drug, is_known_drug
from schemas.codes.misspellings import Suspects, suspects_in
from schemas.codes.remembering import remembered
from schemas.meaning.factor_codes import FactorCodes
from schemas.records.sent import REFERENCE, Coding, Concept

# Products that differ in one coding share the others.
identified, _is_known, _suspects_in = remembered(identify_drug), remembered(is_known_drug), remembered(suspects_in)


class Drug(NamedTuple):
    name: str
    classes: tuple[str, ...] = ()
    unread: Literal["", "unknown_name", "no_name"] = ""
    suspects: Suspects = ()
    """The words that could be another drug, misspelt."""


def name_of(concept: Concept) -> str:
    return next((coding.label for coding in concept if coding.label), concept[0].code if concept else "")


def drug_in(concept: Concept, factors: FactorCodes) -> Drug:
    codings = [Coding("", coding.label) if coding.system == REFERENCE else coding for coding in concept]
    texts = list(dict.fromkeys(filter(None, map(_words_of, codings))))
    suspects = tuple([suspect for text in texts for suspect in _suspects_in(text)])
    for code, label, system in codings:
        ingredients, classes = identified(code, label, system)
        listed = factors.drug_classes(f"{ingredients} {code} {label}")
        if classes or listed:
            return Drug(ingredients or listed[0][1], (*classes, *(factor for factor, _ in listed)), "", suspects)
    if any(_is_known(*coding) for coding in codings):
        return Drug(name_of(concept), suspects=suspects)
    return Drug(texts[0], (), "unknown_name", suspects) if texts else Drug(name_of(concept), unread="no_name")


def is_in_a_class(coding: Coding, factors: FactorCodes) -> bool:
    """Nothing is remembered, since this sifts concepts that have very many codings."""
    return bool(identify_drug(*coding)[1] or factors.drug_classes(f"{coding.code} {coding.label}"))


def doubted(drug: Drug) -> Drug:
    """A drug has been read only in part if one of its words could be an ingredient that it is not known to have."""
    if drug.suspects and not drug.unread:
        ingredients = drug.name.split("/") if drug.classes else []
        if any(suspect.isdisjoint(ingredients) for suspect in drug.suspects):
            return drug._replace(unread="unknown_name")
    return drug


def _words_of(coding: Coding) -> str:
    """The name that a person could read in it. Some senders put the name where the code should be."""
    if any(map(str.isalpha, coding.label)) and coding.label != coding.code:
        return coding.label
    return coding.code if any(word.isalpha() and word[1:].islower() for word in coding.code.split()) else ""
