"""A simulated falls clinic of the paper's size: 334 people and 45 columns, of which three matter.

python -m tests.models.points.clinic FILE writes it as CSV.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

TRUE_PREDICTORS = {"FRQ-Q1", "FRQ-Q3", "One leg stand"}


def clinic(people=334, seed=1, noise=False):
    rng = np.random.default_rng(seed)
    frailty = rng.normal(size=people)

    def draw():
        return 0.5 * frailty + rng.normal(size=people)

    table = pd.DataFrame({"Age": (74 + 6 * draw()).round().astype(int), "Sex": rng.choice(["F", "M"], people)})
    for n in range(1, 13):
        table[f"FRQ-Q{n}"] = np.where(draw() > 0.3, "Yes", "No")
    table["One leg stand"] = np.clip(12 - 7 * draw(), 0, 30).round(1)
    table["Timed Up and Go"] = np.exp(2.4 + 0.25 * draw()).round(1)
    table["Footwear"] = rng.choice(["Shoes", "Slippers", "Barefoot"], people, p=[0.6, 0.25, 0.15])
    for n in range(1, 15):
        table[f"History {n}"] = (draw() > 0.8).astype(int)
        table[f"Test {n}"] = (20 + 5 * draw()).round(1)
    log_odds = -0.6 + 1.3 * (table["FRQ-Q1"] == "Yes") + (table["FRQ-Q3"] == "Yes") - 0.09 * table["One leg stand"]
    table["Fell"] = (rng.random(people) < (0.35 if noise else expit(log_odds))).astype(int)
    return table


if __name__ == "__main__":
    clinic().to_csv(sys.argv[1], index=False)
