"""The conformance check for scorers."""

import json
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ..contract.arrays import FloatArray
from ..contract.contexts import Answers, Evidence, Losses, Replicas, Scores, Truth
from ..contract.registry import plugins
from ..contract.report import Estimate
from ..contract.specs import ScorerSpec
from .rules import checking, require

EACH = 1000
TRUTH = Truth(np.arange(2 * EACH) < EACH, np.arange(2 * EACH))
"""The members come first, which flatters a scorer that settles ties by order."""


def check_scorer(name: str, *, falling: Collection[str] = ()) -> None:
    """Check an installed scorer. Its metrics must rise with a leak, or a target's skill, bar those in `falling`."""
    spec = plugins().get(ScorerSpec, name)
    noise = np.random.default_rng(0).normal(size=2 * EACH)

    def metrics(given: Any, truth: Truth = TRUTH) -> dict[str, Estimate]:
        scores = spec.load()(given, truth)
        _check_form(scores)
        require(scores == spec.load()(given, truth), "the same evidence gives different scores. Fix its seed.")
        return {key: estimate for key, estimate in scores.metrics.items() if estimate.value is not None}

    def check_direction(make: Callable[[FloatArray], Any], shift: FloatArray) -> None:
        weak, strong = metrics(make(noise)), metrics(make(noise + shift))
        pairs = {key: (weak[key], strong[key])[:: -1 if key in falling else 1] for key in weak if key in strong}
        for key, (lower, higher) in pairs.items():
            require(not _below(higher, lower), f'"{key}" runs the wrong way. If that is meant, name it in `falling`.')
        require(not pairs or any(_below(*pair) for pair in pairs.values()), "its metrics miss a large difference.")

    with checking(f'scorer "{name}"'):
        if spec.of_target:
            check_direction(_answers, np.full(2 * EACH, 2.0))
            check_direction(lambda skill: Losses(np.exp(-skill), np.ones(2 * EACH)), np.full(2 * EACH, 2.0))
            return
        check_direction(_evidence, 3.0 * TRUTH.positive)
        metrics(Evidence(noise))
        tied = _evidence(np.zeros(2 * EACH))
        first, last = metrics(tied), metrics(tied, Truth(~TRUTH.positive, TRUTH.units))
        for key in first.keys() & last.keys():
            require(
                not (_below(first[key], last[key]) or _below(last[key], first[key])),
                f'"{key}" finds a leak in scores that are all equal. It must not settle ties by the records\' order.',
            )


def _evidence(scores: FloatArray) -> Evidence:
    distances, origin = np.exp(-scores), np.zeros((len(scores), 1))
    replicas = Replicas(origin, origin, distances[:, None], distances, tolerance=None, false_alarms=0.01)
    return Evidence(scores, guesses=scores > 1.5, replicas=replicas)


def _answers(skill: FloatArray) -> Answers:
    labels = np.arange(len(skill)) % 2
    return Answers(np.where(skill > 0, labels, 1 - labels), labels, 2 / (1 + np.exp(skill)) ** 2)


def _below(first: Estimate, second: Estimate) -> bool:
    """By their whole intervals."""
    return first.high is not None and second.low is not None and first.high < second.low


def _check_form(scores: object) -> None:
    require(isinstance(scores, Scores), f"it must return Scores, not {type(scores).__name__}.")
    assert isinstance(scores, Scores)
    for key, estimate in scores.metrics.items():
        require(isinstance(estimate, Estimate), f'"{key}" must be an Estimate.')
        value, low, high = estimate.value, estimate.low, estimate.high
        if value is None:
            require(estimate.note, f'"{key}" has no value, so it needs a note that says why.')
        else:
            inside = low is not None and high is not None and low - 1e-9 <= value <= high + 1e-9
            require(inside, f'"{key}" needs an interval that holds its value. A bare figure belongs in `facts`.')
    try:
        json.dumps([scores.plots, scores.facts], allow_nan=False)
    except (TypeError, ValueError) as error:
        require(False, f"its plots and facts must be finite numbers, in plain lists: {error}.")
