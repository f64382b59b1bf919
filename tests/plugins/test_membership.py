from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import floats
from scipy import stats
from scipy.special import log_softmax, logit

import scanner
from models import Parzen, digit_groups
from scanner_plugins.membership import signals
from scanner_plugins.membership.metric import SCORES, class_thresholds

P = np.array([[0.7, 0.2, 0.1], [0.7, 0.2, 0.1]])
LABELS = np.array([0, 1])


def test_the_four_metrics_by_hand():
    right = -0.3 * log(0.7) - 0.2 * log(0.8) - 0.1 * log(0.9)
    wrong = -0.8 * log(0.2) - 0.7 * log(0.3) - 0.1 * log(0.9)
    assert signals.modified_entropy(np.log(P), LABELS) == pytest.approx([right, wrong])
    assert signals.entropy(np.log(P)) == pytest.approx(stats.entropy(P, axis=1))
    assert signals.confidence(np.log(P), LABELS) == pytest.approx(logit([0.7, 0.2]))
    assert signals.correctness(np.log(P), LABELS).tolist() == [1, 0]


@pytest.mark.parametrize("metric", ["confidence", "entropy", "modified_entropy"])
def test_higher_means_member_even_where_probabilities_round_to_one(metric):
    margins = np.array([1.0, 5, 40, 60, 200])
    log_p = -np.logaddexp(0, np.column_stack([-margins, margins]))
    assert (np.diff(SCORES[metric](log_p, np.zeros(5, int))) > 0).all()


@given(arrays(float, (4, 3), elements=floats(-2000, 2000)))
def test_scores_are_finite_for_any_logits(logits):
    log_p = np.vstack([log_softmax(logits, axis=1), [0, -np.inf, -np.inf]])
    assert all(np.isfinite(score(log_p, np.array([0, 1, 2, 0, 1]))).all() for score in SCORES.values())


def test_each_class_gets_its_own_threshold_and_an_absent_one_the_global():
    members, others, labels = np.array([2.0, 3, 12, 13]), np.array([0.0, 1, 10, 11]), np.array([0, 0, 1, 1])
    assert class_thresholds(members, labels, others, labels, 3).tolist() == [1.5, 11.5, 1.5]


def test_thresholds_from_a_shadow_carry_over_to_the_target():
    members, non_members, population = digit_groups(400, 400, 800)
    groups = {"members": members, "non_members": non_members, "population": population}
    accuracies = []
    for thresholds in ("per-class", "global"):
        probe = {"kind": "membership.metric", "metrics": ["modified_entropy"], "thresholds": thresholds}
        (finding,) = scanner.scan(target=Parzen().fit(*members), probes=[probe], **groups).results[0].findings
        accuracies.append(finding.metrics["accuracy"])
    assert all(accuracy.low > 0.55 for accuracy in accuracies)
    assert accuracies[0] != accuracies[1]


def test_a_shadow_with_other_classes_gives_one_threshold_for_all(guilty):
    inputs, labels = digit_groups(600, 600)[1]
    shadow = {"data": (inputs, np.where(labels % 2, "odd", "even"))}
    automatic, single = (
        scanner.scan(**guilty, shadow=shadow, probes=[{"kind": "membership.metric", "thresholds": kind}]).results[0]
        for kind in ("auto", "global")
    )
    assert [f.metrics for f in automatic.findings] == [f.metrics for f in single.findings]
