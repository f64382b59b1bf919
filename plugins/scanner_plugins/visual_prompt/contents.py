"""What a prompt's file says, in the same terms whoever wrote it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scanner import Arrays, FloatArray

from .exporting import Foreign
from .options import PATCHES
from .templates import Layout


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
    head: Arrays = field(default_factory=dict)
    """`label_map` or `linear`, if it holds either."""
    backbone_names: Mapping[str, str] = field(default_factory=dict)
    """What its project calls each backbone. To timm, "resnet18" means other weights."""
    backbone_digest: str | None = None
    stated_accuracy: float | None = None
    foreign: Foreign | None = None

    def prompt(self, layout: Layout) -> FloatArray:
        values = self.picture.reshape(3, -1)
        return values if layout.template in PATCHES else values[:, layout.cells]
