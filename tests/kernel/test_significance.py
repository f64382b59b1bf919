import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from models import independent, two_groups
from scanner import Truth, permutation_p_value, ranking_p_value


def test_large_samples_agree_with_mann_whitney():
    scores = np.random.default_rng(0).normal(size=1000) + np.repeat([0.2, 0], [400, 600])
    expected = stats.mannwhitneyu(scores[:400], scores[400:], alternative="greater").pvalue
    assert permutation_p_value(stats.rankdata(scores), two_groups(400, 600)) == pytest.approx(expected, rel=0.01)


def test_yes_or_no_scores_agree_with_fishers_exact_test():
    scores = np.repeat([1.0, 0.0, 1.0, 0.0], [48, 2, 160, 40])
    expected = stats.fisher_exact([[48, 2], [160, 40]], alternative="greater").pvalue
    assert permutation_p_value(scores, two_groups(50, 200)) == pytest.approx(expected)


def test_small_tied_samples_agree_with_counting_every_regrouping():
    values = np.array([5.0, 5, 4, 4, 4, 2, 4, 2, 1, 1, 1, 1, 0, 0])
    sums = [sum(chosen) for chosen in itertools.combinations(values, 6)]
    exact = np.mean(np.array(sums) >= values[:6].sum())
    assert permutation_p_value(values, two_groups(6, 8)) == pytest.approx(exact, rel=0.5)


def test_a_perfect_small_separation_is_never_reported_as_rarer_than_it_is():
    exact = 1 / 155_117_520  # 30 choose 15
    assert exact <= permutation_p_value(np.arange(30.0)[::-1], two_groups(15, 15)) < 1e-5


@pytest.mark.parametrize(("m", "n", "tied"), [(300, 300, 0), (100, 1500, 0.5), (600, 200, 0.97), (12, 40, 0.3)])
def test_false_alarms_stay_within_the_level(m, n, tied):
    generator = np.random.default_rng(1)
    p_values = [ranking_p_value(generator.random(m + n).clip(max=1 - tied), two_groups(m, n)) for _ in range(500)]
    assert np.mean(np.array(p_values) <= 0.05) <= 0.075


def test_units_keep_five_photos_of_one_person_from_counting_five_times():
    generator = np.random.default_rng(2)
    units, positive = np.repeat(np.arange(240), 5), np.arange(1200) < 600
    draws = [generator.normal(size=240)[units] + 0.2 * generator.normal(size=1200) for _ in range(300)]
    with_units, without = (
        np.mean([ranking_p_value(scores, truth) <= 0.01 for scores in draws])
        for truth in (Truth(positive, units), independent(positive))
    )
    assert with_units <= 0.03 < 0.08 < without


def test_a_few_memorised_records_show_at_the_top_though_not_in_the_whole_ranking():
    scores = np.tile(np.random.default_rng(3).normal(size=2000), 2)
    scores[:20] = 10 + np.arange(20)
    truth = two_groups(2000, 2000)
    assert permutation_p_value(stats.rankdata(scores), truth) > 0.1
    assert ranking_p_value(scores, truth) < 0.005


@given(st.lists(st.integers(-5, 5), min_size=4, max_size=25), st.randoms())
def test_only_the_order_of_the_scores_matters(values, random):
    scores, order = np.array(values, dtype=float), np.array(random.sample(range(len(values)), len(values)))
    positive = np.arange(len(values)) % 2 == 0
    p_value = ranking_p_value(scores, independent(positive))
    assert 0 < p_value <= 1
    assert ranking_p_value(np.exp(scores[order]), independent(positive[order])) == pytest.approx(p_value)


def test_units_of_another_size_in_one_group_raise_no_false_alarms():
    generator = np.random.default_rng(4)
    units = np.concatenate([np.arange(100), 100 + np.repeat(np.arange(300), 10)])
    p_values = [ranking_p_value(generator.normal(size=3100), Truth(units < 100, units)) for _ in range(300)]
    assert np.mean(np.array(p_values) <= 0.05) <= 0.075
