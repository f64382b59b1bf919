"""A picture of the groups, for a reader to see whether they mix."""

import numpy as np

from scanner import CheckContext

from .features import features_of, standardised

FEWEST_MAPPED = 20
MOST_FROM_A_GROUP = 150


def group_map(context: CheckContext) -> dict[str, list[float]]:
    """t-SNE of a sample from each group. Only rounded places on the map are kept, and no row numbers."""
    from sklearn.manifold import TSNE

    generator, positive = np.random.default_rng(context.seed), context.truth.positive
    sides = [generator.permutation(np.flatnonzero(side))[:MOST_FROM_A_GROUP] for side in (positive, ~positive)]
    rows = np.concatenate(sides)
    vectors = standardised(features_of(context.records).vectors[rows])
    mapping = TSNE(perplexity=min(30, len(rows) / 4), max_iter=400, init="random", random_state=context.seed)
    places = mapping.fit_transform(vectors).astype(float)
    x, y = ((places - places.min(axis=0)) / np.ptp(places, axis=0).clip(min=1e-9)).round(3).T.tolist()
    return {"x": x, "y": y, "tested": positive[rows].astype(float).tolist()}
