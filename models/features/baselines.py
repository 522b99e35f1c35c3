"""The rule-based scales that the models are compared with.

ESFP and WGFP are approximations. Nanevski et al. score each as the share of its applicable rules that are met, and
their own tables are in an appendix that was not available, so these are built from the factors that their text names.
The STRATIFY estimate stands in for a nurse's assessment with what codes can show. Morse is never estimated.
"""

from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

from models.features.schema import Features

INFINITY = float("inf")


class Rule(NamedTuple):
    """Met if any flag starts with one of `flags`, or any number is within its range.

    A rule with no flags applies only to patients who have one of its numbers.
    """

    flags: tuple[str, ...] = ()
    ranges: dict[str, tuple[float, float]] = {}


_FELL_HERE = {"falls": (1.0, INFINITY)}
_FELL_BEFORE = dict.fromkeys(("earlier_falls", "fell_in_past_year", "morse_history"), (1.0, INFINITY))
RULES = {
    "age_65": Rule(ranges={"age": (65, INFINITY)}),
    "female": Rule(ranges={"female": (1, 1)}),
    "past_fall": Rule(("has:fall_history", "has:coded_fall"), _FELL_HERE | _FELL_BEFORE),
    "presenting_or_ward_fall": Rule(("has:coded_fall",), _FELL_HERE),
    "fracture": Rule(("has:fracture",)),
    "unsteady": Rule(("has:impaired_gait",), {"tinetti": (0, 20), "morse_gait": (10, 20)}),
    "walking_aid": Rule(ranges={"morse_aid": (15, 30)}),
    "timed_up_and_go_20": Rule(ranges={"timed_up_and_go": (20, INFINITY)}),
    "timed_up_and_go_15": Rule(ranges={"timed_up_and_go": (15.001, INFINITY)}),
    "dependent": Rule(ranges={"barthel": (0, 60)}),
    "cognitive_impairment": Rule(("has:dementia",), {"mmse": (0, 23)}),
    "delirium": Rule(("has:delirium",)),
    "agitation": Rule(("has:delirium", "icd:R451")),
    "parkinsons": Rule(("icd:G20",)),
    "loss_of_consciousness": Rule(("icd:R55",)),
    "contracture": Rule(("icd:M245",)),
    "diabetes": Rule(("icd:E10", "icd:E11", "icd:E13", "icd:E14")),
    "calcium_deficiency": Rule(("icd:E58",)),
    "overweight": Rule(("icd:E66",)),
    "depression": Rule(("icd:F32", "icd:F33")),
    "poor_sight": Rule(("icd:H54",)),
    "frequent_toileting": Rule(("icd:R32", "icd:R35", "icd:N393", "icd:N394")),
    "psychotropic": Rule(("drug:benzodiazepine", "drug:hypnotic", "drug:antipsychotic", "drug:antidepressant")),
}
SHARES = {
    "esfp": "age_65 female past_fall fracture unsteady walking_aid timed_up_and_go_20 cognitive_impairment contracture "
    "diabetes calcium_deficiency overweight depression poor_sight psychotropic",
    "wgfp": "past_fall unsteady fracture loss_of_consciousness timed_up_and_go_15 cognitive_impairment dependent "
    "delirium parkinsons",
}
POINTS = {"stratify_estimate": "presenting_or_ward_fall agitation poor_sight frequent_toileting unsteady"}

# A set of rules is a number with one bit for each, since every score needs the union of dozens of them.
_BITS = {name: 1 << n for n, name in enumerate(RULES)}
_MEMBERS = {scale: sum(_BITS[name] for name in names.split()) for scale, names in (SHARES | POINTS).items()}
_ALWAYS_APPLY = sum(_BITS[name] for name, rule in RULES.items() if rule.flags)
_WITH_RANGES = frozenset(feature for rule in RULES.values() for feature in rule.ranges)


@lru_cache(16384)
def _flagged_by(feature: str) -> int:
    return sum(_BITS[name] for name, rule in RULES.items() if feature.startswith(rule.flags))


@lru_cache(4096)
def _judged_by(feature: str, value: float) -> tuple[int, int]:
    """Return the rules that the number meets, and those that it makes apply."""
    ranges = {_BITS[name]: rule.ranges[feature] for name, rule in RULES.items() if feature in rule.ranges}
    return sum(bit for bit, (lowest, highest) in ranges.items() if lowest <= value <= highest), sum(ranges)


def baselines_of(features: Features) -> dict[str, float]:
    """Return each rule-based scale's value."""
    met, applicable = reduce(or_, map(_flagged_by, features), 0), _ALWAYS_APPLY
    for feature in _WITH_RANGES.intersection(features):
        within, applying = _judged_by(feature, features[feature])
        met, applicable = met | within, applicable | applying
    return dict(_scales(met, applicable))


@lru_cache(4096)
def _scales(met: int, applicable: int) -> dict[str, float]:
    points = {scale: float((met & members).bit_count()) for scale, members in _MEMBERS.items()}
    return points | {scale: round(points[scale] / (applicable & _MEMBERS[scale]).bit_count(), 3) for scale in SHARES}
