"""Finding keys from the values alone. The audited records' own keys play no part here."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import torch

from scanner import Differentiable, FloatArray, ProbeContext, Remote
from scanner.toolkit.fitting import seeded
from scanner.toolkit.likely_keys import is_series, likely_keys
from scanner.toolkit.scales import columns_of

from .access import BlackBox, WhiteBox
from .generator import generate_keys
from .goal import Goal, Reply
from .options import EXPLORING_QUERIES, CapOptions
from .prior import MOST_PAIRS, Prior

COPIES = 4
"""Made-up keys for each value, so that a prior does not mistake their noise for signal."""


class Search:
    def __init__(self, context: ProbeContext, options: CapOptions, goal: Goal) -> None:
        self._target, self._seed, self._options, self._goal = context.target, context.seed, options, goal
        self._values, shape, population = context.records.inputs, context.target.key_shape, context.population
        self.facts: dict[str, float] = {}
        series = is_series(self._values, shape)
        # A population's real pairs are best, unless they are too few to learn from and pairs can be made up.
        enough = 1 + series * self._values[0].size
        self._knows_keys = series
        if population and population.keys is not None and len(population) > enough:
            self._keys, self._paired, self._knows_keys = population.keys, population.inputs, True
        else:
            self._paired = np.concatenate([self._values[:MOST_PAIRS]] * COPIES)[:MOST_PAIRS]
            self._keys = likely_keys(self._paired, shape, context.seed)
        # An endpoint may refuse a reading that no sensor could give.
        columns = columns_of(self._keys)
        self._bounds = np.stack([columns.min(axis=0), columns.max(axis=0)]) if self._knows_keys else None

    def affordable_queries(self) -> float:
        """For each record."""
        if not isinstance(self._target, Remote):
            return math.inf
        target: Any = self._target
        if target.endpoint.queries_left() < len(self._goal):
            return 0
        draws = len(target.generate(self._keys[:1]))
        return float(target.endpoint.queries_left() // (draws * len(self._goal)))

    def on_target(self, queries: float) -> dict[str, Reply]:
        rounds = int(min(self._options.rounds, queries - EXPLORING_QUERIES - 2))
        access = self._access(self._target, rounds)
        generated, self.facts = self._generated(access)
        if not self._options.refine or rounds < 1:
            return {"generated": generated}
        # With no idea what the target's keys look like, the generator's own are the best guide.
        prior = self._prior if self._knows_keys else self._prior_from(generated.keys.cpu().numpy(), self._values)
        return {"refined": access.refine(prior), "generated": generated}

    def on_reference(self, model: Any, *, refine: bool) -> Reply:
        access = self._access(model, self._options.rounds)
        return access.refine(self._prior) if refine else self._generated(access)[0]

    @cached_property
    def _prior(self) -> Prior:
        return self._prior_from(self._keys, self._paired)

    def _prior_from(self, keys: FloatArray, values: FloatArray) -> Prior:
        return Prior(keys, values, self._goal, bounds=self._bounds)

    def _access(self, model: Any, rounds: int) -> WhiteBox | BlackBox:
        if isinstance(model, Differentiable):
            return WhiteBox(model, self._goal, self._options.steps)
        with seeded(self._seed):
            first_keys = [self._prior.keys(torch.randn_like(self._prior.no_shift())) for _ in range(EXPLORING_QUERIES)]
        return BlackBox(model, self._goal, rounds, self._seed, first_keys)

    def _generated(self, access: WhiteBox | BlackBox) -> tuple[Reply, dict[str, float]]:
        keys, facts = generate_keys(access.forward, self._goal, self._keys, self._bounds, self._options, self._seed)
        return access.ask(keys), facts
