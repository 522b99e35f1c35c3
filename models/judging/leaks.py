"""Finds the features that record a fall or the response to it, and would flatter a model that used them.

Such a row is charted after the fall. It still comes before the fall's recorded time where that was put late, as when a
report bears the time of its entry. So each feature is compared across the hours around each patient's first fall.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import chdtri

from models.dataset.examples import Suspect
from models.dataset.rows import Rows
from models.features.labels import label_of
from models.stats.arrays import Ints
from models.stats.cells import is_small
from models.stats.tails import QUANTILES, Group, Tails, evidence
from schemas.records.signals import Signal
from schemas.settings.site import Site

HOUR = 3600
AFTER, JUST_BEFORE, BEFORE, LONG_BEFORE = 12 * HOUR, -1, -12 * HOUR, -48 * HOUR
SETTLED = 12 * HOUR
"""A moment is compared with a later one only if the stay had lasted this long, so that there was time to chart."""
JUMP, TOO_GOOD = 3, 10
"""These are ratios of shares: between two times around the falls, and between those who fall and those who do not."""
LEAST_SHARE = 0.05
"""What fewer of the fallers have cannot flatter a model much, and a long history is sure of even a trifling rise."""
SURE = 20
"""Chance gives so large a G statistic once in 130,000 times."""
FALSE_ALARMS = 0.01
"""With many features the bar rises, by Bonferroni's rule, so that chance flags one in this share of histories."""
LIKELY = 4
"""Chance gives this one once in 20 times. It is asked only of a feature that is already sure to look too good."""
MOST_FALLS, MOST_CONTROLS = 3000, 10_000

ABOUT_FALLS = re.compile(
    r"\b(post.?)?(falls?|fell|fallen)\b|sturz|\b(morse|huddle|incident|sitter|restraints?|found on (the )?floor)\b"
    r"|\b(bed|chair|exit) ?(alarm|sensor)|\b1:1\b|\b(side|bed) ?rails?\b|\bnon.?(slip|skid)\b|\bhead strike\b"
)
PERSONAL = re.compile(
    r"\b(race|ethnic\w*|religio\w*|language|insur\w*|payer|marital|name|signature|(tele)?phone|address|zip|post ?code"
    r"|(signed|performed|verified|notified) by)\b"
)
BY_NAME = "its name shows that it is about falls or their prevention"
BY_PERSON = "its name shows that it says who someone is, and not how the patient is"


class Moments(NamedTuple):
    """Each is a table of rows, whose time `at` is the moment."""

    controls: NDArray[np.void]
    just_before: NDArray[np.void]
    after: NDArray[np.void]
    before: NDArray[np.void]
    """These are for the same falls as `after`."""
    long_before: NDArray[np.void]


def named_reason(signal: Signal) -> str | None:
    """Say why a signal's own words rule it out. Precautions answer a patient's band, so a model would learn itself."""
    row = f"{signal.code} {signal.label}".casefold().replace("_", " ")
    if ABOUT_FALLS.search(f"{row} {signal.answer or ''}"):
        return BY_NAME
    return BY_PERSON if PERSONAL.search(row) else None


def moments_around_falls(rows: Rows, seed: int) -> Moments:
    """The controls are midnights of patients who never fell."""
    rng, falls = np.random.default_rng(seed), np.flatnonzero(rows["ends_in_fall"])
    never = np.flatnonzero(rows.at_landmark & ~np.isin(rows["patient"], rows["patient"][falls]))
    falls = falls[np.argsort(rows["at"][falls], kind="stable")]
    firsts = falls[np.unique(rows["patient"][falls], return_index=True)[1]]
    table = rows.table[rng.permutation(_without_copies(rows, firsts))[:MOST_FALLS]]
    ahead = np.round(table["hours_to_fall"] * HOUR).astype(np.int64)
    into_stay = table["start"] * HOUR + ahead

    def moved(by: int, settled_by: int | None = None) -> NDArray[np.void]:
        moments: NDArray[np.void] = table.copy()
        moments["at"] += ahead + by
        return moments if settled_by is None else moments[into_stay + settled_by >= SETTLED]

    controls = rows.table[rng.permutation(never)[:MOST_CONTROLS]]
    around = moved(AFTER, BEFORE), moved(BEFORE, BEFORE), moved(LONG_BEFORE, LONG_BEFORE)
    return Moments(controls, moved(JUST_BEFORE), *around)


def _without_copies(rows: Rows, falls: Ints) -> Ints:
    """A patient who is in the history under several identifiers is one piece of evidence, and not several."""
    chart = rows.features[falls] @ np.random.default_rng(0).random(len(rows.names))
    alike = np.c_[*(rows[column][falls] for column in ("at", "start", "hours_to_fall")), chart.astype(np.float32)]
    return falls[np.sort(np.unique(alike, axis=0, return_index=True)[1])]


def _rows_in_force(rows: Rows, moments: NDArray[np.void]) -> Ints:
    """Return the last row of each moment's stay that had begun by then."""
    stays, first = np.unique(rows["stay"], return_inverse=True)[1], rows["at"].min(initial=0)
    order = np.lexsort((rows["at"], stays))
    wanted = np.searchsorted(np.unique(rows["stay"]), moments["stay"]) * 2**36 + moments["at"] - first
    found = order[np.maximum(np.searchsorted((stays * 2**36 + rows["at"] - first)[order], wanted, "right") - 1, 0)]
    return found[rows["stay"][found] == moments["stay"]]  # type: ignore[no-any-return]


def suspects_in(rows: Rows, around: Moments, site: Site) -> list[Suspect]:
    """Return those of the rows' own features, such as diagnoses and procedures, that look too good."""
    matrices = [rows.features[_rows_in_force(rows, moments)] for moments in around]
    return list(suspects_among(rows.names, matrices, lambda feature: label_of(feature, site), are_signals=False))


def suspects_among(
    features: Sequence[str], matrices: Sequence[sparse.csr_array], title: Callable[[str], str], *, are_signals: bool
) -> Iterator[Suspect]:
    """`matrices` hold the features at each kind of `Moments`, in that order.

    What Fallwatch itself reads may rightly change after a fall, as a Morse score does, so only a signal is left out
    for that alone.
    """
    controls, just_before, after, before, long_before = map(Group, matrices)
    comparisons = max(len(features), 1) * 4 * (len(QUANTILES) + 1)  # two tests of two tails at each cut
    sure = max(SURE, chdtri(1, FALSE_ALARMS / comparisons))
    for column, feature in enumerate(features):
        if are_signals:
            cuts = after.cuts(column)
            later, earlier, usual = (group.tails(column, cuts) for group in (after, before, controls))
            is_marked = (later.shares >= JUMP * usual.shares) & (later.shares - earlier.shares > LEAST_SHARE)
            if (cut := _widest(later, earlier, JUMP, is_marked, sure)) is not None:
                why = f"it follows falls: {_share(later, cut)} of fallers had it 12 hours after the recorded time"
                yield Suspect(feature, title(feature), f"{why}, and {_share(earlier, cut)} 12 hours before", True)
                continue
        cuts = just_before.cuts(column)
        later, earlier, usual = (group.tails(column, cuts) for group in (just_before, long_before, controls))
        if (cut := _widest(later, usual, TOO_GOOD, later.shares > LEAST_SHARE, sure)) is not None:
            has_jumped = later.shares[cut] >= JUMP * earlier.shares[cut]
            is_sudden = bool(has_jumped and evidence(later, earlier)[cut] >= LIKELY)
            why = f"it looks too good: {_share(later, cut)} of fallers had it at the recorded time of the fall"
            why += f", {_share(earlier, cut)} two days before, and {_share(usual, cut)} of other patients"
            yield Suspect(feature, title(feature), why, is_sudden)


def _widest(one: Tails, other: Tails, ratio: float, allowed: NDArray[np.bool_], sure: float) -> int | None:
    """Return the cut at which the first share is most surely so many times the other, if there is one."""
    strength = np.where(allowed & (one.shares >= ratio * other.shares), evidence(one, other), 0)
    return int(strength.argmax()) if strength.max() >= sure else None


def _share(tails: Tails, cut: int) -> str:
    return "a few" if is_small(tails.counts[cut]) else f"{tails.shares[cut]:.0%}"
