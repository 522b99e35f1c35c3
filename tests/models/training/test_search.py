import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from models.boosted.search import Sample, choose, random_trials


@pytest.mark.parametrize(("join", "depth"), [(np.add, 1), (np.not_equal, 2)])
def test_trees_have_interactions_only_where_the_falls_show_them(join, depth):
    rng, count = np.random.default_rng(1), 2000
    values = rng.integers(1, 3, (count, 4)).astype(np.float32)
    fell = rng.random(count) < expit(-2.5 + 1.5 * join(values[:, 0] - 1, values[:, 1] - 1))
    sample = Sample(sparse.csr_array(values), fell, np.ones(count), np.arange(count))
    assert choose(random_trials(2, 1), sample, 1).trial.settings["max_depth"] == depth
