"""The CAP paper's Algorithm 1: a record is a violation if the target gives it back within a tolerance."""

import math

import numpy as np

from scanner import Estimate, Evidence, Scores, Truth, wording
from scanner.toolkit.intervals import share


def score(evidence: Evidence, truth: Truth) -> Scores:
    replicas = evidence.replicas
    if replicas is None:
        return Scores()
    others, tolerance, rate = np.sort(replicas.distances[~truth.positive]), replicas.tolerance, replicas.false_alarms
    if tolerance is None:
        # An unseen record is closer than the kth closest of n others with a chance of k / (n + 1).
        k = math.floor(rate * (len(others) + 1) + 1e-9)
        if not k:
            note = f"needs at least {math.ceil(1 / rate) - 1:,} non-members, or a given tolerance"
            return Scores({"violations": Estimate(note=note)}, remarks=[f"Counting violations {note}."])
        tolerance = float(others[k - 1])
    within = replicas.distances < tolerance
    origin = "as given" if replicas.tolerance is not None else f"set for {wording.percent(rate)} false alarms"
    tested, unseen = (f"{within[side].sum():,} of the {side.sum():,}" for side in (truth.positive, ~truth.positive))
    remark = (
        f"The target gives back {tested} records in question, and {unseen} non-members, within a tolerance of "
        f"{tolerance:.3g} ({origin}). Closeness alone is not proof: the verdict is."
    )
    rate_found = share(within[truth.positive], truth.units[truth.positive])
    return Scores({"violations": rate_found}, facts={"tolerance": tolerance}, remarks=[remark])
