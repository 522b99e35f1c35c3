"""What each measure, factor and feature is called, on a patient's record and in the reports."""

from collections.abc import Iterable

from models.features.needs import OF_NUMBERS, input_label, signal_of
from schemas.codes.diagnoses import diagnosis_groups
from schemas.records.signals import question_of, signal_named
from schemas.settings.site import Site

FACTORS_NAMED = 3
SMALLEST_EFFECT = 0.1
"""A smaller effect on the log of the risk is not named. This one raises the risk by about a tenth."""

CODED_FALL = "a fall among the diagnoses"
OTHER_LABELS = {
    "age": "age",
    "female": "sex",
    "service": "service",
    "source": "admission source",
    "day": "days since admission",
    "falls": "falls in this stay",
    "earlier_falls": "falls in earlier stays",
    "years": "calendar time",
    "published": "age, sex, service, source and falls",
}
"""These features are neither measures nor factors."""
FLAG_LABELS = {"drug": "{} drug", "service": "{} service", "source": "admission source: {}"}


def label_of(feature: str, site: Site) -> str:
    """Return a feature's label as it reads inside a sentence. Any name has one, whether or not a table lists it.

    A measure is the feature `NAME`, and a factor is `has:NAME`. A code in a diagnosis group goes by the group's label.
    """
    kind, _, code = feature.partition(":")
    if not code:
        return OTHER_LABELS.get(feature) or _measure_label(feature, site)
    if signal_of(feature):
        label = input_label(question_of(code), site)
        return f"{label}: {signal_named(code).answer}" if kind == "answer" else OF_NUMBERS.get(kind, "{}").format(label)
    if kind == "has":
        return _factor_label(code, site)
    if kind in FLAG_LABELS:
        return FLAG_LABELS[kind].format(code.replace("_", " "))
    if kind == "icd" and (groups := diagnosis_groups(code, "icd10")):
        return _factor_label("coded_fall" if code[0] == "W" else groups[0], site)
    if kind == "icd":
        return f"diagnosis {code[:3]}.{code[3:]}".removesuffix("X").removesuffix(".")
    return f"procedure {code}" if kind == "procedure" else f"diagnosis {code}"


def _measure_label(name: str, site: Site) -> str:
    row = site.measure_table.get(name)
    return row.label if row else name.replace("_", " ").capitalize()


def _factor_label(name: str, site: Site) -> str:
    """A diagnosis group goes by the label of its factor."""
    return CODED_FALL if name == "coded_fall" else site.factor_label(site.triggers.by_group.get(name, name))


def capitalised(label: str) -> str:
    """Return a label as it starts a line. `str.capitalize` would turn MMSE into Mmse."""
    return label[:1].upper() + label[1:]


def main_factors(effects: Iterable[tuple[str, float, float]], site: Site) -> tuple[str, ...]:
    """Name what raises a patient's risk most, given each feature's name, value and effect."""
    totals: dict[str, float] = {}
    for feature, value, effect in effects:
        words = _with_value(feature, value, site)
        totals[words] = totals.get(words, 0.0) + effect
    ranked = sorted([(-effect, words) for words, effect in totals.items() if effect >= SMALLEST_EFFECT])
    return tuple([words for _, words in ranked[:FACTORS_NAMED]])


def _with_value(feature: str, value: float, site: Site) -> str:
    if feature == "female":
        return "female" if value else "male"
    if feature == "day":
        return f"day {value + 1:g} of the stay"
    label = label_of(feature, site)
    if signal := signal_of(feature):
        if feature.startswith("answer:"):
            return label if value else f"{label}, earlier"
        sign = "+" if feature.startswith("change:") else ""
        return f"{label} {round(value, 3):{sign}g} {signal_named(signal).unit}".rstrip()
    if row := site.measure_table.get(feature):
        return row.words_for(value)
    if feature in ("falls", "earlier_falls"):
        return f"{value:g} " + (label.replace("falls", "fall") if value == 1 else label)
    return label if ":" in feature or feature in ("years", "published") else f"{label} {value:g}"
