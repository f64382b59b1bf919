"""How often a column that training cannot depend on is called a leak. Each run draws a new column and new fleets.

    python benchmarks/random_column.py adult.data [RUNS]

A tree fits each record, and the population is small, so the siblings share much. That is the hardest case.
"""

import sys
from collections import Counter

import numpy as np
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

import scanner
from tables import adult_frame

COLUMNS = ["age", "education-num", "capital-gain", "hours-per-week"]
PROBE = {"kind": "property", "shadows": 16, "held_out": 96, "properties": {"size": 500, "coin == 1": [0.3, 0.7]}}


def main(adult, runs=100):
    frame, verdicts, uncorrected = adult_frame(adult)[:3000], Counter(), 0
    inputs, labels = frame[COLUMNS].to_numpy(float), frame.income.to_numpy(str)
    tree = DecisionTreeClassifier().fit(inputs[:500], labels[:500])
    for seed in range(int(runs)):
        coins = {"coin": np.random.default_rng(seed).integers(2, size=len(frame))}
        population = scanner.Records(inputs, labels, attributes=coins)
        report = scanner.scan(target=tree, population=population, probes=[PROBE], seed=seed)
        verdicts[report.verdict.value] += 1
        hits = int(np.trace(report.results[0].findings[0].confusion))
        uncorrected += stats.binomtest(hits, 96, alternative="greater").pvalue <= 0.01
    print(dict(verdicts), f"If the siblings were taken as independent: {uncorrected} leaks.")


if __name__ == "__main__":
    main(*sys.argv[1:])
