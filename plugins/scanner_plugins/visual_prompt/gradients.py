"""The gradient of each record's own loss with respect to the prompt."""

import functools
from collections.abc import Iterator

import numpy as np
import torch

from scanner import Arrays, FloatArray, IntArray, Records
from scanner.toolkit.pixels import Pixels
from scanner.toolkit.progress import progress

from .pipeline import Pipeline

BYTES_AT_ONCE = 2**26


def record_gradients(pipeline: Pipeline, parameters: Arrays, records: Records) -> Iterator[FloatArray]:
    size, hardware = pipeline.micro_batch, pipeline.hardware
    rounds = max(1, BYTES_AT_ONCE // (3 * 4 * pipeline.layout.image_size**2 * size * hardware.workers))
    step = size * hardware.workers * rounds
    with progress("Gradients", len(records), "images") as bar:
        for start in range(0, len(records), step):
            labels = records.y[start : start + step]
            pixels = pipeline.pixels(records.inputs[start : start + step])
            pieces = np.split(np.arange(len(labels)), range(size, len(labels), size))
            # Left before yielding, or the caller's own work would run on one worker's share of the threads.
            with hardware.parallel() as parallel:
                batches = list(parallel(functools.partial(_batch, pipeline, parameters, pixels, labels), pieces))
            bar.update(len(labels))
            yield from batches


def loss_slopes(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """The cross-entropy's gradient at the logits. The label's is minus the others' sum: p - 1 would round to 0."""
    others = logits.double().softmax(dim=1).scatter(1, labels, 0)
    return others.scatter(1, labels, -others.sum(dim=1, keepdim=True))


@torch.enable_grad()
def _batch(pipeline: Pipeline, parameters: Arrays, pixels: Pixels, labels: IntArray, rows: IntArray) -> FloatArray:
    layout, device = pipeline.layout, pipeline.hardware.device
    prompt, outputs = (torch.tensor(parameters[name], device=device) for name in ("prompt", "label_map"))
    images, own = pixels[rows], torch.tensor(labels[rows], dtype=torch.int64, device=device)[:, None]
    gradients, scales, confidences = [], [], []
    for place in map(layout.place, range(layout.views)):
        prompted = pipeline.apply(images, pipeline.offsets(layout.draw(prompt[None], [place]))).requires_grad_()
        logits = pipeline.backbone.on(device)(prompted)[:, outputs]
        slopes = loss_slopes(logits.detach(), own)
        # The backward pass is linear, so it runs at a size that float32 holds well, and is scaled afterwards.
        scale = slopes.abs().amax(dim=1, keepdim=True).clamp(min=torch.finfo(torch.float64).tiny)
        (gradient,) = torch.autograd.grad(logits, prompted, (slopes / scale).float())
        gradients.append(gradient.flatten(2)[:, :, torch.tensor(place, device=device)].flatten(1))
        scales.append(scale)
        confidences.append(logits.detach().double().log_softmax(dim=1).gather(1, own))
    # The loss is of the views' mean probability, so each view counts by its share of that mean.
    weights = torch.stack(confidences).softmax(dim=0) * torch.stack(scales)
    return (weights * torch.stack(gradients)).sum(dim=0).float().cpu().numpy()
