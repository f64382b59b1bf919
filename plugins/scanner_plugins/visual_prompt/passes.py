"""The gradients of one training step.

The step's images are cut into passes through the backbone: a few images of one prompt on a CPU, the whole batches
of many prompts on a GPU.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
import torch

from scanner import IntArray
from scanner.toolkit.hardware import Map
from scanner.toolkit.pixels import Pixels

from .inset import InsetPixels
from .label_maps import class_logits
from .pipeline import Pipeline

Cohort = dict[str, torch.Tensor]
"""The parameters of several prompts, stacked. Those that the optimiser moves require gradients."""


@dataclass(frozen=True)
class Piece:
    """Part of one prompt's batch."""

    owner: int
    rows: IntArray
    weight: float


class Passes:
    def __init__(
        self, pipeline: Pipeline, dtype: torch.dtype, pixels: Pixels | InsetPixels, labels: IntArray, cohort: Cohort
    ) -> None:
        self._pipeline, self._dtype, self._pixels, self._labels, self._cohort = pipeline, dtype, pixels, labels, cohort
        self._device, self._size = pipeline.hardware.device, pipeline.micro_batch
        self._network = pipeline.backbone.on(self._device, dtype)
        self._exact_stem = pipeline.backbone.on(self._device).stem

    def backward(self, canvases: torch.Tensor, batches: list[IntArray], parallel: Map) -> None:
        """Gives each prompt the gradient of its batch's mean cross-entropy."""
        passes = self._cut(batches)
        run = functools.partial(self._run, offsets=self._pipeline.offsets(canvases.detach()))
        after_stem = self._exact_stem(canvases)
        ends = [after_stem, self._cohort["linear"]] if "linear" in self._cohort else [after_stem]
        gradients = [torch.zeros_like(end) for end in ends]
        for pieces, found in zip(passes, parallel(run, passes), strict=True):  # In order, so that runs repeat.
            for gradient, sums in zip(gradients, found, strict=True):
                for piece, total in zip(pieces, sums, strict=True):
                    gradient[piece.owner].add_(total, alpha=piece.weight)
        torch.autograd.backward(ends, gradients)

    def _cut(self, batches: list[IntArray]) -> list[list[Piece]]:
        lanes = self._pipeline.hardware.lanes
        passes: list[list[Piece]] = []
        room = 0
        for owner, batch in enumerate(batches):
            count = min(len(batch), lanes * math.ceil(len(batch) / (lanes * self._size)))
            for rows in np.array_split(batch, count):
                if len(rows) > room or passes[-1][-1].owner == owner:
                    passes.append([])
                    room = self._size
                passes[-1].append(Piece(owner, rows, 1 / len(batch)))
                room -= len(rows)
        return passes

    def _run(self, pieces: list[Piece], offsets: torch.Tensor) -> list[torch.Tensor]:
        rows, sizes = np.concatenate([piece.rows for piece in pieces]), tuple(len(piece.rows) for piece in pieces)
        owners = np.repeat([piece.owner for piece in pieces], sizes)
        indices = torch.tensor(np.stack([owners, self._labels[rows]]), device=self._device)
        return self._sums(sizes, self._pixels[rows], offsets, *indices)

    def _sums(
        self,
        sizes: tuple[int, ...],
        images: torch.Tensor,
        offsets: torch.Tensor,
        owners: torch.Tensor,
        labels: torch.Tensor,
    ) -> list[torch.Tensor]:
        """For each piece, its images' gradients, summed: at the stem's output, then at the linear layer if any."""
        images = self._pipeline.apply(images, offsets if len(offsets) == 1 else offsets[owners])
        after_stem = self._network.stem(images.to(self._dtype)).requires_grad_()
        outputs, layers = self._network.rest(after_stem), []
        if "linear" in self._cohort:
            firsts = torch.stack([part[0] for part in owners.split(sizes)])
            layers.append(self._cohort["linear"].detach()[firsts].requires_grad_())
            parts = zip(outputs.float().split(sizes), layers[0], strict=True)
            logits = torch.cat([class_logits(part, {"linear": layer}) for part, layer in parts])
        else:
            maps = self._cohort["label_map"][owners]
            logits = outputs.gather(1, maps.flatten(1)).float()
            logits = logits if maps.ndim == 2 else logits.view(maps.shape).mean(dim=2)
        gradient, *at_layers = torch.autograd.grad(
            torch.nn.functional.cross_entropy(logits, labels, reduction="sum"), [after_stem, *layers]
        )
        # As a product over channels-last memory. `sum(dim=0)` on that layout takes twenty times as long.
        in_memory = gradient.permute(0, 2, 3, 1)
        sums = [part.new_ones(1, len(part)) @ part for part in in_memory.flatten(1).split(sizes)]
        return [torch.cat(sums).view(-1, *in_memory.shape[1:]).permute(0, 3, 1, 2), *at_layers]
