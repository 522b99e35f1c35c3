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
from models.stats.fairness import FAIR_RATIOS, FOLDS, Audit, Ratio, audit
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
    """It gives no figure, since a group that is hardly ever flagged has too few flagged falls to show."""

    trait: str
    groups: list[str]
    against: str
    more_missed: bool

    @property
    def words(self) -> str:
        sides = listed(self.groups, "or"), self.against
        worse, better = sides if self.more_missed else sides[::-1]
        return f"a larger share of falls where {self.trait} is {worse} than where it is {better}"


def fairness_section(options: Options, at: Landmarks, seed: int) -> Section:
    judged, every_group = [option for option in (options.model, options.rules) if option], groups_in(at.rows)
    shown = [option for option in judged if option.can_be_shown(at.fell)]
    traits = {trait: _pooled(trait, groups, shown, at) for trait, groups in every_group.items()}
    traits = {trait: groups for trait, groups in traits.items() if len(groups) > 1}
    folds = patient_folds(at.patients, at.fell, FOLDS, seed)
    audits = {
        option.score: {trait: audit(option.flags, at.fell, at.patients, folds, g) for trait, g in traits.items()}
        for option in (shown if traits else ())
    }
    pairs, first = _pairs(every_group, at), judged[0]
    uneven, band = _disparities(first, pairs, every_group, at), f"the {IN_A_SENTENCE[first.score]}"
    compared = list(dict.fromkeys(trait for trait, _, _ in pairs))
    metrics = {"fairness": audits, "disparities": {"score": first.score, "compared_by": compared, "found": uneven}}
    finding = f"The high band of {band} misses {'; and '.join(one.words for one in uneven)}." if uneven else ""
    if uneven:
        answer = f"{finding} That is outside the 80% rule, and more than chance."
    elif compared:
        answer = (
            f"By {listed(compared)}, no group's falls are shown to be missed by {band} more or less often than the "
            "largest group's. A difference in a small group could go unseen."
        )
    else:
        answer = "There are too few falls to compare groups of patients."
    unseen = {trait for trait, *names in pairs if not traits.get(trait, {}).keys() >= set(names)}
    if joined := [trait for trait in compared if trait in unseen]:
        answer += (
            f" Each group with {SMALLEST_CELL} falls was tested alone, but figures by {listed(joined)} are joined or "
            "left out, to hide small counts."
        )
    if not audits:
        return Section(TITLE, [answer], metrics, finding)
    return Section(
        TITLE,
        [
            answer,
            "For the high band: each group's false discovery rate (FDR), false negative rate (FNR) and PPV, "
            "and their ratios to those of the largest group. A star marks a ratio outside the 80% rule, 0.8 to 1.25, "
            "which a small group often is by chance. Where falls are rare every FDR is near 1, so read the PPV too. p "
            f"is from Wilcoxon's signed-rank test over {FOLDS} sets of patients, and is not adjusted for the number of "
            f"pairs. Groups are joined where one would have no falls, or a count under {SMALLEST_CELL}. Neither the "
            "rules nor the risk models read race.",
            *(block for name, found in audits.items() for block in _tables(NAMES[name], found, name != first.score)),
        ],
        metrics,
        finding,
    )


def _pairs(traits: dict[str, Groups], at: Landmarks) -> list[tuple[str, str, str]]:
    """Pair each group that has enough falls with the largest such group of its trait, after the trait's name."""
    pairs = []
    for trait, groups in traits.items():
        enough = [name for name, rows in groups.items() if at.fell[rows].sum() >= SMALLEST_CELL]
        largest = max(enough, key=lambda name: groups[name].sum(), default="")
        pairs += [(trait, name, largest) for name in enough if name != largest]
    return pairs


def _disparities(
    option: Option, pairs: list[tuple[str, str, str]], traits: dict[str, Groups], at: Landmarks
) -> list[Disparity]:
    """A gap in falls missed must break the 80% rule, and be beyond chance after Bonferroni's correction."""
    found: dict[tuple[str, str, bool], list[str]] = {}
    for trait, group, against in pairs:
        falls = [at.fell & traits[trait][name] for name in (group, against)]
        ours, theirs = (sensitivity((~option.flags).astype(float), fell, at.patients) for fell in falls)
        gap, both = (ours - theirs).estimate, option.flags[falls[0] | falls[1]].mean()
        # A group whose falls were all missed shows no variation, so its own error would understate chance.
        if_alike = np.sqrt(both * (1 - both) * sum(1 / fell.sum() for fell in falls))
        is_fair = FAIR_RATIOS[0] * theirs.value <= ours.value <= FAIR_RATIOS[1] * theirs.value
        if not is_fair and abs(gap.value) > norm.isf(0.025 / len(pairs)) * max(gap.se, if_alike):
            found.setdefault((trait, against, gap.value > 0), []).append(group)
    return [Disparity(trait, groups, against, more) for (trait, against, more), groups in found.items()]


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
    """A group with no falls is joined too, since its PPV of 0 would be starred however well the band worked."""
    sides = [flag & fell for one in options for flag in (one.flags, ~one.flags) for fell in (at.fell, ~at.fell)]
    cells = [
        (
            len(np.unique(at.patients[rows])),
            int(at.fell[rows].sum()) or 1,
            *(int((rows & side).sum()) for side in sides),
        )
        for rows in groups.values()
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
