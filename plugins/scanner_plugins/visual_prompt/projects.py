"""The checkpoints of other projects: Bahng et al.'s code, ILM-VP and AutoVP."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from scanner import FloatArray, InputError, IntArray, merge
from scanner.toolkit.checkpoints import tensors_of
from scanner.toolkit.pixels import IMAGENET_MEAN, IMAGENET_STD

from .contents import PromptFile
from .options import TEMPLATE_DEFAULTS, Template
from .templates import Layout

PADS = ("pad_up", "pad_down", "pad_left", "pad_right")
IMAGENET = {"mean": IMAGENET_MEAN, "std": IMAGENET_STD}
ILM_VP_BACKBONES = {
    "resnet18": "resnet18.tv_in1k",
    "resnet50": "resnet50.tv2_in1k",
    "instagram": "resnext101_32x8d.fb_wsl_ig1b_ft_in1k",
}
AUTOVP_BACKBONES = {
    "resnet18": "resnet18.tv_in1k",
    "resnet50": "resnet50.tv2_in1k",
    "resnext101_32x8d": "resnext101_32x8d.tv2_in1k",
    "ig_resnext101_32x8d": "resnext101_32x8d.fb_wsl_ig1b_ft_in1k",
    "vgg16_bn": "vgg16_bn.tv_in1k",
    "vit_b_16": "torchvision:vit_b_16.IMAGENET1K_V1",
    "swin_t": "torchvision:swin_t.IMAGENET1K_V1",
}
AUTOVP_SIDE = 128
NO_CLIP = "CLIP prompts are not supported: their classes come from text that the file does not hold."


def recognise(path: Path, checkpoint: Any) -> PromptFile | None:
    if not isinstance(checkpoint, Mapping):
        return None
    if "visual_prompt_dict" in checkpoint:
        return _ilm_vp(path, checkpoint)
    if "perturb_dict" in checkpoint:
        return _autovp(path, checkpoint)
    tensors = tensors_of(checkpoint)
    return _bahng(tensors, checkpoint) if "patch" in tensors or set(PADS) <= set(tensors) else None


def _bahng(tensors: dict[str, torch.Tensor], checkpoint: Mapping[str, Any]) -> PromptFile:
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
    defaults: dict[str, Any] = dict(IMAGENET)
    if checkpoint.get("epoch"):
        defaults["training"] = {"epochs": int(checkpoint["epoch"])}
    accuracy = float(checkpoint.get("best_acc1", 0)) / 100  # In per cent, and 0 until the first validation.
    return PromptFile(_square(picture), settings, defaults, unknown, 224 / 256, stated_accuracy=accuracy or None)


def _ilm_vp(path: Path, checkpoint: Mapping[str, Any]) -> PromptFile:
    if "momentum" in _optimizer(checkpoint):  # Its CLIP scripts write the same keys, and they alone use SGD.
        raise InputError(f"{path} was trained with SGD, which ILM-VP uses only for CLIP. {NO_CLIP}")
    tensors = tensors_of(checkpoint["visual_prompt_dict"])
    picture, mask = _square(tensors["program"]), _square(tensors["mask"])
    if mask.shape != picture.shape or not np.isin(mask, (0, 1)).all():
        raise ValueError("the mask is not zeros and ones in the program's shape")
    if not (side := _hole("ilm-vp", mask)):
        raise InputError(f"{path}: only a mask with a square hole in the middle is supported, which ABIDE's is not.")
    label_map = _label_map(checkpoint["mapping_sequence"])
    accuracy = float(checkpoint.get("best_acc", 0))
    if not 0 <= accuracy <= 1:
        raise ValueError(f"best_acc is {accuracy:g}, and not a fraction")
    return PromptFile(
        picture,
        {"template": "ilm-vp", "image_size": picture.shape[-1], "resize": side, "label_map": "frequency"},
        _defaults("ilm-vp", checkpoint),
        {"backbone": 'the --network that it was trained with: "resnet18", "resnet50" or "instagram"'},
        head={"label_map": label_map},
        backbone_names=ILM_VP_BACKBONES,
        stated_accuracy=accuracy or None,
    )


def _autovp(path: Path, checkpoint: Mapping[str, Any]) -> PromptFile:
    backbone = checkpoint["pretrained_model"]
    if backbone.startswith("clip"):
        raise InputError(f'{path} was trained for "{backbone}". {NO_CLIP}')
    picture = _square(tensors_of(checkpoint["perturb_dict"])["delta"])
    size = picture.shape[-1]
    settings: dict[str, Any] = {"template": "autovp", "image_size": size}
    unknown = {"antialias": "true if it was trained with torchvision 0.17 or later, and false if with an earlier one"}
    if backbone in AUTOVP_BACKBONES:
        settings["backbone"] = AUTOVP_BACKBONES[backbone]
    else:
        unknown["backbone"] = f'the network that "{backbone}" stands for, which is not one of AutoVP\'s'

    if resizer := checkpoint["resize_dict"]:
        settings["zoom"], usual, side = float(tensors_of(resizer)["scale"]), AUTOVP_SIDE, None
    else:  # The values under the image get no gradient, so they are still the zeros that they began as.
        settings["zoom"], usual = 1.0, min(int(AUTOVP_SIDE * checkpoint["init_scale"]), size)
        side = _hole("autovp", picture) if picture.any() or usual == size else None
    if side:
        settings["resize"] = side
    else:
        unknown["resize"] = f"the side that its images were resized to: {usual} for the data sets of AutoVP's demo"

    method = checkpoint["mapping_method"]
    if method == "fully_connected_layer_mapping":
        layer = tensors_of(checkpoint["outmap_dict"])
        head = {"linear": torch.cat([layer["layers.weight"], layer["layers.bias"][:, None]], dim=1).float().numpy()}
        settings["label_map"] = "linear"
    elif method in ("frequency_based_mapping", "semantic_mapping", "self_definded_mapping"):
        counts = {len(outputs) for outputs in checkpoint["output_mapping"]}
        if len(counts) > 1:
            raise InputError(f"{path} gives some classes more outputs than others, which is not supported.")
        head = {"label_map": _label_map(checkpoint["output_mapping"])}
        settings["label_map"] = "frequency" if method == "frequency_based_mapping" else head["label_map"].tolist()
        settings["outputs_per_class"] = counts.pop()
    else:
        raise InputError(f'{path} maps its outputs by "{method}", which is not one of AutoVP\'s methods.')
    defaults = _defaults("autovp", checkpoint)
    return PromptFile(picture, settings, defaults, unknown, head=head, backbone_names=AUTOVP_BACKBONES)


def _square(picture: torch.Tensor) -> FloatArray:
    if picture.shape != (3, picture.shape[-1], picture.shape[-1]):
        raise ValueError("the prompt is not a square in three colours")
    return picture.float().numpy()


def _hole(template: Template, picture: FloatArray) -> int | None:
    """The side of the square of zeros in a frame, if it is where that template leaves one."""
    covered = np.count_nonzero(picture, axis=0) > 0
    side = int((~covered).any(axis=0).sum())
    return side if np.array_equal(np.flatnonzero(covered), Layout(template, len(covered), 0, side).cells) else None


def _label_map(stored: Any) -> IntArray:
    outputs = np.asarray(stored)
    if outputs.dtype.kind not in "iu" or outputs.ndim not in (1, 2):
        raise ValueError("the label map is not a list of outputs")
    return (outputs[:, 0] if outputs.shape[1:] == (1,) else outputs).astype(np.int64)


def _optimizer(checkpoint: Mapping[str, Any]) -> Mapping[str, Any]:
    """Its settings. People drop the optimiser to make a file smaller."""
    state = checkpoint.get("optimizer_dict")
    return state["param_groups"][0] if state else {}


def _defaults(template: Template, checkpoint: Mapping[str, Any]) -> dict[str, Any]:
    optimizer, keys = _optimizer(checkpoint), {"initial_lr": "learning_rate", "weight_decay": "weight_decay"}
    training = {ours: float(optimizer[theirs]) for theirs, ours in keys.items() if theirs in optimizer}
    return merge(TEMPLATE_DEFAULTS[template], {**IMAGENET, "training": training})
