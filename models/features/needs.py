"""What a model needs to be sent, and whether that has stopped arriving."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from models.features.schema import Features
from models.patient.inputs import Inputs
from schemas.records.signals import question_of, signal_named
from schemas.settings.site import Site

OF_NUMBERS = {"latest": "{}", "lowest": "lowest {}", "highest": "highest {}", "change": "change in {}"}
"""These are the kinds of a number's features, each with its wording."""
FRESH = "fresh:"
DRUGS, DIAGNOSES = "drugs", "diagnoses"
MODEL_INPUTS = "model_inputs"
"""A risk record lists this as missing while the rules stand in for a model."""
SETTLED_HOURS = 24
"""Before this much of a stay has passed, what is missing may simply not have been charted yet."""
NEARLY_ALL = 0.98
PATIENTS_EXPECTED = 10
"""If so many patients should have an input, chance leaves all of them without it once in 22,000 times."""
MOST_LOST = 0.05
"""A model gives the band back once the inputs that it lacks carry this share of its weight."""


class Need(Struct, frozen=True, forbid_unknown_fields=True):
    """The shares are of the training patients at midnight, after their first day."""

    name: str
    """This is a signal, a measure, `drugs` or `diagnoses`."""
    weight: float
    """This is its share of the trees' gain, or of the Cox model's predictors."""
    fresh: float
    """This share had it, and for a signal had a recent value."""
    held: float
    """This share had any value that still counted."""


def signal_of(feature: str) -> str | None:
    """Return the name of the signal that a feature is worked out from, if it is a signal's."""
    kind, _, name = feature.partition(":")
    return name if kind in OF_NUMBERS or kind in ("answer", "fresh") else None


def input_of(feature: str, site: Site) -> str | None:
    """Return the input that a feature comes from. What an admission itself says cannot stop, and so has none."""
    if signal := signal_of(feature):
        return question_of(signal)
    kind, _, code = feature.partition(":")
    if kind == "drug" or feature == "has:new_sedative":
        return DRUGS
    if kind in ("icd", "icd9", "snomed") or (kind == "has" and code in site.triggers.by_group):
        return DIAGNOSES
    return feature if feature in site.measure_table else None


def inputs_in(features: Features, site: Site) -> set[str | None]:
    """Return the inputs that a patient has. A signal counts only with a recent value."""
    had = (name for name, value in features.items() if not signal_of(name) or (name.startswith(FRESH) and value))
    return {input_of(name, site) for name in had}


def stopped_for_all(needs: Sequence[Need], patients: Iterable[Features], count: int, site: Site) -> tuple[str, ...]:
    """Return the inputs that many of these settled patients should have, and that none has."""
    unseen = {need.name for need in needs if need.fresh * count >= PATIENTS_EXPECTED}
    for features in patients if unseen else ():
        if not (unseen := unseen.difference(inputs_in(features, site))):
            break
    return tuple(sorted(unseen))


def lacking(needs: Sequence[Need], inputs: Inputs, stopped: Collection[str]) -> list[str]:
    """Return the inputs without which the model should not set this patient's band, or nothing if it may."""
    is_settled, lost = inputs.hours_in >= SETTLED_HOURS, []
    for need in needs:
        fresh = inputs.signals.get(FRESH + need.name)
        is_overdue = need.held >= NEARLY_ALL if fresh is None else not fresh and need.fresh >= NEARLY_ALL
        if not fresh and (need.name in stopped or (is_settled and is_overdue and "|" in need.name)):
            lost.append(need)
    return [need.name for need in lost] if sum(need.weight for need in lost) >= MOST_LOST else []


def input_label(name: str, site: Site) -> str:
    """Return what an input is called. A signal that the sender gave no label goes by its code."""
    if "|" not in name:
        return row.label if (row := site.measure_table.get(name)) else name
    signal = site.models.signals.get(name) or signal_named(name)
    return signal.label or signal.code


def why_rules(lacks: Sequence[str], site: Site) -> str:
    labels = ", ".join(dict.fromkeys(input_label(name, site) for name in lacks))
    return f"the rules set the band, since the model's inputs are not arriving: {labels}"
