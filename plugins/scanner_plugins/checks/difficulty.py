"""Whether one group is simply easier. Label errors among the non-members would pass for a leak."""

import numpy as np
from scipy import stats

from scanner import CheckContext, Difference, FloatArray, IntArray, NotApplicableError, permutation_p_value, wording
from scanner.toolkit.intervals import auc
from scanner.toolkit.scales import mean_squares

from .features import features_of, standardised

FOLDS = 5
MOST_FITTED = 20_000
MOST_FROM_POPULATION = 4_000
LANDMARKS = 300


def check(context: CheckContext) -> Difference:
    records, truth = context.records, context.truth
    features, has_classes = features_of(records), records.labels is not None and bool(np.ptp(records.labels))
    if not has_classes and records.keys is None and records.responses is None and features.words is None:
        raise NotApplicableError("The records have no classes or keys to learn from.")
    if records.unit_ids.max() + 1 < FOLDS:
        raise NotApplicableError("The records are too few to fit a model.")
    generator = np.random.default_rng(context.seed)
    folds = generator.permutation(records.unit_ids.max() + 1)[records.unit_ids] % FOLDS
    if features.words is None:
        ease = _ease_of_labels(context, folds, generator, has_classes=has_classes)
    else:
        from .text_features import ease_of_words

        ease = ease_of_words(features.words, folds)

    # Harder non-members would fake a leak, and harder members would hide one.
    # Label errors sit at the hard end, which the logarithm of the rank stretches (Savage scores).
    hardness = -np.log(stats.rankdata(ease) / (len(ease) + 1))
    easier, harder = permutation_p_value(-hardness, truth), permutation_p_value(hardness, truth)
    estimate = auc(ease, truth)
    detail = (
        f"A model that did not see them finds the non-members {'harder' if easier <= harder else 'easier'}: "
        f"its loss tells the groups apart with AUC {wording.interval(estimate, digits=2)}."
    )
    return Difference(min(1.0, 2 * min(easier, harder)), detail + features.caveat, {"auc": estimate})


def _ease_of_labels(
    context: CheckContext, folds: IntArray, generator: np.random.Generator, *, has_classes: bool
) -> FloatArray:
    from sklearn.kernel_approximation import Nystroem  # As in the blind check.
    from sklearn.linear_model import Ridge

    records = context.records
    features, parts = features_of(records), [records]
    if context.population is not None:  # More to learn from, and in no fold.
        parts.append(context.population[:MOST_FROM_POPULATION])
        folds = np.concatenate([folds, np.full(len(parts[1]), -1)])
    vectors = standardised(np.concatenate([features_of(part).vectors for part in parts]))
    if records.keys is not None:
        vectors, goals = np.hsplit(vectors, [records.keys[0].size])
    elif has_classes:
        labels = np.concatenate([part.y for part in parts])
        goals = (labels[:, None] == np.arange(len(records.classes))).astype(np.float32)
    else:
        goals = standardised(np.concatenate([np.asarray(part.responses) for part in parts])[:, None])
    views = [(vectors, float(vectors.shape[1]) if records.keys is None else 1.0)]
    if features.raw and records.keys is None:  # Classes of raw inputs may need a curved boundary too.
        kernel = Nystroem(
            n_components=min(LANDMARKS, len(vectors)), gamma=0.5 / vectors.shape[1], random_state=context.seed
        )
        views.append((kernel.fit_transform(vectors), 0.1))

    ease = np.empty(len(records))
    for fold in range(FOLDS):
        fitting, scored = (
            generator.permutation(np.flatnonzero(folds != fold))[:MOST_FITTED],
            np.flatnonzero(folds == fold),
        )
        each = [Ridge(penalty).fit(view[fitting], goals[fitting]).predict(view[scored]) for view, penalty in views]
        outputs = np.mean(each, axis=0).reshape(len(scored), -1)
        ease[scored] = margins(outputs, labels[scored]) if has_classes else -mean_squares(outputs - goals[scored])
    return ease


def margins(outputs: FloatArray, labels: IntArray) -> FloatArray:
    """The label's output, less the highest other one."""
    is_label = labels[:, None] == np.arange(outputs.shape[1])
    margin: FloatArray = outputs[is_label] - np.where(is_label, -np.inf, outputs).max(axis=1)
    return margin
