"""Images per second through prompt training on a CPU: ours against the published loop, in one run.

    python benchmarks/training_speed.py cifar10.npz [CASE ...]

Each timing has a process of its own, so that the baseline does not inherit our allocator settings. The
contenders take turns, and each figure is the median of the rounds. Exits 1 if a target is missed.
"""

import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import torch

import scanner
from cifar import FRAMES, RESNET, read_cifar, untrained_prompt
from published_loop import PublishedLoop, prepare
from scanner.toolkit.hardware import Hardware

ROUNDS = 3
ONLY_AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


class Case(NamedTuple):
    backbone: str
    size: int
    batch: int
    steps: int
    """The baseline's. Ours takes three times as many, to be timed for about as long."""
    targets: dict
    """For each contender, the speed-up that it must reach."""
    environment: dict = {}  # noqa: RUF012


CASES = {
    "resnet18-224": Case(RESNET, 224, 128, 2, {"bfloat16": 6, "float32": 3, "backbone-alone": None}),
    "resnet18-224-avx2": Case(RESNET, 224, 128, 1, {"float32": None}, ONLY_AVX2),
    "resnet18-64": Case(RESNET, 64, 128, 8, {"bfloat16": None, "float32": None}),
    # At batch 128 the baseline would need more than 16 GB.
    "vit-b-224": Case("vit_base_patch16_224.augreg2_in21k_ft_in1k", 224, 32, 1, {"bfloat16": None, "float32": None}),
}


def published(records, case):
    loop = PublishedLoop(case.backbone, case.size, FRAMES[case.size], len(records.classes))
    images, start = prepare(records.inputs[: case.batch * case.steps], case.size), torch.randn(3, int(loop.mask.sum()))
    return lambda steps: loop.train(images, records.y, np.arange(case.batch * steps).reshape(steps, -1), start)


def ours(records, case, precision):
    """From uint8 records to finished parameters, so resizing and normalising count."""
    prompt = untrained_prompt(records, case.backbone, case.size, epochs=1, batch_size=case.batch, precision=precision)
    return lambda steps: list(prompt.train(records, [scanner.TrainingJob(np.arange(case.batch * steps), seed=0)]))


def backbone_alone(records, case):
    """The folded backbone's forward and backward passes in bfloat16, and nothing else: our ceiling."""
    pipeline = untrained_prompt(records, case.backbone, case.size).pipeline
    network = pipeline.backbone.on(torch.device("cpu"), torch.bfloat16)
    images = torch.randn(pipeline.micro_batch, case.size, case.size, 3).permute(0, 3, 1, 2).bfloat16()

    def one_pass(_):
        network.rest(network.stem(images).requires_grad_()).sum().backward()

    def run(steps):
        with pipeline.hardware.parallel() as parallel:
            list(parallel(one_pass, range(steps * case.batch // len(images))))

    return run


def time_one(data, name, contender):
    case, records = CASES[name], read_cifar(data)
    if contender == "published":
        run, steps = published(records, case), case.steps
    else:
        run = backbone_alone(records, case) if contender == "backbone-alone" else ours(records, case, contender)
        steps = 3 * case.steps
    run(1)
    started = time.perf_counter()
    run(steps)
    print(case.batch * steps / (time.perf_counter() - started))


def compare(data, name):
    case = CASES[name]
    rates = {
        c: []
        for c in ("published", *case.targets)
        if c in ("published", "float32") or Hardware.find("cpu").has_bfloat16
    }
    for _ in range(ROUNDS):
        for contender, measured in rates.items():
            command = [sys.executable, __file__, data, "--one", name, contender]
            measured.append(float(subprocess.check_output(command, env=os.environ | case.environment)))
    met = True
    for contender, measured in rates.items():
        ratio = statistics.median(measured) / statistics.median(rates["published"])
        target = case.targets.get(contender)
        verdict = "" if target is None else f"target {target}x {'met' if ratio >= target else 'MISSED'}"
        met &= target is None or ratio >= target
        spread = f"({min(measured):.1f} to {max(measured):.1f})"
        rate = f"{statistics.median(measured):7.1f} images/s"
        print(f"{name:18} {contender:15} {rate} {spread:20} {ratio:4.1f}x  {verdict}", flush=True)
    return met


if __name__ == "__main__":
    data, *names = sys.argv[1:]
    if names[:1] == ["--one"]:
        time_one(data, *names[1:])
    else:
        outcomes = [compare(data, name) for name in names or CASES]
        sys.exit(0 if all(outcomes) else 1)
