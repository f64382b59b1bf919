"""Training one of the built-in networks: an epoch at a time, with early stopping, and able to resume."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from scanner import Arrays, FloatArray, IntArray

from .network_options import NetworkOptions

TRANSFORMER_CLIP = 0.1


@contextmanager
def seeded(*identity: int) -> Iterator[None]:
    """torch's random numbers follow from `identity` in this block, and the caller's are left as they were."""
    gpus = torch.cuda.default_generators  # Empty until CUDA is in use. torch.manual_seed would take milliseconds.
    with torch.random.fork_rng(devices=range(len(gpus))):
        for generator in (torch.default_generator, *gpus):
            generator.manual_seed(int(np.random.default_rng(identity).integers(2**32)))
        yield


def arrays_of(network: torch.nn.Module) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def load_arrays(network: torch.nn.Module, arrays: Arrays) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


class Fitting:
    def __init__(self, network: torch.nn.Module, options: NetworkOptions, seed: int) -> None:
        self.network, self.options, self.seed = network, options, seed
        self.optimizer = torch.optim.Adam(network.parameters(), options.learning_rate, fused=True)
        self.epochs = self._best_epoch = 0
        self._best_loss = math.inf
        self._best: Arrays = {}

    def epoch(self, rows: IntArray, loss: Callable[[torch.Tensor], torch.Tensor]) -> FloatArray:
        """One pass. `loss` gives a loss for each row of a batch, and so does this, in the order of `rows`."""
        self.network.train()
        with seeded(self.seed, self.epochs), torch.enable_grad():
            order, losses = torch.randperm(len(rows)), []
            for batch in torch.tensor(rows)[order].split(self.options.training.batch_size):
                self.optimizer.zero_grad()
                each = loss(batch)
                each.mean().backward()
                if self.options.is_transformer:
                    torch.nn.utils.clip_grad_norm_(self.network.parameters(), TRANSFORMER_CLIP)
                self.optimizer.step()
                losses.append(each.detach())
        self.network.eval()
        self.epochs += 1
        return torch.cat(losses).cpu()[order.argsort()].numpy()

    def has_stalled(self, loss: float) -> bool:
        """Notes this epoch's loss, and whether the patience has run out."""
        if self.options.patience and loss < self._best_loss:
            self._best_loss, self._best_epoch, self._best = loss, self.epochs, arrays_of(self.network)
        return 0 < self.options.patience <= self.epochs - self._best_epoch

    def finish(self) -> None:
        """With early stopping, goes back to the best epoch."""
        if self._best:
            load_arrays(self.network, self._best)
        self.network.requires_grad_(False)

    def state(self) -> Arrays:
        parts = {"now": arrays_of(self.network), "best": self._best}
        for index, own in self.optimizer.state_dict()["state"].items():
            parts[str(index)] = {name: tensor.cpu().numpy().copy() for name, tensor in own.items()}
        state = {f"{part}/{name}": array for part, arrays in parts.items() for name, array in arrays.items()}
        return state | {"counts/all": np.array([self.epochs, self._best_epoch, self._best_loss])}

    def restore(self, state: Arrays) -> None:
        parts: dict[str, Arrays] = {}
        for key, array in state.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = array
        epochs, best_epoch, self._best_loss = parts.pop("counts")["all"]
        self.epochs, self._best_epoch, self._best = int(epochs), int(best_epoch), parts.pop("best", {})
        load_arrays(self.network, parts.pop("now"))
        moments = {int(index): {name: torch.tensor(a) for name, a in own.items()} for index, own in parts.items()}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})
