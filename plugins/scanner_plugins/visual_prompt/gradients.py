"""The gradient of each record's own loss: for the prompt's values, then for its linear layer if it has one."""

import functools
from collections.abc import Iterator

import numpy as np
import torch

from scanner import Arrays, FloatArray, IntArray, Records
from scanner.toolkit.pixels import Pixels
from scanner.toolkit.progress import progress

from .inset import InsetPixels
from .label_maps import class_logits
from .pipeline import Pipeline

BYTES_AT_ONCE = 2**26


def record_gradients(pipeline: Pipeline, parameters: Arrays, records: Records) -> Iterator[FloatArray]:
    hardware, tensors = pipeline.hardware, pipeline.tensors(parameters)
    size = pipeline.micro_batch
    record_bytes = 4 * (3 * pipeline.layout.image_size**2 + np.size(parameters.get("linear", ())))
    step = size * hardware.workers * max(1, BYTES_AT_ONCE // (record_bytes * size * hardware.workers))
    with progress("Gradients", len(records), "images") as bar:
        for start in range(0, len(records), step):
            labels = records.y[start : start + step]
            pixels = pipeline.pixels(records.inputs[start : start + step])
            pieces = np.split(np.arange(len(labels)), range(size, len(labels), size))
            # Left before yielding, or the caller's own work would run on one worker's share of the threads.
            with hardware.parallel() as parallel:
                batches = list(parallel(functools.partial(_batch, pipeline, tensors, pixels, labels), pieces))
            bar.update(len(labels))
            yield from batches


def loss_slopes(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """The cross-entropy's gradient at the logits. The label's is minus the others' sum: p - 1 would round to 0."""
    others = logits.double().softmax(dim=1).scatter(1, labels, 0)
    return others.scatter(1, labels, -others.sum(dim=1, keepdim=True))


@torch.enable_grad()
def _batch(
    pipeline: Pipeline,
    parameters: dict[str, torch.Tensor],
    pixels: Pixels | InsetPixels,
    labels: IntArray,
    rows: IntArray,
) -> FloatArray:
    layout, device = pipeline.layout, pipeline.hardware.device
    images, own = pixels[rows], torch.tensor(labels[rows], dtype=torch.int64, device=device)[:, None]
    copies = parameters["prompt"].repeat(len(rows), 1, 1).requires_grad_()  # One each, so that nothing is summed.
    gradients, scales, confidences = [], [], []
    for place in map(layout.place, range(layout.views)):
        offsets = pipeline.offsets(pipeline.canvases(copies, [place]))
        outputs = pipeline.backbone.on(device)(pipeline.apply(images, offsets))
        logits = class_logits(outputs, parameters)
        slopes = loss_slopes(logits.detach(), own)
        # The backward pass is linear, so it runs at a size that float32 holds well, and is scaled afterwards.
        scale = slopes.abs().amax(dim=1, keepdim=True).clamp(min=torch.finfo(torch.float64).tiny)
        slopes = (slopes / scale).float()
        parts = list(torch.autograd.grad(logits, copies, slopes))
        if "linear" in parameters:
            parts.append(slopes[:, :, None] * torch.nn.functional.pad(outputs.detach(), (0, 1), value=1)[:, None])
        gradients.append(torch.cat([part.flatten(1) for part in parts], dim=1))
        scales.append(scale)
        confidences.append(logits.detach().double().log_softmax(dim=1).gather(1, own))
    # The loss is of the views' mean probability, so each view counts by its share of that mean.
    weights = torch.stack(confidences).softmax(dim=0) * torch.stack(scales)
    return (weights * torch.stack(gradients)).sum(dim=0).float().cpu().numpy()
