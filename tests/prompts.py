"""Small prompts for the real pretrained ResNet-18."""

import pytest
import torch

import scanner
from models import DIGITS, digit_groups
from scanner.toolkit.images import as_images
from scanner_plugins.visual_prompt.loading import load
from scanner_plugins.visual_prompt.options import PromptOptions

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
QUICK = {"epochs": 2, "optimizer": "adam", "batch_size": 16, "warmup_steps": 0, "precision": "float32"}
SMALL = {"image_size": 32, "prompt_size": 6, "device": "cpu", "training": QUICK}


def digit_records(count, seed=0):
    ((images, labels),) = digit_groups(count, seed=seed, images=True)
    return scanner.Records(as_images(images), labels, DIGITS, "images")


def open_prompt(records, **options):
    return load(scanner.TargetContext(records), PromptOptions.parse(options))


def small_prompt(records, **changes):
    return open_prompt(records, **scanner.merge(SMALL, changes))
