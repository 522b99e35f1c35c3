"""The high band's errors by sex, age and race."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from scipy.stats import norm

from models.dataset.landmarks import Landmarks
from models.dataset.rows import Rows
from models.document.sections import HIDDEN, Block, Section, Table, number, percent
from models.judging.options import Option, Options
from models.report.names import IN_A_SENTENCE, NAMES, listed
from models.stats.arrays import Mask
from models.stats.cells import SMALLEST_CELL, pooled
from models.stats.discrimination import sensitivity
from models.stats.fairness import FOLDS, Audit, Ratio, audit
from models.stats.splits import patient_folds

TITLE = "Fairness"
OLDEST_BAND = 90
MOST_RACES = 12
RATIOS = ("FDR ratio", "FNR ratio", "PPV ratio")
# HL7 table 0005, which US Core also uses.
RACES = {
    "1002-5": "American Indian or Alaska Native",
    "2028-9": "Asian",
    "2054-5": "Black or African American",
    "2076-8": "Native Hawaiian or Other Pacific Islander",
    "2106-3": "White",
    "2131-1": "Other race",
}
NOT_RECORDED = "Not recorded"

Groups = dict[str, Mask]


class Disparity(Struct):
    trait: str
    group: str
    missed: float
    against: str
    missed_against: float

    @property
    def words(self) -> str:
        return (
            f"{self.missed:.0%} of falls where {self.trait} is {self.group}, against {self.missed_against:.0%} where "
            f"it is {self.against}"
        )


def fairness_section(options: Options, at: Landmarks, seed: int) -> Section:
    shown = [option for option in (options.model, options.rules) if option and option.can_be_shown(at.fell)]
    traits = {trait: _pooled(trait, groups, shown, at) for trait, groups in groups_in(at.rows).items()}
    traits = {trait: groups for trait, groups in traits.items() if len(groups) > 1}
    if not (shown and traits):
        return Section(TITLE, ["There are too few falls to compare groups of patients."], {"fairness": {}})
    folds = patient_folds(at.patients, at.fell, FOLDS, seed)
    audits = {
        option.score: {trait: audit(option.flags, at.fell, at.patients, folds, g) for trait, g in traits.items()}
        for option in shown
    }
    first = shown[0]
    uneven, band = _disparities(first, audits[first.score], traits, at), f"the {IN_A_SENTENCE[first.score]}"
    finding = f"The high band of {band} misses {'; and '.join(one.words for one in uneven)}." if uneven else ""
    return Section(
        TITLE,
        [
            f"{finding} That is outside the 80% rule, and more than chance."
            if uneven
            else f"No group's falls are shown to be missed by {band} more or less often than the largest group's. A "
            "difference in a small group could go unseen.",
            "For the high band: each group's false discovery rate (FDR), false negative rate (FNR) and PPV, "
            "and their ratios to those of the largest group. A star marks a ratio outside the 80% rule, 0.8 to 1.25, "
            "which a small group often is by chance. Where falls are rare every FDR is near 1, so read the PPV too. p "
            f"is from Wilcoxon's signed-rank test over {FOLDS} sets of patients, and is not adjusted for the number of "
            f"pairs. Groups are joined where one would have a count under {SMALLEST_CELL}. Neither the rules nor the "
            "risk models read race.",
            *(block for name, found in audits.items() for block in _tables(NAMES[name], found, name != first.score)),
        ],
        {"fairness": audits, "disparities": uneven},
        finding,
    )


def _disparities(option: Option, audits: dict[str, Audit], traits: dict[str, Groups], at: Landmarks) -> list[Disparity]:
    """A gap in falls missed must break the 80% rule, and be beyond chance after Bonferroni's correction."""
    pairs = [(trait, pair) for trait, found in audits.items() for pair in found.pairs if pair.against == found.majority]
    found, beyond = [], norm.isf(0.025 / len(pairs))
    for trait, pair in pairs:
        if (ratio := pair.ratios["fnr"]) and not ratio.within_80_percent_rule:
            falls = [at.fell & traits[trait][name] for name in (pair.group, pair.against)]
            ours, theirs = (sensitivity(option.flags.astype(float), fell, at.patients) for fell in falls)
            both = option.flags[falls[0] | falls[1]].mean()
            # A group whose falls were all missed shows no variation, so its own error would understate chance.
            if_alike = np.sqrt(both * (1 - both) * sum(1 / fell.sum() for fell in falls))
            if abs((gap := (ours - theirs).estimate).value) > beyond * max(gap.se, if_alike):
                found.append(Disparity(trait, pair.group, 1 - ours.value, pair.against, 1 - theirs.value))
    return found


def groups_in(rows: Rows) -> dict[str, Groups]:
    """Split all the rows by each trait: ages in order, and otherwise with the smallest group first."""
    female, decades = rows.feature("female"), np.minimum(rows.feature("age") // 10 * 10, OLDEST_BAND).astype(int)
    races: Groups = {}
    counts = np.bincount(rows["race"])
    for rank, n in enumerate(np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]):
        code = rows.names[n].partition("=")[2]
        name = RACES.get(code, code if rank < MOST_RACES else "Other race") or NOT_RECORDED
        races[name] = races.get(name, False) | (rows["race"] == n)
    sexes = {"Female": female == 1, "Male": female == 0, NOT_RECORDED: np.isnan(female)}
    ages = {f"{n}+" if n == OLDEST_BAND else f"{n}-{n + 9}": decades == n for n in np.unique(decades)}
    return {"sex": _by_size(sexes), "age": ages, "race": _by_size(races)}


def _by_size(groups: Groups) -> Groups:
    return {name: groups[name] for name in sorted(groups, key=lambda name: groups[name].sum()) if groups[name].any()}


def _pooled(trait: str, groups: Groups, options: list[Option], at: Landmarks) -> Groups:
    sides = [flag & fell for one in options for flag in (one.flags, ~one.flags) for fell in (at.fell, ~at.fell)]
    cells = [
        (len(np.unique(at.patients[rows])), *(int((rows & side).sum()) for side in sides)) for rows in groups.values()
    ]
    names, joined = list(groups), {}
    for pool in pooled(cells):
        members = [names[n] for n in pool]
        name = _age_range(members) if trait == "age" else listed(members[::-1], "or")
        joined[name] = np.any([groups[member] for member in members], axis=0)
    return joined


def _age_range(bands: list[str]) -> str:
    youngest = bands[0].partition("-")[0].removesuffix("+")
    return f"{youngest}+" if bands[-1].endswith("+") else f"{youngest}-{bands[-1].partition('-')[2]}"


def _tables(title: str, audits: dict[str, Audit], folded: bool) -> Iterator[Block]:
    rows = []
    for trait, found in audits.items():
        ratios = {pair.group: pair.ratios for pair in found.pairs if pair.against == found.majority}
        for group in found.groups:
            against = map(_ratio, ratios[group.name].values()) if group.name in ratios else ["Largest"] * len(RATIOS)
            rates = (percent(group.flagged), *map(percent, group.rates.values()))
            rows.append((f"{trait.capitalize()}: {group.name}", number(group.cases), *rates, *against))
    yield Table(title, ("Group", "Falls", "Flagged", "FDR", "FNR", "PPV", *RATIOS), rows, folded)
    pairs = [
        (f"{p.group} against {p.against}", *map(_ratio, p.ratios.values())) for a in audits.values() for p in a.pairs
    ]
    yield Table(f"{title}: all pairs", ("Pair", *RATIOS), pairs, True)


def _ratio(found: Ratio | None) -> str:
    if found is None:
        return HIDDEN
    p = "" if found.wilcoxon_p is None else f" (p {found.wilcoxon_p:.3f})"
    return f"{found.ratio:.2f}{'' if found.within_80_percent_rule else '*'}{p}"
