"""The neural network attack on the top five posteriors (Shokri et al., 2017; Salem et al., 2019)."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.neural_network import MLPClassifier

from scanner import BoolArray, Evidence, FloatArray, ProbeContext, Records

from . import LearnedOptions
from .learned import learn, top_posteriors

HIDDEN = 32
STEPS_AN_EPOCH = 4


def probe(context: ProbeContext, options: LearnedOptions) -> Evidence:
    def describe(model: Any, records: Records) -> FloatArray:
        return top_posteriors(model.predict(records))

    def fit(features: FloatArray, is_member: BoolArray, rate: float) -> Callable[[FloatArray], FloatArray]:
        network = MLPClassifier(
            (HIDDEN,),
            alpha=0,
            batch_size=-(-len(features) // STEPS_AN_EPOCH),
            learning_rate_init=rate,
            max_iter=options.epochs,
            n_iter_no_change=options.epochs,
            random_state=context.seed % 2**32,
        )
        with warnings.catch_warnings(action="ignore"):  # It warns that it used all of its epochs.
            network.fit(features, is_member)
        return lambda others: np.asarray(logit(network.predict_proba(others)[:, 1].clip(1e-15, 1 - 1e-15)))

    return learn(context, options, describe, fit)
