import numpy as np
import pytest
from scipy import sparse

from models.dataset.rows import Rows
from models.judging.leaks import moments_around_falls, suspects_among
from tests.models.report.histories import made_up


@pytest.mark.parametrize("falls", [15, 60, 1000])
def test_no_result_that_is_noise_is_taken_to_follow_falls(falls):
    rng, names = np.random.default_rng(falls), list(map(str, range(300)))
    shares = rng.random(len(names))
    sizes = 2000, falls, falls, falls, falls // 3
    drawn = (rng.random((size, len(names))) * (rng.random((size, len(names))) < shares) for size in sizes)
    assert not list(suspects_among(names, list(map(sparse.csr_array, drawn)), str, are_signals=True))


@pytest.mark.parametrize(("long_stays", "left_out"), [(2, False), (30, True)])
def test_a_strong_feature_is_left_out_only_if_enough_stays_show_that_it_came_suddenly(long_stays, left_out):
    counts = (20, 1000), (20, 40), (20, 40), (0, 40), (0, long_stays)
    matrices = [sparse.csr_array((np.arange(size) < had)[:, None].astype(float)) for had, size in counts]
    [suspect] = suspects_among(["has:delirium"], matrices, str, are_signals=False)
    assert suspect.left_out == left_out


@pytest.mark.parametrize(("features", "flagged"), [(1, 1), (800, 0)])
def test_what_chance_gives_one_of_many_features_is_no_finding(features, flagged):
    counts = (70, 10_000), (7, 86), (0, 78), (0, 78), (0, 62)
    matrices = [sparse.csr_array((np.ones(n), (range(n), np.zeros(n))), shape=(size, features)) for n, size in counts]
    assert len(list(suspects_among(list(map(str, range(features))), matrices, str, are_signals=True))) == flagged


@pytest.mark.parametrize(("after", "left_out"), [(90, []), (600, [True])])
def test_a_result_that_is_odd_in_only_a_few_fallers_is_kept_however_long_the_history(after, left_out):
    counts = (50, 10_000), (15, 3000), (after, 3000), (15, 3000), (10, 2000)
    matrices = [sparse.csr_array((np.arange(size) < had)[:, None].astype(float)) for had, size in counts]
    assert [one.left_out for one in suspects_among(["creatinine"], matrices, str, are_signals=True)] == left_out


def test_copies_of_a_patient_are_one_fall():
    copies = [made_up(1, 200, 0.1, 1)[0].rows for _ in range(3)]
    fallers = len(set(copies[0]["patient"][copies[0]["ends_in_fall"]]))
    for n, copy in enumerate(copies):
        copy.table["patient"] = copy.table["stay"] = copy["patient"] + 1000 * n
    assert len(moments_around_falls(Rows.joined(copies), 1).just_before) == fallers
