import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thenar.lab.evaluation import metrics
from thenar.lab.evaluation.trials import impostor_sample


@pytest.mark.parametrize(
    ("genuine", "impostor", "eer"),
    [
        ([3, 4], [1, 2], 0),
        ([1, 2], [3, 4], 1),
        ([2, 4, 5, 6], [0, 1, 1, 3], 0.25),
        ([1, 1], [1, 1, 1], 0.5),
        ([0, 1, 1, 1], [0, 0, 0, 0], 0.2),  # on the line from (FMR 1, FNMR 0) to (0, 0.25)
    ],
)
def test_equal_error_rate(genuine, impostor, eer):
    assert metrics.equal_error_rate(metrics.tradeoff(genuine, impostor)) == pytest.approx(eer)


def test_a_score_at_the_threshold_matches():
    curve = metrics.tradeoff(genuine=[2, 3], impostor=[1, 1, 1, 2])
    assert curve.thresholds.tolist() == [1, 2, 3, np.inf]
    assert curve.fmr.tolist() == [1, 0.25, 0, 0]
    assert curve.fnmr.tolist() == [0, 0, 0.5, 1]


@pytest.mark.parametrize(("fmr", "threshold"), [(1, 1), (0.5, 2), (0.49, 3), (0.25, 3), (0.1, np.inf)])
def test_threshold_at_a_false_match_rate(fmr, threshold):
    assert metrics.threshold_at(metrics.tradeoff(genuine=[3], impostor=[1, 1, 2, 4]), fmr) == threshold


@pytest.mark.parametrize(("genuine", "impostor"), [([], [1]), ([1], [])])
def test_error_rates_need_both_kinds_of_score(genuine, impostor):
    with pytest.raises(ValueError, match="both"):
        metrics.tradeoff(genuine, impostor)


def test_a_tie_counts_against_the_true_palm():
    assert metrics.ranks([[9, 1, 2], [9, 1, 2], [5, 5, 0], [0, 0, 0]], [0, 1, 0, 0]).tolist() == [1, 3, 2, 3]


@pytest.mark.parametrize(
    ("count", "total", "expected"),
    [
        (0, 10, (0, 0, 1 - 0.025**0.1)),
        (10, 10, (1, 0.025**0.1, 1)),
        (1, 2, (0.5, 1 - 0.975**0.5, 0.975**0.5)),
        (0, 0, (0, 0, 1)),
    ],
)
def test_rates_with_their_intervals(count, total, expected):
    rate = metrics.rate(count, total)
    assert (rate.rate, rate.low, rate.high) == pytest.approx(expected)


def test_repeats_do_not_narrow_an_interval():
    once, thirty = metrics.rate(9, 10), metrics.rate(270, 300, repeats=30)
    assert (thirty.low, thirty.high) == pytest.approx((once.low, once.high))


SCORES = st.lists(st.integers(0, 8), min_size=1, max_size=12)


@settings(derandomize=True, deadline=None)
@given(SCORES, SCORES)
def test_the_curve_is_plain_counting_and_no_threshold_beats_the_eer(genuine, impostor):
    curve = metrics.tradeoff(genuine, impostor)
    eer = metrics.equal_error_rate(curve)
    for threshold, fmr, fnmr in zip(*curve, strict=True):
        assert fmr == np.mean(np.array(impostor) >= threshold)
        assert fnmr == np.mean(np.array(genuine) < threshold)
        assert min(fmr, fnmr) - 1e-12 <= eer <= max(fmr, fnmr) + 1e-12


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=6), st.integers(1, 25))
def test_impostor_pairs_are_different_and_never_genuine(truth, most):
    rows, columns = impostor_sample(np.array(truth), 4, most, np.random.default_rng(0))
    pairs = set(zip(rows.tolist(), columns.tolist(), strict=True))
    assert len(pairs) == len(rows) == min(most, 3 * len(truth))
    assert pairs <= {(row, user) for row, own in enumerate(truth) for user in range(4) if user != own}
