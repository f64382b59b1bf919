"""Two ways into a model: through its gradients, or through a surrogate fitted on its answers."""

from typing import Any

import numpy as np
import torch

from scanner import Generates
from scanner.toolkit.fitting import Fitting, seeded
from scanner.toolkit.network_options import NetworkOptions
from scanner.toolkit.networks import Network

from .goal import Goal, Reply, Rows
from .prior import Prior
from .refining import descend, objective

FIRST_STEPS, LATER_STEPS = 400, 120
"""Of the surrogate's training, before the search and in each of its rounds."""
INNER_STEPS = 20
REMEMBERED_ROUNDS = 8


class WhiteBox:
    def __init__(self, model: Any, goal: Goal, steps: int) -> None:
        self.forward = model.with_gradients
        self._model, self._goal, self._steps = model, goal, steps

    def ask(self, keys: torch.Tensor) -> Reply:
        return self._goal.ask(self._model, keys)

    def refine(self, prior: Prior) -> Reply:
        shift = descend(lambda keys, _: self.forward(keys), self._goal, prior, prior.no_shift(), self._steps)
        return self.ask(prior.keys(shift))


class BlackBox:
    """The surrogate only proposes keys. Every distance that counts is from the real model."""

    def __init__(self, model: Generates, goal: Goal, rounds: int, seed: int, first_keys: list[torch.Tensor]) -> None:
        self._model, self._goal, self._rounds = model, goal, rounds
        self._replies: list[Reply] = []
        for keys in first_keys:
            self.ask(keys)
        with seeded(seed):
            self.forward = Network(NetworkOptions(), model.key_shape, goal.values.shape[1:])
        self.forward.scale_for(*(tensor.cpu().numpy() for tensor in self._known()))
        self._fitting = Fitting(self.forward.to(goal.device), NetworkOptions(), seed)
        self._generator = np.random.default_rng(seed)
        self._fit(FIRST_STEPS)

    def ask(self, keys: torch.Tensor) -> Reply:
        self._replies = [*self._replies[1 - REMEMBERED_ROUNDS :], self._goal.ask(self._model, keys)]
        return self._replies[-1]

    def refine(self, prior: Prior) -> Reply:
        """Each record moves only where the real model confirms a gain, and takes shorter steps where it does not."""
        shift = prior.no_shift()
        best, stride = self.ask(prior.keys(shift)), torch.ones_like(shift[:, :1])
        for _ in range(self._rounds):
            self._fit(LATER_STEPS)
            proposed = shift + stride * (self._propose(prior, shift, best) - shift)
            reply = self.ask(prior.keys(proposed))
            gained = objective(reply.errors, proposed) < objective(best.errors, shift)
            best, shift = reply.where(gained, best), proposed.where(gained[:, None], shift)
            stride = (stride * torch.where(gained[:, None], 1.5, 0.5)).clamp(max=1)
        return best

    def _propose(self, prior: Prior, shift: torch.Tensor, best: Reply) -> torch.Tensor:
        correction = best.mean - self.forward(best.keys)  # Makes the surrogate exact at each record's current key.

        def corrected(keys: torch.Tensor, rows: Rows) -> torch.Tensor:
            outputs: torch.Tensor = self.forward(keys) + correction[rows]
            return outputs

        return descend(corrected, self._goal, prior, shift, INNER_STEPS)

    def _known(self) -> tuple[torch.Tensor, torch.Tensor]:
        return torch.cat([reply.keys for reply in self._replies]), torch.cat([reply.mean for reply in self._replies])

    def _fit(self, steps: int) -> None:
        keys, outputs = self._known()
        rows = self._generator.integers(len(keys), size=steps * self._fitting.options.training.batch_size)
        self.forward.requires_grad_(True)
        self._fitting.epoch(rows, lambda batch: self.forward.training_loss(keys[batch], outputs[batch]))
        self._fitting.finish()
