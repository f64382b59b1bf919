"""Reading any prompt's file, and writing ours, in safetensors."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
import torch

from scanner import Arrays, FloatArray, InputError, abridge, refuse_newer
from scanner.toolkit.checkpoints import is_safetensors, load_checkpoint, tensors_of

from . import projects
from .contents import PromptFile
from .exporting import Foreign
from .options import PATCHES
from .templates import Layout

FORMAT = 1
METADATA_KEY = "model-privacy-scanner"


def picture(prompt: FloatArray, layout: Layout) -> FloatArray:
    """As files hold it: the whole image for a frame, or the patch alone."""
    if layout.template in PATCHES:
        return prompt.reshape(3, layout.prompt_size, layout.prompt_size)
    return layout.draw(torch.tensor(prompt)[None], [layout.cells])[0].numpy()


def write(path: Path, parameters: Arrays, layout: Layout, settings: dict[str, Any], backbone_digest: str) -> None:
    parameters = parameters | {"prompt": picture(parameters["prompt"], layout)}
    header = {"format": FORMAT, "kind": "visual-prompt", "settings": settings, "backbone_sha256": backbone_digest}
    tensors = {name: np.ascontiguousarray(value) for name, value in parameters.items()}
    path.write_bytes(safetensors.numpy.save(tensors, metadata={METADATA_KEY: json.dumps(header)}))


def read(path: Path, *, trust_code: bool) -> PromptFile:
    checkpoint = load_checkpoint(path, trust_code=trust_code)
    tensors = tensors_of(checkpoint)
    header = None
    if is_safetensors(path):
        with safetensors.safe_open(path, "numpy") as file:
            header = (file.metadata() or {}).get(METADATA_KEY)
    try:
        found = _ours(path, tensors, json.loads(header)) if header else projects.recognise(path, checkpoint)
    except (KeyError, TypeError, ValueError, RuntimeError, IndexError, AttributeError, OverflowError) as error:
        raise InputError(
            f"{path} is damaged: its parts do not fit together ({type(error).__name__}: {error})."
        ) from None
    if found is None:
        raise InputError(
            f"{path} is not a visual prompt from `scanner train`, Bahng et al.'s code, ILM-VP or AutoVP. "
            f"Its tensors: {abridge(tensors, 6) or 'none'}."
        )
    if not all(
        np.isfinite(part).all() for part in (found.picture, found.settings.get("zoom", 1), *found.head.values())
    ):
        raise InputError(f"{path} holds NaN or infinite values: its training diverged.")
    return found if header else replace(found, foreign=Foreign.of(path, checkpoint))


def _ours(path: Path, tensors: dict[str, torch.Tensor], header: dict[str, Any]) -> PromptFile:
    refuse_newer(path, header["format"], FORMAT)
    settings, picture = header["settings"], tensors["prompt"].float().numpy()
    if settings["label_map"] == "linear":
        name, head, dimensions = "linear", tensors["linear"].float().numpy(), (2, 2)
    else:
        name, head, dimensions = "label_map", tensors["label_map"].long().numpy(), (1, 2)
    side = settings["prompt_size" if settings["template"] in PATCHES else "image_size"]
    if picture.shape != (3, side, side) or head.ndim not in dimensions or len(head) != len(settings["classes"]):
        raise ValueError("the tensors' shapes are not those in the header")
    return PromptFile(picture, settings, head={name: head}, backbone_digest=header["backbone_sha256"])
