"""Everything between a record and its logits, apart from the prompt itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch

from scanner import Array, Arrays, FloatArray, IntArray
from scanner.toolkit.backbones import Backbone
from scanner.toolkit.hardware import Hardware
from scanner.toolkit.pixels import Pixels
from scanner.toolkit.progress import progress

from .inset import Inset, InsetPixels
from .options import INSETS, PromptOptions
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
    inset: Inset | None

    @classmethod
    def of(cls, backbone: Backbone, options: PromptOptions) -> Self:
        size, resize = options.image_size, options.resize or options.image_size
        inset = None
        if options.template in INSETS:
            inset = Inset(resize, size, options.template == "ilm-vp", options.antialias, options.zoom)
        layout = Layout(options.template, size, options.prompt_size, inset.hole if inset else 0)
        mean, std = options.mean or backbone.mean, options.std or backbone.std
        return cls(backbone, layout, resize, mean, std, Hardware.find(options.device), inset)

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached tensors, which are on this process's device."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def micro_batch(self) -> int:
        return self.hardware.micro_batch(self.layout.image_size)

    def pixels(self, inputs: Array) -> Pixels | InsetPixels:
        if self.inset:
            return InsetPixels(inputs, self.inset, self.hardware.device)
        return Pixels(inputs, self.resize, self.layout.image_size, self.hardware.device)

    def tensors(self, parameters: Arrays) -> dict[str, torch.Tensor]:
        return {name: torch.tensor(value, device=self.hardware.device) for name, value in parameters.items()}

    def canvases(self, prompts: torch.Tensor, places: list[IntArray]) -> torch.Tensor:
        """What [n, 3, cells] prompts add to a normalised image. Adding s before normalising is adding s / std after."""
        if self.inset:
            prompts = prompts.sigmoid() / prompts.new_tensor(self.std)[:, None]
        return self.layout.draw(prompts, places)

    def offsets(self, canvases: torch.Tensor) -> torch.Tensor:
        """Prompts with the normalisation's shift folded in, for `apply`."""
        return canvases + self._shift

    def apply(self, images: torch.Tensor, offset: torch.Tensor) -> torch.Tensor:
        """Images in 0..255, normalised and then prompted."""
        return torch.addcmul(offset, images.float(), self._scale)

    def answers(self, inputs: Array, canvas: torch.Tensor, read: Callable[[torch.Tensor], torch.Tensor]) -> Array:
        """What `read` makes of the backbone's outputs, in float32, for each image."""
        network, offset = self.backbone.on(self.hardware.device), self.offsets(canvas)

        def answer(work: tuple[Pixels | InsetPixels, IntArray]) -> FloatArray:
            pixels, rows = work
            return read(network(self.apply(pixels[rows], offset))).cpu().numpy()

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
    def _shift(self) -> torch.Tensor:
        return self._plane([-mean / std for mean, std in zip(self.mean, self.std, strict=True)])

    @cached_property
    def _scale(self) -> torch.Tensor:
        return self._plane([1 / (255 * std) for std in self.std])

    def _plane(self, colour: list[float]) -> torch.Tensor:
        """A whole image of one colour: broadcasting three numbers over channels-last memory is slow."""
        size = self.layout.image_size
        return torch.tensor(colour, device=self.hardware.device).repeat(1, size, size, 1).permute(0, 3, 1, 2)
