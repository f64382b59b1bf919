"""The keys of a `visual-prompt` target. The defaults are the paper's."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, field_validator

import scanner
from scanner.toolkit.network_options import Device

Template = Literal["padding", "fixed-patch", "random-patch", "ilm-vp", "autovp"]
PATCHES = ("fixed-patch", "random-patch")
INSETS = ("ilm-vp", "autovp")
"""These put the image inside a frame of sigmoids, and then normalise. The others add to the normalised image."""
LARGEST_IMAGE = 2048

_ADAM = {"epochs": 200, "optimizer": "adam", "schedule": "steps", "warmup_steps": 0}
TEMPLATE_DEFAULTS: dict[Template, dict[str, Any]] = {
    "ilm-vp": {"resize": 128, "label_map": "frequency", "training": _ADAM | {"learning_rate": 0.01, "remap_epochs": 1}},
    "autovp": {"resize": 192, "label_map": "linear", "training": _ADAM | {"learning_rate": 0.001}},
}
Output = Annotated[NonNegativeInt, Field(lt=2**31)]


class Training(scanner.Options):
    epochs: int = Field(1000, ge=1, description="Passes over the training records.")
    optimizer: Literal["sgd", "adam"] = Field("sgd", description='"sgd" or "adam".')
    learning_rate: float | None = Field(
        None, gt=0, description="The peak, before the decay. Default: 40 for SGD, 0.3 for Adam."
    )
    schedule: Literal["cosine", "steps"] = Field(
        "cosine", description='The decay: "cosine", or "steps", to a tenth after 50% of the epochs and again after 72%.'
    )
    batch_size: int = Field(128, ge=1, description="Records per step.")
    warmup_steps: int = Field(1000, ge=0, description="Steps over which the learning rate climbs to its peak.")
    momentum: float = Field(0.9, ge=0, lt=1, description="For SGD.")
    weight_decay: float = Field(0, ge=0, description="An L2 penalty on the prompt.")
    remap_epochs: int = Field(0, ge=0, description='Epochs between choosing a "frequency" label map anew. 0 is never.')
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description='Of the backbone in training. "auto" is bfloat16 where the hardware has it.'
    )

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or {"sgd": 40.0, "adam": 0.3}[self.optimizer]


class PromptOptions(scanner.Options):
    path: scanner.ExistingFile | None = Field(
        None,
        description="A file from `scanner train`, or a checkpoint of Bahng et al.'s code, ILM-VP or AutoVP. "
        "Without it, the scan trains the prompt on the members.",
    )
    backbone: str = Field(
        "resnet18.tv_in1k",
        description='A timm name, "torchvision:NAME.WEIGHTS", a local file, or "rn18", "bit-m" or "vit-b".',
    )
    backbone_architecture: str | None = Field(
        None, description='For a local file of weights that is not recognised: a timm name or "torchvision:NAME".'
    )
    template: Template = Field(
        "padding",
        description='"padding", "fixed-patch", "random-patch", "ilm-vp" or "autovp". '
        "The last two bring those projects' defaults.",
    )
    image_size: int = Field(224, ge=8, le=LARGEST_IMAGE, description="The side of the backbone's input, in pixels.")
    prompt_size: int = Field(30, ge=1, description="The frame's width, or the patch's side. Not for ilm-vp or autovp.")
    resize: int | None = Field(
        None,
        ge=1,
        le=2 * LARGEST_IMAGE,
        description="The short side before the centre crop. Default: image_size, or 8/7 of it for Bahng's files. "
        "For ilm-vp and autovp, the side of the square that the image is squashed to.",
    )
    zoom: float = Field(
        1.0, gt=0, le=100, description="For autovp: its learned resize, which training here holds fixed."
    )
    antialias: bool = Field(True, description="For autovp: whether images are smoothed as they are shrunk.")
    mean: tuple[float, float, float] | None = Field(
        None, description="For normalising. Default: the backbone's, or ImageNet's for another project's file."
    )
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = Field(None, description="As for mean.")
    label_map: Literal["first-n", "frequency", "linear"] | tuple[Output, ...] | tuple[tuple[Output, ...], ...] = Field(
        "first-n",
        description='Which of the backbone\'s outputs stands for each class: "first-n"; a list of them, or of lists to '
        'average; "frequency", those that the training images already favour; or "linear", a layer over them all.',
    )
    outputs_per_class: int = Field(1, ge=1, le=1000, description='How many a "frequency" label map averages.')
    classes: Annotated[int, Field(ge=2, le=100_000)] | tuple[str, ...] | None = Field(
        None, description="How many classes there are, or their names in the prompt's order. Default: the data's."
    )
    device: Device = "auto"
    training: Training = Field(default_factory=Training)

    @field_validator("label_map")
    @classmethod
    def _as_many_for_each_class(cls, value: Any) -> Any:
        if len({len(outputs) for outputs in value if isinstance(outputs, tuple)}) > 1:
            raise ValueError("each class needs the same number of outputs.")
        return value
