"""A classifier that tries to tell the groups apart with no access to the target."""

from typing import Any

import numpy as np
from scipy import stats

from scanner import CheckContext, Difference, NotApplicableError, Truth, permutation_p_value, wording
from scanner.toolkit.intervals import auc

from .features import features_of, standardised

MOST_FITTED = 20_000
COMPONENTS = 24


def check(context: CheckContext) -> Difference:
    records, truth = context.records, context.truth
    features, generator = features_of(records), np.random.default_rng(context.seed)
    import joblib  # These take a second to import, which saved predictions need not wait for.
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.linear_model import Ridge
    from sklearn.utils.extmath import randomized_svd

    # The halves ignore the groups. Given the first, the second's groups are then still a random draw.
    order = generator.permutation(truth.units.max() + 1)
    fitting = np.isin(truth.units, order[: int(len(order) * min(0.5, MOST_FITTED / len(records)))])
    if min((half & side).sum() for half in (fitting, ~fitting) for side in (truth.positive, ~truth.positive)) < 2:
        raise NotApplicableError("The records are too few to fit a classifier and to test it.")

    vectors = standardised(features.vectors)
    plain = standardised(np.column_stack([np.zeros(len(records)), *features.traits.values()]))
    labels = [column[:, None] for column in (records.labels, records.responses) if column is not None]
    directions = randomized_svd(vectors[fitting], min(COMPONENTS, *vectors[fitting].shape), random_state=context.seed)[
        2
    ]
    # A linear model adds up many faint differences, and trees find those within one class or corner.
    linear = (Ridge(alpha=10.0 * vectors.shape[1]), np.hstack([vectors, plain]))
    forest = ExtraTreesRegressor(60, min_samples_leaf=3, max_features=0.3, random_state=context.seed)
    trees = (forest, np.hstack([plain, *labels, vectors @ directions.T]))
    goal = truth.positive[fitting].astype(np.float32)
    models: list[tuple[Any, Any]] = [linear, trees]
    if features.words is not None:  # A few rare words, such as a year, can tell the groups apart.
        from .text_features import weighted

        models.append((Ridge(), weighted(features.words)))
    with joblib.parallel_config("threading", n_jobs=-1):  # Not for predicting, where threads would add in any order.
        for model, inputs in models:
            model.fit(inputs[fitting], goal)
    guesses = [model.predict(inputs[~fitting]) for model, inputs in models]

    held_out = Truth(truth.positive[~fitting], np.unique(truth.units[~fitting], return_inverse=True)[1])
    p_value, best = min((permutation_p_value(stats.rankdata(g), held_out), index) for index, g in enumerate(guesses))
    estimate = auc(guesses[best], held_out)
    detail = f"Without the target, a classifier tells the groups apart with AUC {wording.interval(estimate, digits=2)}."
    return Difference(min(1.0, len(guesses) * p_value), detail + features.caveat, {"auc": estimate})
