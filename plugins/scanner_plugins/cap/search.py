"""Finding keys from the values alone. The audited records' own keys play no part here."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import torch

from scanner import Differentiable, ProbeContext, Remote
from scanner.toolkit.fitting import seeded
from scanner.toolkit.likely_keys import is_series, likely_keys
from scanner.toolkit.scales import column_weights, columns_of

from .access import BlackBox, WhiteBox
from .generator import generate_keys
from .goal import Goal, Reply
from .options import EXPLORING_QUERIES, FIRST_QUERIES, CapOptions
from .prior import MOST_PAIRS, Examples, Prior

COPIES = 4
"""Made-up keys for each value, so that a prior does not mistake their noise for signal."""
SAMPLE = 64
LEAST_CORRELATION = 0.15


class Search:
    def __init__(self, context: ProbeContext, options: CapOptions, goal: Goal) -> None:
        self._target, self._seed, self._options, self._goal = context.target, context.seed, options, goal
        self._values, shape, population = context.records.inputs, context.target.key_shape, context.population
        self.facts: dict[str, float] = {}
        series = is_series(self._values, shape)
        self._is_guess = series and context.records.keys is None and (not population or population.keys is None)
        # A population's real pairs are best, unless they are too few to learn from and pairs can be made up.
        if population and population.keys is not None and len(population) > 1 + series * self._values[0].size:
            # The audited records may lie outside the population's range, and their keys with them.
            known = [population.keys, self._values] if series and self._values.ndim == 3 else [population.keys]
            readings = np.concatenate([columns_of(array) for array in known])
            self._examples = Examples(population.keys, population.inputs, readings)
        else:
            values = np.concatenate([self._values[:MOST_PAIRS]] * COPIES)[:MOST_PAIRS]
            keys = likely_keys(values, shape, context.seed)
            self._examples = Examples(keys, values, columns_of(keys) if series else None)

    def affordable_queries(self) -> float:
        """For each record."""
        if not isinstance(self._target, Remote):
            return math.inf
        target: Any = self._target
        if target.endpoint.queries_left() < len(self._goal):
            return 0
        draws = len(target.generate(self._examples.keys[:1]))
        return float(target.endpoint.queries_left() // (draws * len(self._goal)))

    def on_target(self, queries: float) -> dict[str, Reply]:
        examples = self._examples
        if self._is_guess and not self._continues_series():
            codes = np.random.default_rng(self._seed).standard_normal(examples.keys.shape)
            examples = Examples(codes, examples.values)
        rounds = int(min(self._options.rounds, queries - FIRST_QUERIES - 1))
        prior = self._prior if examples is self._examples else Prior(examples, self._goal)
        access = self._access(self._target, prior, rounds)
        generated, self.facts = self._generated(access, examples)
        if not self._options.refine or rounds < 1:
            return {"generated": generated}
        if examples.readings is None:  # With no idea what the target's keys are, the generator's are the best guide.
            prior = Prior(Examples(generated.keys.cpu().numpy(), self._values), self._goal)
        return {"refined": access.refine(prior), "generated": generated}

    def on_reference(self, model: Any, *, refine: bool) -> Reply:
        access = self._access(model, self._prior, self._options.rounds)
        return access.refine(self._prior) if refine else self._generated(access, self._examples)[0]

    def _continues_series(self) -> bool:
        """Whether a likely past steers the target towards its value. A key of that shape might be a code instead."""
        count = min(SAMPLE, len(self._goal))
        outputs = self._target.generate(self._examples.keys[:count]).mean(axis=0)
        pair = (outputs, self._examples.values[:count])
        given, wanted = (((array - array.mean(axis=0)) * column_weights(self._values)).ravel() for array in pair)
        return bool(given @ wanted > LEAST_CORRELATION * np.linalg.norm(given) * np.linalg.norm(wanted))

    @cached_property
    def _prior(self) -> Prior:
        return Prior(self._examples, self._goal)

    def _access(self, model: Any, prior: Prior, rounds: int) -> WhiteBox | BlackBox:
        if isinstance(model, Differentiable):
            return WhiteBox(model, self._goal, self._options.steps)
        with seeded(self._seed):
            first_keys = [prior.keys(torch.randn_like(prior.no_shift())) for _ in range(EXPLORING_QUERIES)]
        return BlackBox(model, self._goal, rounds, self._seed, first_keys)

    def _generated(self, access: WhiteBox | BlackBox, examples: Examples) -> tuple[Reply, dict[str, float]]:
        keys, facts = generate_keys(access.forward, self._goal, examples, self._options, self._seed)
        return access.ask(keys), facts
