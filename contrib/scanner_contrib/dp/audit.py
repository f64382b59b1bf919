"""The lower bound on epsilon that one attack on one training run establishes.

Steinke, Nasr and Jagielski (2023) bound the right guesses about independent fair coins. Groups of fixed sizes are
not such coins, but the order within a random pair of a member and a non-member is one. Turning it over removes one
unit and adds another, which (epsilon, delta) privacy holds to (2 epsilon, (1 + e^epsilon) delta).
"""

import math

import numpy as np
from scipy import special, stats

from scanner import BoolArray, Evidence, FloatArray, Scores, Truth

from . import DpOptions

ALPHA = 0.05
FEWEST_GUESSES = 16
STEPS_PER_UNIT = 50


def score(evidence: Evidence, truth: Truth, options: DpOptions) -> Scores:
    guesses = paired_guesses(evidence.scores, truth)
    bound = lower_bound(guesses, options.delta)
    covered = "record" if truth.units.max() + 1 == len(truth.units) else "unit"
    remark = (
        f"DP-SGD states epsilon = {options.epsilon:g} and delta = {options.delta:g} for each {covered}. This attack "
        + (f"shows that epsilon is at least {bound:g}" if bound else "puts no lower bound on epsilon")
        + ", at 95% confidence."
    )
    if bound > options.epsilon:
        remark += " The two disagree: the target was not trained as stated, or the groups are not drawn alike."
    facts = {"stated_epsilon": options.epsilon, "stated_delta": options.delta, "epsilon_lower_bound": bound}
    return Scores(facts=facts, remarks=[remark])


def paired_guesses(scores: FloatArray, truth: Truth) -> BoolArray:
    """For random pairs of units, whether the higher score is the member's. The surest guesses come first."""
    sizes = np.bincount(truth.units)
    normal = special.ndtri((stats.rankdata(scores) - 0.5) / len(scores))  # On any scale, the tails stand out.
    means, positive = np.bincount(truth.units, normal) / sizes, np.bincount(truth.units, truth.positive) > 0
    generator = np.random.default_rng(0)
    members, others = generator.permutation(means[positive]), generator.permutation(means[~positive])
    gaps = members[: len(others)] - others[: len(members)]
    right = np.where(gaps == 0, generator.random(len(gaps)) < 0.5, gaps > 0)
    return np.asarray(right[np.argsort(-np.abs(gaps), kind="stable")])


def lower_bound(guesses: BoolArray, delta: float) -> float:
    """The last epsilon of a grid, from 0, that they refute. Trying all, the surest quarter and so on shares `ALPHA`."""
    pairs = len(guesses)
    counts = [pairs // 4**n for n in reversed(range(16)) if n == 0 or pairs // 4**n >= FEWEST_GUESSES]

    def is_refuted(epsilon: float) -> bool:
        swap = 2 * epsilon, (1 + math.exp(epsilon)) * delta
        return any(p_value(pairs, count, int(guesses[:count].sum()), *swap) < ALPHA / len(counts) for count in counts)

    step = 0
    while is_refuted((step + 1) / STEPS_PER_UNIT):
        step += 1
    return step / STEPS_PER_UNIT


def p_value(coins: int, guesses: int, right: int, epsilon: float, delta: float) -> float:
    """At most this often would so many guesses be right, were each coin (epsilon, delta)-private."""
    accuracy = special.expit(epsilon)
    shortfalls = np.arange(1, right + 1)
    just_short = np.cumsum(stats.binom.pmf(right - shortfalls, guesses, accuracy)) / shortfalls
    return float(stats.binom.sf(right - 1, guesses, accuracy) + 2 * coins * delta * just_short.max(initial=0))
