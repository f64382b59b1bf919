"""Where on the image a prompt's values go."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from scanner import IntArray

from .options import PATCHES, Template

VIEWS = 4
"""How many places a random patch is tried in when it answers."""


@dataclass(frozen=True)
class Layout:
    """A prompt is a [3, cells] array: one colour for each pixel that it covers."""

    template: Template
    image_size: int
    prompt_size: int
    hole: int = 0
    """For ilm-vp and autovp, the side of the square that the frame leaves open."""

    @cached_property
    def cells(self) -> IntArray:
        """The covered pixels, numbered row by row. A patch is in the top left corner."""
        covered = np.full((self.image_size, self.image_size), self.template not in PATCHES)
        if self.template in PATCHES:
            covered[: self.prompt_size, : self.prompt_size] = True
        elif self.template == "padding":
            covered[self.prompt_size : -self.prompt_size, self.prompt_size : -self.prompt_size] = False
        else:  # With an odd margin, AutoVP rounds its hole's place down and its image's up, so they are a pixel apart.
            start = (self.image_size - self.hole + (self.template == "ilm-vp")) // 2
            covered[start : start + self.hole, start : start + self.hole] = False
        return np.flatnonzero(covered)

    @property
    def views(self) -> int:
        return VIEWS if self.template == "random-patch" else 1

    def place(self, *seed: int) -> IntArray:
        """The cells for one batch. Only a random patch moves."""
        if self.template != "random-patch":
            return self.cells
        down, right = np.random.default_rng(seed).integers(self.image_size - self.prompt_size, size=2)
        return self.cells + int(down * self.image_size + right)

    def draw(self, prompts: torch.Tensor, places: list[IntArray]) -> torch.Tensor:
        """[n, 3, cells] prompts as [n, 3, size, size] images, zero elsewhere."""
        index = torch.tensor(np.stack(places), device=prompts.device)[:, None].expand_as(prompts)
        canvases = prompts.new_zeros(len(prompts), 3, self.image_size**2).scatter(2, index, prompts)
        return canvases.view(-1, 3, self.image_size, self.image_size).contiguous(memory_format=torch.channels_last)
