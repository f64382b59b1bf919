"""Built-in models, which stand in for one that the scan cannot train."""

from typing import Any

from sklearn import ensemble, linear_model, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from scanner.toolkit.sources import Source

from .options import Architecture


def stand_in(architecture: Architecture, *, classifies: bool) -> Any:
    if architecture == "forest":
        return (
            ensemble.RandomForestClassifier(50) if classifies else ensemble.RandomForestRegressor(50, max_features=0.5)
        )
    if architecture == "boosting":
        return ensemble.HistGradientBoostingClassifier() if classifies else ensemble.HistGradientBoostingRegressor()
    if architecture == "linear":
        last = linear_model.LogisticRegression(max_iter=300) if classifies else linear_model.Ridge()
    elif classifies:
        last = neural_network.MLPClassifier((128,), max_iter=100, learning_rate_init=0.003)
    else:
        network = neural_network.MLPRegressor(hidden_layer_sizes=(128,), max_iter=100, learning_rate_init=0.003)
        last = TransformedTargetRegressor(network, transformer=StandardScaler())
    return make_pipeline(StandardScaler(), last)


def likeliest(source: Source) -> Architecture:
    """References calibrate best where they are of the target's family."""
    if any(name.startswith("TreeEnsemble") for name in source.operators):
        return "forest"
    if source.operators & {"LinearClassifier", "LinearRegressor"}:
        return "linear"
    return "network" if source.operators or source.with_gradients else "forest"
