"""Real data and a real, quick model for the tests."""

import functools
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from sklearn.datasets import load_digits

import scanner

DIGITS = tuple("0123456789")


@functools.cache
def _digits():
    return load_digits(return_X_y=True)


def digit_groups(*sizes, seed=0, images=False):
    """Disjoint random (X, y) pairs: 64 numbers a record, or 8 x 8 images."""
    inputs, labels = _digits()
    if images:
        inputs = np.rint(inputs * 255 / 16).astype(np.uint8).reshape(-1, 8, 8)
    order = np.random.default_rng(seed).permutation(len(labels))
    return [(inputs[rows], labels[rows]) for rows in np.split(order, np.cumsum(sizes))[:-1]]


def independent(positive):
    positive = np.asarray(positive, dtype=bool)
    return scanner.Truth(positive, np.arange(len(positive)))


def two_groups(m, n):
    return independent(np.arange(m + n) < m)


@dataclass(frozen=True)
class Parzen:
    """A kernel classifier. It keeps its training records, so it gives them away."""

    bandwidth: float = 12.0
    classes: tuple = DIGITS
    parameters: dict | None = None

    def fit(self, inputs, labels):
        return self.with_parameters({"inputs": inputs, "labels": labels})

    def predict(self, records):
        closeness = -cdist(records.inputs, self.parameters["inputs"], "sqeuclidean") / (2 * self.bandwidth**2)
        labels = self.parameters["labels"]
        votes = [np.logaddexp.reduce(closeness[:, labels == c], axis=1, initial=-1e3) for c in range(len(self.classes))]
        return log_softmax(np.transpose(votes), axis=1)

    def loss(self, records):
        return -self.predict(records)[np.arange(len(records)), records.y]

    @property
    def trained(self):
        return self.parameters is not None

    @property
    def identity(self):
        return f"{self.bandwidth} {len(self.classes)}"

    def blank(self, context, changes):
        return replace(self, parameters=None, classes=context.records.classes, **changes)

    def training_seconds(self, size):
        """So dear that a default scan trains one shadow and no references, which keeps the tests quick."""
        return 400

    def train(self, records, jobs):
        TRAINED.extend(records[job.rows].digest for job in jobs)
        return [{"inputs": records.inputs[job.rows], "labels": records.y[job.rows]} for job in jobs]

    def with_parameters(self, parameters):
        return replace(self, parameters=parameters)


TRAINED = []
"""The digest of every set of records that a Parzen model was really trained on, as opposed to read from the cache."""


class ParzenOptions(scanner.Options):
    bandwidth: float = 12.0


def load_parzen(context, options):
    return Parzen(options.bandwidth, context.records.classes)


def figures(report):
    """A report less what may differ between identical scans."""
    return report.results[0].model_dump(exclude={"findings": {"__all__": {"seconds"}}, "notes": True})


def auc_of(report):
    return report.results[0].best().metrics["auc"].value
