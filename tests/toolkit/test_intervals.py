import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from models import two_groups
from scanner import Truth
from scanner.toolkit.intervals import auc, share
from scanner.toolkit.thresholds import best_threshold

SCORES = st.lists(st.integers(0, 6).map(float), min_size=1, max_size=30)


@given(SCORES, SCORES)
def test_auc_agrees_with_scikit_learn_ties_included(members, others):
    truth = two_groups(len(members), len(others))
    estimate = auc(np.array(members + others), truth)
    assert estimate.value == pytest.approx(roc_auc_score(truth.positive, members + others))
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.low < estimate.high


# With few records and an AUC near 1, it errs on the wide side by design.
@pytest.mark.parametrize(
    ("count", "per_unit", "gap", "most"), [(200, 1, 0, 0.985), (30, 1, 2.5, 1), (60, 5, 0.7, 0.985)]
)
def test_the_auc_interval_covers_the_truth_95_times_in_100(count, per_unit, gap, most):
    generator = np.random.default_rng(0)
    units = np.repeat(np.arange(2 * count), per_unit)
    truth, true_auc = Truth(units < count, units), stats.norm.cdf(gap / np.sqrt(2))
    draws = (
        0.8 * generator.normal(size=2 * count)[units] + 0.6 * generator.normal(size=len(units)) for _ in range(600)
    )
    estimates = [auc(scores + gap * truth.positive, truth) for scores in draws]
    assert 0.92 <= np.mean([estimate.low <= true_auc <= estimate.high for estimate in estimates]) <= most


@pytest.mark.parametrize("hits", [0, 7, 50])
def test_a_share_agrees_with_scipys_wilson_interval(hits):
    estimate = share(np.arange(50) < hits, np.arange(50))
    assert (estimate.low, estimate.high) == pytest.approx(stats.binomtest(hits, 50).proportion_ci(method="wilson"))


def test_copies_within_a_unit_do_not_narrow_a_share():
    hits = np.arange(100) < 30
    once, copied = share(hits, np.arange(100)), share(np.repeat(hits, 5), np.repeat(np.arange(100), 5))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high), abs=0.005)


@given(SCORES, SCORES)
def test_the_best_threshold_reaches_the_best_point_of_the_roc_curve(members, others):
    members, others = np.array(members), np.array(others)
    threshold = best_threshold(members, others)
    fpr, tpr, _ = roc_curve(two_groups(len(members), len(others)).positive, np.concatenate([members, others]))
    assert (members > threshold).mean() - (others > threshold).mean() == pytest.approx((tpr - fpr).max())


def test_a_few_tied_records_do_not_make_an_auc_certain():
    estimate = auc(np.concatenate([np.zeros(5), np.arange(1000) < 50]), two_groups(5, 1000))
    assert estimate.high > 0.7


def test_the_auc_interval_holds_when_one_unit_has_half_of_the_records():
    generator = np.random.default_rng(0)
    units = np.concatenate([np.zeros(100, int), np.arange(1, 400)])
    draws = (generator.normal(size=400)[units] + generator.normal(size=len(units)) for _ in range(300))
    estimates = [auc(scores, Truth(units < 100, units)) for scores in draws]
    assert np.mean([estimate.low <= 0.5 <= estimate.high for estimate in estimates]) >= 0.92
