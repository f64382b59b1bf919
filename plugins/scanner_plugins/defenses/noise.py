"""Gaussian noise on the released parameters."""

from dataclasses import dataclass

import numpy as np

from scanner import Arrays, Released

from . import NoiseOptions

WEAKEST, STRONGEST, LEVELS = 0.01, 4, 31
"""As multiples of the parameters' own spread. A bisection of 31 levels takes five steps."""


@dataclass(frozen=True)
class GaussianNoise:
    options: NoiseOptions

    def release(self, values: Arrays, generator: np.random.Generator) -> Arrays:
        sigma = self.options.sigma
        return {
            name: (own + sigma * generator.standard_normal(own.shape)).astype(own.dtype) for name, own in values.items()
        }

    def strengths(self, target: Released) -> list[float]:
        """To one digit of the spread, so that the published strength says little about the clean values."""
        spread = float(f"{np.concatenate([own.ravel() for own in target.released.values()]).std():.1g}") or 1
        return [float(f"{spread * factor:.2g}") for factor in np.geomspace(WEAKEST, STRONGEST, LEVELS)]
