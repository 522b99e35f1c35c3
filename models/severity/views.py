"""The views of a patient that the severity index learns from. To add one, write its function and list it in VIEWS.

A view gives named numbers of about unit size, or nothing where it is missing. A name with a colon is a flag.
"""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from models.features.schema import FEATURES_OF, procedure_flag
from models.patient.inputs import Inputs
from models.patient.totals import FEMALE

Values = tuple[tuple[str, float], ...]


def demographics(inputs: Inputs) -> Values:
    return (("age", ((inputs.age or 0) - 70) / 15), ("female", FEMALE.get(inputs.sex, 0.5)))


def diagnoses(inputs: Inputs) -> Values:
    return tuple([_category(fact.code, fact.system) for fact in inputs.diagnoses])


def procedures(inputs: Inputs) -> Values:
    """Return the procedures of the last 10 days."""
    return tuple([("procedure:" + fact.code, 1.0) for fact in inputs.procedures])


def bone_density(inputs: Inputs) -> Values:
    """Return the scan of the last year, at the weakest bone. A normal density differs from one region to another."""
    t_score, density = inputs.measures.get("t_score"), inputs.measures.get("bone_density")
    values: Values = (("t_score", t_score.value + 1.5), ("region:" + t_score.region, 1.0)) if t_score else ()
    return (*values, ("density_" + density.region, (density.value - 0.75) / 0.15)) if density else values


def drugs(inputs: Inputs) -> Values:
    """Return the drug classes. The paper has no such view, but the index would then not know of an anticoagulant."""
    return tuple([("drug:" + name, 1.0) for drug in inputs.drugs.values() for name in drug.classes])


def race(inputs: Inputs) -> Values:
    """This view is used only if the site asks for it."""
    return (("race:" + inputs.race, 1.0),) if inputs.race else ()


VIEWS: dict[str, Callable[[Inputs], Values]] = {
    view.__name__: view for view in (demographics, diagnoses, procedures, bone_density, drugs, race)
}


def names_behind(features: frozenset[str], inputs: Inputs) -> set[str]:
    """Return the views' names for those of a patient's inputs that give the risk models any of these features."""
    of_diagnosis = ((fact, FEATURES_OF["diagnoses"](replace(inputs, diagnoses=[fact]))) for fact in inputs.diagnoses)
    only = replace(
        inputs,
        diagnoses=[fact for fact, given in of_diagnosis if not features.isdisjoint(given)],
        procedures=[fact for fact in inputs.procedures if procedure_flag(fact.code) in features],
        measures={name: fact for name, fact in inputs.measures.items() if name in features},
    )
    names = {name for view in (diagnoses, procedures, bone_density) for name, _ in view(only)}
    return names | {name for name, _ in drugs(inputs) if name in features}


def without(names: Collection[str], values: Values) -> Values:
    return tuple([value for value in values if value[0] not in names]) if names else values


def _category(code: str, system: str) -> tuple[str, float]:
    """Return the first three characters of an ICD code. Other systems' codes have no such order, and stay whole."""
    return f"{system}:{code.upper()[:3] if system.startswith('icd') else code}", 1.0
