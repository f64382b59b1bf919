"""Images as ILM-VP and AutoVP prepare them: squashed to a square, in the middle of a black canvas."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from scanner import Array, IntArray
from scanner.toolkit.images import batches
from scanner.toolkit.pixels import as_tensor


@dataclass(frozen=True)
class Inset:
    side: int
    canvas: int
    with_pillow: bool
    """ILM-VP resizes with Pillow, to whole grey levels. AutoVP resizes tensors of floats."""
    antialias: bool
    zoom: float

    @property
    def margin(self) -> int:
        """Above the image and to its left."""
        return (self.canvas - self.side + 1) // 2

    @property
    def hole(self) -> int:
        """The side that the frame leaves open. AutoVP multiplies in float32, which decides how it rounds."""
        return min(int(np.float32(self.side) * np.float32(self.zoom)), self.canvas)

    def squash(self, images: torch.Tensor) -> torch.Tensor:
        size = (self.side, self.side)
        if images.shape[2:] == size:
            return images
        if self.with_pillow:
            pictures = map(Image.fromarray, images.permute(0, 2, 3, 1).numpy())
            return as_tensor(np.stack([np.asarray(one.resize(size, Image.Resampling.BILINEAR)) for one in pictures]))
        squashed: torch.Tensor = functional.interpolate(images.float(), size, mode="bilinear", antialias=self.antialias)
        return squashed

    def lay(self, squares: torch.Tensor) -> torch.Tensor:
        """On the canvas, which is then zoomed about its centre."""
        if self.zoom == 1:
            laid = functional.pad(squares, (self.margin, self.canvas - self.side - self.margin) * 2)
        else:
            centre = (self.canvas - 1) / 2
            sources = centre + (np.arange(self.canvas) - centre) / self.zoom - self.margin
            bilinear = (1 - np.abs(sources[:, None] - np.arange(self.side))).clip(min=0)
            weights = torch.tensor(bilinear, dtype=torch.float32, device=squares.device)
            laid = weights @ squares.float() @ weights.T
        return laid.contiguous(memory_format=torch.channels_last)


class InsetPixels:
    """Images that are read many times, in 0..255. Small ones are enlarged batch by batch; others are squashed once."""

    def __init__(self, inputs: Array, inset: Inset, device: torch.device) -> None:
        self._inset = inset
        if not inset.with_pillow and inputs.dtype != object and inputs.shape[1] * inputs.shape[2] <= inset.side**2:
            self._images = as_tensor(inputs).to(device)
            return
        dtype = torch.uint8 if inset.with_pillow else torch.float16  # Within a sixteenth of a grey level.
        self._images = torch.empty(len(inputs), 3, inset.side, inset.side, dtype=dtype, device=device)
        start = 0
        for batch in batches(inputs):
            self._images[start : start + len(batch)] = inset.squash(as_tensor(batch))
            start += len(batch)

    def __getitem__(self, rows: IntArray) -> torch.Tensor:
        return self._inset.lay(self._inset.squash(self._images[torch.tensor(rows, device=self._images.device)]))
