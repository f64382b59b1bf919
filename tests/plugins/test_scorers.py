import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, r2_score, roc_curve

from models import independent, two_groups
from scanner import Answers, Evidence, Losses, Replicas, Truth
from scanner_plugins.scorers import accuracy, gains, low_fpr, ranking, utility, violations


@given(st.integers(0, 1000), st.sampled_from([0, 1, 3]))
def test_tpr_agrees_with_scikit_learns_roc_curve(seed, digits):
    truth = two_groups(150, 340)
    scores = (np.random.default_rng(seed).normal(size=490) + truth.positive).round(digits)
    fpr, tpr, _ = roc_curve(truth.positive, scores, drop_intermediate=False)
    assert low_fpr.tpr_at_fpr(scores, truth, 100).value == pytest.approx(tpr[fpr <= 0.01].max())


@pytest.mark.parametrize(("tied_non_members", "found"), [(2, 0.5), (3, 0)])
def test_a_tie_counts_only_if_all_of_it_fits_under_the_fpr(tied_non_members, found):
    scores = np.concatenate([np.arange(200) < 100, np.arange(200) < tied_non_members]).astype(float)
    assert low_fpr.tpr_at_fpr(scores, two_groups(200, 200), 100).value == found


def test_300_non_members_cannot_measure_one_in_a_thousand():
    metrics = low_fpr.score(Evidence(np.arange(600.0)), two_groups(300, 300)).metrics
    assert metrics["tpr_at_0.1pct_fpr"].model_dump() == {
        "value": None,
        "low": None,
        "high": None,
        "note": "needs at least 1,000 non-members",
    }


@pytest.mark.parametrize(("count", "per_unit", "gap"), [(150, 1, 1.5), (1000, 1, 0), (1000, 1, 2), (200, 5, 1.5)])
def test_the_tpr_interval_allows_for_its_uncertain_threshold(count, per_unit, gap):
    generator = np.random.default_rng(0)
    units = np.repeat(np.arange(2 * count), per_unit)
    truth, true_tpr = Truth(units < count, units), stats.norm.sf(stats.norm.isf(0.01) - gap)
    draws = (
        0.8 * generator.normal(size=2 * count)[units] + 0.6 * generator.normal(size=len(units)) for _ in range(250)
    )
    estimates = [low_fpr.tpr_at_fpr(scores + gap * truth.positive, truth, 100) for scores in draws]
    assert np.mean([estimate.low <= true_tpr <= estimate.high for estimate in estimates]) >= 0.92
    assert np.median([estimate.high - estimate.low for estimate in estimates]) < 0.45


def test_the_accuracy_of_guesses_agrees_with_scikit_learn():
    truth = two_groups(40, 400)
    guesses = np.random.default_rng(0).random(440) < 0.3 + 0.4 * truth.positive
    estimate = accuracy.score(Evidence(guesses * 1.0, guesses=guesses), truth).metrics["accuracy"]
    assert estimate.low < estimate.value == pytest.approx(balanced_accuracy_score(truth.positive, guesses))


def test_a_threshold_that_the_scorer_picks_gains_nothing_from_noise():
    generator = np.random.default_rng(0)
    scored = [accuracy.score(Evidence(generator.random(60)), two_groups(30, 30)) for _ in range(400)]
    assert np.mean([scores.metrics["accuracy"].value for scores in scored]) == pytest.approx(0.5, abs=0.02)


def test_the_plotted_curve_lies_on_the_true_one_and_stays_short():
    truth = two_groups(5000, 5000)
    scores = (np.random.default_rng(0).normal(size=10_000) + truth.positive).round(2)
    plotted = ranking.score(Evidence(scores), truth).plots["roc"]
    fpr, tpr, _ = roc_curve(truth.positive, scores, drop_intermediate=False)
    assert set(zip(plotted["fpr"], plotted["tpr"], strict=True)) <= set(zip(fpr.round(7), tpr.round(7), strict=True))
    assert 50 < len(plotted["fpr"]) < 250


def test_utility_by_hand():
    answers = Answers(predictions=np.array([0, 1, 1, 0, 0, 0, 0, 2]), labels=np.array([0, 1, 1, 0, 0, 0, 1, 1]))
    values = {name: estimate.value for name, estimate in utility.score(answers, two_groups(4, 4)).metrics.items()}
    assert values == {"utility": 0.5, "utility_on_tested": 1.0, "gain_over_constant": 0.25, "overfitting_gap": 0.5}


def test_precision_at_k_shares_a_tie_and_is_left_out_beyond_the_records():
    scores = np.array([9, 8, 7, 1, 1, 1, 1, 0, 0, 0, 0, 0.0])
    metrics = gains.precision(Evidence(scores), independent([1, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0, 0])).metrics
    assert {name: one.value for name, one in metrics.items()} == pytest.approx(
        {"precision_at_5": 0.5, "precision_at_10": 0.36}
    )


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=30))
def test_auc_gain_is_the_area_under_the_gains_curve_over_the_ideal_one(pairs):
    scores, positive = np.array([*pairs, (2, True), (3, False)]).T
    truth, counts = independent(positive), np.arange(len(scores) + 1)
    area, ideal = (
        np.trapezoid(gains.found_among_first(counts, ranking, truth.positive)) for ranking in (scores, positive)
    )
    assert gains.gain(Evidence(scores), truth).metrics["auc_gain"].value == pytest.approx(area / ideal)


def test_a_tolerance_from_the_non_members_gives_the_stated_rate_on_fresh_ones():
    rates = []
    for distances in np.random.default_rng(0).random((200, 400)):
        evidence = Evidence(-distances, replicas=Replicas(distances, distances, distances, distances, None, 0.05))
        rates.append(violations.score(evidence, two_groups(201, 199)).metrics["violations"].value)
    assert np.mean(rates) == pytest.approx(0.05, abs=0.005)


def test_the_variance_explained_is_scikit_learns_r2():
    values, noise = np.random.default_rng(0).normal(size=(2, 50))
    losses = Losses((noise / 2) ** 2, (values - values.mean()) ** 2)
    explained = utility.variance_explained(losses, two_groups(50, 0), np.ones(50, dtype=bool))
    assert explained.value == pytest.approx(r2_score(values, values + noise / 2))
