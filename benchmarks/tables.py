"""What the membership benchmarks share: three public tables, two kinds of model, and random splits."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

ADULT = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex capital-gain "
    "capital-loss hours-per-week native-country income"
)


def adult_frame(path):
    return pd.read_csv(path, names=ADULT.split(), skipinitialspace=True)


def data_sets(adult):
    """For each: its inputs and labels as plain numbers, which the peers need, a group's size, and a forest's trees."""
    frame, digits, cancer = adult_frame(Path(adult)), load_digits(), load_breast_cancer()
    census = scale(pd.get_dummies(frame.drop(columns="income")).to_numpy(float))
    return {
        "digits": (digits.data / 16, digits.target, 599, 20),
        "Adult": (census, (frame.income == ">50K").to_numpy(int), 2000, 50),
        "cancer": (scale(cancer.data), cancer.target, 284, 50),
    }


def split(inputs, labels, size, seed, parts=2):
    order = np.random.default_rng(seed).permutation(len(labels))
    return [(inputs[rows], labels[rows]) for rows in order[: parts * size].reshape(parts, size)]


def fitted(kind, trees, records, seed):
    model = (
        RandomForestClassifier(trees)
        if kind == "forest"
        else MLPClassifier((64,), max_iter=60, learning_rate_init=0.01)
    )
    with warnings.catch_warnings(action="ignore"):
        return model.set_params(random_state=seed).fit(*records)
