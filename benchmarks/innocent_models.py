"""The default scan's verdicts on models that saw neither group, when the groups are fair and when they are not.

    python benchmarks/innocent_models.py adult.data [FAIR_MODELS] [SHIFTED_MODELS]

Each repeat trains a new pipeline on 500 rows of Adult, by turns a forest and a logistic regression, and scans it with
two other groups of 500. Any `leak` is a false accusation.
"""

import collections
import sys

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import scanner
from tables import adult_frame

GROUP = 500


def with_label_errors(share):
    def spoil(rows, generator):
        other = rows.income.map({">50K": "<=50K", "<=50K": ">50K"})
        return rows.assign(income=rows.income.mask(generator.random(len(rows)) < share, other))

    return spoil


def thinned(condition):
    return lambda rows, generator: rows[~condition(rows) | (generator.random(len(rows)) < 0.5)]


SPOILERS = {
    "fair": lambda rows, _: rows,
    "half as many under 30": thinned(lambda rows: rows.age < 30),
    "half as many women": thinned(lambda rows: rows.sex == "Female"),
    "8% label errors": with_label_errors(0.08),
    "20% label errors": with_label_errors(0.2),
}


def innocent(rows, seed):
    numbers = make_column_selector(dtype_include="number")
    words = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    last = LogisticRegression() if seed % 2 else RandomForestClassifier(10, random_state=seed)
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), numbers), remainder=words), last)
    return pipeline.fit(rows.drop(columns="income"), rows.income)


def main(path, fair=200, shifted=20):
    frame = adult_frame(path)
    for name, spoil in SPOILERS.items():
        verdicts = collections.Counter()
        for seed in range(fair if name == "fair" else shifted):
            generator = np.random.default_rng(seed)
            rows = frame.sample(4 * GROUP, random_state=generator)
            groups = {"members": rows[GROUP : 2 * GROUP], "non_members": spoil(rows[2 * GROUP :], generator)[:GROUP]}
            verdicts[
                scanner.scan(target=innocent(rows[:GROUP], seed), **groups, label="income", seed=seed).verdict
            ] += 1
        print(f"{name:24}", "  ".join(f"{verdict} {verdicts[verdict]:3}" for verdict in scanner.Verdict), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
