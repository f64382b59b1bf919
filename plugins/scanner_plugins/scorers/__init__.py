"""Scorers: evidence and truth to metrics, their 95% intervals, and plot data."""

import scanner


@scanner.hookimpl
def scanner_scorers() -> list[scanner.ScorerSpec]:
    return [
        scanner.ScorerSpec(
            name="auc",
            summary="ROC AUC, with the ROC curve and the scores' histograms.",
            paper="DeLong et al., 1988",
            by_slice=True,
            implementation="scanner_plugins.scorers.ranking:score",
        ),
        scanner.ScorerSpec(
            name="accuracy",
            summary="Balanced accuracy of the attack's yes or no.",
            implementation="scanner_plugins.scorers.accuracy:score",
        ),
        scanner.ScorerSpec(
            name="tpr",
            summary="The share of members found at 1% and at 0.1% false alarms.",
            paper="Carlini et al., 2022",
            by_slice=True,
            implementation="scanner_plugins.scorers.low_fpr:score",
        ),
        scanner.ScorerSpec(
            name="precision",
            summary="Precision@K: the share of members among the K records ranked first.",
            implementation="scanner_plugins.scorers.gains:precision",
        ),
        scanner.ScorerSpec(
            name="gain",
            summary="AUC-Gain: the area under the cumulative gains curve, over that of a perfect ranking.",
            implementation="scanner_plugins.scorers.gains:gain",
        ),
        scanner.ScorerSpec(
            name="violations",
            summary="The records that a generator gives back within a tolerance, given or set from the non-members.",
            implementation="scanner_plugins.scorers.violations:score",
        ),
        scanner.ScorerSpec(
            name="utility",
            summary="How well the target does its own task, its overfitting gap, and its gain over a constant answer.",
            of_target=True,
            implementation="scanner_plugins.scorers.utility:score",
        ),
    ]
