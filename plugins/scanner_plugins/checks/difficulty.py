"""Whether one group is simply easier. Label errors among the non-members would pass for a leak."""

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge

from scanner import CheckContext, Difference, FloatArray, IntArray, NotApplicableError, Truth, ranking_p_value, wording
from scanner.toolkit.intervals import auc

from .features import features_of, standardised

FOLDS = 5
MOST_FITTED = 20_000
MOST_FROM_POPULATION = 4_000
LANDMARKS = 300


def check(context: CheckContext) -> Difference:
    records, truth = context.records, context.truth
    if records.labels is None or len(np.unique(records.labels)) < 2:
        raise NotApplicableError("The records have no classes to learn.")
    if records.unit_ids.max() + 1 < FOLDS:
        raise NotApplicableError("The records are too few to fit a model.")
    generator = np.random.default_rng(context.seed)
    features = features_of(records)
    vectors, labels = features.vectors, records.labels
    folds = generator.permutation(records.unit_ids.max() + 1)[records.unit_ids] % FOLDS
    if context.population is not None:  # More to learn from, and in no fold.
        extra = context.population[:MOST_FROM_POPULATION]
        vectors, labels = np.concatenate([vectors, features_of(extra).vectors]), np.concatenate([labels, extra.y])
        folds = np.concatenate([folds, np.full(len(extra), -1)])
    vectors = standardised(vectors)
    penalty = float(vectors.shape[1])
    if features.raw:  # Raw inputs need a curved boundary. A network's features do not.
        kernel = Nystroem(
            n_components=min(LANDMARKS, len(vectors)), gamma=0.5 / vectors.shape[1], random_state=context.seed
        )
        vectors, penalty = kernel.fit_transform(vectors), 0.1

    ease = np.empty(len(records))
    for fold in range(FOLDS):
        fitting, scored = (
            generator.permutation(np.flatnonzero(folds != fold))[:MOST_FITTED],
            np.flatnonzero(folds == fold),
        )
        one_hot = (labels[fitting, None] == np.arange(len(records.classes))).astype(np.float32)
        ease[scored] = margins(
            Ridge(alpha=penalty).fit(vectors[fitting], one_hot).predict(vectors[scored]), labels[scored]
        )

    # Harder non-members would fake a leak, and harder members would hide one. Label errors sit at the hard end.
    easier, harder = ranking_p_value(-ease, Truth(~truth.positive, truth.units)), ranking_p_value(-ease, truth)
    estimate = auc(ease, truth)
    detail = (
        f"A model that did not see them finds the non-members {'harder' if easier <= harder else 'easier'}: "
        f"its loss tells the groups apart with AUC {wording.interval(estimate, digits=2)}."
    )
    return Difference(min(1.0, 2 * min(easier, harder)), detail + features.caveat, {"auc": estimate})


def margins(outputs: FloatArray, labels: IntArray) -> FloatArray:
    """The label's output, less the highest other one."""
    is_label = labels[:, None] == np.arange(outputs.shape[1])
    margin: FloatArray = outputs[is_label] - np.where(is_label, -np.inf, outputs).max(axis=1)
    return margin
