"""Small made-up histories as rows, whose every count a test can choose or work out."""

from collections import Counter
from datetime import UTC, datetime

import numpy as np
from scipy import sparse

from models.band.by_model import Cutoffs
from models.bundle import Bundle
from models.dataset.examples import Examples
from models.dataset.landmarks import Landmarks
from models.dataset.rows import COLUMNS, MIDNIGHT, Rows
from models.judging.options import options_of
from models.judging.rehearsal import Rehearsal
from models.judging.results import RiskModels
from models.report.contents import sections_of
from schemas.settings.site import Site

SITE = Site()
NIGHTS, FIRST_MIDNIGHT = 3, int(datetime(2026, 1, 1, tzinfo=UTC).timestamp())
GROUPS = {"ward": 6, "hospital": 3, "race": 4}
NAMES = ["age", "female", "morse", *(f"{kind}={kind}{n}" for kind, size in GROUPS.items() for n in range(size))]


def made_up(seed, stays, fall_rate, skill):
    """Return examples and a model's risks. The groups are very uneven, and `skill` is how well the model sees falls."""
    rng, count = np.random.default_rng(seed), stays * NIGHTS

    def of_stay(values):
        return np.repeat(values, NIGHTS)

    table = np.zeros(count, COLUMNS)
    table["patient"] = table["stay"] = of_stay(np.arange(stays))
    for kind, size in GROUPS.items():
        chosen = rng.choice(size, stays, p=rng.dirichlet(np.full(size, 0.6)))
        table[kind] = of_stay(NAMES.index(f"{kind}={kind}0") + chosen)
    night = np.tile(np.arange(NIGHTS), stays)
    table["at"] = FIRST_MIDNIGHT + 86400 * (of_stay(rng.integers(0, 100, stays)) + night)
    table["start"], table["stop"], table["clock"], table["followed"] = 24 * night, 24 * night + 24, MIDNIGHT, True
    fell = table["ends_in_fall"] = rng.random(count) < fall_rate
    table["hours_to_fall"] = np.where(fell, 6, np.inf)
    for column in ("esfp", "wgfp", "stratify_estimate", "truth"):
        table[column] = np.nan
    table["rules"] = np.digitize(rng.normal(size=count) + fell, rng.uniform(0, 2) + np.array([-1.5, -1, 0]))
    morse = 25 + 20 * (rng.normal(size=count) + fell / 2 > rng.uniform(0, 2))
    features = np.c_[of_stay(rng.integers(20, 99, stays)), of_stay(rng.integers(0, 2, stays)), morse]
    columns, starts = np.tile(np.arange(3), count), 3 * np.arange(count + 1)
    matrix = sparse.csr_array((features.ravel().astype(np.float32), columns, starts), shape=(count, len(NAMES)))
    lost = rng.integers(0, 12, 2)
    counts = Counter(stays=stays + lost[0], stays_unseen=lost[0], falls_in_stays=fell.sum())
    counts["falls_reported"] = fell.sum() + lost[1]
    examples = Examples(Rows(table, matrix, NAMES), [], counts, True, datetime(2026, 5, 1, tzinfo=UTC))
    odds = np.exp(skill * (rng.normal(size=count) + skill * fell) - skill**2 / 2) * fall_rate / (1 - fall_rate)
    return examples, odds / (1 + odds)


def report_on(examples, risks=None, *, validated=None, trained_here=True, doubts=(), site=SITE):
    """Return the sections. With no `risks` there is no model. Every third patient is paged once."""
    at, rows = Landmarks(examples.rows, site), examples.rows
    bundle = Bundle()
    if risks is not None:
        at.scores["cox"] = at.scores["cox_without_morse"] = risks
        cutoffs = Cutoffs(*np.quantile(risks, [0.5, 0.9]).tolist())
        bundle = Bundle(cutoffs={"cox": cutoffs}, validated=validated, data={"alerts_per_100_beds": 4})
    firsts = rows.table[::NIGHTS]
    pages = {int(row["patient"]): [] if row["patient"] % 3 else [row["at"] + 60.0] for row in firsts}
    options = options_of(bundle, rows, at, lambda _: Rehearsal(pages))
    return sections_of(bundle, RiskModels(), options, examples, at, site, 1, list(doubts), trained_here=trained_here)
