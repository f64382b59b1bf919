"""Networks from one array to another, each in the data's own units."""

import itertools
import math

import torch
from torch import nn

from scanner import FloatArray

from .network_options import NetworkOptions
from .scales import columns_of
from .transformer import Transformer

Shape = tuple[int, ...]


class Network(nn.Module):
    """The transformer works on columns scaled to 0..1 and ends in a sigmoid, as in the CAP authors' code."""

    input_shift: torch.Tensor
    input_scale: torch.Tensor
    output_shift: torch.Tensor
    output_scale: torch.Tensor

    def __init__(self, options: NetworkOptions, input_shape: Shape, output_shape: Shape) -> None:
        super().__init__()
        self.output_shape = output_shape
        for side, shape in (("input", input_shape), ("output", output_shape)):
            self.register_buffer(f"{side}_shift", torch.zeros(shape[-1]))
            self.register_buffer(f"{side}_scale", torch.ones(shape[-1]))
        width, layers = options.size
        self.core: nn.Module
        if options.is_transformer:
            steps = math.prod(output_shape[:-1])
            self.core = Transformer(input_shape[-1], output_shape[-1], steps, options)
        else:
            sizes = itertools.pairwise([math.prod(input_shape), *[width] * layers])
            hidden = [part for size in sizes for part in (nn.Linear(*size), nn.ReLU())]
            self.core = nn.Sequential(nn.Flatten(), *hidden, nn.Linear(width, math.prod(output_shape)))

    def scale_for(self, inputs: FloatArray, outputs: FloatArray) -> None:
        """From examples of each side. They need not be pairs."""
        for side, array in (("input", inputs), ("output", outputs)):
            columns = columns_of(array)
            low, span = columns.min(axis=0), columns.max(axis=0) - columns.min(axis=0)
            to_range = isinstance(self.core, Transformer)
            shift, scale = (low, span) if to_range else (columns.mean(axis=0), columns.std(axis=0))
            getattr(self, f"{side}_shift").copy_(torch.tensor(shift))
            getattr(self, f"{side}_scale").copy_(torch.tensor(scale).where(torch.tensor(span > 0), 1))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scaled: torch.Tensor = self.core((inputs - self.input_shift) / self.input_scale)
        return scaled.reshape(-1, *self.output_shape) * self.output_scale + self.output_shift

    def training_loss(self, inputs: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
        """Each record's mean squared error. The transformer is shown the true earlier steps (teacher forcing)."""
        inputs, goal = (inputs - self.input_shift) / self.input_scale, (outputs - self.output_shift) / self.output_scale
        guess: torch.Tensor = self.core(inputs, goal) if isinstance(self.core, Transformer) else self.core(inputs)
        return (guess.flatten(1) - goal.flatten(1)).square().mean(dim=1)


def operations(options: NetworkOptions, input_shape: Shape, output_shape: Shape) -> float:
    """Roughly, in one record's forward pass."""
    width, layers = options.size
    if options.is_transformer:
        return 2 * width**2 * layers * 14 * (math.prod(input_shape[:-1]) + math.prod(output_shape[:-1]))
    return 2 * width * (math.prod(input_shape) + (layers - 1) * width + math.prod(output_shape))
