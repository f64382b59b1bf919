"""From an attack's guesses about held-out siblings to a finding about the training procedure."""

import numpy as np
from scipy import stats

from ..contract.report import Estimate, Finding
from ..observations import Trial

GROUP = "held-out siblings"
TAIL = 0.025


def finding(trial: Trial, tried: int) -> Finding:
    """Each value is equally common among the siblings, so any guessing is right one time in as many."""
    count, chance = len(trial.values), 1 / len(trial.values)
    confusion = np.bincount(
        np.ravel_multi_index((trial.truth, trial.guesses), (count, count)), minlength=count**2
    ).reshape(count, count)
    right, wrong = _counts(trial)
    # The binomial tail and Clopper and Pearson's interval, through the beta distribution, as the counts are not whole.
    p_value = min(1.0, tried * stats.beta.cdf(chance, right, wrong + 1)) if right else 1.0
    value = right / (right + wrong)
    low = stats.beta.ppf(TAIL, right, wrong + 1) if right else 0
    high = stats.beta.isf(TAIL, right + 1, wrong) if wrong else 1
    # A few shadows can fall apart by luck, so an attack may be no surer than the held-out siblings bear out.
    surest = high if low > chance else max(chance, value)
    return Finding(
        **trial.model_dump(include={"probe", "variant", "attacker", "seconds", "property", "values", "remarks"}),
        group=GROUP,
        p_value=p_value,
        metrics={"accuracy": Estimate(value=value, low=low, high=high)},
        plots={},
        facts={"chance": chance, "siblings": len(trial.truth), "independent_siblings": round(right + wrong, 1)},
        estimate=trial.values[int(np.argmax(trial.target))] if trial.target else None,
        confidence=min(max(trial.target), surest) if trial.target else None,
        confusion=confusion.tolist(),
    )


def is_misled(trial: Trial, level: float) -> bool:
    """Whether the attack is wrong more often than guessing could be."""
    right, wrong = _counts(trial)
    return bool(wrong and stats.beta.sf(1 / len(trial.values), right + 1, wrong) <= level)


def _counts(trial: Trial) -> tuple[float, float]:
    """Of right and wrong guesses, in independent siblings."""
    right = int(np.equal(trial.truth, trial.guesses).sum())
    return right / trial.design_effect, (len(trial.truth) - right) / trial.design_effect


def siblings_utility(accuracies: list[float]) -> dict[str, Estimate]:
    """Their mean on the evaluation records. The interval is over the siblings, and takes those records as given."""
    if len(accuracies) < 2:
        return {}
    mean, margin = np.mean(accuracies), stats.t.isf(TAIL, len(accuracies) - 1) * stats.sem(accuracies)
    return {"siblings_utility": Estimate(value=mean, low=max(0, mean - margin), high=min(1, mean + margin))}
