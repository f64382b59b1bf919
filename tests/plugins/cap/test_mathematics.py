import numpy as np
import pytest
import torch
from scipy import linalg, stats

from scanner_plugins.cap.calibration import calibrate
from scanner_plugins.cap.generator import prune
from scanner_plugins.cap.spread import Spread


def test_whitening_agrees_with_scipy_and_colouring_undoes_it():
    generator = np.random.default_rng(0)
    vectors = generator.normal(size=(40, 6)) @ generator.normal(size=(6, 6))
    moments = vectors.T @ vectors / 40 + 0.2 * np.mean(vectors**2) * np.eye(6)
    spread = Spread(torch.tensor(vectors), 0.2)
    white = spread.whiten(torch.tensor(vectors))
    assert white.numpy() == pytest.approx(vectors @ linalg.inv(linalg.sqrtm(moments)))
    assert spread.colour(white).numpy() == pytest.approx(vectors)


def test_a_reference_that_saw_a_record_has_no_say_in_its_score():
    errors = torch.ones(2, 1)
    references = torch.tensor([[[0.001], [3.0]], [[2.0], [0.001]]])
    scores = calibrate(errors, references, torch.tensor([[False, True], [True, False]]))
    assert scores.numpy() == pytest.approx(np.log([4, 9]), abs=1e-4)


def test_pruning_drops_the_worst_fifth_of_pareto_errors_and_stops_at_a_third():
    errors = stats.genpareto(0.3).rvs(3000, random_state=0)
    kept = prune(np.arange(3000), errors, fewest=1000)
    assert len(kept) == pytest.approx(2400, abs=60)
    assert errors[kept].max() < np.delete(errors, kept).min()
    assert len(prune(np.arange(1100), errors[:1100], fewest=1000)) == 1000
