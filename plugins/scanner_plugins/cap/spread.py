"""The directions in which some vectors vary, and by how much."""

import torch

from scanner.toolkit.fitting import seeded

MOST_DIRECTIONS = 256
MOST_VECTORS = 20_000


class Spread:
    """Their second moments, with `floor` times the mean variance added in every direction."""

    def __init__(self, vectors: torch.Tensor, floor: float) -> None:
        vectors = vectors[:: 1 + len(vectors) // MOST_VECTORS]
        with seeded(0):
            _, lengths, self._directions = torch.svd_lowrank(vectors, min(MOST_DIRECTIONS, *vectors.shape))
        self._floor = floor * vectors.square().mean().clamp(min=1e-20)
        self._variances = lengths.square() / len(vectors) + self._floor

    def whiten(self, vectors: torch.Tensor) -> torch.Tensor:
        return self._scale(vectors, -0.5)

    def colour(self, vectors: torch.Tensor) -> torch.Tensor:
        """The inverse of `whiten`."""
        return self._scale(vectors, 0.5)

    def _scale(self, vectors: torch.Tensor, power: float) -> torch.Tensor:
        beyond_floor = self._variances.pow(power) - self._floor.pow(power)
        return vectors * self._floor.pow(power) + (vectors @ self._directions * beyond_floor) @ self._directions.T
