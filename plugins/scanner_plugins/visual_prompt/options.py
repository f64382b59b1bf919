"""The keys of a `visual-prompt` target. The defaults are the paper's."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat

import scanner

Template = Literal["padding", "fixed-patch", "random-patch"]
LARGEST_IMAGE = 2048


class Training(scanner.Options):
    epochs: int = Field(1000, ge=1, description="Passes over the training records.")
    optimizer: Literal["sgd", "adam"] = Field("sgd", description='"sgd" or "adam".')
    learning_rate: float | None = Field(
        None, gt=0, description="The peak, before the cosine decay. Default: 40 for SGD, 0.3 for Adam."
    )
    batch_size: int = Field(128, ge=1, description="Records per step.")
    warmup_steps: int = Field(1000, ge=0, description="Steps over which the learning rate climbs to its peak.")
    momentum: float = Field(0.9, ge=0, lt=1, description="For SGD.")
    weight_decay: float = Field(0, ge=0, description="An L2 penalty on the prompt.")
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description='Of the backbone in training. "auto" is bfloat16 where the hardware has it.'
    )

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or {"sgd": 40.0, "adam": 0.3}[self.optimizer]


class PromptOptions(scanner.Options):
    path: scanner.ExistingFile | None = Field(
        None,
        description="A file from `scanner train`, or a checkpoint of Bahng et al.'s code. "
        "Without it, the scan trains the prompt on the members.",
    )
    backbone: str = Field(
        "resnet18.tv_in1k",
        description='A timm name, "torchvision:NAME.WEIGHTS", a local file, or "rn18", "bit-m" or "vit-b".',
    )
    backbone_architecture: str | None = Field(
        None, description='For a local file of weights that is not recognised: a timm name or "torchvision:NAME".'
    )
    template: Template = Field("padding", description='"padding", "fixed-patch" or "random-patch".')
    image_size: int = Field(224, ge=8, le=LARGEST_IMAGE, description="The side of the backbone's input, in pixels.")
    prompt_size: int = Field(30, ge=1, description="The frame's width, or the patch's side.")
    resize: int | None = Field(
        None,
        le=2 * LARGEST_IMAGE,
        description="The short side before the centre crop. Default: image_size, or 8/7 of it for Bahng's files.",
    )
    mean: tuple[float, float, float] | None = Field(
        None, description="For normalising. Default: the backbone's, or ImageNet's for Bahng et al.'s files."
    )
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = Field(None, description="As for mean.")
    label_map: Literal["first-n", "frequency"] | tuple[NonNegativeInt, ...] = Field(
        "first-n",
        description='Which of the backbone\'s outputs stands for each class: "first-n", a list of them, '
        'or "frequency", the outputs that the training images already favour.',
    )
    classes: Annotated[int, Field(ge=2, le=100_000)] | tuple[str, ...] | None = Field(
        None, description="How many classes there are, or their names in the prompt's order. Default: the data's."
    )
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description='"cpu", "cuda", "cuda:1" or "auto".')
    training: Training = Field(default_factory=Training)
