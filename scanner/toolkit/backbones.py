"""Frozen image classifiers, by timm or torchvision name or from a local file."""

import functools
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from scanner import InputError, file_digest, suggest

from .checkpoints import load_checkpoint, tensors_of
from .folding import Folded, fold
from .hub import offline_unless_answered
from .pixels import IMAGENET_MEAN, IMAGENET_STD

TORCHVISION = "torchvision:"
ALIASES = {
    "rn18": "resnet18.tv_in1k",
    "rn50": "resnet50.tv_in1k",
    "bit-m": "resnetv2_50x1_bit.goog_in21k",
    "vit-b": "vit_base_patch16_224.orig_in21k_ft_in1k",
}
RECOGNISED = (
    *("resnet18", "resnet34", "resnet50", "resnet101", "resnet152", "resnext101_32x8d", "resnetv2_50x1_bit"),
    *("vit_base_patch16_224", "torchvision:vit_b_16"),
)
"""The architectures that a file of weights is tried against when the recipe names none."""


@dataclass(frozen=True, eq=False)
class Backbone:
    network: Folded
    mean: tuple[float, ...]
    std: tuple[float, ...]
    outputs: int
    operations: int
    """For one image's forward pass."""
    digest: str
    """Of the weights, so the same whether they came by name or from a file."""
    layers: str
    """As torch prints them. Two architectures can share their weights' shapes."""
    _copies: dict[tuple[torch.device, torch.dtype], Folded] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_copies": {}}

    def on(self, device: torch.device, dtype: torch.dtype = torch.float32) -> Folded:
        if (device.type, dtype) == ("cpu", torch.float32):
            return self.network
        if (device, dtype) not in self._copies:
            self._copies[device, dtype] = self.network.to(device, dtype)
        return self._copies[device, dtype]


def full_name(name: str) -> str:
    """The name with its weights' tag, which stays the same when a library changes its default."""
    name = ALIASES.get(name.lower(), name)
    if name.startswith(TORCHVISION):
        architecture, _, tag = name.removeprefix(TORCHVISION).partition(".")
        weights = torchvision.models.get_model_weights(_torchvision_architecture(architecture))
        if tag and tag.upper() not in weights.__members__:
            raise InputError(
                f'torchvision has no weights "{tag}" for {architecture}. {suggest(tag, weights.__members__)}'
            )
        return f"{TORCHVISION}{architecture}.{weights[tag.upper() or 'DEFAULT'].name}"
    known = timm.list_pretrained()
    if name not in known and name in {tagged.partition(".")[0] for tagged in known}:
        name = f"{name}.{timm.models.get_pretrained_cfg(name).tag}"  # type: ignore[union-attr]
    if name not in known:
        raise InputError(f'"{name}" is neither a file nor a pretrained timm model. {suggest(name, [*known, *ALIASES])}')
    return name


def load_backbone(
    source: str | Path, size: int, architecture: str | None = None, *, trust_code: bool = False
) -> Backbone:
    """Ready for images of `size` pixels a side. The last few are kept, so that siblings share one."""
    if isinstance(source, Path):
        return _load(source, file_digest(source), size, architecture, trust_code)
    return _load(full_name(source), "", size, None, False)


@functools.lru_cache(maxsize=3)
def _load(source: str | Path, content: str, size: int, architecture: str | None, trust_code: bool) -> Backbone:
    with torch.random.fork_rng(devices=[]):  # Building a network draws weights, and must not disturb the caller.
        network = (
            _from_file(source, size, architecture, trust_code) if isinstance(source, Path) else _by_name(source, size)
        )
    network = network.float().eval().requires_grad_(False)
    for layer in network.modules():
        if hasattr(layer, "fused_attn") and not torch.cuda.is_available():
            layer.__dict__["fused_attn"] = False  # timm's switch. On a CPU, the fused backward pass is the slower.
    example = torch.randn(1, 3, size, size, generator=torch.Generator().manual_seed(0))
    try:
        with FlopCounterMode(display=False) as counter:
            logits = network(example)
    except (RuntimeError, AssertionError, ValueError) as error:
        raise InputError(f"{source} cannot take images of {size} x {size} pixels: {error}") from None
    if not isinstance(logits, torch.Tensor) or logits.ndim != 2 or getattr(network, "num_classes", None) == 0:
        raise InputError(f"{source} is not a classifier: it does not give one logit per class.")
    settings = getattr(network, "pretrained_cfg", {})
    mean, std = tuple(settings.get("mean", IMAGENET_MEAN)), tuple(settings.get("std", IMAGENET_STD))
    weights = _digest(network)
    return Backbone(
        fold(network, example), mean, std, logits.shape[1], counter.get_total_flops(), weights, repr(network)
    )


def _by_name(name: str, size: int) -> nn.Module:
    try:
        if not name.startswith(TORCHVISION):
            with offline_unless_answered(f"timm/{name}"):
                return timm.create_model(name, pretrained=True, **_size_argument(name, size))
        architecture, _, tag = name.removeprefix(TORCHVISION).partition(".")
        network: nn.Module = torchvision.models.get_model(architecture, weights=tag)
        return network
    except Exception as error:  # Each download client has exceptions of its own.
        raise InputError(
            f'the weights of "{name}" cannot be fetched ({type(error).__name__}: {str(error)[:200]}). '
            "Go online once, or give a local file as the backbone."
        ) from None


def _from_file(path: Path, size: int, architecture: str | None, trust_code: bool) -> nn.Module:
    checkpoint = load_checkpoint(path, trust_code=trust_code)
    if isinstance(checkpoint, nn.Module):
        return checkpoint
    weights = tensors_of(checkpoint)
    shapes = _shapes(weights)
    heads = [value for name, value in weights.items() if name.endswith(".weight") and _is_head(name, weights)]
    classes = len(heads[-1]) if heads else 1000
    for candidate in [architecture] if architecture else RECOGNISED:
        with torch.device("meta"):
            fits = _shapes(_untrained(candidate, classes).state_dict()) == shapes
        if fits:
            network = _untrained(candidate, classes)
            network.load_state_dict(weights, strict=False)
            if _size_argument(candidate, size) and hasattr(network, "set_input_size"):
                network.set_input_size(img_size=(size, size))  # type: ignore[operator]
            return network
    if architecture:
        raise InputError(f'the weights in {path} are not those of a "{architecture}": their names or shapes differ.')
    raise InputError(f"the weights in {path} are of no common architecture. Name theirs in backbone_architecture.")


def _is_head(name: str, weights: dict[str, torch.Tensor]) -> bool:
    return name.split(".")[0] in ("fc", "head", "heads", "classifier") and weights[name].ndim > 1


def _untrained(architecture: str, classes: int) -> nn.Module:
    if architecture.startswith(TORCHVISION):
        name = _torchvision_architecture(architecture.removeprefix(TORCHVISION))
        network: nn.Module = torchvision.models.get_model(name, num_classes=classes)
        return network
    if ":" in architecture or not timm.is_model(architecture):
        raise InputError(f'timm has no architecture "{architecture}". {suggest(architecture, timm.list_models())}')
    return timm.create_model(architecture, num_classes=classes)


def _torchvision_architecture(name: str) -> str:
    if name not in (known := torchvision.models.list_models(torchvision.models)):
        raise InputError(f'torchvision has no classifier "{name}". {suggest(name, known)}')
    return name


def _size_argument(name: str, size: int) -> dict[str, Any]:
    """A transformer is built for one size. timm adapts its position embeddings to another."""
    settings = None if name.startswith(TORCHVISION) else timm.models.get_pretrained_cfg(name)
    return {"img_size": size} if settings and settings.fixed_input_size and settings.input_size[-1] != size else {}


def _shapes(weights: dict[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in weights.items() if not name.endswith("num_batches_tracked")}


def _digest(network: nn.Module) -> str:
    content = hashlib.sha256()
    for name, value in sorted(network.state_dict().items()):
        # Position embeddings are interpolated for the image size, with last digits that vary by machine.
        if value.is_floating_point() and "pos_embed" not in name:
            content.update(value.contiguous().numpy().data)
    return content.hexdigest()
