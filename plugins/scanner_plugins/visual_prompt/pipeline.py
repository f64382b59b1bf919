"""Everything between a record and its logits, apart from the prompt itself."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from scanner import Array, FloatArray, IntArray
from scanner.toolkit.backbones import Backbone
from scanner.toolkit.hardware import Hardware
from scanner.toolkit.pixels import Pixels
from scanner.toolkit.progress import progress

from .templates import Layout

BATCHES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Pipeline:
    backbone: Backbone
    layout: Layout
    resize: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    hardware: Hardware

    @property
    def micro_batch(self) -> int:
        return self.hardware.micro_batch(self.layout.image_size)

    def pixels(self, inputs: Array) -> Pixels:
        return Pixels(inputs, self.resize, self.layout.image_size, self.hardware.device)

    def offsets(self, canvases: torch.Tensor) -> torch.Tensor:
        """Prompts with the normalisation's shift folded in, for `apply`."""
        return canvases + self._plane([-mean / std for mean, std in zip(self.mean, self.std, strict=True)])

    def apply(self, images: torch.Tensor, offset: torch.Tensor) -> torch.Tensor:
        """uint8 images, normalised and then prompted."""
        return torch.addcmul(offset, images.float(), self._scale)

    def logits(self, inputs: Array, canvas: torch.Tensor, outputs: IntArray | None) -> Array:
        """In float32, for the given outputs. With None, only the number of each image's top output."""
        network = self.backbone.on(self.hardware.device)
        offset = self.offsets(canvas.to(self.hardware.device))
        columns = None if outputs is None else torch.tensor(outputs, device=self.hardware.device)

        def answer(work: tuple[Pixels, IntArray]) -> FloatArray:
            pixels, rows = work
            logits = network(self.apply(pixels[rows], offset))
            return (logits.argmax(dim=1) if columns is None else logits[:, columns]).cpu().numpy()

        answers = []
        step = self.micro_batch * self.hardware.workers * (1 if self.hardware.is_gpu else BATCHES_AT_ONCE)
        with self.hardware.parallel() as parallel, progress("Scoring", len(inputs), "images") as bar:
            for start in range(0, len(inputs), step):
                chunk = inputs[start : start + step]
                pixels = self.pixels(chunk)
                pieces = np.array_split(np.arange(len(chunk)), math.ceil(len(chunk) / self.micro_batch))
                for piece in parallel(answer, [(pixels, rows) for rows in pieces]):
                    answers.append(piece)
                    bar.update(len(piece))
        return np.concatenate(answers)

    @cached_property
    def _scale(self) -> torch.Tensor:
        return self._plane([1 / (255 * std) for std in self.std])

    def _plane(self, colour: list[float]) -> torch.Tensor:
        """A whole image of one colour: broadcasting three numbers over channels-last memory is slow."""
        size = self.layout.image_size
        return torch.tensor(colour, device=self.hardware.device).repeat(1, size, size, 1).permute(0, 3, 1, 2)
