"""Writing a prompt in the layout of the project that its file came from.

Only what it takes to apply the prompt is kept. An optimiser's state would give away the values from before a defence.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch

from scanner import Arrays, FloatArray
from scanner.toolkit.checkpoints import is_safetensors, tensors_of

AUTOVP_SETTINGS = ("pretrained_model", "mapping_method", "init_scale", "resize_dict")


@dataclass(frozen=True)
class Foreign:
    suffix: str
    checkpoint: Mapping[str, Any]
    """As it was read."""
    is_safetensors: bool

    @classmethod
    def of(cls, path: Path, checkpoint: Mapping[str, Any]) -> Self:
        suffix = ".pth.tar" if path.name.lower().endswith(".pth.tar") else path.suffix
        return cls(suffix, {k: v for k, v in checkpoint.items() if "optimizer" not in k}, is_safetensors(path))

    def write(self, path: Path, picture: FloatArray, parameters: Arrays) -> None:
        image = torch.tensor(picture)
        if "visual_prompt_dict" in self.checkpoint:
            content = self._ilm_vp(image, parameters)
        elif "perturb_dict" in self.checkpoint:
            content = self._autovp(image, parameters)
        else:
            content = self._bahng(image)
        if self.is_safetensors:
            safetensors.torch.save_file(content, path)
            return
        with path.open("wb") as file:  # Given a path, torch would write that name into the archive.
            torch.save(content, file)

    def _bahng(self, image: torch.Tensor) -> dict[str, Any]:
        parts = {"patch": image}
        if "pad_up" in (old := tensors_of(self.checkpoint)):
            width = old["pad_up"].shape[2]
            up, middle, down = image.split([width, image.shape[1] - 2 * width, width], dim=1)
            parts = {"pad_up": up, "pad_down": down, "pad_left": middle[..., :width], "pad_right": middle[..., -width:]}
        wrapper = next(
            (key for key, value in self.checkpoint.items() if tensors_of(value).keys() >= parts.keys()), None
        )
        state = _named_as(
            self.checkpoint[wrapper] if wrapper else self.checkpoint, {k: v[None] for k, v in parts.items()}
        )
        return {wrapper: state} if wrapper else state

    def _ilm_vp(self, image: torch.Tensor, parameters: Arrays) -> dict[str, Any]:
        old = self.checkpoint["visual_prompt_dict"]
        state = _named_as(old, {"program": image, "mask": tensors_of(old)["mask"]})
        return {"visual_prompt_dict": state, "mapping_sequence": torch.tensor(parameters["label_map"])}

    def _autovp(self, image: torch.Tensor, parameters: Arrays) -> dict[str, Any]:
        content = {key: self.checkpoint[key] for key in AUTOVP_SETTINGS if key in self.checkpoint}
        content["perturb_dict"] = _named_as(self.checkpoint["perturb_dict"], {"delta": image})
        if "linear" in parameters:
            layer = torch.tensor(parameters["linear"])
            head = {"layers.weight": layer[:, :-1], "layers.bias": layer[:, -1]}
            return content | {"outmap_dict": _named_as(self.checkpoint["outmap_dict"], head), "output_mapping": None}
        label_map = parameters["label_map"]
        return content | {"outmap_dict": {}, "output_mapping": label_map.reshape(len(label_map), -1).tolist()}


def _named_as(old: Mapping[str, Any], tensors: dict[str, torch.Tensor]) -> dict[str, Any]:
    """With any prefix that the old names had. Each is a copy, or torch would save the whole that it is a view of."""
    names = {next(key for key in old if key.endswith(name)): value for name, value in tensors.items()}
    return {name: value.clone(memory_format=torch.contiguous_format) for name, value in names.items()}
