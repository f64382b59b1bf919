"""Images per second through prompt training on a GPU: ours against the published loop, in one run.

    python benchmarks/training_gpu.py cifar10.npz [CASE ...]

The published loop has its images on the GPU already, and cuDNN's autotuner on. Ours is timed from uint8 records in
main memory to finished parameters, for one prompt and for a fleet. Each figure is the median of the rounds.
"""

import statistics
import sys
import time

import numpy as np
import torch

import scanner
from cifar import FRAMES, RESNET, read_cifar, untrained_prompt
from published_loop import PublishedLoop, prepare

ROUNDS, BATCH, IMAGES, FLEET = 3, 128, 2048, 32
CASES = {  # backbone, image size, epochs
    "resnet18-224": (RESNET, 224, 8),
    "resnet18-64": (RESNET, 64, 16),
    "vit-b-224": ("vit_base_patch16_224.augreg2_in21k_ft_in1k", 224, 1),
}


def published(records, backbone, size, epochs):
    loop = PublishedLoop(backbone, size, FRAMES[size], len(records.classes), "cuda")
    images, start = prepare(records.inputs, size).cuda(), torch.randn(3, int(loop.mask.sum()))
    batches = np.tile(np.arange(IMAGES), epochs).reshape(-1, BATCH)

    def run():
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            loop.train(images, records.y, batches, start)
        return batches.size

    return run


def ours(records, backbone, size, epochs, prompts=1):
    prompt = untrained_prompt(records, backbone, size, "cuda", epochs=epochs, batch_size=BATCH)
    jobs = [scanner.TrainingJob(np.arange(IMAGES), seed) for seed in range(prompts)]
    return lambda: len(list(prompt.train(records, jobs))) * epochs * IMAGES


def rate(run):
    started = time.perf_counter()
    return run() / (time.perf_counter() - started)


def main(data, *names):
    records = read_cifar(data)[:IMAGES]
    print(torch.cuda.get_device_name(), "torch", torch.__version__)
    for name in names or CASES:
        backbone, size, epochs = CASES[name]
        runs = {"published": published(records, backbone, size, epochs), "one": ours(records, backbone, size, epochs)}
        if epochs > 1:
            runs[f"{FLEET} at once"] = ours(records, backbone, size, epochs // 8, FLEET)
        _, *rounds = ([rate(run) for run in runs.values()] for _ in range(1 + ROUNDS))  # The first warms up.
        baseline = statistics.median(rates[0] for rates in rounds)
        for contender, rates in zip(runs, zip(*rounds, strict=True), strict=True):
            median, spread = statistics.median(rates), f"({min(rates):.0f} to {max(rates):.0f})"
            print(f"{name:14}{contender:12}{median:8.0f} images/s {spread:22}{median / baseline:5.1f}x", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
