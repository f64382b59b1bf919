"""What the benchmarks share: CIFAR-10 as records, and an untrained prompt for them."""

import numpy as np

import scanner
from scanner.toolkit.pixels import IMAGENET_MEAN, IMAGENET_STD

RESNET = "resnet18.tv_in1k"
FRAMES = {224: 30, 64: 10}


def read_cifar(path):
    """From a .npz with `images` (uint8, [n, 32, 32, 3]) and `labels`, in random order."""
    with np.load(path) as file:
        return scanner.Records(file["images"], *scanner.encode_labels(file["labels"]), "images")


def untrained_prompt(records, backbone, size, device="cpu", **training):
    spec = scanner.plugins().get(scanner.TargetSpec, "visual-prompt")
    options = {"backbone": backbone, "image_size": size, "prompt_size": FRAMES[size], "device": device}
    options |= {"mean": IMAGENET_MEAN, "std": IMAGENET_STD, "training": {"warmup_steps": 0, **training}}
    return spec.load()(scanner.TargetContext(records), spec.options.parse(options))
