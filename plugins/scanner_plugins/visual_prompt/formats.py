"""Prompt files: ours, in safetensors, and the checkpoints of Bahng et al.'s code."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
import torch

from scanner import Arrays, FloatArray, InputError, IntArray, abridge
from scanner.toolkit.checkpoints import is_safetensors, load_checkpoint, tensors_of
from scanner.toolkit.pixels import IMAGENET_MEAN, IMAGENET_STD

from .templates import Layout

FORMAT = 1
METADATA_KEY = "model-privacy-scanner"
PADS = ("pad_up", "pad_down", "pad_left", "pad_right")


@dataclass(frozen=True)
class PromptFile:
    picture: FloatArray
    """[3, height, width]: the whole image for a frame, or the patch alone."""
    settings: dict[str, Any]
    """Options that the file fixes. A recipe that says otherwise is wrong."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """Options that its layout suggests."""
    unknown: dict[str, str] = field(default_factory=dict)
    """Options that it leaves open and that must not be guessed, each with a hint."""
    crop_share: float = 1.0
    label_map: IntArray | None = None
    backbone_digest: str | None = None
    stated_accuracy: float | None = None

    def prompt(self, layout: Layout) -> FloatArray:
        values = self.picture.reshape(3, -1)
        return values[:, layout.cells] if layout.template == "padding" else values


def write(path: Path, parameters: Arrays, layout: Layout, settings: dict[str, Any], backbone_digest: str) -> None:
    if layout.template == "padding":
        picture = layout.draw(torch.tensor(parameters["prompt"])[None], [layout.cells])[0].numpy()
    else:
        picture = parameters["prompt"].reshape(3, layout.prompt_size, layout.prompt_size)
    header = {"format": FORMAT, "kind": "visual-prompt", "settings": settings, "backbone_sha256": backbone_digest}
    tensors = {"prompt": np.ascontiguousarray(picture), "label_map": parameters["label_map"]}
    path.write_bytes(safetensors.numpy.save(tensors, metadata={METADATA_KEY: json.dumps(header)}))


def read(path: Path, *, trust_code: bool) -> PromptFile:
    checkpoint = load_checkpoint(path, trust_code=trust_code)
    tensors = tensors_of(checkpoint)
    header = None
    if is_safetensors(path):
        with safetensors.safe_open(path, "numpy") as file:
            header = (file.metadata() or {}).get(METADATA_KEY)
    if not header and "patch" not in tensors and not set(PADS) <= set(tensors):
        raise InputError(
            f"{path} is not a visual prompt from `scanner train` or from Bahng et al.'s code. "
            f"Its tensors: {abridge(tensors, 6) or 'none'}."
        )
    try:
        found = _ours(path, tensors, json.loads(header)) if header else _bahng(tensors, checkpoint)
    except (KeyError, TypeError, ValueError, RuntimeError, IndexError) as error:
        raise InputError(
            f"{path} is damaged: its parts do not fit together ({type(error).__name__}: {error})."
        ) from None
    if not np.isfinite(found.picture).all():
        raise InputError(f"{path} holds NaN or infinite values: its training diverged.")
    return found


def _ours(path: Path, tensors: dict[str, torch.Tensor], header: dict[str, Any]) -> PromptFile:
    if header["format"] > FORMAT:
        raise InputError(f"{path} has format {header['format']}, from a newer scanner. Upgrade to read it.")
    settings, picture, label_map = (
        header["settings"],
        tensors["prompt"].float().numpy(),
        tensors["label_map"].long().numpy(),
    )
    side = settings["image_size" if settings["template"] == "padding" else "prompt_size"]
    if picture.shape != (3, side, side) or label_map.shape != (len(settings["classes"]),):
        raise ValueError("the tensors' shapes are not those in the header")
    return PromptFile(picture, settings, label_map=label_map, backbone_digest=header["backbone_sha256"])


def _bahng(tensors: dict[str, torch.Tensor], checkpoint: dict[str, Any]) -> PromptFile:
    unknown = {"backbone": 'the one that it was trained for. Their "rn50" is "resnet50.tv_in1k"'}
    settings: dict[str, Any]
    if "patch" in tensors:
        picture = tensors["patch"][0]
        settings = {"prompt_size": picture.shape[-1]}
        unknown["template"] = '"fixed-patch" or "random-patch"'
    else:
        up, down, left, right = (tensors[name][0] for name in PADS)
        hole = left.new_zeros(3, left.shape[1], left.shape[1])
        picture = torch.cat([up, torch.cat([left, hole, right], dim=2), down], dim=1)
        settings = {"template": "padding", "prompt_size": up.shape[1], "image_size": up.shape[2]}
    if picture.shape != (3, picture.shape[-1], picture.shape[-1]):
        raise ValueError("the prompt is not a square in three colours")
    defaults: dict[str, Any] = {"mean": IMAGENET_MEAN, "std": IMAGENET_STD}
    if checkpoint.get("epoch"):
        defaults["training"] = {"epochs": int(checkpoint["epoch"])}
    accuracy = float(checkpoint.get("best_acc1", 0)) / 100  # In per cent, and 0 until the first validation.
    return PromptFile(picture.float().numpy(), settings, defaults, unknown, 224 / 256, stated_accuracy=accuracy or None)
